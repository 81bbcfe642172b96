//! The reports that the bot leaves in the workspace.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::Settings;
use crate::files::write_whole;
use crate::model::Report;
use crate::report::{self, Context, Format};

pub struct Files {
    pub sarif: PathBuf,
    pub json: PathBuf,
    pub html: PathBuf,
}

impl Files {
    /// The other files lie beside the SARIF file and share its name.
    pub fn new(settings: &Settings) -> Self {
        let default = || format!("{}.sarif", settings.name()).into();
        let sarif = settings.sarif_file.clone().unwrap_or_else(default);
        let beside = |extension| match sarif.with_extension(extension) {
            same if same == sarif => sarif.with_extension(format!("report.{extension}")),
            other => other,
        };
        Self {
            json: beside("json"),
            html: beside("html"),
            sarif,
        }
    }

    pub fn write(&self, report: &Report, context: &Context) -> Result<()> {
        let formats = [
            (Format::Sarif, &self.sarif),
            (Format::Json, &self.json),
            (Format::Html, &self.html),
        ];
        for (format, path) in formats {
            write(path, &report::render(format, report, context))?;
        }
        Ok(())
    }
}

/// A link in the file's place is replaced, not followed: a fork may have committed it.
pub fn write(path: &Path, text: &str) -> Result<()> {
    let context = || format!("cannot write {}", path.display());
    if path.is_symlink() {
        fs::remove_file(path).with_context(context)?;
    }
    write_whole(path, text.as_bytes()).with_context(context)
}
