//! Where something is: in the PTX, in the sources that the compiler named, in the repository.

use std::sync::Arc;

/// A line as the compiler named it, with the build machine's path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub path: Arc<str>,
    pub line: u32,
    /// From 1; 0 when the compiler gave none.
    pub column: u32,
}

/// A statement of a module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// The line in the PTX, from 1.
    pub line: u32,
    /// The statement on one line, shortened if long.
    pub statement: String,
    /// The source line and the calls that it was inlined at, innermost first.
    /// Empty without line information.
    pub frames: Vec<SourceLine>,
    pub in_loop: bool,
}

/// The line that a user is sent to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub kind: PlaceKind,
    /// With forward slashes; relative to the repository when `in_repository`.
    pub path: String,
    pub line: u32,
    /// From 1; 0 when unknown.
    pub column: u32,
    /// Whether the file was found in the checkout, so that a link can open it.
    pub in_repository: bool,
    /// The line's text, when the file is at hand.
    pub text: Option<String>,
}

/// How a [`Place`] was found, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlaceKind {
    /// From the compiler's line information.
    Source,
    /// The kernel's definition, found by name in the sources.
    Definition,
    /// In the built module itself.
    Module,
}
