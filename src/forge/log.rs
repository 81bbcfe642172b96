//! The job's log, in which GitHub's runner takes some lines as commands.

use std::io::Write;

use crate::model::Place;
use crate::report::plain_text;

#[derive(Clone, Copy)]
pub enum Log {
    /// Messages become annotations.
    WorkflowCommands,
    Plain,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Error,
    Warning,
    Notice,
}

/// GitHub cuts an annotation at 4,096 characters.
const MESSAGE_CHARS: usize = 4000;

impl Log {
    pub fn notice(self, message: &str) {
        self.annotate(Level::Notice, "ptxlint", None, message);
    }

    pub fn warning(self, message: &str) {
        self.annotate(Level::Warning, "ptxlint", None, message);
    }

    /// For a step whose failure leaves the verdict as it is.
    pub fn or_warn<T>(self, result: anyhow::Result<T>) -> Option<T> {
        result
            .inspect_err(|error| self.warning(&format!("{error:#}")))
            .ok()
    }

    pub fn annotate(self, level: Level, title: &str, place: Option<&Place>, message: &str) {
        print(&self.line(level, title, place, message));
    }

    /// Prints text that may hold a stranger's words.
    pub fn text(self, text: &str) {
        print(&inert(text));
    }

    fn line(self, level: Level, title: &str, place: Option<&Place>, message: &str) -> String {
        let level = match level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Notice => "notice",
        };
        let Self::WorkflowCommands = self else {
            return format!("{level}: {}", plain_text(message));
        };
        let place = place.map_or_else(String::new, |place| {
            format!("file={},line={},", property(&place.path), place.line.max(1))
        });
        let message: String = message.chars().take(MESSAGE_CHARS).collect();
        format!(
            "::{level} {place}title={}::{}",
            property(title),
            data(&message)
        )
    }
}

/// A closed pipe must not cost the verdict.
fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

fn inert(text: &str) -> String {
    text.lines().map(plain_text).collect::<Vec<_>>().join("\n")
}

fn data(text: &str) -> String {
    inert(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::PlaceKind;

    fn place(path: &str) -> Place {
        Place {
            kind: PlaceKind::Source,
            path: path.into(),
            line: 7,
            column: 0,
            in_repository: true,
            text: None,
        }
    }

    #[test]
    fn an_annotation_escapes_its_properties_and_its_message() {
        let place = place("a,b:c.cu");
        let line = Log::WorkflowCommands.line(Level::Error, "ns::k", Some(&place), "50%\nless");
        assert_eq!(
            line,
            "::error file=a%2Cb%3Ac.cu,line=7,title=ns%3A%3Ak::50%25%0Aless"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_text_becomes_a_command(text in "[:#\\[ a,%\t\r\n\u{1b}\u{85}\u{a0}]{0,24}") {
            for line in inert(&text).split(['\r', '\n']) {
                prop_assert!(!line.trim_start().starts_with("::") && !line.contains("##["));
            }
            let line = Log::WorkflowCommands.line(Level::Error, &text, Some(&place(&text)), &text);
            prop_assert!(!line.contains(['\r', '\n', '\x1b']) && !line.contains("##["));
            let (properties, _) = line[2..].split_once("::").unwrap();
            prop_assert_eq!(properties.split(',').count(), 3);
        }
    }
}
