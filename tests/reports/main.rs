//! Names, pairing and every report format.

#![allow(clippy::unwrap_used)]

mod alerts;
mod browser;
mod comment;
mod hostile;
mod json;
mod names;
mod pairing;
mod sample;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
mod verdict;
