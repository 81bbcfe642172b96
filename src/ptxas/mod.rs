//! Exact figures from NVIDIA's assembler: find or install it, run it, read its log, remember.

mod arguments;
mod assembler;
mod batch;
mod cache;
mod figures;
mod install;
mod locate;
pub mod log;
mod process;
mod program;
mod select;

pub use arguments::Argument;
pub use assembler::{Assembler, Key, Outcome, Setup};
pub use cache::Cache;
pub use figures::Ledger;
pub use process::stop_all;
pub use program::Ptxas;
pub use select::{Need, Selector};
