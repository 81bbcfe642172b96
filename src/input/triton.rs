//! The `.json` that Triton writes beside a kernel, which alone tells its shared memory.

use anyhow::{Context, Result};
use foldhash::HashMap;
use serde_json::Value;

use super::Unit;
use super::name::without_extension;
use super::region::Region;
use super::text::decode;

/// Triton's files take about a kilobyte; one above this is another tool's.
pub const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TritonLaunch {
    pub block_size: u32,
    /// Dynamic shared memory.
    pub shared_bytes: u64,
}

/// A `.json` with the name of a module, which may or may not be Triton's.
#[derive(Clone, Debug)]
pub struct Metadata {
    pub path: String,
    pub region: Region,
}

/// Gives each unit the file that has its name.
pub fn attach(units: &mut [Unit], files: impl Iterator<Item = Metadata>) {
    let small = files.filter(|file| file.region.len() <= MAX_BYTES);
    let by_name: HashMap<_, _> = small
        .map(|file| (without_extension(&file.path).to_owned(), file))
        .collect();
    for unit in units {
        unit.triton = by_name.get(without_extension(&unit.path)).cloned();
    }
}

impl Metadata {
    pub fn launch(&self) -> Result<Option<TritonLaunch>> {
        let launch = self.region.read().and_then(|bytes| parse(&decode(bytes)));
        launch.with_context(|| format!("{}: cannot read Triton's metadata", self.path))
    }
}

fn parse(text: &str) -> Result<Option<TritonLaunch>> {
    // Another tool's file is none of our business, even when it is not valid JSON.
    if !text.contains("\"num_warps\"") {
        return Ok(None);
    }
    let json: Value = serde_json::from_str(text)?;
    let (Some(warps), Some(shared)) = (json.get("num_warps"), json.get("shared")) else {
        return Ok(None);
    };
    let threads = warps.as_u64().filter(|warps| (1..=1024).contains(warps));
    Ok(Some(TritonLaunch {
        block_size: threads.context("`num_warps` is not a number of warps")? as u32 * 32,
        shared_bytes: shared
            .as_u64()
            .context("`shared` is not a number of bytes")?,
    }))
}
