//! PTX that is read only when it is needed.

use anyhow::{Context, Result};

use super::region::Region;
use super::text;

/// Where the text of a PTX module is.
#[derive(Clone, Debug)]
pub struct PtxSource {
    path: String,
    region: Region,
}

impl PtxSource {
    pub(super) fn file(path: &str, region: Region) -> Self {
        Self {
            path: path.to_owned(),
            region,
        }
    }

    /// The text in a form that ptxas accepts, with its lines where they were.
    pub fn load(&self) -> Result<String> {
        let text = self.region.read().and_then(text::ptx);
        text.with_context(|| self.path.clone())
    }
}
