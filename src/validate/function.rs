//! Checks one function: the walk over its instructions, and the state that the checks share.

use std::sync::Arc;

use super::isa::ISA;
use super::kind::Kind;
use super::need::Need;
use super::opcode::{Form, Opcode, Role};
use super::operands::Matcher;
use super::problems::{At, Problems};
use super::requirements::{Demands, Use};
use super::{Checked, Validator, bounds, code, declarations};
use crate::analysis::Flow;
use crate::ptx::{Body, Group, Instruction, ItemKind, LabelKind, Space, Term, Value};

/// The most unknown names that one function reports.
const MOST_UNKNOWN: usize = 20;

pub struct Function<'a> {
    pub validator: &'a Validator<'a>,
    pub body: &'a Body<'a>,
    pub matcher: Matcher<'a>,
    pub problems: Problems<'a>,
    demands: Demands<'a>,
    unknown: Vec<String>,
}

/// One of the body's distinct opcodes.
struct Seen {
    opcode: Arc<Opcode>,
    /// The form that it last had, whose needs are already counted.
    form: Option<usize>,
}

pub fn check<'a>(validator: &'a Validator<'a>, body: &'a Body<'a>) -> Checked {
    let mut function = Function {
        validator,
        body,
        matcher: Matcher::new(body),
        problems: Problems::in_body(body),
        demands: Demands::default(),
        unknown: Vec::new(),
    };
    function.problems.add_faults(&body.faults);
    function.declarations();
    function.labels();
    let opcodes = Opcode::of_each(body.opcodes.iter().map(|opcode| &**opcode));
    let mut seen: Vec<_> = opcodes
        .into_iter()
        .map(|opcode| Seen { opcode, form: None })
        .collect();
    for (index, instruction) in body.instructions.iter().enumerate() {
        function.instruction(index, instruction, &mut seen[instruction.opcode as usize]);
    }
    function.ending();
    Checked {
        requirements: function.demands.finish(&function.problems),
        problems: function.problems.finish(),
        unknown: function.unknown,
    }
}

impl<'a> Function<'a> {
    pub fn uses(&mut self, used: Use<'a>) {
        // Inline assembly can raise the target in the middle of a function.
        if !self.body.unknown_directives.contains(&".target") {
            used.check(self.validator, &mut self.problems);
        }
        self.demands.add(self.validator, used);
    }

    pub fn uses_feature(&mut self, name: &'a str, at: At) {
        if let Some(need) = ISA.feature(name) {
            self.uses(Use::new(name, need, at));
        }
    }

    pub fn note_unknown(&mut self, name: &str) {
        if self.unknown.len() < MOST_UNKNOWN && !self.unknown.iter().any(|known| known == name) {
            self.unknown.push(name.to_owned());
        }
    }

    fn declarations(&mut self) {
        let (body, validator) = (self.body, self.validator);
        let is_kernel = body.module.item(body.item).kind == ItemKind::Kernel;
        let mut features =
            declarations::signature(validator, &body.signature, is_kernel, &mut self.problems);
        if is_kernel {
            bounds::check(
                &body.signature,
                &body.module.header.target,
                &mut self.problems,
            );
        }
        let formals = body.signature.returns.len() + body.signature.parameters.len();
        for (index, declaration) in body.declarations.iter().enumerate() {
            if declaration.redeclares {
                let message = format_args!("`{}` is declared twice", declaration.name);
                self.problems
                    .add(code::DUPLICATE, At::Offset(declaration.offset), message);
            }
            if index >= formals {
                features.extend(declarations::local(
                    validator,
                    declaration,
                    &mut self.problems,
                ));
            }
        }
        for (name, offset) in features {
            self.uses_feature(name, At::Offset(offset));
        }
        let directives = body
            .signature
            .directives
            .iter()
            .map(|directive| directive.name);
        let unknown = directives.filter(|&name| name != ".pragma" && ISA.feature(name).is_none());
        for name in unknown.chain(body.unknown_directives.iter().copied()) {
            self.note_unknown(name);
        }
        for &(pragma, offset) in &body.pragmas {
            self.uses_feature(pragma, At::Offset(offset));
        }
    }

    fn labels(&mut self) {
        for label in &self.body.labels {
            let at = At::Offset(label.offset);
            if label.redeclares {
                self.problems.add(
                    code::DUPLICATE,
                    at,
                    format_args!("the label `{}` is already declared", label.name),
                );
            }
            match &label.kind {
                LabelKind::Code(_) => {}
                LabelKind::BranchTargets(targets) => {
                    self.uses_feature(".branchtargets", at);
                    self.targets(
                        &self.body.terms[targets.clone()],
                        at,
                        code::BRANCH,
                        Kind::LABEL,
                    );
                }
                LabelKind::CallTargets(targets) => {
                    self.uses_feature(".calltargets", at);
                    self.targets(
                        &self.body.terms[targets.clone()],
                        at,
                        code::CALL,
                        Kind::FUNCTION,
                    );
                }
                LabelKind::Prototype(signature) => {
                    self.uses_feature(".callprototype", at);
                    declarations::signature(self.validator, signature, false, &mut self.problems);
                }
            }
        }
    }

    fn targets(&mut self, terms: &[Term], at: At, code: &'static str, expected: Kind) {
        for term in terms {
            self.name(term, at, expected == Kind::LABEL);
            if self
                .matcher
                .kind(term)
                .is_some_and(|kind| kind != expected && kind != Kind::TABLE)
            {
                let name = self.body.spelling(term);
                self.problems.add(
                    code,
                    at,
                    format_args!("the target `{name}` is not {}", expected.describe()),
                );
            }
        }
    }

    #[inline]
    fn instruction(&mut self, index: usize, instruction: &Instruction, seen: &mut Seen) {
        let (at, terms, role) = (
            At::Instruction(index),
            self.body.terms_of(instruction),
            seen.opcode.role,
        );
        let guard = self.body.guard(instruction);
        if let Some(guard) = guard.filter(|guard| self.matcher.kind(guard) != Some(Kind::PREDICATE))
        {
            self.odd_guard(guard, at);
        }
        let last = seen.form.and_then(|form| seen.opcode.forms.get(form));
        if role != Role::Call && last.is_some_and(|form| self.matcher.surely_fits(form, terms)) {
            return;
        }
        for term in terms {
            match term.value {
                Value::Register { .. } | Value::Integer(_) | Value::Float { .. } => {}
                Value::Variable(declaration) => {
                    self.variable(declaration as usize, term, role, guard.is_some(), at)
                }
                _ => self.name(term, at, role == Role::Branch),
            }
        }
        if last.is_none_or(|form| self.matcher.check(form, terms).is_err()) {
            self.other_form(instruction, at, seen);
        }
        if seen.opcode.has_wide_address {
            self.address_width(instruction, at);
        }
        match role {
            Role::Call => self.call(terms, at),
            Role::Move => self.moved_address(terms, at),
            _ => {}
        }
    }

    /// Finds the form of an instruction that is not like the last with its opcode.
    fn other_form(&mut self, instruction: &Instruction, at: At, seen: &mut Seen) {
        let (spelling, terms) = (
            self.body.opcode(instruction),
            self.body.terms_of(instruction),
        );
        let (opcode, declared) = (&seen.opcode, self.validator.declared);
        let fits = |(_, form): &(usize, &Form)| {
            !declared.is_tabled || self.matcher.check(form, terms).is_ok()
        };
        let fitting = opcode.forms.iter().enumerate().filter(fits);
        let cost = |need: &Need| (!need.is_met(declared), need.least_target(declared));
        if let Some((index, form)) = fitting.min_by_key(|(_, form)| cost(form.need)) {
            self.uses(Use {
                name: form.plain_name.unwrap_or(spelling),
                spelling,
                need: form.need,
                at,
            });
            for (modifier, need) in opcode.extras.iter().copied() {
                self.uses(Use {
                    name: with_dot(spelling, modifier),
                    spelling,
                    need,
                    at,
                });
            }
            seen.form = Some(index);
        } else if let Some((code, message)) = self.matcher.explain(spelling, &opcode.forms, terms) {
            self.problems.add(code, at, message);
        } else if opcode.is_refused && declared.is_tabled {
            let message = format_args!(
                "there is no `{spelling}`: these types and modifiers do not go together"
            );
            self.problems.add(code::MODIFIERS, at, message);
        } else if seen.form.replace(0).is_none() {
            self.note_unknown(spelling);
            if let Some(objection) = self.validator.policy.objection_to(spelling, || false) {
                self.problems.add(code::FORBIDDEN, at, objection);
            }
        }
    }

    fn odd_guard(&mut self, guard: &Term, at: At) {
        self.name(guard, at, false);
        if let Some(kind) = self
            .matcher
            .kind(guard)
            .filter(|&kind| kind != Kind::SPECIAL_PREDICATE)
        {
            let (name, is) = (self.body.spelling(guard), kind.describe());
            self.problems.add(
                code::GUARD,
                at,
                format_args!("the guard `{name}` is {is}, not a predicate"),
            );
        }
    }

    #[inline]
    fn address_width(&mut self, instruction: &Instruction, at: At) {
        let base = self
            .body
            .terms_of(instruction)
            .iter()
            .find(|term| term.group == Group::Address && !term.continues);
        if let Some(base) = base
            && self.matcher.kind(base).is_some_and(Kind::is_32_bit_integer)
            && self.validator.declared.lacks_32_bit_addresses()
        {
            let (opcode, name) = (self.body.opcode(instruction), self.body.spelling(base));
            let message =
                format_args!("`{opcode}` needs a 64-bit address, but `{name}` has 32 bits");
            self.problems.add(code::OPERANDS, at, message);
        }
    }

    /// ptxas takes a global's address in 32 bits for a 32-bit build, unless it has an offset.
    fn moved_address(&mut self, terms: &[Term], at: At) {
        let [register, variable] = terms else { return };
        let [to, from] = [register, variable].map(|term| self.matcher.kind(term));
        if to.is_some_and(Kind::is_32_bit_integer)
            && from == Kind::variable(Space::Global)
            && self.validator.declared.lacks_32_bit_addresses()
        {
            let [register, variable] = [register, variable].map(|term| self.body.spelling(term));
            let message = format_args!("the address of `{variable}` does not fit in `{register}`");
            self.problems.add(code::OPERANDS, at, message);
        }
    }

    /// Parameters can be used in one direction only.
    fn variable(&mut self, index: usize, term: &Term, role: Role, is_guarded: bool, at: At) {
        let (declaration, signature) = (&self.body.declarations[index], &self.body.signature);
        if declaration.space != Space::Param {
            return;
        }
        let is_result = index < signature.returns.len();
        let is_argument = index >= signature.returns.len() + signature.parameters.len();
        let is_address = term.group == Group::Address;
        let (code, complaint) = match role {
            Role::Store if is_address && !is_result && !is_argument => {
                (code::DESTINATION, "is an input, and cannot be written")
            }
            Role::Load if is_address && is_result => {
                (code::STATE_SPACE, "is the return value, and cannot be read")
            }
            Role::Load | Role::Store if is_argument && is_guarded => (
                code::GUARD,
                "belongs to a call, so its loads and stores cannot have a guard",
            ),
            Role::Move if is_argument => {
                (code::STATE_SPACE, "belongs to a call, and has no address")
            }
            Role::Call if !is_argument => (
                code::CALL,
                "is the function's own, and must be copied to be passed on",
            ),
            _ => return,
        };
        self.problems.add(
            code,
            at,
            format_args!("the parameter `{}` {complaint}", declaration.name),
        );
    }

    /// Reports a function with a result that can run past its last instruction.
    fn ending(&mut self) {
        let body = self.body;
        let Some(result) = body.signature.returns.first() else {
            return;
        };
        if !body.faults.is_empty() || !can_run_off_the_end(body) {
            return;
        }
        let at = body
            .instructions
            .len()
            .checked_sub(1)
            .map_or(At::Offset(result.offset), At::Instruction);
        self.problems.add(
            code::MISSING_RETURN,
            at,
            "a function with a result can reach its end without `ret`",
        );
    }
}

fn can_run_off_the_end(body: &Body) -> bool {
    let end = body.instructions.len();
    let Some(last) = body.instructions.last() else {
        return true;
    };
    // A final call is to a function that never returns.
    let stops = matches!(
        body.opcode(last).split('.').next(),
        Some("ret" | "exit" | "trap" | "bra" | "brx" | "call")
    );
    let falls = !stops || body.guard(last).is_some();
    let is_end = |label: &crate::ptx::Label| matches!(label.kind, LabelKind::Code(next) if next as usize == end);
    if !falls && !body.labels.last().is_some_and(is_end) {
        return false;
    }
    let jumps_to_end = |index: usize| {
        let mut terms = body.terms_of(&body.instructions[index]).iter();
        terms.any(|term| matches!(term.value, Value::Label(label) if is_end(&body.labels[label as usize])))
    };
    let flow = Flow::of(body);
    let mut lasts = flow
        .reachable()
        .map(|block| flow.instructions(block).end - 1);
    lasts.any(|last| (falls && last + 1 == end) || jumps_to_end(last))
}

/// The `.modifier` in an opcode.
fn with_dot<'a>(opcode: &'a str, modifier: &str) -> &'a str {
    let mut from_dots = opcode.match_indices('.').map(|(dot, _)| &opcode[dot..]);
    let found = from_dots.find(|rest| rest[1..].split('.').next() == Some(modifier));
    found.map_or(opcode, |rest| &rest[..=modifier.len()])
}
