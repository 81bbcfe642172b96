//! An item's tokens with each name as its number, before anything is known about the names.

use foldhash::{HashMap, HashMapExt, HashSet};

use super::lexer::{Kind, Lexer};
use super::{Digest, Space, compact};

pub struct Shape<'a> {
    pub hash: Digest,
    /// In order of first use.
    pub names: Vec<Name<'a>>,
    /// Whether it calls a `%` name.
    pub calls_register: bool,
    /// For each use of a name, the text since the one before, and its number.
    uses: Vec<(&'a str, u32)>,
    /// The text after the last.
    tail: &'a str,
}

/// A word without a dot or a `%`: a symbol, label, parameter, variable or plain opcode.
#[derive(Clone, Copy, Default)]
pub struct Name<'a> {
    pub spelling: &'a str,
    pub declared: bool,
    /// How often it occurs other than as the target of a call.
    pub mentions: u32,
    pub called: bool,
}

impl<'a> Shape<'a> {
    pub fn of(mut lexer: Lexer<'a>) -> Self {
        let source = lexer.source();
        let mut after_name = lexer.position() as usize;
        let mut tokens = Vec::with_capacity(source.len() - after_name);
        let (mut names, mut uses) = (Vec::<Name>::new(), Vec::new());
        let mut numbers = HashMap::<&str, u32>::with_capacity(tokens.capacity().min(1 << 16) / 256);
        let (mut declaring, mut in_list, mut awaits_target) = (false, false, false);
        let mut calls_register = false;
        let mut previous = None;
        loop {
            if !(declaring || in_list || awaits_target || previous.is_some()) {
                let rest = &source.as_bytes()[lexer.position() as usize..];
                lexer.seek(lexer.position() + compact::write_operands(rest, &mut tokens) as u32);
            }
            let token = lexer.next();
            let text = lexer.text(token);
            let last_name: Option<usize> = previous.take();
            match token.kind {
                Kind::End => break,
                Kind::Word => {
                    let is_target = awaits_target && !in_list;
                    awaits_target = (awaits_target && in_list) || is_call(text);
                    if is_name(text) {
                        let number = *numbers.entry(text).or_insert_with(|| {
                            names.push(Name {
                                spelling: text,
                                ..Name::default()
                            });
                            names.len() as u32 - 1
                        });
                        let name = &mut names[number as usize];
                        name.declared |= declaring;
                        name.called |= is_target;
                        name.mentions += u32::from(!is_target);
                        previous = Some(number as usize);
                        uses.push((&source[after_name..token.start as usize], number));
                        after_name = token.end as usize;
                        tokens.push(0);
                        tokens.extend(number.to_le_bytes());
                        continue;
                    }
                    calls_register |= is_target;
                }
                Kind::Directive => match Space::named(text) {
                    Some(space) => declaring = space != Space::Reg,
                    // `name.x` is not numbered, so a vector keeps its spelling.
                    None => declaring &= !matches!(text, ".v2" | ".v4" | ".v8"),
                },
                Kind::Punct(punct) => match (punct, last_name) {
                    (b';' | b'{' | b'=', _) => declaring = false,
                    (b'(', _) => in_list = true,
                    (b')', _) => (in_list, declaring) = (false, false),
                    (b':', Some(label)) => names[label].declared = true,
                    (b'<', Some(range)) => names[range].declared = false,
                    _ => {}
                },
                _ => {}
            }
            compact::write_token(text, &mut tokens);
        }
        Self {
            hash: blake3::hash(&tokens).into(),
            names,
            calls_register,
            uses,
            tail: &source[after_name..],
        }
    }

    /// The shape of another text, if that is this one with its names spelt differently. Comparing
    /// bytes is many times faster than lexing them.
    pub fn respelt(mut self, mut lexer: Lexer<'a>) -> Option<Self> {
        let source = lexer.source();
        let mut rest = &source[lexer.position() as usize..];
        let (mut known, mut is_renamed) = (0, false);
        for &(between, number) in &self.uses {
            rest = rest.strip_prefix(between)?;
            let name = &mut self.names[number as usize];
            if number == known {
                lexer.seek((source.len() - rest.len()) as u32);
                let word = lexer.take(Kind::Word).map(|word| lexer.text(word))?;
                if !is_name(word) || is_call(word) != is_call(name.spelling) {
                    return None;
                }
                is_renamed |= word != name.spelling;
                (name.spelling, known) = (word, known + 1);
            }
            rest = rest.strip_prefix(name.spelling)?;
        }
        let spellings = || {
            self.names
                .iter()
                .map(|name| name.spelling)
                .collect::<HashSet<_>>()
        };
        (rest == self.tail && (!is_renamed || spellings().len() == self.names.len()))
            .then_some(self)
    }
}

fn is_name(word: &str) -> bool {
    !word.starts_with('%') && !word.bytes().any(|byte| byte == b'.')
}

fn is_call(word: &str) -> bool {
    word == "call" || word.starts_with("call.")
}
