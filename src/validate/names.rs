//! Checks the names that a body does not declare: special registers and the module's items.

use super::function::Function;
use super::isa::ISA;
use super::problems::{At, Problems};
use super::requirements::Use;
use super::{Validator, code};
use crate::ptx::{
    ItemId, ItemKind, LabelKind, Linkage, Module, Space, Term, Value, is_provided_by_ptxas,
};

/// Enough for any real module, and it keeps a flood of redeclarations from being quadratic.
const MOST_DECLARATIONS: usize = 64;

impl<'a> Function<'a> {
    pub fn name(&mut self, term: &Term, at: At, is_branch: bool) {
        match term.value {
            Value::Unresolved => self.unresolved(self.body.spelling(term), at, is_branch),
            Value::Global(id) => {
                reference(self.validator, id, term.offset, at, &mut self.problems);
                if self.body.module.item(id).kind == ItemKind::Kernel {
                    self.uses_feature("kernel-address", at);
                }
            }
            Value::Label(index) => {
                let label = &self.body.labels[index as usize];
                // Only the labels of code can be used ahead.
                if !matches!(label.kind, LabelKind::Code(_)) && label.offset > term.offset {
                    let message = format_args!("`{}` is used before it is declared", label.name);
                    self.problems.add(code::UNDECLARED, at, message);
                }
            }
            _ => {}
        }
    }

    fn unresolved(&mut self, spelling: &'a str, at: At, is_branch: bool) {
        let (name, component) = spelling
            .split_once('.')
            .map_or((spelling, None), |(name, rest)| (name, Some(rest)));
        if let Some(special) = ISA.special(name) {
            self.uses(Use::new(name, &special.need, at));
            if component
                .is_some_and(|component| !special.is_vector || !"xyzwrgba".contains(component))
            {
                self.problems.add(
                    code::STATE_SPACE,
                    at,
                    format_args!("there is no special register `{spelling}`"),
                );
            }
            return;
        }
        let may_be_special =
            name.starts_with('%') && !name.ends_with(|last: char| last.is_ascii_digit());
        if may_be_special && self.validator.declared.is_newer_than_table() {
            self.note_unknown(name);
        } else if is_branch {
            self.problems.add(
                code::BRANCH,
                at,
                format_args!("there is no label `{name}` in scope"),
            );
        } else if !is_built_in(name)
            && !is_in_a_range(self.body.module, name)
            && !self.validator.may_hide_declarations
            && self.body.unknown_directives.is_empty()
        {
            self.problems.add(
                code::UNDECLARED,
                at,
                format_args!("`{name}` is not declared"),
            );
        }
    }
}

/// Whether it may be one of the variables that the module declares as `name<N>`.
fn is_in_a_range(module: &Module, name: &str) -> bool {
    let prefix = name.trim_end_matches(|last: char| last.is_ascii_digit());
    let variable = module.find(prefix).and_then(|id| module.variable(id));
    variable.is_some_and(|variable| variable.range.is_some())
}

/// OptiX replaces calls of its intrinsics before ptxas sees them.
fn is_built_in(name: &str) -> bool {
    name == "WARP_SZ" || name.starts_with("_optix_")
}

/// Checks a use, at `offset`, of one of the module's items.
pub fn reference(validator: &Validator, id: ItemId, offset: u32, at: At, problems: &mut Problems) {
    let (module, item) = (validator.module, validator.module.item(id));
    let name = module.name(id);
    if is_declared_after(module, id, offset) {
        problems.add(
            code::UNDECLARED,
            at,
            format_args!("`{name}` is used before it is declared"),
        );
    }
    // Dynamic shared memory is written as an extern.
    if item.linkage != Linkage::Extern
        || item.kind == ItemKind::Variable(Space::Shared)
        || is_from_the_runtime(name)
    {
        return;
    }
    match validator.policy.permits_extern(name) {
        Some(false) => problems.add(
            code::FORBIDDEN,
            at,
            format_args!("the extern `{name}` is not in the policy's allow-externs"),
        ),
        None if !validator.relocatable => {
            problems.add(
                code::UNRESOLVED,
                at,
                format_args!(
                    "`{name}` is not defined here, so the module loads only if it is linked"
                ),
            );
        }
        _ => {}
    }
}

fn is_declared_after(module: &Module, id: ItemId, offset: u32) -> bool {
    let mut declarations = module.with_earlier(id);
    let are_later = declarations
        .by_ref()
        .take(MOST_DECLARATIONS)
        .all(|id| module.item(id).name.start > offset);
    are_later && declarations.next().is_none()
}

/// Whether the driver or CUDA's device runtime defines it.
pub fn is_from_the_runtime(name: &str) -> bool {
    let is_api = |prefix| {
        name.strip_prefix(prefix)
            .is_some_and(|rest: &str| rest.starts_with(|first: char| first.is_ascii_uppercase()))
    };
    is_provided_by_ptxas(name) || name.starts_with("__cuda") || is_api("cuda") || is_api("cnp")
}
