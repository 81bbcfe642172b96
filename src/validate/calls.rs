//! Checks a call against the signature of what it calls.

use super::code;
use super::function::Function;
use super::kind::Kind;
use super::problems::{At, count};
use crate::ptx::{
    Declaration, Elements, Group, ItemId, ItemKind, LabelKind, Module, Signature, Space, Term,
    Value, type_bits,
};

/// Each of a `.calltargets` list costs a signature, for each call that names the list.
const MOST_TARGETS: usize = 16;

/// `call (results), target, (arguments), prototype;`
struct Call<'t> {
    results: Vec<&'t Term>,
    target: &'t Term,
    arguments: Vec<&'t Term>,
    prototype: Option<&'t Term>,
}

impl<'t> Call<'t> {
    fn read(terms: &'t [Term]) -> Option<Self> {
        let mut operands = terms
            .chunk_by(|one, next| one.operand == next.operand)
            .peekable();
        let mut next = |group| operands.next_if(|terms| terms[0].group == group);
        let list = |terms: Option<&'t [Term]>| {
            let terms = terms.unwrap_or_default().iter();
            terms
                .filter(|term| !term.continues && term.value != Value::Empty)
                .collect()
        };
        let call = Self {
            results: list(next(Group::List)),
            target: next(Group::Bare)?.first()?,
            arguments: list(next(Group::List)),
            prototype: next(Group::Bare).and_then(<[Term]>::first),
        };
        operands.next().is_none().then_some(call)
    }
}

impl Function<'_> {
    pub fn call(&mut self, terms: &[Term], at: At) {
        let Some(call) = Call::read(terms) else {
            return self.problems.add(
                code::CALL,
                at,
                "a call is written `call (result), function, (arguments);`",
            );
        };
        let name = self.body.spelling(call.target);
        let complaint = match (call.target.value, call.prototype) {
            (Value::Unresolved, _) if self.matcher.kind(call.target).is_none() => return,
            (Value::Global(id), None) => return self.call_function(&call, id, at),
            (Value::Register { .. }, Some(prototype)) => {
                return self.call_pointer(&call, prototype, at);
            }
            (Value::Register { .. }, None) => "needs a prototype or a list of targets",
            (Value::Global(_), Some(_)) => "takes its arguments in parentheses, and no prototype",
            _ => "needs a function or a register",
        };
        self.problems.add(
            code::CALL,
            at,
            format_args!("the call of `{name}` {complaint}"),
        );
    }

    fn call_function(&mut self, call: &Call, id: ItemId, at: At) {
        let module = self.body.module;
        let name = module.name(id);
        match (module.item(id).kind, declaration_of(module, id)) {
            (_, Some(function)) => self.compare(call, name, &module.signature(function), at),
            (ItemKind::Alias, None) => {}
            (ItemKind::Kernel, None) => self.problems.add(
                code::CALL,
                at,
                format_args!("`{name}` is a kernel, and cannot be called"),
            ),
            _ => self
                .problems
                .add(code::CALL, at, format_args!("`{name}` is not a function")),
        }
    }

    fn call_pointer(&mut self, call: &Call, prototype: &Term, at: At) {
        let (body, name) = (self.body, self.body.spelling(prototype));
        let is_pointer = |name: &str| matches!(name, "b32" | "u32" | "s32" | "b64" | "u64" | "s64");
        if let Some(kind) = self
            .matcher
            .kind(call.target)
            .filter(|kind| !kind.type_name().is_some_and(is_pointer))
        {
            self.problems.add(
                code::CALL,
                at,
                format_args!("a call cannot go through {}", kind.describe()),
            );
        }
        let label = match prototype.value {
            Value::Label(index) => Some(&body.labels[index as usize].kind),
            // A table of functions, or already reported.
            Value::Global(_) | Value::Variable(_) | Value::Unresolved => return,
            _ => None,
        };
        match label {
            Some(LabelKind::Prototype(signature)) => self.compare(call, name, signature, at),
            Some(LabelKind::CallTargets(targets)) => {
                for term in body.terms[targets.clone()].iter().take(MOST_TARGETS) {
                    if let Value::Global(id) = term.value
                        && let Some(function) = declaration_of(body.module, id)
                    {
                        self.compare(
                            call,
                            body.module.name(id),
                            &body.module.signature(function),
                            at,
                        );
                    }
                }
            }
            _ => self.problems.add(
                code::CALL,
                at,
                format_args!("`{name}` is not a prototype or a list of targets"),
            ),
        }
    }

    fn compare(&mut self, call: &Call, callee: &str, signature: &Signature, at: At) {
        if signature.fault.is_some() {
            return;
        }
        let sides = [
            ("result", "returns", &call.results, &signature.returns),
            ("argument", "takes", &call.arguments, &signature.parameters),
        ];
        for (noun, verb, given, formals) in sides {
            // An unsized last parameter stands for any further arguments, or none.
            let optional = usize::from(formals.last().is_some_and(Declaration::is_unsized));
            if !(formals.len() - optional..=formals.len()).contains(&given.len()) {
                let expected = count(formals.len(), noun);
                self.problems.add(
                    code::CALL,
                    at,
                    format_args!(
                        "`{callee}` {verb} {expected}, but the call has {}",
                        given.len()
                    ),
                );
                continue;
            }
            for (position, (term, formal)) in (1..).zip(given.iter().zip(formals)) {
                if let Some(is) = self.misfit(term, formal, noun == "result") {
                    let (name, expected) = (self.body.spelling(term), describe(formal));
                    let message = format_args!(
                        "{noun} {position} of `{callee}` must be {expected}, but `{name}` is {is}"
                    );
                    self.problems.add(code::CALL, at, message);
                }
            }
        }
    }

    /// What a term is, if it cannot stand for this parameter.
    fn misfit(&self, term: &Term, formal: &Declaration, is_result: bool) -> Option<String> {
        if let Value::Register { declaration, .. } | Value::Variable(declaration) = term.value {
            let given = &self.body.declarations[declaration as usize];
            if matches!(given.space, Space::Reg | Space::Param) {
                return (!term.selected && !passes_for(given, formal)).then(|| describe(given));
            }
        }
        let kind = self.matcher.kind(term)?;
        let fits = match kind {
            Kind::SINK => is_result,
            Kind::INTEGER | Kind::SINGLE | Kind::DOUBLE => {
                let wants_float = Kind::register(formal.type_name).and_then(Kind::is_float);
                !is_result
                    && formal.elements == Elements::Scalar
                    && wants_float.is_none_or(|wanted| Some(wanted) == kind.is_float())
            }
            _ => false,
        };
        (!fits).then(|| kind.describe())
    }
}

/// The item that gives the signature of a function or of an alias.
pub fn declaration_of(module: &Module, id: ItemId) -> Option<ItemId> {
    module
        .with_earlier(id)
        .take(2)
        .find(|&id| module.item(id).kind == ItemKind::Function)
}

fn passes_for(given: &Declaration, formal: &Declaration) -> bool {
    let (Some(_), Some(_)) = (type_bits(given.type_name), type_bits(formal.type_name)) else {
        return true;
    };
    let is_float = |of: &Declaration| Kind::register(of.type_name).and_then(Kind::is_float);
    let same_sort = is_float(given)
        .zip(is_float(formal))
        .is_none_or(|(given, formal)| given == formal);
    let same_size = match (given.elements, formal.elements) {
        (Elements::Scalar, Elements::Scalar) => given.element_bits() == formal.element_bits(),
        (Elements::Scalar, _) | (_, Elements::Scalar) => false,
        _ => formal.is_unsized() || given.bytes() == formal.bytes(),
    };
    same_sort && same_size && given.alignment() == formal.alignment()
}

/// Such as `.b32`, or `.align 8 .b8[24]`.
pub fn describe(declaration: &Declaration) -> String {
    let align = declaration
        .align
        .map(|align| format!(".align {align} "))
        .unwrap_or_default();
    let length = match declaration.elements {
        Elements::Scalar => String::new(),
        Elements::Array(length) => format!("[{length}]"),
        Elements::Unsized => "[]".into(),
    };
    format!("`{align}.{}{length}`", declaration.type_name)
}
