//! Reads the operands of one instruction into terms.

use super::lexer::{Kind, Lexer, Token, integer};
use super::names::Names;
use super::{Fault, Group, Term, Value};

/// What the next term will carry.
#[derive(Clone, Copy)]
struct Pending {
    operand: u16,
    group: Group,
    negated: bool,
    minus: bool,
    continues: bool,
    /// After an operator that only takes constants.
    computed: bool,
    /// Whether a value is complete, so that a separator or an operator must follow.
    complete: bool,
}

const FIRST: Pending = Pending {
    operand: 0,
    group: Group::Bare,
    negated: false,
    minus: false,
    continues: false,
    computed: false,
    complete: false,
};

impl Pending {
    /// After a term.
    fn completed(self) -> Self {
        Self {
            operand: self.operand,
            group: self.group,
            complete: true,
            ..FIRST
        }
    }

    /// After a comma.
    fn following(self) -> Self {
        match self.group {
            Group::Bare | Group::Second => Self {
                operand: self.operand.saturating_add(1),
                ..FIRST
            },
            _ => Self {
                complete: false,
                ..self
            },
        }
    }

    fn term(self, value: Value, offset: u32) -> Term {
        Term {
            value,
            offset,
            operand: self.operand,
            group: self.group,
            negated: self.negated || self.minus,
            selected: false,
            continues: self.continues,
        }
    }
}

/// Reads through the `;`. On a fault the lexer stands before the offending token.
///
/// Parentheses are lists in a call, and elsewhere only group a constant expression.
#[inline]
pub fn parse(
    lexer: &mut Lexer,
    is_call: bool,
    names: &Names,
    terms: &mut Vec<Term>,
) -> Result<(), Fault> {
    let (text, start) = (lexer.source().as_bytes(), lexer.position());
    let mut next = FIRST;
    let mut just_opened = false;
    loop {
        let was_just_opened = std::mem::take(&mut just_opened);
        let at = after_spaces(lexer);
        if !next.complete
            && !next.computed
            && let Some((register, length, end)) = names.registers.read(&text[at..])
        {
            terms.push(next.term(register, at as u32));
            next = next.completed();
            let is_last = end == b';' && next.group == Group::Bare;
            lexer.seek((at + length) as u32 + u32::from(is_last || end == b','));
            if is_last {
                return Ok(());
            }
            if end == b',' {
                next = next.following();
            }
            continue;
        }
        let is_first = lexer.position() == start;
        lexer.seek(at as u32);
        let mut token = lexer.next();
        let mut open = |next: &mut Pending, group| {
            (next.group, next.continues, next.complete) = (group, next.complete, false);
            just_opened = true;
        };
        // As in `.5`.
        if token.kind == Kind::Directive && lexer.text(token)[1..].starts_with(char::is_numeric) {
            token.kind = Kind::Number;
        }
        match (token.kind, next.group, next.complete) {
            (Kind::Word | Kind::Number, _, false) => {
                let term = term(lexer, token, next, names);
                if next.computed && term.value.is_declared() {
                    return Err(fault(lexer, token, "expected a constant"));
                }
                terms.push(term);
                next = next.completed();
            }
            (Kind::Punct(b';'), Group::Bare | Group::Second, complete) if complete || is_first => {
                return Ok(());
            }
            (Kind::Punct(b','), _, true) => next = next.following(),
            // After a value, `[` indexes an array.
            (Kind::Punct(b'['), Group::Bare, _) => open(&mut next, Group::Address),
            (Kind::Punct(b'{'), Group::Bare, false) => open(&mut next, Group::Vector),
            (Kind::Punct(b'{'), Group::Address, false) => open(&mut next, Group::Coordinates),
            (Kind::Punct(b'('), Group::Bare, false) if is_call => open(&mut next, Group::List),
            (Kind::Punct(b')'), Group::List, false) | (Kind::Punct(b'}'), Group::Vector, false)
                if was_just_opened =>
            {
                terms.push(next.term(Value::Empty, token.start));
                (next.group, next.complete) = (Group::Bare, true);
            }
            (Kind::Punct(b']'), Group::Address, true)
            | (Kind::Punct(b'}'), Group::Vector, true)
            | (Kind::Punct(b')'), Group::List, true) => next.group = Group::Bare,
            (Kind::Punct(b'}'), Group::Coordinates, true) => next.group = Group::Address,
            (Kind::Punct(b'|'), Group::Bare, true) if next.operand == 0 => {
                (next.group, next.complete) = (Group::Second, false);
            }
            (Kind::Punct(b'!'), _, false) => next.negated = !next.negated,
            // A name takes an offset, and no other arithmetic: even `[a-4]` is written `[a+-4]`.
            (Kind::Punct(b'-' | b'*' | b'/' | b'&' | b'^' | b'<' | b'>'), _, true)
                if terms.last().is_some_and(|last| last.value.is_declared()) =>
            {
                return Err(fault(lexer, token, "only `+` can follow a name"));
            }
            (Kind::Punct(b'-'), _, complete) => {
                next.minus = !next.minus;
                (next.continues, next.complete) = (next.continues || complete, false);
            }
            (Kind::Directive, Group::Bare, true) if is_component(lexer.text(token)) => {
                terms
                    .last_mut()
                    .into_iter()
                    .for_each(|last| last.selected = true);
            }
            // Casts, and suffixes such as `.unified`.
            (Kind::Directive | Kind::Punct(b')'), _, _) => {}
            (Kind::Punct(operator), _, complete) if b"+*/&|^~<>=!?:([".contains(&operator) => {
                next.computed = operator != b'[';
                (next.continues, next.complete) = (next.continues || complete, false);
            }
            // An index inside an address, as in `[array[4]]`.
            (Kind::Punct(b']'), Group::Bare, true)
                if terms.last().is_some_and(|last| last.continues) => {}
            // A lone `%` is the remainder operator.
            (Kind::Word, _, true) if lexer.text(token) == "%" => {
                (next.continues, next.complete) = (true, false);
            }
            (_, _, complete) => {
                let message = if complete {
                    "expected `,` or `;`"
                } else {
                    "expected an operand"
                };
                return Err(fault(lexer, token, message));
            }
        }
    }
}

/// Where the next token or comment starts.
#[inline(always)]
pub fn after_spaces(lexer: &Lexer) -> usize {
    let (text, mut at) = (lexer.source().as_bytes(), lexer.position() as usize);
    while matches!(text.get(at), Some(b' ' | b'\t' | b'\n')) {
        at += 1;
    }
    at
}

/// Whether it picks a lane of a vector, when a space sets it apart from the name.
fn is_component(directive: &str) -> bool {
    directive.len() == 2
}

fn fault(lexer: &mut Lexer, token: Token, message: &'static str) -> Fault {
    lexer.seek(token.start);
    Fault {
        offset: token.start,
        message,
    }
}

/// Reads the `!%p1` after an `@`.
pub fn parse_guard(lexer: &mut Lexer, names: &Names) -> Result<Term, Fault> {
    let mut token = lexer.next();
    let negated = token.kind == Kind::Punct(b'!');
    if negated {
        token = lexer.next();
    }
    if token.kind != Kind::Word {
        return Err(fault(lexer, token, "expected a predicate after `@`"));
    }
    Ok(term(lexer, token, Pending { negated, ..FIRST }, names))
}

/// Reads one name in a list of targets.
pub fn parse_name(lexer: &mut Lexer, names: &Names) -> Result<Term, Fault> {
    match lexer.next() {
        token if token.kind == Kind::Word => Ok(term(lexer, token, FIRST, names)),
        token => Err(fault(lexer, token, "expected a name")),
    }
}

#[inline(always)]
fn term(lexer: &Lexer, token: Token, pending: Pending, names: &Names) -> Term {
    let text = lexer.text(token);
    let mut selected = false;
    let value = match token.kind {
        Kind::Number => number(text, pending.minus),
        _ => names.resolve(text).unwrap_or_else(|| {
            let value = text
                .split_once('.')
                .and_then(|(name, _)| names.resolve(name));
            selected = value.is_some();
            value.unwrap_or(if text == "_" {
                Value::Sink
            } else {
                Value::Unresolved
            })
        }),
    };
    Term {
        negated: pending.negated || (pending.minus && token.kind != Kind::Number),
        selected,
        ..pending.term(value, token.start)
    }
}

#[inline(always)]
pub fn number(text: &str, minus: bool) -> Value {
    match text.as_bytes() {
        [b'0', b'f' | b'F', ..] => Value::Float { bits: 32 },
        [b'0', b'd' | b'D', ..] => Value::Float { bits: 64 },
        _ => match integer(text) {
            Some(value) if minus => Value::Integer((value as i64).wrapping_neg()),
            Some(value) => Value::Integer(value as i64),
            None if text.parse::<f64>().is_ok() => Value::Float { bits: 64 },
            None => Value::Unresolved,
        },
    }
}
