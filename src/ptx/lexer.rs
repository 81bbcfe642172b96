//! Splits text into tokens. Comments, white space and `.loc` never come out.

use std::ops::Range;

use memchr::{memchr, memmem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name or an opcode, with its dotted suffixes: `%tid.x`, `ld.shared::cta.f32`.
    Word,
    /// `.reg`, `.b32`.
    Directive,
    Number,
    String,
    Punct(u8),
    /// A comment or string that never ends.
    Unterminated,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Debug)]
pub struct Lexer<'a> {
    /// From the module's start, so that offsets are the module's.
    text: &'a str,
    position: usize,
    /// Where the latest `.loc` starts.
    pub location: Option<u32>,
}

const NAME: u8 = 1;
const SPACE: u8 = 2;
const DIGIT: u8 = 4;
const DOT: u8 = 8;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut index = 0;
    while index < 256 {
        classes[index] = match index as u8 {
            b'0'..=b'9' => NAME | DIGIT,
            // Bytes beyond ASCII stay together, so that no token ends inside a character.
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | 128.. => NAME,
            byte if is_space(byte) => SPACE,
            b'.' => DOT,
            _ => 0,
        };
        index += 1;
    }
    classes
};

pub const fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | 0x0b | 0x0c | 0)
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, span: Range<u32>) -> Self {
        Self {
            text: &text[..span.end as usize],
            position: span.start as usize,
            location: None,
        }
    }

    pub fn source(&self) -> &'a str {
        self.text
    }

    pub fn position(&self) -> u32 {
        self.position as u32
    }

    pub fn seek(&mut self, position: u32) {
        self.position = position as usize;
    }

    #[inline]
    pub fn text(&self, token: Token) -> &'a str {
        &self.text[token.start as usize..token.end as usize]
    }

    pub fn peek(&self) -> Token {
        self.clone().next()
    }

    /// Takes the next token if it is of this kind.
    pub fn take(&mut self, kind: Kind) -> Option<Token> {
        let before = self.position;
        let token = self.next();
        if token.kind != kind {
            self.position = before;
        }
        (token.kind == kind).then_some(token)
    }

    pub fn eat(&mut self, punct: u8) -> bool {
        // Most calls fail, and only what may start trivia has to be lexed to tell.
        let ahead = self.text.as_bytes().get(self.run(self.position, SPACE));
        let may_be_next = ahead.is_some_and(|byte| *byte == punct || b"./#".contains(byte));
        may_be_next && self.take(Kind::Punct(punct)).is_some()
    }

    pub fn take_integer(&mut self) -> Option<u64> {
        let token = self.take(Kind::Number)?;
        integer(self.text(token))
    }

    /// Whether a line ends between here and the token.
    pub fn line_ends_before(&self, token: Token) -> bool {
        let gap = &self.text.as_bytes()[self.position..token.start as usize];
        memchr(b'\n', gap).is_some()
    }

    pub fn skip_line(&mut self) {
        let rest = &self.text.as_bytes()[self.position..];
        self.position += memchr(b'\n', rest).unwrap_or(rest.len());
    }

    #[inline(always)]
    pub fn next(&mut self) -> Token {
        let bytes = self.text.as_bytes();
        loop {
            let start = self.run(self.position, SPACE);
            let (kind, end) = match bytes.get(start) {
                None => (Kind::End, start),
                Some(&first) if first == b'%' || CLASSES[first as usize] == NAME => {
                    (Kind::Word, self.word_end(start + 1, NAME | DOT))
                }
                Some(b'0'..=b'9') => (Kind::Number, self.number_end(start)),
                Some(b'.' | b'/' | b'"' | b'#') => match self.directive_or_trivia(start) {
                    Some(found) => found,
                    None => continue,
                },
                Some(&other) => (Kind::Punct(other), start + 1),
            };
            self.position = end;
            return Token {
                kind,
                start: start as u32,
                end: end as u32,
            };
        }
    }

    /// Returns the token at `start`, or moves past the trivia there.
    fn directive_or_trivia(&mut self, start: usize) -> Option<(Kind, usize)> {
        let bytes = self.text.as_bytes();
        self.position = start;
        match bytes[start..] {
            [b'.', b'l', b'o', b'c', b' ' | b'\t', ..] => {
                self.location = Some(start as u32);
                self.position = self.location_end(start + 4);
            }
            [b'.', ..] => return Some((Kind::Directive, self.word_end(start + 1, NAME))),
            // `#` starts the line markers that a C preprocessor leaves.
            [b'/', b'/', ..] | [b'#', ..] => self.skip_line(),
            [b'/', b'*', ..] => match memmem::find(&bytes[start + 2..], b"*/") {
                Some(length) => self.position = start + length + 4,
                None => return Some((Kind::Unterminated, bytes.len())),
            },
            // ptxas knows no escapes in strings.
            [b'"', ..] => {
                return Some(match memchr(b'"', &bytes[start + 1..]) {
                    Some(length) => (Kind::String, start + length + 2),
                    None => (Kind::Unterminated, bytes.len()),
                });
            }
            _ => return Some((Kind::Punct(b'/'), start + 1)),
        }
        None
    }

    #[inline(always)]
    fn run(&self, mut position: usize, class: u8) -> usize {
        let bytes = self.text.as_bytes();
        while position < bytes.len() && CLASSES[bytes[position] as usize] & class != 0 {
            position += 1;
        }
        position
    }

    #[inline(always)]
    fn word_end(&self, from: usize, class: u8) -> usize {
        let mut end = self.run(from, class);
        while self.text.as_bytes()[end..].starts_with(b"::") {
            end = self.run(end + 2, class);
        }
        end
    }

    fn number_end(&self, start: usize) -> usize {
        let bytes = self.text.as_bytes();
        let end = self.run(start, NAME | DOT);
        let signed_exponent = matches!(bytes[end - 1..], [b'e' | b'E', b'+' | b'-', ..])
            && self.run(start, DIGIT | DOT) == end - 1;
        if signed_exponent {
            self.run(end + 1, DIGIT)
        } else {
            end
        }
    }

    /// A `.loc` has no terminator, and another statement may follow on its line.
    fn location_end(&self, from: usize) -> usize {
        let bytes = self.text.as_bytes();
        let mut end = self.run(from, SPACE | DIGIT);
        while bytes.get(end) == Some(&b',') {
            end = self.run(end + 1, SPACE);
            if bytes[end..].starts_with(b"function_name") {
                end = self.run(self.run(end + 13, SPACE), NAME | DOT);
                end = self.run(end, SPACE);
                end += usize::from(bytes.get(end) == Some(&b'+'));
            } else if bytes[end..].starts_with(b"inlined_at") {
                end += 10;
            }
            end = self.run(end, SPACE | DIGIT);
        }
        end
    }
}

/// The value of an integer literal, in any of PTX's bases.
pub fn integer(text: &str) -> Option<u64> {
    let text = text.strip_suffix('U').unwrap_or(text);
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&text[2..], 16).ok(),
        [b'0', b'b' | b'B', ..] => u64::from_str_radix(&text[2..], 2).ok(),
        [b'0', _, ..] => u64::from_str_radix(text, 8).ok(),
        _ => text.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(text: &str) -> Vec<&str> {
        let mut lexer = Lexer::new(text, 0..text.len() as u32);
        std::iter::from_fn(|| {
            let token = lexer.next();
            (token.kind != Kind::End).then(|| lexer.text(token))
        })
        .collect()
    }

    #[test]
    fn opcodes_keep_their_modifiers_and_directives_split() {
        assert_eq!(
            tokens("L: ld.shared::cta.f32 %f1,[a+-4]; .reg.b32"),
            [
                "L",
                ":",
                "ld.shared::cta.f32",
                "%f1",
                ",",
                "[",
                "a",
                "+",
                "-",
                "4",
                "]",
                ";",
                ".reg",
                ".b32"
            ]
        );
    }

    #[test]
    fn a_statement_may_follow_a_location_on_its_line() {
        let text = ".loc 1 2 3, function_name $L__s+4, inlined_at 1 9 2 ret; .loc\t1 2 3\n.local";
        assert_eq!(tokens(text), ["ret", ";", ".local"]);
    }

    #[test]
    fn comments_and_strings_hide_punctuation() {
        assert_eq!(tokens("a /* } ; */ \"//{\" // }\nb"), ["a", "\"//{\"", "b"]);
    }

    #[test]
    fn numbers_come_in_every_base() {
        assert_eq!(tokens("1.5e-3 0x1e-3"), ["1.5e-3", "0x1e", "-", "3"]);
        let values = ["0", "10", "010", "0x1FU", "0b11", "0f3F800000"].map(integer);
        assert_eq!(
            values,
            [Some(0), Some(10), Some(8), Some(31), Some(3), None]
        );
    }
}
