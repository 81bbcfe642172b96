//! Checks a module's header, and its debug information against that header.

use memchr::memmem;

use super::isa::ISA;
use super::problems::{At, Problems};
use super::requirements::Use;
use super::{Validator, code};
use crate::ptx::Module;

const OPTIONS: [&str; 4] = [
    "debug",
    "texmode_unified",
    "texmode_independent",
    "map_f64_to_f32",
];

pub fn check(validator: &Validator, problems: &mut Problems) {
    let (module, declared) = (validator.module, validator.declared);
    let (header, version) = (&module.header, declared.version);
    let (at_version, at_target) = (
        At::Offset(header.version_offset),
        At::Offset(header.target_offset),
    );
    if !ISA.versions.contains(&version) && !declared.is_newer_than_table() {
        problems.add(
            code::HEADER,
            at_version,
            format_args!("there is no PTX version {version}"),
        );
    }
    // ptxas lets this pass in a module with nothing in it.
    if let Some(first) = declared.target.and_then(|target| ISA.first_version(target))
        && version < first
        && !module.items.is_empty()
    {
        let message = format_args!(
            "`.target {}` needs PTX {first}, but the module declares PTX {version}",
            header.target
        );
        problems.add(code::HEADER, at_version, message);
    }
    if let Some(objection) = validator.policy.objection_to_version(version) {
        problems.add(code::PROMISE, at_version, objection);
    }
    if declared.is_tabled
        && header
            .target_options
            .iter()
            .any(|option| option == "map_f64_to_f32")
    {
        problems.add(
            code::HEADER,
            at_target,
            "`map_f64_to_f32` is only for targets before sm_13",
        );
    }
    match header.address_size {
        None | Some(64) => {}
        Some(32) if !declared.lacks_32_bit_addresses() => {}
        Some(size) => problems.add(
            code::HEADER,
            at_target,
            format_args!("`.address_size` must be 64, not {size}"),
        ),
    }
    if header.address_size.is_some() {
        feature(validator, ".address_size", header.target_offset, problems);
    }
    debug_information(validator, problems);
}

pub fn unknown(validator: &Validator) -> Vec<String> {
    let (header, declared) = (&validator.module.header, validator.declared);
    let version = declared
        .is_newer_than_table()
        .then(|| format!(".version {}", header.version));
    let target = declared.target.is_none().then_some(&header.target);
    let options = header
        .target_options
        .iter()
        .filter(|option| !OPTIONS.contains(&option.as_str()));
    version
        .into_iter()
        .chain(
            target
                .into_iter()
                .chain(options)
                .map(|word| format!(".target {word}")),
        )
        .collect()
}

/// Checks a use of a feature that belongs to no function.
pub fn feature(validator: &Validator, name: &str, offset: u32, problems: &mut Problems) {
    if let Some(need) = ISA.feature(name) {
        Use::new(name, need, At::Offset(offset)).check(validator, problems);
    }
}

fn debug_information(validator: &Validator, problems: &mut Problems) {
    let module = validator.module;
    if module.header.is_debug() && memmem::find(module.text().as_bytes(), b".section").is_none() {
        let at = At::Offset(module.header.target_offset);
        problems.add(
            code::HEADER,
            at,
            "the target says `debug`, but there is no debug section",
        );
    }
    let is_met = |name| {
        ISA.feature(name)
            .is_none_or(|need| need.is_met(validator.declared))
    };
    if !is_met("inlined_at")
        && let Some((offset, _)) =
            lines_with(module, "inlined_at").find(|(_, line)| line.starts_with(".loc"))
    {
        feature(validator, "inlined_at", offset, problems);
    }
    // Both came in one version, and only the data of sections is written as `.b8 1`.
    let is_data = |line: &str| line.starts_with(".b") && !line.contains(';');
    if !is_met("section-difference")
        && let Some((offset, _)) = lines_with(module, "-").find(|(_, line)| is_data(line))
    {
        feature(validator, "section-difference", offset, problems);
    }
}

/// The start and the code of each line that has this text outside a `//` comment.
fn lines_with<'a>(module: &'a Module, needle: &'a str) -> impl Iterator<Item = (u32, &'a str)> {
    let text = module.text();
    let mut from = 0;
    let lines = std::iter::from_fn(move || {
        let found = from + memmem::find(&text.as_bytes()[from..], needle.as_bytes())?;
        let start = text[..found].rfind('\n').map_or(0, |end| end + 1);
        from = text[found..]
            .find('\n')
            .map_or(text.len(), |length| found + length);
        let line = text[start..from].trim_start();
        Some(((from - line.len()) as u32, line.split("//").next()?))
    });
    lines.filter(move |(_, code)| code.contains(needle))
}
