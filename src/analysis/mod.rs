//! What a kernel's PTX shows without assembling it.
//!
//! Each function is summarised once: its blocks, what its registers hold, which are live, and the
//! instructions that rules ask about. [`code`] then joins the summaries that a kernel reaches.

mod census;
mod estimate;
mod flow;
mod function;
mod graph;
mod kernel;
mod liveness;
mod operation;
mod pressure;
mod recorded_path;
mod sites;
mod slow_path;
mod summary;
mod values;

pub use estimate::{Estimate, WEIGHTS, Weights, estimate};
pub use flow::Flow;
pub use kernel::code;
pub(crate) use recorded_path::{Owner, Recorded, is_installed, own_line};
pub use summary::{Detail, Summary};
