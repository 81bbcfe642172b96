//! Will this module load on the users' GPUs? Checks PTX as ptxas would, without running it.

mod needs;
mod policy;
mod releases;

pub use needs::combine;
pub use policy::Policy;
pub use releases::{oldest_driver, toolkit_for};
