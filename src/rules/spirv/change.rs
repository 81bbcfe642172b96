//! What a change did to a module's requirements and to an entry point's figures.

use super::catalogue::{INSTRUCTIONS, REQUIREMENTS, WORKGROUP};
use crate::model::{Entry, Finding, Rule, Severity, Unit};
use crate::spirv::{Declared, EntryPoint, Feature, Needs};

/// What `new` asks of a device that `old` did not.
pub fn further_features(old: &Declared, new: &Declared) -> Vec<Feature> {
    let is_core = |feature: &Feature| {
        feature
            .absorbed_by()
            .is_some_and(|version| version <= old.version)
    };
    let features = new
        .listed
        .iter()
        .cloned()
        .chain([Feature::Since(new.version)]);
    features
        .filter(|feature| !old.has(feature) && !is_core(feature))
        .collect()
}

/// The regression for a new feature, if something among `needs` relies on it.
pub fn new_need(feature: &Feature, old: &Declared, needs: &Needs) -> Option<Finding> {
    let relies = |other: &Feature| match (other, feature) {
        (Feature::Since(needed), Feature::Since(declared)) => needed <= declared,
        _ => other == feature,
    };
    let (need, site) = needs
        .iter()
        .find(|(need, _)| need.any_of.iter().any(relies) && !old.meets(need))?;
    let message = format!("now needs {feature}, for {}", need.subject);
    Some(Finding::regression(&REQUIREMENTS, message).at(site.as_deref()))
}

/// A device must support what is declared, whether or not it is used.
pub fn new_declaration(feature: &Feature, old: &Declared) -> Finding {
    let message = match feature {
        Feature::Since(_) => format!("now needs {feature}, was {}", old.version),
        _ => format!("now needs {feature}"),
    };
    Finding::regression(&REQUIREMENTS, message)
}

pub fn dropped_declaration(feature: &Feature) -> Finding {
    Finding::new(
        &REQUIREMENTS,
        Severity::Info,
        format!("no longer needs {feature}"),
    )
}

pub fn figures(base: &EntryPoint, head: &EntryPoint, entry: &mut Entry) {
    if let (Some(before), Some(after)) = (base.workgroup_size, head.workgroup_size)
        && before != after
    {
        let [before, after] = [before, after].map(|[x, y, z]| format!("{x}x{y}x{z}"));
        let message = format!("workgroup size is now {after}, was {before}");
        entry
            .findings
            .push(Finding::new(&WORKGROUP, Severity::Info, message));
    }
    let mut compare = |rule: &'static Rule, what: &str, before: u64, after: u64, unit| {
        let (verb, list) = match after.cmp(&before) {
            std::cmp::Ordering::Equal => return,
            std::cmp::Ordering::Greater => ("grew", &mut entry.findings),
            std::cmp::Ordering::Less => ("fell", &mut entry.improvements),
        };
        let suffix = if unit == Unit::Bytes { " B" } else { "" };
        let message = format!("{what} {verb} from {before}{suffix} to {after}{suffix}");
        list.push(Finding::new(rule, Severity::Info, message).figure(Some(before), after, unit));
    };
    if let (Some(before), Some(after)) = (base.workgroup_bytes, head.workgroup_bytes) {
        compare(&WORKGROUP, "workgroup memory", before, after, Unit::Bytes);
    }
    compare(
        &INSTRUCTIONS,
        "the instruction count",
        base.instructions,
        head.instructions,
        Unit::Count,
    );
}
