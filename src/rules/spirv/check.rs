//! What is wrong with one module, whatever came before it.

use super::catalogue::{FORBIDDEN_FEATURE, MISSING_CAPABILITY, MISSING_EXTENSION, UNKNOWN_FEATURE};
use crate::model::{Finding, Severity};
use crate::spirv::{Declared, Feature, Module, Needs};
use crate::validate::Policy;

/// The unknown things that are named, of a module that may have any number.
const MOST_NAMED: usize = 8;

pub fn unmet(needs: &Needs, declared: &Declared) -> Vec<Finding> {
    let is_unknown_capability =
        |feature: &Feature| matches!(feature, Feature::Capability(_)) && !feature.is_known();
    // A capability that we do not know may enable or imply anything.
    let certainty = if declared.listed.iter().any(is_unknown_capability) {
        Severity::Warning
    } else {
        Severity::Error
    };
    let unmet = needs.iter().filter(|(need, _)| !declared.meets(need));
    let findings = unmet.map(|(need, site)| {
        let (rule, severity) = match need.any_of.first() {
            Some(Feature::Capability(_)) => (&MISSING_CAPABILITY, certainty),
            _ => (&MISSING_EXTENSION, Severity::Error),
        };
        let features: Vec<_> = need.any_of.iter().map(Feature::to_string).collect();
        let message = format!(
            "{} needs {}, which the module does not declare",
            need.subject,
            features.join(" or ")
        );
        Finding::new(rule, severity, message).at(site.as_deref())
    });
    findings.collect()
}

/// What concerns no entry point in particular.
pub fn module(module: &Module, policy: &Policy) -> Vec<Finding> {
    let mut findings = unmet(&module.needs, &module.declared);
    findings.extend(forbidden(&module.declared, policy));
    findings.extend(unknown(module));
    findings
}

fn forbidden(declared: &Declared, policy: &Policy) -> impl Iterator<Item = Finding> {
    declared
        .listed
        .union(&declared.implied)
        .filter_map(|feature| {
            let names = feature.names();
            let is_denied = names
                .iter()
                .any(|name| policy.deny_spirv.iter().any(|denied| denied == name));
            let is_allowed = names
                .into_iter()
                .chain([&*feature.to_string()])
                .any(|name| policy.permits_spirv(name));
            let message = if is_denied {
                format!("needs {feature}, which deny-spirv forbids")
            } else if !is_allowed && declared.listed.contains(feature) {
                format!("needs {feature}, which is not in allow-spirv")
            } else {
                return None;
            };
            Some(Finding::new(&FORBIDDEN_FEATURE, Severity::Error, message))
        })
}

fn unknown(module: &Module) -> Option<Finding> {
    let features = module
        .declared
        .listed
        .iter()
        .filter(|feature| !feature.is_known());
    let mut names: Vec<_> = features
        .map(Feature::to_string)
        .chain(module.unknown.iter().cloned())
        .collect();
    if names.len() > MOST_NAMED {
        let others = names.drain(MOST_NAMED..).count();
        names.push(format!("and {others} more"));
    }
    let message = format!(
        "not checked, as ptxlint does not know them: {}",
        names.join(", ")
    );
    (!names.is_empty()).then(|| Finding::new(&UNKNOWN_FEATURE, Severity::Info, message))
}
