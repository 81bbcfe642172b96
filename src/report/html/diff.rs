//! The difference between both sides' normalised PTX, within a budget of time and size.

use std::fmt::Write;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use similar::TextDiff;

use crate::model::Entry;
use crate::report::escape::clip;

/// Past these a difference is still right, but coarser.
const TIME_FOR_ONE: Duration = Duration::from_millis(250);
const TIME_FOR_ALL: Duration = Duration::from_secs(3);
const MOST_LINES: usize = 3_000;
/// Shared equally among the kernels, down to `FEWEST_LINES` each.
const LINES_FOR_ALL: usize = 300_000;
const FEWEST_LINES: usize = 40;

/// A unified diff for each entry that has listings.
pub fn of_all(entries: &[&Entry]) -> Vec<Option<String>> {
    let count = entries
        .iter()
        .filter(|entry| entry.listings.is_some())
        .count();
    let most_lines = (LINES_FOR_ALL / count.max(1)).clamp(FEWEST_LINES, MOST_LINES);
    let end = Instant::now() + TIME_FOR_ALL;
    let diff = |entry: &&Entry| {
        let [base, head] = entry.listings.as_deref()?;
        Some(unified(
            base,
            head,
            end.min(Instant::now() + TIME_FOR_ONE),
            most_lines,
        ))
    };
    entries.par_iter().map(diff).collect()
}

fn unified(base: &str, head: &str, deadline: Instant, most_lines: usize) -> String {
    let diff = TextDiff::configure()
        .deadline(deadline)
        .diff_lines(base, head);
    let mut text = String::new();
    let mut lines = 0;
    for hunk in diff.unified_diff().iter_hunks() {
        if lines < most_lines {
            _ = writeln!(text, "{}", hunk.header());
        }
        for change in hunk.iter_changes() {
            if lines < most_lines {
                _ = writeln!(
                    text,
                    "{}{}",
                    change.tag(),
                    clip(change.value().trim_end(), 300)
                );
            }
            lines += 1;
        }
    }
    if lines > most_lines {
        _ = writeln!(text, "@@ {} more lines are left out @@", lines - most_lines);
    }
    text
}
