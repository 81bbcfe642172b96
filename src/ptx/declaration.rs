//! Declarations of registers, variables and parameters, which share one syntax.

use std::ops::Range;

use super::Fault;
use super::lexer::{Kind, Lexer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Reg,
    Param,
    Local,
    Shared,
    Const,
    Global,
    Tex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Elements {
    Scalar,
    /// The product of the dimensions, or the length of the initialiser.
    Array(u64),
    /// `name[]`.
    Unsized,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration<'a> {
    /// For `%r<9>`, the prefix `%r`.
    pub name: &'a str,
    /// Where the name stands.
    pub offset: u32,
    pub space: Space,
    /// Without its dot, such as `b32` or `texref`; empty if none was given.
    pub type_name: &'a str,
    /// 1, or the N of `.vN`.
    pub vector: u8,
    /// The variable's own alignment, not that of what a `.ptr` points to.
    pub align: Option<u64>,
    /// Whether it has `.ptr`, and the alignment that follows that.
    pub is_pointer: bool,
    pub pointee_align: Option<u64>,
    pub elements: Elements,
    /// The N of `%r<N>`.
    pub range: Option<u64>,
    pub is_extern: bool,
    /// All the directives before the name, as written.
    pub attributes: &'a str,
    /// What follows `=`.
    pub initializer: Option<Range<u32>>,
    /// In a body: whether its scope already declares this name.
    pub redeclares: bool,
}

impl Space {
    pub(super) fn named(directive: &str) -> Option<Self> {
        Some(match directive {
            ".reg" => Self::Reg,
            ".param" => Self::Param,
            ".local" => Self::Local,
            ".shared" | ".shared::cta" => Self::Shared,
            ".const" => Self::Const,
            ".global" => Self::Global,
            ".tex" => Self::Tex,
            _ => return None,
        })
    }
}

/// The width of a type that variables can have; 1 for `pred`.
pub fn type_bits(name: &str) -> Option<u32> {
    Some(match name {
        "pred" => 1,
        "b8" | "u8" | "s8" => 8,
        "b16" | "u16" | "s16" | "f16" | "bf16" => 16,
        "b32" | "u32" | "s32" | "f32" | "f16x2" | "bf16x2" => 32,
        "b64" | "u64" | "s64" | "f64" => 64,
        "b128" => 128,
        _ => return None,
    })
}

impl Declaration<'_> {
    /// The width of one element, vector lanes included; 0 for an opaque type.
    pub fn element_bits(&self) -> u32 {
        type_bits(self.type_name).unwrap_or(0) * u32::from(self.vector)
    }

    pub fn bytes(&self) -> u64 {
        let elements = match self.elements {
            Elements::Scalar => self.range.unwrap_or(1),
            Elements::Array(count) => count,
            Elements::Unsized => 0,
        };
        elements.saturating_mul(u64::from(self.element_bits() / 8))
    }

    /// As declared, or natural if that is larger.
    pub fn alignment(&self) -> u64 {
        self.align
            .unwrap_or(1)
            .max(u64::from(self.element_bits() / 8))
            .max(1)
    }

    /// ptxas reads a length of 0 as none.
    pub fn is_unsized(&self) -> bool {
        matches!(self.elements, Elements::Unsized | Elements::Array(0))
    }

    /// Where it ends when laid out, aligned, after `end` bytes of others.
    pub fn place_after(&self, end: u64) -> u64 {
        let start = end
            .checked_next_multiple_of(self.alignment())
            .unwrap_or(u64::MAX);
        start.saturating_add(self.bytes())
    }
}

/// Reads `.reg .b32 a, b;` through its semicolon.
pub fn parse_statement<'a>(
    lexer: &mut Lexer<'a>,
    out: &mut Vec<Declaration<'a>>,
) -> Result<(), Fault> {
    let common = attributes(lexer)?;
    loop {
        out.push(declarator(lexer, common.clone())?);
        if !lexer.eat(b',') {
            return expect(lexer, b';', "expected `;` after a declaration");
        }
    }
}

/// Reads `.param .b32 name`.
pub fn parse_parameter<'a>(lexer: &mut Lexer<'a>) -> Result<Declaration<'a>, Fault> {
    let common = attributes(lexer)?;
    declarator(lexer, common)
}

/// Reads, of the statement ahead, only the variable whose name stands at `name`.
pub fn parse_one<'a>(lexer: &mut Lexer<'a>, name: u32) -> Option<Declaration<'a>> {
    let common = attributes(lexer).ok()?;
    lexer.seek(name);
    declarator(lexer, common).ok()
}

fn attributes<'a>(lexer: &mut Lexer<'a>) -> Result<Declaration<'a>, Fault> {
    let start = lexer.position();
    let (mut space, mut align, mut type_name, mut vector) = (None, None, "", 1);
    let (mut is_extern, mut is_pointer, mut pointee_align) = (false, false, None);
    while let Some(token) = lexer.take(Kind::Directive) {
        match lexer.text(token) {
            ".extern" => is_extern = true,
            ".visible" | ".weak" | ".common" => {}
            ".ptr" => is_pointer = true,
            ".align" => {
                let value = size(lexer);
                let value = value.ok_or_else(|| fault(lexer, "`.align` needs a number"))?;
                *(if is_pointer {
                    &mut pointee_align
                } else {
                    &mut align
                }) = Some(value);
            }
            // Before PTX 2.2, constants named their bank.
            ".const" if lexer.eat(b'[') => {
                space = Some(Space::Const);
                size(lexer);
                expect(lexer, b']', "expected `]`")?;
            }
            ".v2" => vector = 2,
            ".v4" => vector = 4,
            ".v8" => vector = 8,
            text => match Space::named(text) {
                Some(Space::Param | Space::Reg) if is_pointer && space.is_some() => {
                    return Err(fault(lexer, "`.ptr` cannot point into this state space"));
                }
                Some(named) => space = space.or(Some(named)),
                None if lexer.eat(b'(') => skip_arguments(lexer),
                None if type_bits(type_name).is_none() => type_name = &text[1..],
                None => {}
            },
        }
    }
    Ok(Declaration {
        name: "",
        offset: start,
        space: space.ok_or_else(|| fault(lexer, "a declaration needs a state space"))?,
        type_name,
        vector,
        align,
        is_pointer,
        pointee_align,
        elements: Elements::Scalar,
        range: None,
        is_extern,
        attributes: lexer.source()[start as usize..lexer.position() as usize].trim_start(),
        initializer: None,
        redeclares: false,
    })
}

fn declarator<'a>(
    lexer: &mut Lexer<'a>,
    mut variable: Declaration<'a>,
) -> Result<Declaration<'a>, Fault> {
    let name = lexer
        .take(Kind::Word)
        .ok_or_else(|| fault(lexer, "expected a name"))?;
    (variable.name, variable.offset) = (lexer.text(name), name.start);
    if lexer.eat(b'<') {
        let count = size(lexer);
        variable.range = Some(count.ok_or_else(|| fault(lexer, "expected a number of registers"))?);
        expect(lexer, b'>', "expected `>`")?;
    }
    while lexer.eat(b'[') {
        variable.elements = match (variable.elements, size(lexer)) {
            (Elements::Scalar, Some(length)) => Elements::Array(length),
            (Elements::Array(outer), Some(length)) => Elements::Array(outer.saturating_mul(length)),
            _ => Elements::Unsized,
        };
        expect(lexer, b']', "expected `]`")?;
    }
    if lexer.eat(b'=') {
        let start = lexer.position();
        let values = skip_initializer(lexer);
        variable.initializer = Some(start..lexer.position());
        if variable.elements == Elements::Unsized {
            variable.elements = Elements::Array(values);
        }
    }
    Ok(variable)
}

/// Reads a size, an alignment or a bound: a number, but never an expression.
pub fn size(lexer: &mut Lexer) -> Option<u64> {
    lexer.take_integer().or_else(|| {
        (lexer.text(lexer.peek()) == "WARP_SZ").then(|| lexer.take(Kind::Word))??;
        Some(32)
    })
}

/// Stops before the `,` or `;` that ends it, and returns how many values it holds.
fn skip_initializer(lexer: &mut Lexer) -> u64 {
    let (mut depth, mut values) = (0_usize, 1);
    loop {
        let token = lexer.next();
        match token.kind {
            Kind::Punct(b'{' | b'(') => depth += 1,
            Kind::Punct(b'}' | b')') if depth > 0 => depth -= 1,
            Kind::Punct(b',') if depth > 0 => values += 1,
            Kind::Punct(b',' | b';' | b'}' | b')') | Kind::End => {
                lexer.seek(token.start);
                return values;
            }
            _ => {}
        }
    }
}

/// Moves past the `)` that closes the list just opened.
pub fn skip_arguments(lexer: &mut Lexer) {
    let mut depth = 1;
    while depth > 0 {
        match lexer.next().kind {
            Kind::Punct(b'(') => depth += 1,
            Kind::Punct(b')') => depth -= 1,
            Kind::End => return,
            _ => {}
        }
    }
}

pub fn expect(lexer: &mut Lexer, punct: u8, message: &'static str) -> Result<(), Fault> {
    if lexer.eat(punct) {
        Ok(())
    } else {
        Err(fault(lexer, message))
    }
}

fn fault(lexer: &Lexer, message: &'static str) -> Fault {
    Fault {
        offset: lexer.position(),
        message,
    }
}
