//! The rules under which the validator's problems are reported.

mod loading;
mod statements;

use crate::model::{Finding, Problem, Rule, Severity};

pub const RULES: &[&Rule] = &[
    &statements::SYNTAX,
    &statements::UNDECLARED,
    &statements::DUPLICATE,
    &statements::BRANCH,
    &statements::GUARD,
    &statements::DESTINATION,
    &statements::OPERANDS,
    &statements::MODIFIERS,
    &statements::CALL,
    &statements::STATE_SPACE,
    &statements::DECLARATION,
    &loading::INVALID_BOUNDS,
    &loading::IMPOSSIBLE_BOUNDS,
    &loading::MISSING_RETURN,
    &loading::HEADER,
    &loading::UNAVAILABLE,
    &loading::UNRESOLVED,
    &loading::PROMISE,
    &loading::FORBIDDEN,
];

/// ptxas accepts what these report.
const WARNINGS: [&Rule; 3] = [
    &loading::IMPOSSIBLE_BOUNDS,
    &loading::MISSING_RETURN,
    &loading::UNRESOLVED,
];

pub fn finding(problem: &Problem) -> Finding {
    let rule = RULES
        .iter()
        .find(|rule| rule.code == problem.code)
        .map_or(&statements::SYNTAX, |rule| rule);
    let severity = if WARNINGS.contains(&rule) {
        Severity::Warning
    } else {
        Severity::Error
    };
    Finding::new(rule, severity, &problem.message).at(Some(&problem.site))
}
