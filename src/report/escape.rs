//! Keeps a stranger's names, paths and reasons text, wherever a report is shown.

use std::borrow::Cow;
use std::fmt::Write;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

/// One line that neither drives a terminal nor gives a CI runner a command.
pub fn plain_text(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' => line.push(' '),
            c if is_invisible_control(c) => line.extend(c.escape_unicode()),
            c => line.push(c),
        }
    }
    // Runners obey `::name::` at the start of a line, and `##[name]` anywhere in it.
    if line.trim_start().starts_with("::") {
        line = line.replacen("::", ": :", 1);
    }
    if line.contains("##") {
        line = line.replace("##[", "## [").replace("##vso[", "## vso[");
    }
    line
}

/// Characters that move the cursor, break the line or reorder the text.
pub fn is_invisible_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line of Markdown that formats nothing, links nowhere and mentions no one.
///
/// Forges act on more than CommonMark, and differ, but none looks inside code. So every word that
/// is not plainly prose becomes code, as does what the text itself puts between backticks.
pub fn markdown_text(text: &str) -> String {
    let text = plain_text(text);
    let parts: Vec<_> = text.trim().split('`').collect();
    let mut markdown = String::with_capacity(text.len());
    // Collected until prose follows, as two spans that touch would not parse as two.
    let mut pending = String::new();
    for (index, part) in parts.iter().enumerate() {
        if index % 2 == 1 && index + 1 < parts.len() {
            pending.push_str(part);
            continue;
        }
        let part = match index % 2 {
            0 => Cow::from(*part),
            _ => format!("`{part}").into(),
        };
        for piece in part.split_inclusive(' ') {
            let word = without_closing_marks(piece);
            let opens_block = markdown.is_empty() && is_block_marker(piece.trim_end());
            let prose = if is_prose(word) && !opens_block {
                piece
            } else {
                pending.push_str(word);
                &piece[word.len()..]
            };
            if !prose.is_empty() {
                markdown += &code(&std::mem::take(&mut pending));
                markdown += prose;
            }
        }
    }
    (markdown + &code(&pending)).trim().to_owned()
}

/// A word without the punctuation that belongs to its sentence.
fn without_closing_marks(piece: &str) -> &str {
    let word = piece.trim_end_matches([' ', ',', '.', ';', ':']);
    word.strip_suffix(')')
        .filter(|word| !word.contains('('))
        .unwrap_or(word)
}

/// What would start a list, a rule or a heading's underline.
fn is_block_marker(word: &str) -> bool {
    let after_digits = word.trim_start_matches(|c: char| c.is_ascii_digit());
    word.starts_with(['-', '+', '=']) || matches!(after_digits, "." | ")")
}

fn is_prose(word: &str) -> bool {
    let is_alphanumeric = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
    let harmless = word.char_indices().all(|(at, c)| {
        let before = word[..at].chars().next_back();
        let after = word[at + c.len_utf8()..].chars().next();
        match c {
            '_' | '/' => is_alphanumeric(before) && is_alphanumeric(after),
            // GitLab's `%milestone`.
            '%' => !is_alphanumeric(after) && after != Some('"'),
            '!' => after.is_none(),
            ',' | '.' | ';' | '(' | ')' | '\'' | '"' | '+' | '-' | '=' | '?' => true,
            c => c.is_alphanumeric() || matches!(c, '→' | '…' | '≤' | '·' | '×'),
        }
    });
    let lower = word.to_ascii_lowercase();
    harmless && !lower.contains("www") && !lower.contains("gh-")
}

/// A code span that also holds in a table's cell.
pub fn code(text: &str) -> String {
    // Renderers disagree on escaping these within a span, so look-alikes stand in.
    let text = plain_text(text).replace('`', "ˋ").replace('|', "¦");
    // Bots that search the raw comment must find neither a hidden marker nor a mention.
    let text = text.replace("<!", "<\u{200b}!").replace('@', "@\u{200b}");
    match text.trim() {
        "" => String::new(),
        text => format!("`{text}`"),
    }
}

/// At most `limit` characters, the last of them an ellipsis if any are missing.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    let mut ends = text.char_indices().skip(limit.saturating_sub(1));
    match (ends.next(), ends.next()) {
        (Some((end, _)), Some(_)) => format!("{}…", &text[..end]).into(),
        _ => text.into(),
    }
}

pub fn uri_path(path: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'-')
        .remove(b'.')
        .remove(b'_');
    utf8_percent_encode(path, RESERVED).to_string()
}

/// Indented JSON that is as harmless in a terminal or a job's log as [`plain_text`].
pub fn json(value: &impl Serialize) -> String {
    let mut json = serde_json::to_string_pretty(value).expect("reports have only string keys");
    if !json.is_ascii() || memchr::memchr2(b'#', 0x7f, json.as_bytes()).is_some() {
        json = with_unicode_escapes(&json.replace("##", "#\\u0023"), |c| {
            c != '\n' && is_invisible_control(c)
        });
    }
    json.push('\n');
    json
}

/// Writes the chosen characters as JSON and TOML strings both allow.
pub fn with_unicode_escapes(text: &str, is_chosen: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len() + 1);
    let mut copied = 0;
    for (at, c) in text.char_indices().filter(|&(_, c)| is_chosen(c)) {
        _ = write!(escaped, "{}\\u{:04X}", &text[copied..at], u32::from(c));
        copied = at + c.len_utf8();
    }
    escaped + &text[copied..]
}
