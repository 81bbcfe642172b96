//! The features that code uses: whether header and policy allow them, and the least that they need.

use super::need::Need;
use super::problems::{At, Problems};
use super::{Validator, code};
use crate::gpu::{Target, Variant};
use crate::model::{self, Requirements, Version};

/// Every GPU that CUDA 12 supports has this much, so needing no more is needing nothing.
pub const BASELINE: (Target, Version) = (
    Target {
        number: 50,
        variant: Variant::Plain,
    },
    Version::new(4, 0),
);

/// One use of something that not every target or version has.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    /// What to call it: `ldmatrix`.
    pub name: &'a str,
    /// What a policy is matched against: `ldmatrix.sync.aligned.m8n8.x4.b16`.
    pub spelling: &'a str,
    pub need: &'a Need,
    pub at: At,
}

impl<'a> Use<'a> {
    pub fn new(name: &'a str, need: &'a Need, at: At) -> Self {
        Self {
            name,
            spelling: name,
            need,
            at,
        }
    }

    pub fn check(self, validator: &Validator, problems: &mut Problems) {
        let Self {
            name,
            spelling,
            need,
            at,
        } = self;
        if !need.is_met(validator.declared) {
            let shortfall = need.shortfall(validator.declared);
            problems.add(code::UNAVAILABLE, at, format_args!("`{name}` {shortfall}"));
        }
        let is_optional = || need.least_target(validator.declared) > Some(BASELINE.0);
        if let Some(objection) = validator.policy.objection_to(spelling, is_optional) {
            problems.add(code::FORBIDDEN, at, objection);
        }
    }
}

/// The most demanding uses so far in a function.
#[derive(Default)]
pub struct Demands<'a> {
    target: Option<(Target, &'a str, At)>,
    version: Option<(Version, &'a str, At)>,
}

impl<'a> Demands<'a> {
    pub fn add(&mut self, validator: &Validator, used: Use<'a>) {
        if let Some(target) = used.need.least_target(validator.declared) {
            let so_far = self.target.map_or(BASELINE.0, |most| most.0);
            let both = join(so_far, target);
            if both != so_far {
                self.target = Some((both, used.name, used.at));
            }
        }
        let version = used
            .need
            .least_version(validator.declared)
            .unwrap_or_default();
        if version > self.version.map_or(BASELINE.1, |most| most.0) {
            self.version = Some((version, used.name, used.at));
        }
    }

    pub fn finish(self, problems: &Problems) -> Requirements {
        fn need<T>(minimum: T, feature: &str, site: model::Site) -> model::Need<T> {
            model::Need {
                minimum,
                feature: feature.to_owned(),
                site,
            }
        }
        Requirements {
            target: self
                .target
                .map(|(target, name, at)| need(target.to_string(), name, problems.site(at))),
            version: self
                .version
                .map(|(version, name, at)| need(version, name, problems.site(at))),
        }
    }
}

/// What a kernel needs, given what it and each function that it reaches need.
pub fn combine<'a>(parts: impl Iterator<Item = &'a Requirements>) -> Requirements {
    let (mut target, mut version) = (None, None::<&model::Need<Version>>);
    for part in parts {
        if let Some(need) = &part.target
            && let Some(needed) = Target::parse(&need.minimum)
        {
            let so_far = target.map(|(so_far, _)| so_far);
            let both = join(so_far.unwrap_or(needed), needed);
            if Some(both) != so_far {
                target = Some((both, need));
            }
        }
        if part.version.as_ref().map(|need| need.minimum) > version.map(|need| need.minimum) {
            version = part.version.as_ref();
        }
    }
    Requirements {
        target: target.map(|(both, need)| model::Need {
            minimum: both.to_string(),
            ..need.clone()
        }),
        version: version.cloned(),
    }
}

/// The most portable target that provides both, where a module's own target does.
fn join(one: Target, other: Target) -> Target {
    Target {
        number: one.number.max(other.number),
        variant: one.variant.max(other.variant),
    }
}
