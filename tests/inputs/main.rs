//! Input as builds and people leave it: text files, folders, archives, binaries and shaders.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod archives;
mod binaries;
mod build;
mod command;
mod cubins;
mod damage;
mod folders;
mod real;
mod shaders;
mod text;
