//! Checks the declarations of registers, variables and parameters: types, sizes and alignments.

use super::kind::Kind;
use super::problems::{At, Problems, count};
use super::{Validator, code, names};
use crate::ptx::{Declaration, Elements, ItemKind, Signature, Space};

/// The names in the table of the features that something uses, and where it does.
pub type Features<'a> = Vec<(&'a str, u32)>;

/// What a kernel's parameters could take before PTX 8.1.
const SMALL_PARAMETER_BYTES: u64 = 4352;
const MOST_CALL_ALIGNMENT: u64 = 128;

/// Checks the head of a kernel, a function or a call's prototype.
pub fn signature<'a>(
    validator: &Validator,
    signature: &Signature<'a>,
    is_kernel: bool,
    problems: &mut Problems,
) -> Features<'a> {
    let mut features: Features = signature
        .directives
        .iter()
        .map(|directive| (directive.name, directive.offset))
        .collect();
    let inputs = signature.parameters.len();
    let returns = signature.returns.iter().map(|formal| (formal, false));
    let parameters = (1..)
        .zip(&signature.parameters)
        .map(|(position, formal)| (formal, position == inputs));
    for (formal, is_last_input) in returns.chain(parameters) {
        features.extend(common(validator, formal, problems));
        let complaint = match formal.space {
            Space::Param if is_kernel && formal.is_unsized() => Some("has no size"),
            Space::Param if is_kernel => None,
            _ if is_kernel => Some("must be in .param space"),
            Space::Param | Space::Reg if formal.is_pointer => {
                Some("has `.ptr`, which only a kernel's can")
            }
            Space::Param if formal.is_unsized() && !is_last_input => {
                Some("has no size, and is not the last input")
            }
            Space::Param if formal.alignment() > MOST_CALL_ALIGNMENT => {
                Some("is aligned to more than 128 bytes")
            }
            Space::Param | Space::Reg => None,
            _ => Some("must be in .param or .reg space"),
        };
        if let Some(complaint) = complaint {
            problems.add(
                code::DECLARATION,
                At::Offset(formal.offset),
                format_args!("the parameter `{}` {complaint}", formal.name),
            );
        }
        features.extend(formal.is_pointer.then_some((".ptr", formal.offset)));
        features.extend(
            formal
                .is_unsized()
                .then_some(("unsized-parameter", formal.offset)),
        );
    }
    if let Some(first) = signature.returns.first() {
        let complaint = match signature.returns.len() {
            _ if is_kernel => Some("a kernel cannot have a result"),
            _ if signature.directive(".noreturn").is_some() => {
                Some("a `.noreturn` function cannot have a result")
            }
            2.. if signature
                .returns
                .iter()
                .any(|result| result.space == Space::Param) =>
            {
                Some("several results must all be in .reg space")
            }
            _ => None,
        };
        if let Some(complaint) = complaint {
            problems.add(code::DECLARATION, At::Offset(first.offset), complaint);
        }
    }
    if is_kernel && signature.parameter_bytes() > SMALL_PARAMETER_BYTES {
        features.extend(
            signature
                .parameters
                .last()
                .map(|last| ("large-parameters", last.offset)),
        );
    }
    super::bounds::check_placement(signature, is_kernel, problems);
    features
}

/// Checks a declaration inside a body.
pub fn local(
    validator: &Validator,
    declaration: &Declaration,
    problems: &mut Problems,
) -> Features<'static> {
    if declaration.space == Space::Param && declaration.alignment() > MOST_CALL_ALIGNMENT {
        complain(declaration, "is aligned to more than 128 bytes", problems);
    }
    variable(validator, declaration, problems)
}

/// Checks a declaration outside any function.
pub fn global(
    validator: &Validator,
    declaration: &Declaration,
    problems: &mut Problems,
) -> Features<'static> {
    let complaint = match declaration.space {
        Space::Param => Some("cannot be in .param space outside a function"),
        Space::Reg | Space::Local if validator.declared.version.major >= 3 => {
            Some("must be declared inside a function")
        }
        Space::Global => None,
        _ if declaration.attributes.contains(".common") => {
            Some("is `.common`, so it must be in .global space")
        }
        _ => None,
    };
    if let Some(complaint) = complaint {
        problems.add(
            code::STATE_SPACE,
            At::Offset(declaration.offset),
            format_args!("`{}` {complaint}", declaration.name),
        );
    }
    variable(validator, declaration, problems)
}

fn variable(
    validator: &Validator,
    declaration: &Declaration,
    problems: &mut Problems,
) -> Features<'static> {
    let mut features: Features = common(validator, declaration, problems)
        .into_iter()
        .collect();
    if declaration.is_unsized() && !declaration.is_extern && declaration.initializer.is_none() {
        complain(declaration, "has no size", problems);
    }
    if declaration.space == Space::Global && declaration.attributes.contains(".managed") {
        features.push((".managed", declaration.offset));
    }
    if declaration.initializer.is_some() {
        if declaration.is_extern || !matches!(declaration.space, Space::Global | Space::Const) {
            complain(
                declaration,
                "cannot have an initial value: only .global and .const definitions can",
                problems,
            );
        } else if let Some(kind) = Kind::register(declaration.type_name) {
            initial_values(validator, declaration, kind, &mut features, problems);
        }
    }
    features
}

/// What holds for every declaration. Returns the feature that its type is, if any.
fn common(
    validator: &Validator,
    declaration: &Declaration,
    problems: &mut Problems,
) -> Option<(&'static str, u32)> {
    for align in [declaration.align, declaration.pointee_align]
        .into_iter()
        .flatten()
    {
        if !align.is_power_of_two() {
            complain(
                declaration,
                &format!("has the alignment {align}, which is not a power of two"),
                problems,
            );
        }
    }
    let is_register = declaration.space == Space::Reg;
    let complaint = match declaration.type_name {
        "" => Some("has no type"),
        "texref" | "samplerref" | "surfref"
            if !matches!(declaration.space, Space::Global | Space::Param) =>
        {
            Some("must be in .global space")
        }
        "texref" | "samplerref" | "surfref" => None,
        name if Kind::register(name).is_none() && validator.declared.is_tabled => {
            Some("has a type that registers and variables cannot have")
        }
        "pred" if !is_register || declaration.vector > 1 => {
            Some("is a predicate, so it must be a scalar register")
        }
        _ if is_register && declaration.elements != Elements::Scalar => {
            Some("is an array, so it cannot be a register")
        }
        _ if declaration.vector > 1 && declaration.space == Space::Param => {
            Some("is a vector, so it cannot be in .param space")
        }
        _ if declaration.element_bits() > 128 && validator.declared.is_tabled => {
            Some("is a vector of more than 128 bits")
        }
        _ => None,
    };
    if let Some(complaint) = complaint {
        complain(declaration, complaint, problems);
    }
    let feature = [".b128", ".f16x2"]
        .into_iter()
        .find(|name| name[1..] == *declaration.type_name);
    feature.map(|name| (name, declaration.offset))
}

fn initial_values(
    validator: &Validator,
    declaration: &Declaration,
    kind: Kind,
    features: &mut Features,
    problems: &mut Problems,
) {
    let (module, at) = (validator.module, At::Offset(declaration.offset));
    let initializer = module.initializer(declaration);
    let room = match declaration.elements {
        Elements::Array(length) => length,
        _ => 1,
    };
    let room = room.saturating_mul(u64::from(declaration.vector));
    if initializer.values > room {
        let complaint = format!(
            "has room for {}, but is given {}",
            count(room, "value"),
            initializer.values
        );
        complain(declaration, &complaint, problems);
    }
    if initializer.is_list != (declaration.elements != Elements::Scalar || declaration.vector > 1) {
        complain(
            declaration,
            "has braces around its initial value if, and only if, it is an array or a vector",
            problems,
        );
    }
    if kind.is_float().is_some_and(|is_float| {
        if is_float {
            initializer.has_integers
        } else {
            initializer.has_floats
        }
    }) {
        complain(
            declaration,
            "has an initial value of another type",
            problems,
        );
    }
    features.extend(
        initializer
            .has_mask
            .then_some(("mask()", declaration.offset)),
    );
    for name in initializer.names {
        match module.find(name) {
            Some(id) => {
                names::reference(
                    validator,
                    id,
                    declaration.offset.saturating_sub(1),
                    at,
                    problems,
                );
                if matches!(module.item(id).kind, ItemKind::Variable(space) if !matches!(space, Space::Global | Space::Const))
                {
                    problems.add(
                        code::STATE_SPACE,
                        at,
                        format_args!("the address of `{name}` is not known when the module loads"),
                    );
                }
            }
            _ if name == "generic" => features.push(("generic()", declaration.offset)),
            // One inside a function may name that function's labels and variables.
            _ if name == "WARP_SZ"
                || validator.may_hide_declarations
                || module.find(declaration.name).is_none() => {}
            _ => problems.add(
                code::UNDECLARED,
                at,
                format_args!("`{name}` is not declared"),
            ),
        }
    }
}

fn complain(declaration: &Declaration, complaint: &str, problems: &mut Problems) {
    problems.add(
        code::DECLARATION,
        At::Offset(declaration.offset),
        format_args!("`{}` {complaint}", declaration.name),
    );
}
