//! The `[[accept]]` entries that would accept a report's open findings.

use std::fmt::Write;

use crate::model::{Finding, Unit};
use crate::pair::Name;
use crate::report::escape::{is_invisible_control, with_unicode_escapes};
use crate::report::rows::{Row, fold};

/// Up to this many instances of a template are named one by one; more share a glob.
const MOST_NAMED: usize = 2;
const LONGEST_PATTERN: usize = 600;

/// One TOML table for each template and rule, worst first.
pub fn entries<'r>(rows: &'r [Row]) -> impl Iterator<Item = String> + 'r {
    let items = rows.iter().flat_map(|row| &row.items);
    let found = items.flat_map(|item| item.findings.iter().map(|&finding| (&item.name, finding)));
    let by_template = fold(found, |&(name, finding)| {
        Some((name.template(), finding.rule.code))
    });
    by_template.into_iter().flat_map(|instances| {
        let by_name = fold(instances, |&(name, _)| Some(name.plain()));
        if by_name.len() <= MOST_NAMED {
            by_name.iter().map(|found| entry(found)).collect()
        } else {
            vec![entry(&by_name.concat())]
        }
    })
}

fn entry(found: &[(&Name, &Finding)]) -> String {
    let pattern = pattern(found.iter().map(|(name, _)| name.plain()));
    let rule = found[0].1.rule.name;
    let mut table = format!(
        "[[accept]]\nkernel = \"{}\"\nrule = \"{rule}\"\n",
        quoted(&pattern)
    );
    let changes: Option<Vec<_>> = found.iter().map(|(_, finding)| finding.change).collect();
    if let Some(changes) = changes {
        let figures = changes.iter().map(|change| change.after);
        let (key, bound) = match changes[0].unit {
            Unit::Percent => ("down-to", figures.min()),
            _ => ("up-to", figures.max()),
        };
        _ = writeln!(table, "{key} = {}", bound.unwrap_or_default());
    }
    table + "reason = \"why this is worth it\"\n"
}

/// The narrowest glob with one `*`, in place of whole words, that matches all the names.
fn pattern<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let first = names.next().unwrap_or_default();
    let (mut start, mut end) = (first.len(), first.len());
    let (mut shortest, mut is_exact) = (first.len(), first.len() <= LONGEST_PATTERN);
    for name in names.filter(|&name| name != first) {
        let same = |(a, b): &(u8, u8)| a == b;
        start = start.min(first.bytes().zip(name.bytes()).take_while(same).count());
        end = end.min(
            first
                .bytes()
                .rev()
                .zip(name.bytes().rev())
                .take_while(same)
                .count(),
        );
        shortest = shortest.min(name.len());
        is_exact = false;
    }
    if is_exact && !first.is_empty() {
        return first.to_owned();
    }
    let start = start.min(LONGEST_PATTERN / 2);
    let end = end.min(LONGEST_PATTERN / 2).min(shortest - start);
    let prefix = &first[..first.floor_char_boundary(start)];
    let suffix = &first[first.ceil_char_boundary(first.len() - end)..];
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let prefix = match prefix.trim_end_matches(is_in_word) {
        "" => prefix,
        whole_words => whole_words,
    };
    format!("{prefix}*{}", suffix.trim_start_matches(is_in_word))
}

/// The inside of a TOML string that cannot end its code block, mention or command anyone.
fn quoted(text: &str) -> String {
    let text = with_unicode_escapes(text, |c| is_invisible_control(c) || "\"\\`@!".contains(c));
    text.replace("##", "#\\u0023")
}
