//! Reads PTX without judging it.
//!
//! [`Module::parse`] only indexes the text: it finds each function and variable and skips the
//! bodies. [`Module::body`] parses one function on demand. There is no list of instructions
//! here, so one that NVIDIA adds tomorrow parses like any other.

mod body;
mod body_parser;
mod compact;
mod declaration;
mod digest;
mod index;
mod initializer;
mod lexer;
mod location;
mod module;
mod names;
mod operands;
mod reach;
mod registers;
mod shape;
mod signature;
mod slice;

pub use body::{Body, Group, Instruction, Label, LabelKind, Term, Value};
pub use declaration::{Declaration, Elements, Space, type_bits};
pub use digest::Digest;
pub use module::{
    Error, Fault, Header, Item, ItemId, ItemKind, Linkage, Module, is_provided_by_ptxas,
};
pub use reach::Reach;
pub use signature::{Directive, Signature};

/// The deepest nesting of braces.
pub const MAX_NESTING: usize = 1_000;
/// The longest name of a function or variable.
pub const MAX_NAME_BYTES: usize = 256 * 1024;
/// The most registers that one function may declare.
pub const MAX_REGISTERS: u32 = 1 << 24;
