//! Names, pairing and every report format.

#![allow(clippy::unwrap_used)]

mod names;
mod pairing;
#[path = "../support/mod.rs"]
mod support;
