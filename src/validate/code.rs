//! The codes of the rules that report each kind of problem.

pub const SYNTAX: &str = "PTX101";
pub const UNDECLARED: &str = "PTX102";
pub const DUPLICATE: &str = "PTX103";
pub const BRANCH: &str = "PTX104";
pub const GUARD: &str = "PTX105";
pub const DESTINATION: &str = "PTX106";
pub const OPERANDS: &str = "PTX107";
pub const MODIFIERS: &str = "PTX108";
pub const CALL: &str = "PTX109";
pub const STATE_SPACE: &str = "PTX110";
pub const DECLARATION: &str = "PTX111";
pub const INVALID_BOUNDS: &str = "PTX112";
pub const IMPOSSIBLE_BOUNDS: &str = "PTX113";
pub const MISSING_RETURN: &str = "PTX114";
pub const HEADER: &str = "PTX115";
pub const UNAVAILABLE: &str = "PTX116";
pub const UNRESOLVED: &str = "PTX117";
pub const PROMISE: &str = "PTX118";
pub const FORBIDDEN: &str = "PTX119";
