//! Text as people save it, and what they pass for PTX by mistake.

use std::fmt::Write;

use anyhow::{Result, bail};

/// UTF-8, or UTF-16 after a byte-order mark. Stray bytes become U+FFFD.
pub fn decode(bytes: Vec<u8>) -> String {
    encoding_rs::UTF_8.decode(&bytes).0.into_owned()
}

/// The text of a PTX module, or why these bytes are none.
pub fn ptx(bytes: Vec<u8>) -> Result<String> {
    let mut text = ascii(bytes)?;
    // NVRTC and fatbins end their text with NULs, which ptxas refuses.
    let end = text
        .trim_end_matches(|c: char| c.is_ascii_control() || c == ' ')
        .len();
    if text[end..].contains(['\0', '\x1a']) {
        text.truncate(end);
        text.push('\n');
    }
    match first_statement(&text) {
        Some(start) if !start.starts_with('.') => bail!("{}", what_else(&text, start)),
        None if end == 0 => bail!("the file is empty"),
        _ => Ok(text),
    }
}

/// Writes all else in octal escapes, as compilers do, because ptxas refuses it in a `.file` name.
pub fn ascii(bytes: Vec<u8>) -> Result<String> {
    if bytes.is_ascii() {
        return Ok(String::from_utf8(bytes)?);
    }
    let decoded = decode(bytes);
    let mut text = String::with_capacity(decoded.len());
    for byte in decoded.bytes() {
        match byte {
            ..0x80 => text.push(char::from(byte)),
            _ => write!(text, "\\{byte:o}")?,
        }
    }
    Ok(text)
}

/// The text from its first token on, after comments and a preprocessor's line markers.
fn first_statement(mut text: &str) -> Option<&str> {
    loop {
        text = text.trim_start();
        let is_marker = text
            .strip_prefix("#line")
            .or_else(|| text.strip_prefix('#'))
            .is_some_and(|rest| rest.trim_start().starts_with(|c: char| c.is_ascii_digit()));
        text = if text.starts_with("//") || is_marker {
            text.split_once('\n')?.1
        } else if let Some(comment) = text.strip_prefix("/*") {
            comment.split_once("*/")?.1
        } else {
            return (!text.is_empty()).then_some(text);
        };
    }
}

/// Names what `text` is, given that its first statement, at `start`, is no directive.
fn what_else(text: &str, start: &str) -> String {
    let head = &text.as_bytes()[..text.len().min(64)];
    let cause = if head
        .chunks(2)
        .all(|pair| pair.iter().filter(|&&byte| byte == 0).count() == 1)
    {
        "this looks like UTF-16 without a byte-order mark; save it as UTF-8"
    } else if head.contains(&0) {
        "this is binary data, not PTX"
    } else if start.starts_with("version https://git-lfs") {
        "this is a Git LFS pointer, not PTX; fetch the file with `git lfs pull`"
    } else if start.starts_with('<') {
        "this is an HTML or XML page, not PTX; a download may have failed"
    } else if start.starts_with('{') {
        "this is JSON, not PTX; a download may have failed"
    } else if ["__global__", "__device__", "#include"]
        .iter()
        .any(|word| start.contains(word))
    {
        "this is CUDA source, not PTX; compile it with `nvcc -ptx`"
    } else {
        let line = text[..text.len() - start.len()].matches('\n').count() + 1;
        let found: String = start
            .lines()
            .take(1)
            .flat_map(str::chars)
            .take(40)
            .collect();
        return format!("this is not PTX: line {line} has {found:?} where `.version` should be");
    };
    cause.to_owned()
}
