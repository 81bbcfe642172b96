//! Reads a SPIR-V module: what it declares, and what each entry point needs and takes.

mod decode;
mod feature;
mod grammar;
mod needs;
mod reader;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result};

pub use decode::has_magic;
pub use feature::{Declared, Feature, Need, is_feature_name};

use crate::model::Site;

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub declared: Declared,
    pub entry_points: Vec<EntryPoint>,
    /// The needs of the module's head, and of whatever no entry point reaches.
    pub needs: Needs,
    /// The opcodes and enumerants that the grammar lacks, such as `opcode 9999`.
    pub unknown: BTreeSet<String>,
    pub digest: [u8; 32],
}

/// Each need with the first source line that has it, if the module records lines.
pub type Needs = BTreeMap<Arc<Need>, Option<Arc<Site>>>;

/// An entry point, with all that it reaches.
#[derive(Clone, Debug, Default)]
pub struct EntryPoint {
    pub name: String,
    /// Such as `GLCompute`. Entry points of different models may share a name.
    pub model: &'static str,
    /// Specialisation constants count with their defaults, here and below.
    pub workgroup_size: Option<[u32; 3]>,
    /// `None` if an array's length is beyond simple arithmetic.
    pub workgroup_bytes: Option<u64>,
    /// Without debug information.
    pub instructions: u64,
    pub needs: Needs,
}

impl Module {
    /// Fails on a module that is cut off or malformed, but not on one that is newer than we are.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (version, words) = decode::words(bytes)?;
        let mut reader = reader::Reader::new(version);
        let mut rest = &words[..];
        while !rest.is_empty() {
            let offset = bytes.len() - rest.len() * 4;
            let read = decode::next(&mut rest).and_then(|instruction| reader.read(&instruction));
            read.with_context(|| format!("the instruction at byte {offset}"))?;
        }
        Ok(Self {
            digest: blake3::hash(bytes).into(),
            ..reader.finish()?
        })
    }
}
