//! Globs on kernels' names and files' paths.

use std::cell::OnceCell;

use globset::{GlobBuilder, GlobMatcher};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::pair::Name;

/// A glob in which only `*` and `?` are special, since names are full of brackets and commas.
/// Spaces do not count, and `*` crosses folders.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Pattern {
    text: String,
    matcher: GlobMatcher,
}

/// A symbol that is demangled at most once, and only if a pattern needs it.
pub struct KernelName<'a> {
    symbol: &'a str,
    /// Without and with its parameters.
    demangled: OnceCell<[String; 2]>,
}

impl<'a> KernelName<'a> {
    pub fn new(symbol: &'a str) -> Self {
        Self {
            symbol,
            demangled: OnceCell::new(),
        }
    }
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn matches_kernel(&self, name: &KernelName) -> bool {
        let demangle = || {
            let demangled = Name::of(name.symbol);
            [demangled.plain(), demangled.stable()].map(normalise)
        };
        self.matcher.is_match(name.symbol)
            || name
                .demangled
                .get_or_init(demangle)
                .iter()
                .any(|name| self.matcher.is_match(name))
    }

    /// Whether it matches the whole path, or its end from some folder on.
    pub fn matches_path(&self, path: &str) -> bool {
        let path = normalise(path);
        let mut ends = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        self.matcher.is_match(&path) || ends.any(|end| self.matcher.is_match(end))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut glob = String::new();
        for character in normalise(&text).replace("**/", "*").chars() {
            match character {
                '*' if glob.ends_with('*') => {}
                '*' | '?' => glob.push(character),
                _ => glob.push_str(&globset::escape(character.encode_utf8(&mut [0; 4]))),
            }
        }
        if glob.is_empty() {
            return Err("a pattern cannot be empty; `*` matches everything".into());
        }
        let glob = GlobBuilder::new(&glob)
            .build()
            .map_err(|error| error.to_string())?;
        Ok(Self {
            matcher: glob.compile_matcher(),
            text,
        })
    }
}

fn normalise(text: &str) -> String {
    text.replace(' ', "").replace('\\', "/")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> Pattern {
        Pattern::try_from(text.to_owned()).unwrap()
    }

    #[test]
    fn a_kernel_matches_by_any_of_its_names() {
        let name = KernelName::new("_Z4gemmI6__halfLi128EEvPT_");
        for text in [
            "gemm<__half, *>",
            "gemm<__half,128>",
            "gemm*",
            "_Z4gemmI6__halfLi128EEvPT_",
            "**",
        ] {
            assert!(pattern(text).matches_kernel(&name), "{text}");
        }
        for text in ["gemm", "gemm<float, *>", "[g]emm*", "{gemm,x}*"] {
            assert!(!pattern(text).matches_kernel(&name), "{text}");
        }
    }

    #[test]
    fn a_path_matches_from_any_folder() {
        assert!(pattern("vendor/**").matches_path("build/vendor/a/k.ptx"));
        assert!(pattern("**\\k.ptx").matches_path("k.ptx"));
        assert!(!pattern("vendor/*").matches_path("my_vendor/k.ptx"));
    }
}
