//! The least that a kernel needs, through all that it reaches.

use crate::model::Requirements;

/// What a kernel needs, given what it and each function that it reaches need.
pub fn combine<'a>(parts: impl Iterator<Item = &'a Requirements>) -> Requirements {
    let rank = |target: &str| (target.trim_end_matches(['a', 'f']).len(), target.to_owned());
    let mut all = Requirements::default();
    for part in parts {
        let target = |of: &Requirements| of.target.as_ref().map(|need| rank(&need.minimum));
        if target(part) > target(&all) {
            all.target.clone_from(&part.target);
        }
        let version = |of: &Requirements| of.version.as_ref().map(|need| need.minimum);
        if version(part) > version(&all) {
            all.version.clone_from(&part.version);
        }
    }
    all
}
