//! Turns an offset into a [`Site`]: its PTX line and, through `.loc`, its source lines.
//!
//! Few statements are ever reported, so a `.loc` is parsed only when one is.

use memchr::memchr_iter;

use super::lexer::{Kind, integer};
use super::{Body, ItemId, Module};
use crate::model::{Site, SourceLine};

/// A file's number, a line and a column.
type Position = [u64; 3];

const LONGEST_STATEMENT: usize = 160;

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
        let ends = |c: char| c == ';' || (c == '\n' && rest.starts_with('.'));
        let mut statement = String::with_capacity(64);
        for word in rest
            .split_inclusive(ends)
            .take(1)
            .flat_map(str::split_ascii_whitespace)
        {
            if !statement.is_empty() {
                statement.push(' ');
            }
            statement.push_str(word);
        }
        statement
    }

    /// What the `.loc` at an offset names, and where that was inlined.
    fn location(&self, offset: u32, within: ItemId) -> (Position, Option<Position>) {
        let mut lexer = self.lexer(offset + 4..self.item(within).span.end);
        let position = |lexer: &mut super::lexer::Lexer| {
            [(); 3].map(|()| {
                lexer
                    .take(Kind::Number)
                    .and_then(|number| integer(lexer.text(number)))
                    .unwrap_or(0)
            })
        };
        let own = position(&mut lexer);
        while lexer.eat(b',') {
            let Some(key) = lexer.take(Kind::Word) else {
                break;
            };
            if lexer.text(key) == "inlined_at" {
                return (own, Some(position(&mut lexer)));
            }
            lexer.next();
            if lexer.eat(b'+') {
                lexer.next();
            }
        }
        (own, None)
    }

    /// The nearest `.loc` before `end` that names `wanted`.
    fn location_naming(&self, wanted: Position, end: u32, within: ItemId) -> Option<u32> {
        let start = self.item(within).span.start;
        let text = &self.text.as_bytes()[start as usize..end as usize];
        let [file, line, column] = wanted;
        let spelling = format!("{file} {line} {column}");
        memchr::memmem::rfind_iter(text, &spelling).find_map(|found| {
            let before = text[..found].trim_ascii_end().strip_suffix(b".loc")?;
            let offset = start + before.len() as u32;
            (self.location(offset, within).0 == wanted).then_some(offset)
        })
    }

    /// The source line of a `.loc` and the calls around it, innermost first.
    fn frames(&self, mut offset: u32, within: ItemId) -> Vec<SourceLine> {
        let (own, mut outer) = self.location(offset, within);
        let mut positions = vec![own];
        // `inlined_at` repeats the position of an earlier `.loc`, which may be inlined in turn.
        while let Some(position) = outer.take() {
            positions.push(position);
            if let Some(earlier) = self.location_naming(position, offset, within) {
                offset = earlier;
                outer = self.location(offset, within).1;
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
        let (own, outer) = self
            .module
            .location(self.locations[index as usize], self.item);
        let outer = outer.unwrap_or_default();
        Some([own[0], own[1], outer[0], outer[1]])
    }

    /// The function's own site: its first line in the PTX, and its first `.loc`.
    pub fn start(&self) -> Site {
        let item = self.module.item(self.item);
        let first = memchr::memmem::find_iter(self.module.span(&item.span).as_bytes(), ".loc")
            .map(|found| item.span.start + found as u32)
            .find(|&offset| self.module.text.as_bytes()[offset as usize + 4].is_ascii_whitespace())
            .filter(|_| !self.locations.is_empty());
        Site {
            frames: first
                .map(|offset| self.module.frames(offset, self.item))
                .unwrap_or_default(),
            ..self.module.site(item.span.start)
        }
    }
}
