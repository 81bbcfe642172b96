//! The one value that every report, the exit code and the bot's outputs are made from.

use super::{Finding, Identity, Kernel, Place};

#[derive(Clone, Debug)]
pub struct Report {
    pub mode: Mode,
    pub verdict: Verdict,
    /// The head's modules, sorted by path.
    pub files: Vec<FileSummary>,
    /// Every kernel of either side, sorted by file and line, and one entry for each module that
    /// has findings of its own.
    pub entries: Vec<Entry>,
    /// What belongs beside the verdict, most important first.
    pub notes: Vec<Note>,
    /// Where the exact figures came from, such as `ptxas 13.2.51`.
    pub measured_with: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Lint,
    Compare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Nothing is denied. There may still be regressions, if `--deny` does not name them.
    Passed,
    /// Something would be denied, had it not been accepted.
    Accepted,
    Blocked,
    /// There was nothing to compare with; the report is a lint of the head.
    NoBaseline,
}

#[derive(Clone, Debug)]
pub struct FileSummary {
    pub path: String,
    pub target: Option<String>,
}

/// A kernel, a pair of kernels, a module or the whole build, with what was found in it.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// The head kernel; the base kernel if removed. The symbol is empty for a module, and the
    /// file too for the whole build.
    pub identity: Identity,
    /// The base kernel that it was paired with.
    pub baseline: Option<Identity>,
    pub status: Status,
    /// `None` where nothing was measured: unchanged and removed kernels, modules, shaders.
    pub base: Option<Box<Kernel>>,
    pub head: Option<Box<Kernel>>,
    /// Where the head kernel is defined.
    pub place: Option<Place>,
    /// Worst first. In a comparison, only what is new or worse.
    pub findings: Vec<Finding>,
    /// What got better, in a comparison.
    pub improvements: Vec<Finding>,
    /// The size of the group of equal candidates in which it was paired, worst against worst.
    pub group: Option<usize>,
    /// The normalised PTX of base and head, when asked for.
    pub listings: Option<Box<[String; 2]>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    /// Linted, not compared.
    #[default]
    Linted,
    /// The same code, or changed code that is neither worse nor better.
    Unchanged,
    Improved,
    Regressed,
    Added,
    Removed,
}

/// One plain sentence, which reports escape.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Note {
    pub kind: NoteKind,
    pub text: String,
}

/// Most important first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoteKind {
    /// Opens the report.
    ToolchainChanged,
    /// The baseline is missing, or is not the commit that the head was built on.
    Baseline,
    /// The change brings acceptances of its own; the headline says so.
    NewAcceptance,
    /// Stands beside the verdict.
    NotChecked,
    /// Worth a maintainer's look, such as an acceptance that matches nothing.
    Configuration,
    /// May be folded away.
    Hint,
}

impl Note {
    pub fn new(kind: NoteKind, text: impl Into<String>) -> Self {
        Self {
            kind,
            text: text.into(),
        }
    }
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Accepted => "accepted",
            Self::Blocked => "blocked",
            Self::NoBaseline => "no-baseline",
        }
    }
}

impl Entry {
    pub fn is_kernel(&self) -> bool {
        !self.identity.symbol.is_empty()
    }
}

impl Report {
    pub fn findings(&self) -> impl Iterator<Item = (&Entry, &Finding)> {
        let entries = self.entries.iter();
        entries.flat_map(|entry| entry.findings.iter().map(move |finding| (entry, finding)))
    }

    /// The regressions that nobody has accepted.
    pub fn regressions(&self) -> usize {
        let findings = self.findings();
        findings
            .filter(|(_, finding)| finding.is_open_regression())
            .count()
    }

    /// How many kernels have this status.
    pub fn count(&self, status: Status) -> usize {
        let kernels = self.entries.iter().filter(|entry| entry.is_kernel());
        kernels.filter(|entry| entry.status == status).count()
    }
}
