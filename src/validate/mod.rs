//! Will this module load on the users' GPUs? Checks PTX as ptxas would, without running it.
//!
//! What ptxas accepts is never an error, and what we do not know is only noted.

mod bounds;
mod calls;
pub mod code;
mod declarations;
mod function;
mod header;
mod isa;
mod items;
mod kind;
mod names;
mod need;
mod opcode;
mod operands;
mod policy;
mod problems;
mod releases;
mod requirements;

pub use policy::Policy;
pub use releases::{oldest_driver, toolkit_for};
pub use requirements::combine;

use crate::model::{Problem, Requirements};
use crate::ptx::{Body, Item, ItemKind, Module};
use need::Declared;

/// Checks one module, a function at a time.
pub struct Validator<'a> {
    module: &'a Module,
    policy: &'a Policy,
    /// Whether a linker will resolve its externs.
    relocatable: bool,
    declared: Declared,
    /// Whether it has a statement that we could not read, which may declare any name.
    may_hide_declarations: bool,
}

/// What one function shows.
#[derive(Clone, Debug, Default)]
pub struct Checked {
    pub problems: Vec<Problem>,
    /// Its own, without those of its callees.
    pub requirements: Requirements,
    /// The opcodes and directives that we do not know, each once.
    pub unknown: Vec<String>,
}

impl<'a> Validator<'a> {
    pub fn new(module: &'a Module, policy: &'a Policy, relocatable: bool) -> Self {
        let is_unknown = |item: &Item| item.kind == ItemKind::Unknown;
        let may_hide_declarations = module.items.iter().any(is_unknown);
        Self {
            module,
            policy,
            relocatable,
            declared: Declared::of(&module.header),
            may_hide_declarations,
        }
    }

    /// Checks all that stands outside the function definitions.
    pub fn module(&self) -> Vec<Problem> {
        let mut problems = problems::Problems::in_module(self.module);
        header::check(self, &mut problems);
        items::check(self, &mut problems);
        problems.finish()
    }

    /// What we do not know outside the function definitions.
    pub fn unknown(&self) -> Vec<String> {
        let mut unknown = header::unknown(self);
        unknown.extend(items::unknown(self.module));
        unknown
    }

    /// Checks a function's signature and body.
    pub fn function(&self, body: &Body) -> Checked {
        function::check(self, body)
    }
}
