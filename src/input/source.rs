//! PTX that is read only when it is needed.

use anyhow::{Context, Result};

use super::region::Region;
use super::text;
use crate::cubin::fatbin::{Entry, Packing};

/// Where the text of a PTX module is.
#[derive(Clone, Debug)]
pub struct PtxSource {
    /// What errors call it.
    name: String,
    region: Region,
    packing: Packing,
    len: u64,
    embedded: bool,
}

impl PtxSource {
    /// The text in a form that ptxas accepts, with its lines where they were.
    pub fn load(&self) -> Result<String> {
        let load = || text::ptx(self.packing.unpack(self.region.read()?)?);
        load().with_context(|| self.name.clone())
    }

    /// Its text, or `None` if that is `known`. A plain copy of `known` is never held in memory.
    pub fn load_unless(&self, known: Option<&str>) -> Result<Option<String>> {
        if known.is_some_and(|known| self.region.holds(known.as_bytes()).unwrap_or(false)) {
            return Ok(None);
        }
        Ok(Some(self.load()?).filter(|text| Some(&**text) != known))
    }

    /// Whether it is from a binary, so that its lines are not those of any file.
    pub fn is_embedded(&self) -> bool {
        self.embedded
    }

    pub(super) fn file(path: &str, region: Region) -> Self {
        Self {
            name: path.to_owned(),
            len: region.len(),
            region,
            packing: Packing::Plain,
            embedded: false,
        }
    }

    pub(super) fn embedded(path: &str, region: Region, entry: &Entry) -> Self {
        Self {
            name: format!("{path}: its PTX for {}", entry.arch),
            region,
            packing: entry.packing,
            len: entry.unpacked_bytes(),
            embedded: true,
        }
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }
}
