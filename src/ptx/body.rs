//! A parsed function: flat tables that refer to one another by index, with names resolved.

use std::borrow::Cow;
use std::ops::Range;

use super::{Declaration, Fault, ItemId, Module, Signature};

#[derive(Debug)]
pub struct Body<'a> {
    pub module: &'a Module,
    pub item: ItemId,
    pub signature: Signature<'a>,
    /// The signature's returns, then its parameters, then all that the body declares, in order.
    pub declarations: Vec<Declaration<'a>>,
    /// Every [`Value::Register`] has an `id` below this.
    pub register_count: u32,
    /// In the order of the text; nested scopes are flattened.
    pub instructions: Vec<Instruction>,
    /// Each distinct opcode once, with its modifiers: `ld.global.nc.f32`.
    pub opcodes: Vec<Cow<'a, str>>,
    pub terms: Vec<Term>,
    pub labels: Vec<Label<'a>>,
    /// Where each `.loc` that governs an instruction stands.
    pub(super) locations: Vec<u32>,
    /// A statement with a syntax error is left out of `instructions`.
    pub faults: Vec<Fault>,
    pub unknown_directives: Vec<&'a str>,
    /// The first word of each `.pragma` string, and where it stands.
    pub pragmas: Vec<(&'a str, u32)>,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    /// Where the statement starts, guard included.
    pub offset: u32,
    /// An index into [`Body::opcodes`].
    pub opcode: u32,
    /// Its guard, if it has one, then its operands.
    pub(super) terms: Range<u32>,
    pub(super) guarded: bool,
    /// How many of the body's `.loc` come before it. Equal values mean the same source line.
    pub location: u32,
}

/// One name or number in an operand: `[%rd1+8]` and `{a, b}` have two each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    pub value: Value,
    pub offset: u32,
    /// Which operand it belongs to, from 0.
    pub operand: u16,
    pub group: Group,
    /// After `!`, or `-` on something other than a number.
    pub negated: bool,
    /// A register or variable with a suffix, as in `v.x` or `r.b0`.
    pub selected: bool,
    /// After an operator, as the 8 in `name+8` or `1<<8`: a further part of the term before it.
    pub continues: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// `declaration` indexes [`Body::declarations`].
    Register {
        id: u32,
        declaration: u32,
    },
    /// A parameter or variable of this function; indexes [`Body::declarations`].
    Variable(u32),
    /// A function or variable of the module, as [`Module::find`] gives it.
    Global(ItemId),
    /// Indexes [`Body::labels`].
    Label(u32),
    Integer(i64),
    /// `bits` is 32 for a `0f` literal and 64 for the others.
    Float {
        bits: u8,
    },
    /// `_`.
    Sink,
    /// A special register such as `%tid.x`, `WARP_SZ`, or a name that nothing declares.
    Unresolved,
    /// Stands for the nothing in `()` or `{}`.
    Empty,
}

impl Value {
    /// Whether it is a register or variable of the function.
    pub(super) fn is_declared(self) -> bool {
        matches!(self, Self::Register { .. } | Self::Variable(_))
    }
}

/// The brackets around a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Bare,
    /// `{a, b}`.
    Vector,
    /// `[a+4]`, or the first part of `[texture, {x, y}]`.
    Address,
    /// The `{x, y}` of `[texture, {x, y}]`.
    Coordinates,
    /// A call's `(a, b)`.
    List,
    /// The `p` of `a|p`.
    Second,
}

#[derive(Clone, Debug)]
pub struct Label<'a> {
    pub name: &'a str,
    pub offset: u32,
    pub kind: LabelKind<'a>,
    /// Whether its scope already has a label of this name.
    pub redeclares: bool,
}

#[derive(Clone, Debug)]
pub enum LabelKind<'a> {
    /// The index of the instruction that follows, which is the count if none does.
    Code(u32),
    /// `.branchtargets`: a range of [`Body::terms`].
    BranchTargets(Range<usize>),
    /// `.calltargets`: a range of [`Body::terms`].
    CallTargets(Range<usize>),
    /// `.callprototype`.
    Prototype(Box<Signature<'a>>),
}

impl<'a> Body<'a> {
    pub fn opcode(&self, instruction: &Instruction) -> &str {
        &self.opcodes[instruction.opcode as usize]
    }

    #[inline]
    pub fn guard(&self, instruction: &Instruction) -> Option<&Term> {
        instruction
            .guarded
            .then(|| &self.terms[instruction.terms.start as usize])
    }

    /// The terms of all its operands, without the guard.
    #[inline]
    pub fn terms_of(&self, instruction: &Instruction) -> &[Term] {
        let start = instruction.terms.start + u32::from(instruction.guarded);
        &self.terms[start as usize..instruction.terms.end as usize]
    }

    /// Its operands, each as one or more terms.
    #[inline]
    pub fn operands(&self, instruction: &Instruction) -> impl Iterator<Item = &[Term]> {
        self.terms_of(instruction)
            .chunk_by(|a, b| a.operand == b.operand)
    }

    /// A term as written.
    pub fn spelling(&self, term: &Term) -> &'a str {
        let end = self.module.item(self.item).span.end;
        let mut lexer = self.module.lexer(term.offset..end);
        let token = lexer.next();
        lexer.text(token)
    }
}
