//! Matches an instruction's operands against one of its forms, and says why they do not fit.

use super::code;
use super::isa::ISA;
use super::kind::{Class, Kind};
use super::opcode::{Form, Operand};
use super::problems::{count, one_of};
use crate::ptx::{Body, Declaration, Group, ItemKind, LabelKind, Space, Term, Value};

/// The first thing that does not fit. A later `position` is a closer match.
#[derive(Clone, Copy)]
pub struct Mismatch {
    pub position: usize,
    why: Why,
}

#[derive(Clone, Copy)]
enum Why {
    Count,
    Kind(Kind),
    Length(usize),
    Element(Kind),
    MixedElements,
    Value(i64),
    Pairing,
    /// A `-` or a suffix that the register cannot take.
    Decoration,
    Tuple,
}

/// Knows the kind of each term of a body.
pub struct Matcher<'a> {
    body: &'a Body<'a>,
    /// For each declaration: its kind, if we judge it, and its vector length.
    declared: Vec<(Option<Kind>, u8)>,
}

impl<'a> Matcher<'a> {
    pub fn new(body: &'a Body<'a>) -> Self {
        let kind = |declaration: &Declaration| match declaration.space {
            Space::Reg => Kind::register(declaration.type_name),
            space => Kind::register(declaration.type_name).and(Kind::variable(space)),
        };
        let declared = body
            .declarations
            .iter()
            .map(|each| (kind(each), each.vector));
        Self {
            body,
            declared: declared.collect(),
        }
    }

    /// `None` for what we do not judge, and for what is reported as undeclared.
    #[inline]
    pub fn kind(&self, term: &Term) -> Option<Kind> {
        match term.value {
            Value::Register { declaration, .. } | Value::Variable(declaration) => {
                self.declared[declaration as usize].0
            }
            Value::Integer(_) => Some(Kind::INTEGER),
            Value::Float { bits: 32 } => Some(Kind::SINGLE),
            Value::Float { .. } => Some(Kind::DOUBLE),
            _ => self.rare_kind(term),
        }
    }

    fn rare_kind(&self, term: &Term) -> Option<Kind> {
        match term.value {
            Value::Sink => Some(Kind::SINK),
            Value::Label(index) => match self.body.labels[index as usize].kind {
                LabelKind::BranchTargets(_) => Some(Kind::TABLE),
                _ => Some(Kind::LABEL),
            },
            Value::Global(id) => match self.body.module.item(id).kind {
                ItemKind::Variable(space) => Kind::variable(space),
                _ => Some(Kind::FUNCTION),
            },
            Value::Unresolved => {
                let spelling = self.body.spelling(term);
                let special = ISA.special(spelling.split('.').next()?)?;
                // A whole vector, as in `mov.v4.u32 {...}, %tid`.
                (!special.is_vector || spelling.contains('.') || term.selected)
                    .then_some(special.kind)
            }
            _ => None,
        }
    }

    /// Whether the operands are only scalar registers, numbers and `[register+number]`, and all
    /// fit. That is nearly every instruction, and nothing more can be wrong with one.
    #[inline]
    pub fn surely_fits(&self, form: &Form, terms: &[Term]) -> bool {
        let mut count = 0;
        for term in terms {
            let kind = match term.value {
                Value::Register { declaration, .. } => match self.declared[declaration as usize] {
                    (kind, 1) => kind,
                    _ => None,
                },
                Value::Integer(_) if term.continues => continue,
                Value::Integer(_) | Value::Float { .. } => self.kind(term),
                _ => None,
            };
            let kind = match term.group {
                Group::Bare => kind,
                Group::Address => kind.and_then(Kind::in_brackets),
                _ => None,
            };
            let is_odd = term.negated | term.selected | (usize::from(term.operand) != count);
            let expected = form.sure.get(count).zip(kind);
            if is_odd || !expected.is_some_and(|(kinds, kind)| kinds.has(kind)) {
                return false;
            }
            count += 1;
        }
        count == form.sure.len()
    }

    pub fn check(&self, form: &Form, terms: &[Term]) -> Result<(), Mismatch> {
        let given = terms.last().map_or(0, |last| usize::from(last.operand) + 1);
        if given != form.operands.len() && !(form.is_open && given > form.operands.len()) {
            return Err(Mismatch {
                position: 0,
                why: Why::Count,
            });
        }
        let operands = terms.chunk_by(|one, next| one.operand == next.operand);
        for (index, (&expected, terms)) in form.operands.iter().zip(operands).enumerate() {
            self.operand(expected, terms).map_err(|why| Mismatch {
                position: index + 1,
                why,
            })?;
        }
        Ok(())
    }

    #[inline]
    fn operand(&self, expected: Operand, terms: &[Term]) -> Result<(), Why> {
        match (expected, terms) {
            (
                Operand::Value {
                    class,
                    length,
                    paired: false,
                },
                [term],
            ) if term.group == Group::Bare => self.bare(class, length, term),
            (
                Operand::Value {
                    class,
                    length,
                    paired,
                },
                _,
            ) => self.compound(class, length, paired, terms),
            (Operand::Tuple(parts), _) => {
                let given = terms.iter().filter(|term| !term.continues).count();
                // The coordinates may also be in one vector register.
                let has_braces = terms.iter().any(|term| term.group == Group::Coordinates);
                let expected = if has_braces { parts } else { 2 };
                let fits = given == expected && terms[0].group == Group::Address;
                fits.then_some(()).ok_or(Why::Tuple)
            }
        }
    }

    #[inline]
    fn bare(&self, class: &Class, length: usize, term: &Term) -> Result<(), Why> {
        let Some(mut kind) = self.kind(term) else {
            return Ok(());
        };
        match term.value {
            Value::Register { declaration, .. } => {
                let lanes = usize::from(self.declared[declaration as usize].1);
                if lanes > 1 && !term.selected {
                    return (lanes == length).then_some(()).ok_or(Why::Length(lanes));
                }
                if (term.selected && lanes == 1) || (term.negated && kind != Kind::PREDICATE) {
                    return Err(Why::Decoration);
                }
                if term.negated {
                    kind = Kind::NEGATED_PREDICATE;
                }
            }
            Value::Integer(value)
                if !term.negated
                    && class
                        .refused_values
                        .iter()
                        .any(|range| range.contains(&value)) =>
            {
                return Err(Why::Value(value));
            }
            _ => {}
        }
        match class.bare.has(kind) {
            true => Ok(()),
            false if length > 1 => Err(Why::Length(1)),
            false => Err(Why::Kind(kind)),
        }
    }

    fn compound(
        &self,
        class: &Class,
        length: usize,
        paired: bool,
        terms: &[Term],
    ) -> Result<(), Why> {
        let (terms, second) = match terms {
            [first @ .., last] if last.group == Group::Second && !last.continues => {
                (first, Some(last))
            }
            _ => (terms, None),
        };
        let is_flag = |term| matches!(self.kind(term), None | Some(Kind::PREDICATE | Kind::SINK));
        if second.is_some() != paired || !second.is_none_or(is_flag) {
            return Err(Why::Pairing);
        }
        let [first, rest @ ..] = terms else {
            return Ok(());
        };
        match first.group {
            Group::Vector => self.vector(class, length, terms),
            Group::Address if rest.iter().any(|term| !term.continues) => Err(Why::Tuple),
            Group::Address => match self.kind(first) {
                Some(
                    kind
                    @ (Kind::FUNCTION | Kind::LABEL | Kind::SINGLE | Kind::DOUBLE | Kind::SINK),
                ) => Err(Why::Kind(kind)),
                Some(kind) if kind.is_special() && self.body.spelling(first).contains('.') => {
                    Err(Why::Kind(kind))
                }
                kind => match kind.and_then(Kind::in_brackets) {
                    Some(kind) if !class.bare.has(kind) => Err(Why::Kind(kind)),
                    _ => Ok(()),
                },
            },
            _ if rest.is_empty() => self.bare(class, length, first),
            // Sums, array elements and constant expressions.
            _ => Ok(()),
        }
    }

    fn vector(&self, class: &Class, length: usize, terms: &[Term]) -> Result<(), Why> {
        let elements = || terms.iter().filter(|term| !term.continues);
        let given = elements().filter(|term| term.value != Value::Empty).count();
        if given != length {
            return Err(Why::Length(given));
        }
        // The type of the whole vector: that of its registers, or untyped if they differ.
        let (mut whole, mut constant, mut previous) = (None::<Kind>, None, None);
        for term in elements() {
            let Some(kind) = self.kind(term).filter(|kind| !kind.is_special()) else {
                return Ok(());
            };
            if previous
                .replace(kind)
                .is_some_and(|previous| previous != kind && clash(previous, kind))
            {
                return Err(Why::MixedElements);
            }
            match whole {
                _ if !kind.is_register() => constant = Some(kind),
                None => whole = Some(kind),
                Some(other) if other == kind => {}
                Some(other) if other.untyped() == kind.untyped() => whole = kind.untyped(),
                Some(_) => return Err(Why::MixedElements),
            }
        }
        let takes = |kind: Kind| class.elements.has(kind);
        match (whole, constant) {
            (Some(_), Some(kind)) if !class.among_registers.has(kind) && !takes(kind) => {
                Err(Why::Element(kind))
            }
            (Some(kind), Some(_)) if kind.untyped().is_some_and(takes) => Ok(()),
            (None, Some(_)) if elements().any(|term| self.kind(term) != constant) => Ok(()),
            (Some(kind), _) | (None, Some(kind)) if !takes(kind) => Err(Why::Element(kind)),
            _ => Ok(()),
        }
    }

    /// The rule and the message for operands that fit none of these forms.
    pub fn explain(
        &self,
        opcode: &str,
        forms: &[Form],
        terms: &[Term],
    ) -> Option<(&'static str, String)> {
        let mismatches = forms
            .iter()
            .filter_map(|form| Some((form, self.check(form, terms).err()?)));
        let closeness = |mismatch: Mismatch| {
            (
                mismatch.position,
                !matches!(mismatch.why, Why::Length(_) | Why::Pairing),
            )
        };
        let (form, Mismatch { position, why }) =
            mismatches.rev().max_by_key(|found| closeness(found.1))?;
        let Some(index) = position.checked_sub(1) else {
            let mut counts: Vec<_> = forms.iter().map(|form| form.operands.len()).collect();
            counts.sort_unstable();
            counts.dedup();
            let at_least = if form.is_open { "at least " } else { "" };
            let given = terms.last().map_or(0, |last| usize::from(last.operand) + 1);
            let expected = count(one_of(counts), "operand");
            return Some((
                code::OPERANDS,
                format!("`{opcode}` takes {at_least}{expected}, not {given}"),
            ));
        };
        let place = format!("operand {position} of `{opcode}`");
        let (class, length, paired) = match form.operands[index] {
            Operand::Value {
                class,
                length,
                paired,
            } => (class, length, paired),
            Operand::Tuple(parts) => {
                return Some((
                    code::OPERANDS,
                    format!(
                        "{place} must be an address with {}",
                        count(parts - 1, "coordinate")
                    ),
                ));
            }
        };
        let name = self.body.spelling(
            terms
                .iter()
                .find(|term| usize::from(term.operand) == index)?,
        );
        let message = match why {
            Why::Kind(kind) => return Some(wrong_kind(&place, name, kind, class, index)),
            Why::Length(given) if length == 1 => {
                format!("{place} must be a scalar, not a vector of {given}")
            }
            Why::Length(given) => format!("{place} must be a vector of {length}, not of {given}"),
            Why::Element(kind) => format!(
                "{place} holds {}; each element must be {}",
                kind.describe(),
                class.elements.describe()
            ),
            Why::MixedElements => format!("{place} mixes elements of different types"),
            Why::Value(value) => format!("{place} cannot be {value}"),
            Why::Pairing if paired => format!("{place} must be followed by `|` and a predicate"),
            Why::Pairing => format!("{place} cannot have this second result"),
            Why::Decoration => format!("{place}, `{name}`, cannot be negated or have a suffix"),
            Why::Tuple | Why::Count => format!("{place} cannot be an address of several parts"),
        };
        Some((code::OPERANDS, message))
    }
}

/// ptxas compares only neighbours, so an untyped element can stand between any two.
fn clash(one: Kind, next: Kind) -> bool {
    one.is_float()
        .zip(next.is_float())
        .is_some_and(|(one, next)| one != next)
}

fn wrong_kind(
    place: &str,
    name: &str,
    kind: Kind,
    class: &Class,
    index: usize,
) -> (&'static str, String) {
    let (is, expected) = (kind.describe(), class.bare.describe());
    let takes = |test: fn(Kind) -> bool| class.bare.iter().any(test);
    let is_result = index == 0 && takes(Kind::is_register) && !class.bare.has(Kind::INTEGER);
    if let Some(base) = kind.base().filter(|_| takes(|kind| kind.base().is_some())) {
        let code = if base.is_register() {
            code::OPERANDS
        } else {
            code::STATE_SPACE
        };
        return (
            code,
            format!(
                "{place} cannot take its address from `{name}`, {}",
                base.describe()
            ),
        );
    }
    let code = match kind {
        _ if class.bare.has(Kind::LABEL) || class.bare.has(Kind::TABLE) => code::BRANCH,
        _ if is_result && !kind.is_register() => {
            return (
                code::DESTINATION,
                format!("{place} is written, but `{name}` is {is}"),
            );
        }
        _ if kind.is_special() && !takes(Kind::is_special) => {
            return (
                code::STATE_SPACE,
                format!(
                    "{place} cannot be the special register `{name}`; read it with `mov` first"
                ),
            );
        }
        _ if kind.space_name().is_some() && takes(|kind| kind.space_name().is_some()) => {
            return (
                code::STATE_SPACE,
                format!("{place} cannot be `{name}`, {is}"),
            );
        }
        _ => code::OPERANDS,
    };
    let expected = if expected.is_empty() {
        "a vector in braces".into()
    } else {
        expected
    };
    (
        code,
        format!("{place} must be {expected}, but `{name}` is {is}"),
    )
}
