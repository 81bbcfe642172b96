//! The values that the stages hand to one another. Nothing here reads, judges or prints.

mod code;
mod finding;
mod kernel;
mod outcome;
mod site;
mod version;

pub use code::{Code, Demand, Need, Pressure, Problem, Requirements, Tally, TensorFamily, Width};
pub use finding::{Change, Finding, Rule, Severity, Unit};
pub use kernel::{
    BlockSize, Bounds, DynamicShared, Figures, Identity, Kernel, Launch, Notice, RegisterSource,
    Spills, Stack,
};
pub use outcome::{Entry, FileSummary, Mode, Note, NoteKind, Report, Status, Verdict};
pub use site::{Place, PlaceKind, Site, SourceLine};
pub use version::{Release, Version};
