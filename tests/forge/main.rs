//! The real binary's `ci` command, against stand-ins of GitHub and GitLab on loopback.

#![allow(clippy::unwrap_used)]

mod baseline;
mod events;
mod faults;
mod gate;
mod gitlab;
mod inputs;
mod pull_request;
mod rig;
mod sparse;
mod stand_in;
#[path = "../support/mod.rs"]
mod support;
mod with_tools;
