//! `ptxlint.toml` and `--deny`, read and checked once.

mod deny;
mod file;
mod levels;
mod pattern;
mod percent;
mod suggest;

pub use deny::Deny;
pub use file::{Acceptance, Config, LaunchSettings};
pub use levels::Level;
pub use pattern::{KernelName, Pattern};
pub use suggest::unknown_rule;
