//! The closed list of ptxas flags that a configuration or a fatbin may ask for.
//!
//! Both can come from a stranger, and other flags read or write files.

/// A flag that changes what ptxas generates, in its long spelling.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Argument(String);

enum Takes {
    Nothing,
    Number,
    OneOf(&'static [&'static str]),
}

const BOOLEAN: Takes = Takes::OneOf(&["true", "false"]);
const LOAD_CACHE: Takes = Takes::OneOf(&["ca", "cg", "cs", "lu", "cv"]);
const STORE_CACHE: Takes = Takes::OneOf(&["wb", "cg", "cs", "wt"]);

/// Long name, short name, value.
const FLAGS: [(&str, &str, Takes); 16] = [
    ("maxrregcount", "maxrregcount", Takes::Number),
    ("opt-level", "O", Takes::OneOf(&["0", "1", "2", "3"])),
    ("compile-only", "c", Takes::Nothing),
    ("device-debug", "g", Takes::Nothing),
    ("extensible-whole-program", "ewp", Takes::Nothing),
    ("fmad", "fmad", BOOLEAN),
    ("def-load-cache", "dlcm", LOAD_CACHE),
    ("def-store-cache", "dscm", STORE_CACHE),
    ("force-load-cache", "flcm", LOAD_CACHE),
    ("force-store-cache", "fscm", STORE_CACHE),
    (
        "allow-expensive-optimizations",
        "allow-expensive-optimizations",
        BOOLEAN,
    ),
    ("register-usage-level", "regUsageLevel", Takes::Number),
    (
        "device-function-maxrregcount",
        "func-maxrregcount",
        Takes::Number,
    ),
    ("minnctapersm", "minnctapersm", Takes::Number),
    (
        "Ofast-compile",
        "Ofc",
        Takes::OneOf(&["0", "min", "mid", "max"]),
    ),
    (
        "disable-optimizer-constants",
        "disable-optimizer-consts",
        Takes::Nothing,
    ),
];

impl Argument {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Without its value.
    pub fn name(&self) -> &str {
        self.0.split('=').next().unwrap_or_default()
    }

    /// The N of `-maxrregcount=N`.
    pub fn register_cap(&self) -> Option<u32> {
        self.0.strip_prefix("--maxrregcount=")?.parse().ok()
    }

    /// The listed flags among the words that a fatbin recorded. The rest change no figure.
    pub fn recorded(words: &[String]) -> Vec<Self> {
        let parse = |(index, word): (usize, &String)| {
            let with_next = || Self::try_from(format!("{word}={}", words.get(index + 1)?)).ok();
            Self::try_from(word.clone()).ok().or_else(with_next)
        };
        words.iter().enumerate().filter_map(parse).collect()
    }

    /// Whether functions are then assembled one by one, rather than into each kernel.
    pub fn separates_functions(&self) -> bool {
        let flags = [
            "--compile-only",
            "--device-debug",
            "--extensible-whole-program",
            "--opt-level=0",
        ];
        flags.contains(&self.as_str())
    }

    pub fn is_compile_only(&self) -> bool {
        self.0 == "--compile-only"
    }
}

impl TryFrom<String> for Argument {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let flag = text.trim().trim_start_matches('-');
        let (name, value) = match flag.split_once(['=', ' ']) {
            Some((name, value)) => (name, value.trim()),
            None => flag
                .strip_prefix('O')
                .map_or((flag, ""), |level| ("O", level)),
        };
        let listed = FLAGS
            .iter()
            .find(|(long, short, _)| name == *long || name == *short);
        let Some((long, _, takes)) = listed.filter(|_| text.trim().starts_with('-')) else {
            let names = FLAGS.map(|(_, short, _)| format!("`-{short}`")).join(", ");
            return Err(format!(
                "unknown ptxas flag `{text}`, expected one of {names}"
            ));
        };
        match takes {
            Takes::Nothing if value.is_empty() => Ok(Self(format!("--{long}"))),
            Takes::Nothing => Err(format!("`-{name}` takes no value")),
            Takes::Number if value.parse::<u16>().is_err() => {
                Err(format!("`-{name}` takes a number, as in `-{name}=64`"))
            }
            Takes::OneOf(values) if !values.contains(&value) => {
                Err(format!("`-{name}=` takes one of {}", values.join(", ")))
            }
            _ => Ok(Self(format!("--{long}={value}"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<String> {
        Argument::try_from(text.to_owned())
            .ok()
            .map(|argument| argument.0)
    }

    #[test]
    fn every_spelling_gives_the_long_one() {
        for text in [
            "-maxrregcount=64",
            "--maxrregcount 64",
            " --maxrregcount=64 ",
        ] {
            assert_eq!(parse(text).as_deref(), Some("--maxrregcount=64"));
        }
        assert_eq!(parse("-O2").as_deref(), Some("--opt-level=2"));
    }

    #[test]
    fn flags_that_touch_files_are_refused() {
        for text in [
            "-o=/tmp/x",
            "--options-file=x",
            "c",
            "-O9",
            "-c=1",
            "-maxrregcount=64 -o x",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_fatbin_keeps_only_listed_flags() {
        let words = [
            "--generate-line-info",
            "-maxrregcount",
            "64",
            "-o",
            "x",
            "-c",
        ]
        .map(String::from);
        let kept = Argument::recorded(&words);
        assert_eq!(
            kept,
            [
                Argument("--maxrregcount=64".into()),
                Argument("--compile-only".into())
            ]
        );
    }
}
