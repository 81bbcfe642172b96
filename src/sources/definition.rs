//! Finds where a source file defines kernels, in CUDA C++, Python and Rust, without parsing it.

/// How sure it is that a name defines a kernel, surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// `__global__`, a `jit` decorator or a kernel ABI.
    Marked,
    /// An argument of a macro that may stamp out kernels, or a plain function beside Numba.
    Plausible,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Definition<'a> {
    pub name: &'a str,
    pub line: u32,
    pub evidence: Evidence,
}

/// No declaration is longer, in tokens, and no scan goes further.
const LONGEST_HEADER: usize = 2000;

pub fn find<'a>(path: &str, text: &'a str) -> Vec<Definition<'a>> {
    let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
    match path.rsplit('.').next() {
        Some("py") if mentions(&["triton", "numba", "warp"]) => python(text),
        Some("rs") if mentions(&["-kernel\"", "kernel]"]) => rust(&tokens(text)),
        Some("rs") => Vec::new(),
        Some("cu" | "cuh") => cuda(&tokens(text)),
        _ if mentions(&["__global__"]) => cuda(&tokens(text)),
        _ => Vec::new(),
    }
}

fn python(text: &str) -> Vec<Definition<'_>> {
    let mut found = Vec::new();
    let mut evidence = Evidence::Plausible;
    for (text, line) in text.lines().map(str::trim_start).zip(1..) {
        if text.starts_with('@') && (text.contains("jit") || text.contains("kernel")) {
            evidence = Evidence::Marked;
        } else if let Some(rest) = text.strip_prefix("def ") {
            let name = rest.split(['(', '[']).next().unwrap_or(rest).trim();
            found.push(Token { text: name, line }.defines(evidence));
            evidence = Evidence::Plausible;
        }
    }
    found
}

fn rust<'a>(tokens: &[Token<'a>]) -> Vec<Definition<'a>> {
    let mut found = Vec::new();
    let mut is_marked = false;
    for pair in tokens.windows(2) {
        match (pair[0].text, pair[1].text) {
            ("extern", "\"ptx-kernel\"" | "\"gpu-kernel\"") | ("kernel", "]") => is_marked = true,
            ("fn", _) if std::mem::take(&mut is_marked) => {
                found.push(pair[1].defines(Evidence::Marked));
            }
            _ => {}
        }
    }
    found
}

fn cuda<'a>(tokens: &[Token<'a>]) -> Vec<Definition<'a>> {
    let mut found = Vec::new();
    let mut next = 0;
    while let Some(token) = tokens.get(next) {
        let starts_line = next == 0 || tokens[next - 1].line < token.line;
        next += 1;
        let rest = &tokens[next..tokens.len().min(next + LONGEST_HEADER)];
        let is_macro = token.is_word() && !token.text.contains(char::is_lowercase);
        let has_arguments = rest.first().is_some_and(|token| token.text == "(");
        let hides_global = is_macro && ["GLOBAL", "KERNEL"].iter().any(|w| token.text.contains(w));
        if is_macro && has_arguments && starts_line {
            let arguments = rest.iter().take_while(|token| token.text != ")");
            next += arguments.clone().count();
            let words = arguments.filter(|token| token.is_word());
            found.extend(words.map(|word| word.defines(Evidence::Plausible)));
        } else if token.text == "__global__" || hides_global {
            let end = rest.iter().position(|t| matches!(t.text, "{" | ";"));
            next += end.unwrap_or(rest.len());
            if let Some(end) = end.filter(|&end| rest[end].text == "{") {
                found.extend(names_in_header(&rest[..end]));
            }
        }
    }
    found
}

/// The kernel's name, and attributes such as `__launch_bounds__`, which nobody looks for.
fn names_in_header<'a>(header: &[Token<'a>]) -> impl Iterator<Item = Definition<'a>> {
    let mut depth = 0;
    header.windows(2).filter_map(move |pair| {
        depth += i32::from(pair[0].text == "(") - i32::from(pair[0].text == ")");
        let is_name = depth == 0 && pair[0].is_word() && matches!(pair[1].text, "(" | "<");
        is_name.then(|| pair[0].defines(Evidence::Marked))
    })
}

/// A word, a string or one other character.
#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    line: u32,
}

impl<'a> Token<'a> {
    fn is_word(self) -> bool {
        self.text
            .starts_with(|c: char| c.is_alphabetic() || c == '_')
    }

    fn defines(self, evidence: Evidence) -> Definition<'a> {
        Definition {
            name: self.text,
            line: self.line,
            evidence,
        }
    }
}

/// Leaves out comments and white space.
fn tokens(mut text: &str) -> Vec<Token<'_>> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    let mut line = 1;
    while let Some(first) = text.chars().next() {
        let (length, is_token) = match first {
            '/' if text.starts_with("//") => (text.find('\n'), false),
            '/' if text.starts_with("/*") => (text.find("*/").map(|end| end + 2), false),
            '"' => (text[1..].find(['"', '\n']).map(|end| end + 2), true),
            _ if first.is_whitespace() => (text.find(|c: char| !c.is_whitespace()), false),
            _ if is_word(first) => (text.find(|c| !is_word(c)), true),
            _ => (Some(first.len_utf8()), true),
        };
        let (taken, rest) = text.split_at(length.unwrap_or(text.len()));
        if is_token {
            tokens.push(Token { text: taken, line });
        }
        line += taken.bytes().filter(|&byte| byte == b'\n').count() as u32;
        text = rest;
    }
    tokens
}

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn lines_of(name: &str, path: &str, text: &str) -> Vec<(u32, Evidence)> {
        let found = find(path, text).into_iter().filter(|d| d.name == name);
        found.map(|found| (found.line, found.evidence)).collect()
    }

    #[test]
    fn cuda_definitions_are_told_from_declarations_comments_and_launches() {
        let text = "__global__ void scale(float*);\n\
                    /* __global__ void scale(int) {}\n */ // __global__ void scale(int) {}\n\
                    template <int N> __global__ void __launch_bounds__(f(N), 2)\n\
                    scale(float* p, Pair<int> q) { helper(p); }\n\
                    void scale(float* p, int n) { scale<1><<<1, n>>>(p); }\n\
                    template <> MY_GLOBAL void scale<2>(float* p) {}\n\
                    UNARY_OP(float, neg_f32, -x)";
        let marked = [(5, Evidence::Marked), (7, Evidence::Marked)];
        assert_eq!(lines_of("scale", "k.cu", text), marked);
        assert_eq!(
            lines_of("neg_f32", "k.cu", text),
            [(8, Evidence::Plausible)]
        );
        assert_eq!(lines_of("helper", "k.cu", text), []);
        assert_eq!(lines_of("Pair", "k.cu", text), []);
    }

    #[test]
    fn a_decorator_marks_the_next_python_function_alone() {
        let text =
            "import triton\n@triton.jit\n@other(\n  1)\ndef add(x):\n  pass\ndef add(y): pass";
        let expected = [(5, Evidence::Marked), (7, Evidence::Plausible)];
        assert_eq!(lines_of("add", "k.py", text), expected);
    }

    #[test]
    fn rust_kernels_have_an_abi_or_an_attribute() {
        let text = "fn add() {}\npub unsafe extern \"ptx-kernel\" fn add<T>() {}\n\
                    #[cuda_std::kernel]\n#[allow(x)]\npub unsafe fn add() {}\nfn add() {}";
        let expected = [(2, Evidence::Marked), (5, Evidence::Marked)];
        assert_eq!(lines_of("add", "lib.rs", text), expected);
    }

    proptest::proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn any_text_is_read(text in r#"(__global__|OP|fn|kernel\]|def |numba|[é/*"(){};< \n])*"#) {
            let lines = text.split('\n').count() as u32;
            for path in ["k.cu", "k.py", "k.rs"] {
                assert!(find(path, &text).iter().all(|found| found.line <= lines));
            }
        }
    }
}
