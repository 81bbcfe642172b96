//! Checks what stands outside function definitions: variables, declarations and aliases.

use super::calls::{declaration_of, describe};
use super::problems::{At, Problems};
use super::{Validator, code, declarations, header, names};
use crate::ptx::{Declaration, ItemId, ItemKind, Linkage, Module, Signature};

pub fn check(validator: &Validator, problems: &mut Problems) {
    let module = validator.module;
    problems.add_faults(&module.faults);
    for id in module.ids() {
        let item = module.item(id);
        let mut features = match item.kind {
            ItemKind::Variable(_) => module
                .variable(id)
                .map(|variable| declarations::global(validator, &variable, problems)),
            ItemKind::Kernel | ItemKind::Function => function(validator, id, problems),
            ItemKind::Alias => {
                alias(module, id, problems);
                Some(vec![(".alias", item.span.start)])
            }
            ItemKind::Pragma | ItemKind::Unknown => None,
        }
        .unwrap_or_default();
        match item.linkage {
            Linkage::Weak => features.push((".weak", item.span.start)),
            Linkage::Common => features.push((".common", item.span.start)),
            _ => {}
        }
        for (name, offset) in features {
            header::feature(validator, name, offset, problems);
        }
        if let Some(complaint) = item
            .earlier
            .and_then(|earlier| conflict(module, earlier, id))
        {
            let message = format_args!("`{}` {complaint}", module.name(id));
            problems.add(code::DUPLICATE, At::Offset(item.span.start), message);
        }
    }
}

pub fn unknown(module: &Module) -> Vec<String> {
    let unknown = module
        .items
        .iter()
        .filter(|item| item.kind == ItemKind::Unknown);
    let first_words = unknown.filter_map(|item| {
        module
            .span(&item.span)
            .split([' ', '\t', '\r', '\n', ';', '{'])
            .next()
    });
    let mut names: Vec<_> = first_words.map(str::to_owned).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// A definition's signature is checked with its body.
fn function<'a>(
    validator: &Validator<'a>,
    id: ItemId,
    problems: &mut Problems,
) -> Option<declarations::Features<'a>> {
    let module = validator.module;
    let (item, name) = (module.item(id), module.name(id));
    let at = At::Offset(item.span.start);
    let is_extern = item.linkage == Linkage::Extern;
    if item.body.is_some() {
        if is_extern {
            problems.add(
                code::DECLARATION,
                at,
                format_args!("`{name}` is `.extern`, so it cannot have a body"),
            );
        }
        return None;
    }
    if !is_extern && module.find(name) == Some(id) && !names::is_from_the_runtime(name) {
        problems.add(
            code::UNDECLARED,
            at,
            format_args!("`{name}` is declared, but neither defined nor `.extern`"),
        );
    }
    let signature = module.signature(id);
    problems.add_faults(&signature.fault);
    Some(declarations::signature(
        validator,
        &signature,
        item.kind == ItemKind::Kernel,
        problems,
    ))
}

fn alias(module: &Module, id: ItemId, problems: &mut Problems) {
    let (name, other) = (module.name(id), module.through_alias(id));
    let at = At::Offset(module.item(id).span.start);
    let (Some(own), true) = (declaration_of(module, id), other != id) else {
        return problems.add(
            code::UNDECLARED,
            at,
            format_args!(
                "the alias `{name}` and what it stands for must both be declared functions"
            ),
        );
    };
    let complaint = match declaration_of(module, other) {
        Some(other) => difference(&module.signature(other), &module.signature(own)),
        None => Some("does not stand for a function".into()),
    };
    if let Some(complaint) = complaint {
        problems.add(
            code::DECLARATION,
            at,
            format_args!("the alias `{name}` {complaint}"),
        );
    }
}

/// What is wrong with declaring a name again.
fn conflict(module: &Module, earlier: ItemId, later: ItemId) -> Option<String> {
    let (first, second) = (module.item(earlier), module.item(later));
    let complaint = match (first.kind, second.kind) {
        (ItemKind::Function, ItemKind::Alias) if first.body.is_none() => return None,
        (ItemKind::Alias, ItemKind::Function) if second.body.is_none() => return None,
        (one, other) if one != other => "is already declared as something else",
        (ItemKind::Variable(_), _) => match (first.linkage, second.linkage) {
            (Linkage::Extern, Linkage::Internal) => {
                "is `.extern`, so its definition must be `.visible`"
            }
            (Linkage::Extern, _) | (_, Linkage::Extern) => {
                let (one, other) = (module.variable(earlier)?, module.variable(later)?);
                (one.element_bits() != other.element_bits())
                    .then_some("is already declared with another type")?
            }
            _ => "is defined twice",
        },
        _ if first.body.is_some() || first.kind == ItemKind::Alias => "is already defined",
        _ if first.linkage == Linkage::Extern && second.body.is_some() => {
            "is declared `.extern`, but defined here"
        }
        _ if first.linkage != second.linkage && second.linkage != Linkage::Internal => {
            "is already declared with another linkage"
        }
        _ => return difference(&module.signature(earlier), &module.signature(later)),
    };
    Some(complaint.into())
}

fn difference(first: &Signature, second: &Signature) -> Option<String> {
    if first.fault.is_some() || second.fault.is_some() {
        return None;
    }
    if first.directive(".noreturn").is_some() != second.directive(".noreturn").is_some() {
        return Some("differs from its earlier declaration in `.noreturn`".into());
    }
    let shape = |of: &Declaration| (of.space, of.vector, of.elements, of.alignment());
    let sides = [
        ("result", &first.returns, &second.returns),
        ("parameter", &first.parameters, &second.parameters),
    ];
    sides.into_iter().find_map(|(noun, first, second)| {
        if first.len() != second.len() {
            return Some(format!(
                "has a different number of {noun}s from its earlier declaration: {}, not {}",
                second.len(),
                first.len()
            ));
        }
        let mut pairs = (1..).zip(first.iter().zip(second));
        let (position, (one, other)) = pairs.find(|(_, (one, other))| {
            one.type_name != other.type_name || shape(one) != shape(other)
        })?;
        Some(format!(
            "differs from its earlier declaration in {noun} {position}: {}, not {}",
            describe(other),
            describe(one)
        ))
    })
}
