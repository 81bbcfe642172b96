//! Turns an offset into a [`Site`]: its PTX line and, through `.loc`, its source lines.
//!
//! Few statements are ever reported, so a `.loc` is parsed only when one is.

use memchr::memmem::{self, Finder};
use memchr::{memchr_iter, memchr2};

use super::{Body, ItemId, Module};
use crate::model::{Site, SourceLine};

/// A file's number, a line and a column.
type Position = [u64; 3];

const LOC: &[u8] = b".loc";
const LONGEST_STATEMENT: usize = 160;
const DEEPEST_INLINING: usize = 256;

impl Module {
    /// The statement at an offset, without source lines.
    pub fn site(&self, offset: u32) -> Site {
        let after = self.items.partition_point(|item| item.span.start <= offset);
        let (from, line) = match after.checked_sub(1) {
            Some(index) => (self.items[index].span.start, self.items[index].line),
            None => (0, 1),
        };
        let between = &self.text.as_bytes()[from as usize..offset as usize];
        Site {
            line: line + memchr_iter(b'\n', between).count() as u32,
            statement: self.statement(offset),
            ..Site::default()
        }
    }

    fn statement(&self, offset: u32) -> String {
        let rest = &self.text[offset as usize..];
        let rest = &rest[..rest.floor_char_boundary(LONGEST_STATEMENT)];
        // A directive may lack a semicolon; a call spreads over several lines.
        let other_end = if rest.starts_with('.') { b'\n' } else { b';' };
        let end = memchr2(b';', other_end, rest.as_bytes()).map_or(rest.len(), |end| end + 1);
        let mut statement = String::with_capacity(end);
        for word in rest[..end].split_ascii_whitespace() {
            if !statement.is_empty() {
                statement.push(' ');
            }
            statement.push_str(word);
        }
        statement
    }

    /// What the `.loc` at an offset names, and where that was inlined.
    fn location(&self, offset: u32) -> (Position, Option<Position>) {
        let (own, mut rest) = position(&self.text.as_bytes()[offset as usize + LOC.len()..]);
        while let Some(attribute) = rest.strip_prefix(b",") {
            let attribute = attribute.trim_ascii_start();
            if let Some(outer) = attribute.strip_prefix(b"inlined_at") {
                return (own, Some(position(outer).0));
            }
            rest = &attribute[memchr2(b',', b';', attribute).unwrap_or(attribute.len())..];
        }
        (own, None)
    }

    /// The nearest `.loc` before `end` that names `wanted`.
    fn location_naming(&self, wanted: Position, end: u32, within: ItemId) -> Option<u32> {
        let start = self.item(within).span.start as usize;
        let text = &self.text.as_bytes()[start..end as usize];
        let [file, line, column] = wanted;
        let spelling = format!("{file} {line} {column}");
        let finder = Finder::new(&spelling);
        let directive_before = |found: usize| {
            let before = text[..found].trim_ascii_end().strip_suffix(LOC)?;
            let offset = (start + before.len()) as u32;
            (self.location(offset).0 == wanted).then_some(offset)
        };
        // Searching forwards is many times faster than backwards, so take ever wider windows.
        let (mut to, mut width) = (text.len(), 256);
        while to > 0 {
            let from = to.saturating_sub(width);
            let window = &text[from..text.len().min(to + spelling.len())];
            let matches = finder.find_iter(window);
            if let Some(nearest) = matches.filter_map(|at| directive_before(from + at)).last() {
                return Some(nearest);
            }
            (to, width) = (from, width * 2);
        }
        None
    }

    /// The source line of a `.loc` and the calls around it, innermost first.
    fn frames(&self, mut offset: u32, within: ItemId) -> Vec<SourceLine> {
        let (own, mut outer) = self.location(offset);
        let mut positions = vec![own];
        // `inlined_at` repeats the position of an earlier `.loc`, which may be inlined in turn.
        while let Some(position) = outer.take().filter(|_| positions.len() < DEEPEST_INLINING) {
            positions.push(position);
            if let Some(earlier) = self.location_naming(position, offset, within) {
                offset = earlier;
                outer = self.location(offset).1;
            }
        }
        let lines = positions
            .into_iter()
            .filter_map(|position| self.source_line(position));
        lines.collect()
    }

    fn source_line(&self, [file, line, column]: Position) -> Option<SourceLine> {
        Some(SourceLine {
            path: self.files.get(&file)?.clone(),
            // Line 0 marks code that the compiler made up.
            line: u32::try_from(line).ok().filter(|&line| line > 0)?,
            column: u32::try_from(column).ok()?,
        })
    }
}

impl Body<'_> {
    /// The site of an instruction. It costs a pass over the text before it, so ask for few.
    pub fn site(&self, instruction: usize) -> Site {
        Site {
            frames: self.frames(instruction),
            ..self.module.site(self.instructions[instruction].offset)
        }
    }

    /// The source lines of an instruction, innermost first. Code that the compiler made up takes
    /// those of the code before it.
    pub fn frames(&self, instruction: usize) -> Vec<SourceLine> {
        let earlier = &self.locations[..self.instructions[instruction].location as usize];
        let mut frames = earlier
            .iter()
            .rev()
            .take(8)
            .map(|&offset| self.module.frames(offset, self.item));
        frames.find(|frames| !frames.is_empty()).unwrap_or_default()
    }

    /// The file and line of an instruction, and of the call that it was inlined at. It tells
    /// source lines apart without a search.
    pub fn line_key(&self, instruction: usize) -> Option<[u64; 4]> {
        let index = self.instructions[instruction].location.checked_sub(1)?;
        let (own, outer) = self.module.location(self.locations[index as usize]);
        let outer = outer.unwrap_or_default();
        Some([own[0], own[1], outer[0], outer[1]])
    }

    /// The function's own site: its first line in the PTX, and its first `.loc`.
    pub fn start(&self) -> Site {
        let item = self.module.item(self.item);
        // Directives that govern no instruction, such as the function's own, are not listed.
        let first = self.locations.first().map(|&governing| {
            let before = self.module.span(&(item.span.start..governing)).as_bytes();
            let is_directive = |&at: &usize| {
                before
                    .get(at + LOC.len())
                    .is_some_and(u8::is_ascii_whitespace)
            };
            let earlier = memmem::find_iter(before, LOC).find(is_directive);
            earlier.map_or(governing, |at| item.span.start + at as u32)
        });
        Site {
            frames: first
                .map(|offset| self.module.frames(offset, self.item))
                .unwrap_or_default(),
            ..self.module.site(item.span.start)
        }
    }
}

/// Reads three numbers, and gives the text after them.
fn position(mut text: &[u8]) -> (Position, &[u8]) {
    let position = [(); 3].map(|()| {
        let mut number = 0_u64;
        text = text.trim_ascii_start();
        while let [digit @ b'0'..=b'9', rest @ ..] = text {
            number = number
                .saturating_mul(10)
                .saturating_add(u64::from(digit - b'0'));
            text = rest;
        }
        number
    });
    (position, text.trim_ascii_start())
}
