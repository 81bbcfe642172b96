//! One file a format, each rendering the same [`Report`]. Nothing here judges, reads or writes.

mod alerts;
mod code_quality;
mod escape;
mod figures;
mod html;
mod json;
mod labels;
mod markdown;
mod rows;
mod sarif;
mod summary;
mod text;

pub use escape::{markdown_text, plain_text};
pub use rows::worst_first;
pub use summary::{has_news, headline};

use crate::model::{Place, Report};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Diagnostics for a terminal or a job's log
    #[default]
    Text,
    /// Every kernel, figure and finding
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// The pull request comment
    Markdown,
    /// One page with a table, charts and PTX differences, which needs no network
    Html,
    /// GitLab's Code Quality report
    CodeQuality,
}

/// What a report shows or needs beyond the outcome itself.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// Keeps the jobs of a matrix apart.
    pub id: Option<String>,
    pub base_commit: Option<String>,
    pub head_commit: Option<String>,
    /// What a file's path is appended to, to open it at the head commit.
    pub source_url: Option<String>,
    pub run_url: Option<String>,
    /// The most that Markdown may take; by default, what fits in a GitHub comment.
    pub max_chars: Option<usize>,
    /// Text lists every kernel and every finding.
    pub all: bool,
    pub color: bool,
}

pub fn render(format: Format, report: &Report, context: &Context) -> String {
    match format {
        Format::Text => text::render(report, context),
        Format::Json => json::render(report),
        Format::Sarif => sarif::render(report, context),
        Format::Markdown => markdown::render(report, context),
        Format::Html => html::render(report, context),
        Format::CodeQuality => code_quality::render(report),
    }
}

impl Context {
    /// The address of a line at the head commit.
    fn link(&self, place: &Place) -> Option<String> {
        let root = self.source_url.as_ref().filter(|_| place.in_repository)?;
        let (root, path) = (root.trim_end_matches('/'), escape::uri_path(&place.path));
        Some(format!("{root}/{path}#L{}", place.line.max(1)))
    }

    /// Both commits, abbreviated, as far as they are known.
    fn commits(&self) -> impl Iterator<Item = &str> {
        let commits = self.base_commit.iter().chain(&self.head_commit);
        commits.map(|commit| commit.get(..7).unwrap_or(commit))
    }
}
