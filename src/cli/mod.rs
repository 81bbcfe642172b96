//! cli

pub mod ci;
