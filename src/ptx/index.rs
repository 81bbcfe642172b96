//! Finds a module's top-level statements, skipping over the bodies.

use std::ops::Range;
use std::sync::OnceLock;

use memchr::{memchr, memchr_iter, memchr3};

use super::lexer::{Kind, Lexer, Token};
use super::{
    Error, Fault, Item, ItemId, ItemKind, Linkage, MAX_NAME_BYTES, MAX_NESTING, Module, Space,
    declaration,
};
use crate::model::{Release, Version};

/// Returns the module without its text, which the caller owns.
pub fn index(text: &str) -> Result<Module, Error> {
    let Ok(length) = u32::try_from(text.len()) else {
        return Err(Error {
            line: 1,
            message: "the module is over 4 GiB".into(),
        });
    };
    let mut indexer = Indexer {
        lexer: Lexer::new(text, 0..length),
        module: Module::default(),
        counted: (0, 1),
        next_quote: 0,
    };
    indexer.version()?;
    while indexer.statement()? {}
    if indexer.module.header.target.is_empty() {
        return Err(indexer.error(
            length,
            "there is no `.target`: the file is cut off or not PTX",
        ));
    }
    Ok(indexer.module)
}

struct Indexer<'a> {
    lexer: Lexer<'a>,
    module: Module,
    /// An offset and its line, so that each line end is counted once.
    counted: (u32, u32),
    /// The next `"`, found ahead because one search looks for three bytes at most.
    next_quote: usize,
}

impl Indexer<'_> {
    fn version(&mut self) -> Result<(), Error> {
        let first = self.lexer.next();
        if self.lexer.text(first) != ".version" {
            let message = match first.kind {
                Kind::End | Kind::Unterminated => "there is no PTX in it: it is empty or cut off",
                _ => "this is not PTX, which starts with `.version`",
            };
            return Err(self.error(first.start, message));
        }
        let number = self.lexer.next();
        let Some(version) = Version::parse(self.lexer.text(number)) else {
            return Err(self.error(
                first.start,
                "`.version` lacks its number: the file is cut off or not PTX",
            ));
        };
        let opening = &self.lexer.source()[..first.start as usize];
        let header = &mut self.module.header;
        header.version = version;
        header.version_offset = first.start;
        header.toolkit = Release::from_banner(opening);
        Ok(())
    }

    /// Reads one statement; false at the end of the text.
    fn statement(&mut self) -> Result<bool, Error> {
        let token = self.lexer.next();
        match (token.kind, self.lexer.text(token)) {
            (Kind::End, _) => return Ok(false),
            (Kind::Unterminated, _) => return Err(self.cut_off(token.start)),
            (_, ".target") => self.target(token)?,
            (_, ".address_size") => match self.lexer.take_integer() {
                None => return Err(self.cut_off(token.start)),
                size => self.module.header.address_size = size,
            },
            (_, ".file") => self.file(token)?,
            (_, ".section") => self.section(token)?,
            (_, ".version") => {
                return Err(self.error(
                    token.start,
                    "a second `.version`: two modules are joined in one file",
                ));
            }
            (Kind::Directive, _) => self.item(token)?,
            // Old compilers wrote debug data as `@@DWARF` lines.
            (Kind::Punct(b'@'), _) => self.lexer.skip_line(),
            (Kind::Punct(b';'), _) => self.fault(token, "a stray `;`"),
            (Kind::Word, _) if self.lexer.eat(b':') => {
                self.fault(token, "a label outside any function")
            }
            (_, text) => {
                let text: String = text.chars().take(40).collect();
                return Err(
                    self.error(token.start, format!("expected a directive, found {text:?}"))
                );
            }
        }
        Ok(true)
    }

    fn target(&mut self, directive: Token) -> Result<(), Error> {
        self.module.header.target_offset = directive.start;
        loop {
            let Some(word) = self.lexer.take(Kind::Word) else {
                return Err(self.cut_off(directive.start));
            };
            let word = self.lexer.text(word).to_owned();
            if word.starts_with("sm_") || word.starts_with("compute_") {
                self.module.header.target = word.replace("compute_", "sm_");
            } else {
                self.module.header.target_options.push(word);
            }
            if !self.lexer.eat(b',') {
                return Ok(());
            }
        }
    }

    fn file(&mut self, directive: Token) -> Result<(), Error> {
        let number = self.lexer.take_integer();
        // LLVM may give the folder and the name apart.
        let mut parts = Vec::new();
        while let Some(string) = self.lexer.take(Kind::String) {
            parts.push(self.lexer.text(string).trim_matches('"'));
        }
        let (Some(number), false) = (number, parts.is_empty()) else {
            return Err(self.cut_off(directive.start));
        };
        let path = match parts[..] {
            [folder, name] if !folder.is_empty() && !name.starts_with('/') => {
                format!("{folder}/{name}")
            }
            _ => parts[parts.len() - 1].to_owned(),
        };
        self.module.files.insert(number, unescape(&path).into());
        while self.lexer.eat(b',') {
            self.lexer.take(Kind::Number);
        }
        Ok(())
    }

    fn section(&mut self, directive: Token) -> Result<(), Error> {
        loop {
            match self.lexer.next().kind {
                Kind::Punct(b'{') => return self.skip_block(directive.start),
                Kind::End | Kind::Unterminated => return Err(self.cut_off(directive.start)),
                _ => {}
            }
        }
    }

    /// Reads a function, variable, alias, pragma or unknown directive.
    fn item(&mut self, first: Token) -> Result<(), Error> {
        let mut linkage = Linkage::Internal;
        let mut token = first;
        loop {
            let text = self.lexer.text(token);
            match text {
                ".visible" => linkage = Linkage::Visible,
                ".extern" => linkage = Linkage::Extern,
                ".weak" => linkage = Linkage::Weak,
                ".common" => linkage = Linkage::Common,
                ".entry" => return self.function(first.start, ItemKind::Kernel, linkage),
                ".func" => return self.function(first.start, ItemKind::Function, linkage),
                ".alias" => return self.simple(first.start, ItemKind::Alias),
                ".pragma" => return self.simple(first.start, ItemKind::Pragma),
                _ if Space::named(text).is_some() => return self.variables(first.start, linkage),
                _ if self.ends_unknown(token, first.start)? => {
                    let span = first.start..self.lexer.position();
                    return self.add(ItemKind::Unknown, linkage, 0..0, span, None);
                }
                _ => {}
            }
            token = self.lexer.next();
        }
    }

    /// An unknown directive ends at `;`, after a block, or before a directive on a new line.
    fn ends_unknown(&mut self, token: Token, start: u32) -> Result<bool, Error> {
        match token.kind {
            Kind::Punct(b';') => Ok(true),
            Kind::Punct(b'{') => self.skip_block(start).map(|()| true),
            Kind::End | Kind::Unterminated => Err(self.cut_off(start)),
            _ => {
                let next = self.lexer.peek();
                Ok(matches!(next.kind, Kind::Directive | Kind::End)
                    && self.lexer.line_ends_before(next))
            }
        }
    }

    fn function(&mut self, start: u32, kind: ItemKind, linkage: Linkage) -> Result<(), Error> {
        let mut name = None;
        let mut parentheses = 0_usize;
        let mut in_pragma = false;
        let body = loop {
            let token = self.lexer.next();
            match token.kind {
                Kind::Punct(b'(') => parentheses += 1,
                Kind::Punct(b')') => parentheses = parentheses.saturating_sub(1),
                Kind::Word if parentheses == 0 && name.is_none() => {
                    name = Some(token.start..token.end)
                }
                Kind::Directive if parentheses == 0 => {
                    in_pragma = self.lexer.text(token) == ".pragma"
                }
                Kind::Punct(b';') if in_pragma => in_pragma = false,
                Kind::Punct(b';') => break None,
                Kind::Punct(b'{') => {
                    self.skip_block(start)?;
                    break Some(token.start..self.lexer.position());
                }
                Kind::End | Kind::Unterminated => return Err(self.cut_off(start)),
                _ => {}
            }
        };
        let Some(name) = name else {
            return Err(self.error(start, "a function has no name"));
        };
        self.add(kind, linkage, name, start..self.lexer.position(), body)
    }

    fn variables(&mut self, start: u32, linkage: Linkage) -> Result<(), Error> {
        self.lexer.seek(start);
        let mut variables = Vec::new();
        if let Err(fault) = declaration::parse_statement(&mut self.lexer, &mut variables) {
            self.module.faults.push(fault);
            self.skip_statement(start)?;
        }
        for variable in variables {
            let name = variable.offset..variable.offset + variable.name.len() as u32;
            let span = start..self.lexer.position();
            // References to `%name` and `name.x` are not tracked. The alignment of dynamic
            // shared memory pads the static part of every kernel.
            let dynamic = variable.space == Space::Shared && linkage == Linkage::Extern;
            if variable.name.starts_with('%') || variable.vector > 1 || dynamic {
                self.module
                    .ambient
                    .push(ItemId(self.module.items.len() as u32));
            }
            self.add(
                ItemKind::Variable(variable.space),
                linkage,
                name,
                span,
                None,
            )?;
        }
        Ok(())
    }

    fn simple(&mut self, start: u32, kind: ItemKind) -> Result<(), Error> {
        let name = self.lexer.take(Kind::Word);
        self.skip_statement(start)?;
        let name = name.map_or(0..0, |name| name.start..name.end);
        self.add(
            kind,
            Linkage::Internal,
            name,
            start..self.lexer.position(),
            None,
        )
    }

    fn add(
        &mut self,
        kind: ItemKind,
        linkage: Linkage,
        name: Range<u32>,
        span: Range<u32>,
        body: Option<Range<u32>>,
    ) -> Result<(), Error> {
        if name.len() > MAX_NAME_BYTES {
            return Err(self.error(
                span.start,
                format!("a name is over the limit of {MAX_NAME_BYTES} bytes"),
            ));
        }
        let id = ItemId(self.module.items.len() as u32);
        let spelling = &self.lexer.source()[name.start as usize..name.end as usize];
        let earlier = if spelling.is_empty() {
            self.module.ambient.push(id);
            None
        } else {
            self.module.last_named.insert(spelling.into(), id)
        };
        let line = self.line(span.start);
        let scan = OnceLock::new();
        self.module.items.push(Item {
            kind,
            linkage,
            name,
            span,
            line,
            body,
            earlier,
            scan,
        });
        Ok(())
    }

    fn skip_statement(&mut self, start: u32) -> Result<(), Error> {
        loop {
            match self.lexer.next().kind {
                Kind::Punct(b';') => return Ok(()),
                Kind::End | Kind::Unterminated => return Err(self.cut_off(start)),
                _ => {}
            }
        }
    }

    /// Moves past the `}` that closes the block just opened. Nearly all of a module passes
    /// through here, so it searches for the few bytes that matter instead of lexing.
    fn skip_block(&mut self, start: u32) -> Result<(), Error> {
        let bytes = self.lexer.source().as_bytes();
        let mut position = self.lexer.position() as usize;
        let mut depth = 1;
        while depth > 0 {
            if self.next_quote < position {
                let found = memchr(b'"', &bytes[position..]);
                self.next_quote = found.map_or(bytes.len(), |length| position + length);
            }
            let found = memchr3(b'{', b'}', b'/', &bytes[position..self.next_quote]);
            // The lexer steps over the comment or string that may start here.
            self.lexer
                .seek(found.map_or(self.next_quote, |length| position + length) as u32);
            match self.lexer.next().kind {
                Kind::Punct(b'{') if depth == MAX_NESTING => {
                    let message = format!("braces nest deeper than the limit of {MAX_NESTING}");
                    return Err(self.error(self.lexer.position(), message));
                }
                Kind::Punct(b'{') => depth += 1,
                Kind::Punct(b'}') => depth -= 1,
                Kind::End | Kind::Unterminated => return Err(self.cut_off(start)),
                _ => {}
            }
            position = self.lexer.position() as usize;
        }
        Ok(())
    }

    fn line(&mut self, offset: u32) -> u32 {
        let (from, line) = if offset < self.counted.0 {
            (0, 1)
        } else {
            self.counted
        };
        let between = &self.lexer.source().as_bytes()[from as usize..offset as usize];
        self.counted = (offset, line + memchr_iter(b'\n', between).count() as u32);
        self.counted.1
    }

    fn fault(&mut self, token: Token, message: &'static str) {
        self.module.faults.push(Fault {
            offset: token.start,
            message,
        });
    }

    fn cut_off(&mut self, start: u32) -> Error {
        let rest = self.lexer.source()[start as usize..]
            .lines()
            .next()
            .unwrap_or_default();
        let opening: String = rest.trim_end().chars().take(60).collect();
        self.error(
            start,
            format!("the file is cut off or damaged: `{opening}` is never finished"),
        )
    }

    fn error(&mut self, offset: u32, message: impl Into<String>) -> Error {
        Error {
            line: self.line(offset),
            message: message.into(),
        }
    }
}

/// Undoes the escapes that LLVM writes in a path: `\\`, and octal for bytes beyond ASCII.
fn unescape(path: &str) -> String {
    let mut bytes = Vec::with_capacity(path.len());
    let mut rest = path.as_bytes();
    while let [first, tail @ ..] = rest {
        let (byte, tail) = match rest {
            [b'\\', b'\\', tail @ ..] => (b'\\', tail),
            [
                b'\\',
                a @ b'2'..=b'3',
                b @ b'0'..=b'7',
                c @ b'0'..=b'7',
                tail @ ..,
            ] => ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), tail),
            _ => (*first, tail),
        };
        bytes.push(byte);
        rest = tail;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
