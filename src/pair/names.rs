//! What a symbol means to a reader: C++, Rust and Numba names, without what differs between builds.

use std::borrow::Cow;
use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

const ANONYMOUS: &str = "(anonymous namespace)::";
/// A short symbol can expand exponentially; one that passes this is shown as written.
const LONGEST_NAME: usize = 1 << 17;
/// CuTe's types nest deeper than the demangler's default allows.
const DEEPEST_NAME: u32 = 256;

/// The demangled name with its parameters: `(anonymous namespace)::scale<4>(float*)`.
pub fn display_name(symbol: &str) -> String {
    demangle(symbol)
}

/// The same in every build, for fingerprints: `scale<4>(float*)`.
pub fn stable_name(symbol: &str) -> String {
    Name::of(symbol).stable
}

/// What the configuration's globs see: `flash::forward<128>`.
pub fn plain_name(symbol: &str) -> String {
    Name::of(symbol).plain().to_owned()
}

/// The bare identifier, as the sources spell it: `forward`.
pub fn function_name(symbol: &str) -> String {
    let name = Name::of(symbol);
    let template = name.template();
    template.rsplit("::").next().unwrap_or_default().to_owned()
}

/// A symbol demangled once, for callers that need several of its forms.
#[derive(Clone, Debug)]
pub struct Name {
    stable: String,
    plain_length: usize,
}

impl Name {
    pub fn of(symbol: &str) -> Self {
        let mut stable = demangle(symbol);
        if stable.contains(ANONYMOUS) {
            stable = stable.replace(ANONYMOUS, "");
        }
        let plain_length = parameters_start(&stable).unwrap_or(stable.len());
        Self {
            stable,
            plain_length,
        }
    }

    /// See [`stable_name`].
    pub fn stable(&self) -> &str {
        &self.stable
    }

    /// See [`plain_name`].
    pub fn plain(&self) -> &str {
        &self.stable[..self.plain_length]
    }

    /// What all instances and overloads share: `flash::forward`.
    pub fn template(&self) -> Cow<'_, str> {
        let plain = self.plain();
        if !plain.contains('<') {
            return plain.into();
        }
        let mut depth = 0_usize;
        let mut outside = plain.to_owned();
        outside.retain(|c| {
            let was_outside = depth == 0;
            match c {
                '<' => depth += 1,
                '>' => depth = depth.saturating_sub(1),
                _ => {}
            }
            was_outside && depth == 0
        });
        // Rust writes `name::<T>`.
        outside.truncate(outside.trim_end_matches(':').len());
        outside.into()
    }
}

fn parameters_start(name: &str) -> Option<usize> {
    let name = name.strip_suffix(" const").unwrap_or(name);
    let inside = name.strip_suffix(')')?;
    let mut depth = 1;
    let start = inside.bytes().rposition(|byte| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0
    });
    start.filter(|&start| start > 0)
}

fn demangle(symbol: &str) -> String {
    let symbol = without_linkage_marks(symbol);
    if !symbol.starts_with("_Z") && !symbol.starts_with("_R") {
        return without_warp_hash(symbol);
    }
    rust(symbol)
        .or_else(|| cpp(symbol))
        .unwrap_or_else(|| without_mangled_hashes(symbol))
}

fn rust(symbol: &str) -> Option<String> {
    let name = rustc_demangle::try_demangle(symbol).ok()?;
    let mut text = Bounded::default();
    // The alternate form leaves out the hashes.
    write!(text, "{name:#}").ok()?;
    Some(text.0)
}

fn cpp(symbol: &str) -> Option<String> {
    let parsing = ParseOptions::default().recursion_limit(DEEPEST_NAME);
    let printing = DemangleOptions::new()
        .no_return_type()
        .recursion_limit(2 * DEEPEST_NAME);
    let mut text = Bounded(String::with_capacity(2 * symbol.len()));
    let parsed = Symbol::new_with_options(symbol, &parsing).ok()?;
    parsed.structured_demangle(&mut text, &printing).ok()?;
    Some(without_build_scopes(without_abi_tags(text.0)))
}

#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > LONGEST_NAME {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}

/// In relocatable code nvcc prefixes, and clang suffixes, a file-local kernel with the file's hash.
/// nvcc also numbers its private copies of a function.
fn without_linkage_marks(symbol: &str) -> &str {
    let after_prefix = || {
        let (length, rest) = symbol.strip_prefix("__nv_static_")?.split_once('_')?;
        rest.get(length.parse().ok()?..)?.strip_prefix('_')
    };
    let before_suffix = || {
        let rest = symbol.trim_end_matches(|c: char| c.is_ascii_hexdigit());
        let marks = ["__intern__", "__static__", ".intern.", ".static."];
        let mut names = marks.iter().filter_map(|mark| rest.strip_suffix(mark));
        names.next().filter(|_| rest.len() < symbol.len())
    };
    let before_clone_number = || {
        let (name, number) = symbol.rsplit_once('$')?;
        (name.starts_with("_Z") && number.parse::<u32>().is_ok()).then_some(name)
    };
    let name = after_prefix()
        .or_else(before_suffix)
        .or_else(before_clone_number);
    name.filter(|name| !name.is_empty()).unwrap_or(symbol)
}

/// Warp puts a hash of the kernel's code in its name: `step_1a2b3c4d_cuda_kernel_forward`.
fn without_warp_hash(symbol: &str) -> String {
    let stripped = || {
        let (start, direction) = symbol.rsplit_once("_cuda_kernel_")?;
        let (name, hash) = start.rsplit_once('_')?;
        let is_hash = hash.len() == 8 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then(|| format!("{name}_cuda_kernel_{direction}"))
    };
    stripped().unwrap_or_else(|| symbol.to_owned())
}

/// Numba's tags hold a counter of compilations and the compiler's options.
fn without_abi_tags(name: String) -> String {
    if !name.contains("[abi:") {
        return name;
    }
    let mut parts = name.split("[abi:");
    let start = parts.next().into_iter();
    let after_tags = parts.map(|part| part.split_once(']').map_or(part, |(_, rest)| rest));
    start.chain(after_tags).collect()
}

/// Drops nvcc's scope for static functions, and the scopes that CUB and Thrust name after their
/// version and the architectures of the build.
fn without_build_scopes(name: String) -> String {
    let marks = ["_INTERNAL_", "_SM_", "_NS::"];
    if !marks.iter().any(|mark| name.contains(mark)) {
        return name;
    }
    let is_versioned = |scope: &str, prefix| {
        let rest = scope.strip_prefix(prefix);
        rest.is_some_and(|rest: &str| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let parts = name.split_inclusive("::").map(|part| {
        let Some(path) = part.strip_suffix("::") else {
            return part;
        };
        let before = path.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let scope = &path[before.len()..];
        let of_this_build = scope.starts_with("_INTERNAL_")
            || is_versioned(scope, "_V_")
            || (scope.ends_with("_NS")
                && (is_versioned(scope, "CUB_") || is_versioned(scope, "THRUST_")));
        if of_this_build { before } else { part }
    });
    parts.collect()
}

/// A symbol that the demangler cannot read must still be the same in every build.
fn without_mangled_hashes(symbol: &str) -> String {
    let mut name = symbol.to_owned();
    for mark in ["_GLOBAL__N_", "_INTERNAL_"] {
        let mut kept = String::new();
        let mut rest = name.as_str();
        while let Some((before, after)) = rest.split_once(mark) {
            let digits = before.split_at_checked(before.len().saturating_sub(2));
            let cut = digits.and_then(|(start, length)| {
                let hash_length = length.parse::<usize>().ok()?.checked_sub(mark.len())?;
                Some((start, after.get(hash_length..)?))
            });
            let (start, end) = cut.unwrap_or((before, after));
            kept.extend([start, mark]);
            rest = end;
        }
        name = kept + rest;
    }
    name
}
