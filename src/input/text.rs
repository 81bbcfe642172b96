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
        Some(_) => Ok(text),
        None if end == 0 => bail!("the file is empty"),
        None => bail!("the file holds only comments; it may be cut off"),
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

/// Names what stands in for a file that was never written, fetched or downloaded.
pub fn placeholder(text: &str) -> Option<&'static str> {
    let text = text.trim_start();
    if text.is_empty() {
        Some("the file is empty")
    } else if text.starts_with("version https://git-lfs") {
        Some("this is a Git LFS pointer; fetch the file with `git lfs pull`")
    } else if text.starts_with('<') {
        Some("this is an HTML or XML page; a download may have failed")
    } else if text.starts_with("{\"") || text.starts_with("{\n") {
        Some("this is JSON; a download may have failed")
    } else {
        None
    }
}

/// Names what `text` is, given that its first statement, at `start`, is no directive.
///
/// It quotes nothing: a link in an artifact could lead to a file with secrets.
fn what_else(text: &str, start: &str) -> String {
    let head = &text.as_bytes()[..text.len().min(64)];
    let is_half_zero = |pair: &[u8; 2]| (pair[0] == 0) != (pair[1] == 0);
    let cause = if head.contains(&0) && head.as_chunks().0.iter().all(is_half_zero) {
        "this looks like UTF-16 without a byte-order mark; save it as UTF-8"
    } else if head.contains(&0) {
        "this is binary data, not PTX"
    } else if let Some(cause) = placeholder(start) {
        cause
    } else if ["__global__", "__device__", "#include"]
        .iter()
        .any(|word| start.contains(word))
    {
        "this is CUDA source, not PTX; compile it with `nvcc -ptx`"
    } else if start.starts_with("ptxas ") {
        "this is a log of ptxas, not PTX; pass it with `--ptxas-report`"
    } else {
        let line = text[..text.len() - start.len()].matches('\n').count() + 1;
        return format!("this is not PTX: line {line} should be a `.version` directive");
    };
    cause.to_owned()
}
