//! Reads a function's statements, recovering from an error at the next `;` or brace.

use std::borrow::Cow;

use foldhash::{HashMap, HashMapExt};

use super::lexer::{Kind, Lexer, Token};
use super::names::Names;
use super::{
    Body, Error, Fault, Instruction, ItemId, Label, LabelKind, MAX_REGISTERS, Module, Signature,
    Space, Term, Value, declaration, operands,
};

impl Module {
    /// Parses a function. It fails only past a limit; syntax errors are in [`Body::faults`].
    pub fn body(&self, id: ItemId) -> Result<Body<'_>, Error> {
        let item = self.item(id);
        let inside = item
            .body
            .as_ref()
            .map_or(0..0, |body| body.start + 1..body.end - 1);
        let signature = self.signature(id);
        // Compilers write 30 bytes or more for an instruction, which has about three terms.
        let expected = inside.len() / 32;
        let distinct = expected.min(100);
        let body = Body {
            module: self,
            item: id,
            declarations: [&signature.returns[..], &signature.parameters[..]].concat(),
            faults: signature.fault.iter().cloned().collect(),
            signature,
            register_count: 0,
            instructions: Vec::with_capacity(expected),
            opcodes: Vec::with_capacity(distinct),
            terms: Vec::with_capacity(expected * 3),
            labels: Vec::new(),
            locations: Vec::new(),
            unknown_directives: Vec::new(),
            pragmas: Vec::new(),
        };
        let mut parser = Parser {
            lexer: self.lexer(inside),
            body,
            names: Names::default(),
            opcodes: HashMap::with_capacity(distinct),
            labels: HashMap::default(),
            unresolved: Vec::new(),
            numbered_targets: Vec::new(),
        };
        parser.declare_from(0);
        parser.statements();
        if parser.names.register_count > u64::from(MAX_REGISTERS) {
            let message =
                format!("a function declares more registers than the limit of {MAX_REGISTERS}");
            return Err(Error {
                line: item.line,
                message,
            });
        }
        Ok(parser.finish())
    }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    body: Body<'a>,
    names: Names<'a>,
    opcodes: HashMap<Cow<'a, str>, u32>,
    /// By scope and name.
    labels: HashMap<(u32, &'a str), u32>,
    /// Terms that may name a later label or an item of the module, each with its scope.
    unresolved: Vec<(usize, u32)>,
    /// Each `name<N>` in a list of targets: the list's label, the name, N and the scope.
    numbered_targets: Vec<(usize, Term, u64, u32)>,
}

impl<'a> Parser<'a> {
    fn statements(&mut self) {
        loop {
            let token = self.lexer.next();
            let first_term = self.body.terms.len();
            let result = match token.kind {
                Kind::End => return,
                Kind::Word | Kind::Punct(b'@') => self.instruction_or_label(token),
                Kind::Directive => self.directive(token),
                Kind::Punct(b'{') => {
                    self.names.open_scope();
                    continue;
                }
                Kind::Punct(b'}') => {
                    self.names.close_scope();
                    continue;
                }
                _ => Err(Fault {
                    offset: token.start,
                    message: "expected a statement",
                }),
            };
            match result {
                Ok(()) => self.defer_unresolved(first_term),
                Err(fault) => {
                    self.body.terms.truncate(first_term);
                    self.body.faults.push(fault);
                    self.recover(token);
                }
            }
        }
    }

    #[inline]
    fn instruction_or_label(&mut self, first: Token) -> Result<(), Fault> {
        let first_term = self.body.terms.len() as u32;
        let guarded = first.kind != Kind::Word;
        let mut word = first;
        if guarded {
            self.body
                .terms
                .push(operands::parse_guard(&mut self.lexer, &self.names)?);
            word = self.lexer.next();
            if word.kind != Kind::Word {
                return Err(Fault {
                    offset: word.start,
                    message: "expected an instruction after a guard",
                });
            }
        }
        if self.body.locations.last().copied() != self.lexer.location {
            self.body.locations.extend(self.lexer.location);
        }
        let mut opcode = Cow::Borrowed(self.lexer.text(word));
        let ahead = operands::after_spaces(&self.lexer);
        if let Some(b'%' | b'[' | b'{') = self.lexer.source().as_bytes().get(ahead) {
            self.lexer.seek(ahead as u32);
        } else if !guarded && self.lexer.eat(b':') {
            return self.label(word);
        } else {
            // Inline assembly may put spaces between modifiers.
            while let Some(modifier) = self.lexer.take(Kind::Directive) {
                opcode.to_mut().push_str(self.lexer.text(modifier));
            }
        }
        let is_call = opcode.starts_with("call");
        operands::parse(&mut self.lexer, is_call, &self.names, &mut self.body.terms)?;
        // A label may hide an outer register, and is only known once its scope has been read.
        if opcode.starts_with("bra")
            && let [.., target] = &mut self.body.terms[(first_term + u32::from(guarded)) as usize..]
            && target.value.is_declared()
        {
            target.value = Value::Unresolved;
        }
        let opcode = self.intern(opcode);
        self.body.instructions.push(Instruction {
            offset: first.start,
            opcode,
            terms: first_term..self.body.terms.len() as u32,
            guarded,
            location: self.body.locations.len() as u32,
        });
        Ok(())
    }

    #[inline]
    fn intern(&mut self, opcode: Cow<'a, str>) -> u32 {
        if let Some(&index) = self.opcodes.get(&*opcode) {
            return index;
        }
        let index = self.body.opcodes.len() as u32;
        self.body.opcodes.push(opcode.clone());
        self.opcodes.insert(opcode, index);
        index
    }

    fn label(&mut self, word: Token) -> Result<(), Fault> {
        let kind = match self.lexer.text(self.lexer.peek()) {
            ".branchtargets" => LabelKind::BranchTargets(self.targets()?),
            ".calltargets" => LabelKind::CallTargets(self.targets()?),
            ".callprototype" => {
                let signature = Signature::parse(&mut self.lexer);
                signature.fault.clone().map_or(Ok(()), Err)?;
                declaration::expect(&mut self.lexer, b';', "expected `;` after a prototype")?;
                LabelKind::Prototype(Box::new(signature))
            }
            _ => LabelKind::Code(self.body.instructions.len() as u32),
        };
        let name = self.lexer.text(word);
        let index = self.body.labels.len() as u32;
        let redeclares = self
            .labels
            .insert((self.names.scope(), name), index)
            .is_some()
            || self.names.is_in_this_scope(name);
        self.body.labels.push(Label {
            name,
            offset: word.start,
            kind,
            redeclares,
        });
        Ok(())
    }

    fn targets(&mut self) -> Result<std::ops::Range<usize>, Fault> {
        self.lexer.take(Kind::Directive);
        let start = self.body.terms.len();
        loop {
            let term = operands::parse_name(&mut self.lexer, &self.names)?;
            if self.lexer.eat(b'<') {
                let count = self.lexer.take_integer().unwrap_or(0);
                declaration::expect(&mut self.lexer, b'>', "expected `>`")?;
                self.numbered_targets.push((
                    self.body.labels.len(),
                    term,
                    count,
                    self.names.scope(),
                ));
            } else {
                self.body.terms.push(term);
            }
            if !self.lexer.eat(b',') {
                declaration::expect(&mut self.lexer, b';', "expected `,` or `;`")?;
                return Ok(start..self.body.terms.len());
            }
        }
    }

    fn directive(&mut self, token: Token) -> Result<(), Fault> {
        let text = self.lexer.text(token);
        if text == ".pragma" {
            return self.pragma();
        }
        // ptxas lets a body declare a function, which no compiler does.
        if text == ".func" || self.lexer.text(self.lexer.peek()) == ".func" {
            self.body.unknown_directives.push(".func");
            self.recover(token);
            return Ok(());
        }
        if Space::named(text).is_some()
            || matches!(text, ".extern" | ".visible" | ".weak" | ".align")
        {
            self.lexer.seek(token.start);
            let first = self.body.declarations.len();
            let result = declaration::parse_statement(&mut self.lexer, &mut self.body.declarations);
            self.declare_from(first);
            return result;
        }
        if text != ".file" {
            self.body.unknown_directives.push(text);
        }
        // Not every directive has a semicolon, so the end of the line also ends one.
        loop {
            let next = self.lexer.peek();
            let continues = !self.lexer.line_ends_before(next);
            if !continues || matches!(next.kind, Kind::End | Kind::Punct(b'{' | b'}' | b';')) {
                self.lexer.eat(b';');
                return Ok(());
            }
            self.lexer.next();
        }
    }

    fn pragma(&mut self) -> Result<(), Fault> {
        while let Some(string) = self.lexer.take(Kind::String) {
            let mut words = self.lexer.text(string).trim_matches('"').split(' ');
            self.body
                .pragmas
                .extend(words.next().map(|word| (word, string.start)));
            self.lexer.eat(b',');
        }
        declaration::expect(&mut self.lexer, b';', "expected `;` after a pragma")
    }

    fn declare_from(&mut self, first: usize) {
        for declaration in &mut self.body.declarations[first..] {
            self.names.declare(declaration);
        }
    }

    #[inline]
    fn defer_unresolved(&mut self, first_term: usize) {
        for index in first_term..self.body.terms.len() {
            if matches!(self.body.terms[index].value, Value::Unresolved) {
                self.unresolved.push((index, self.names.scope()));
            }
        }
    }

    /// Skips the statement that starts at `first`, without losing a scope's closing brace.
    fn recover(&mut self, first: Token) {
        self.lexer.seek(first.end);
        let mut depth = 0_usize;
        loop {
            let token = self.lexer.next();
            match token.kind {
                Kind::Punct(b';') | Kind::End => return,
                Kind::Punct(b'{') => depth += 1,
                Kind::Punct(b'}') if depth == 0 => return self.lexer.seek(token.start),
                Kind::Punct(b'}') => depth -= 1,
                _ => {}
            }
        }
    }

    fn find_label(&self, name: &str, scope: u32) -> Option<Value> {
        let mut scopes = self.names.outwards(scope);
        scopes
            .find_map(|scope| self.labels.get(&(scope, name)).copied())
            .map(Value::Label)
    }

    /// Adds `name0`, `name1` and so on to a list, which moves to the end of the terms for that.
    fn add_numbered_targets(&mut self) {
        for (list, term, count, scope) in std::mem::take(&mut self.numbered_targets) {
            let prefix = self.body.spelling(&term);
            let labels =
                (0..count).map_while(|number| self.find_label(&format!("{prefix}{number}"), scope));
            let added: Vec<_> = labels.map(|value| Term { value, ..term }).collect();
            let terms = &mut self.body.terms;
            if let Some(LabelKind::BranchTargets(range)) =
                self.body.labels.get_mut(list).map(|label| &mut label.kind)
            {
                let length = range.len() + added.len();
                if range.end != terms.len() {
                    terms.extend_from_within(range.clone());
                }
                terms.extend(added);
                *range = terms.len() - length..terms.len();
            }
        }
    }

    fn finish(mut self) -> Body<'a> {
        let module = self.body.module;
        for (index, scope) in std::mem::take(&mut self.unresolved) {
            let spelling = self.body.spelling(&self.body.terms[index]);
            let name = spelling.split('.').next().unwrap_or(spelling);
            let value = self.find_label(name, scope);
            if let Some(value) = value.or_else(|| module.find(name).map(Value::Global)) {
                let term = &mut self.body.terms[index];
                (term.value, term.selected) = (value, name != spelling);
            }
        }
        self.add_numbered_targets();
        self.body.register_count = self.names.register_count as u32;
        self.body
    }
}
