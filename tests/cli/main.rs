//! The command line as users call it, on real compiler output and with a real ptxas.

#![allow(clippy::unwrap_used)]

mod arguments;
mod assembling;
mod broken;
mod comparing;
mod configuration;
mod corpus;
mod digest;
mod docs;
mod gate;
mod linting;
mod logs;
mod run;
mod scenarios;
mod selecting;
#[path = "../support/mod.rs"]
mod support;
