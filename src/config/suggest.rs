//! "Did you mean", for words that users mistype.

use crate::rules;

/// `; did you mean …?`, or nothing if no candidate is close.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let word = word.to_lowercase();
    let scored = candidates
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&word, &name.to_lowercase()), name));
    let best = scored
        .filter(|(score, _)| *score > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(String::new(), |(_, name)| {
        format!("; did you mean `{name}`?")
    })
}

/// Completes a message of the form "unknown field `a`, expected one of `b`, `c`".
pub fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next().filter(|_| message.starts_with("unknown ")) {
        Some(word) => format!("{message}{}", did_you_mean(word, quoted)),
        None => message.to_owned(),
    }
}

pub fn unknown_rule(word: &str) -> String {
    let suggestion = did_you_mean(word, rules::all().map(|rule| rule.name));
    format!("there is no rule `{word}` (see `ptxlint --list-lints`){suggestion}")
}
