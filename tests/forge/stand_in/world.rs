//! The repository behind both stand-ins.
//!
//! ```text
//! ROOT - OLD - BASE - MERGE      main is at BASE
//!          \         /
//!           HEAD ----            pull request 7, from the branch `feature`
//! ```

use std::collections::HashMap;
use std::io::{Cursor, Write};

use serde_json::Value;

use crate::support::fixture;

pub const ROOT: &str = "1111111111111111111111111111111111111111";
pub const OLD: &str = "2222222222222222222222222222222222222222";
pub const BASE: &str = "3333333333333333333333333333333333333333";
pub const HEAD: &str = "4444444444444444444444444444444444444444";
pub const MERGE: &str = "5555555555555555555555555555555555555555";
/// A commit that each test places as it needs.
pub const OTHER: &str = "6666666666666666666666666666666666666666";
pub const BASE_RUN: u64 = 10;
pub const HEAD_RUN: u64 = 50;
pub const RUNNER: &str = "github-actions[bot]";
pub const SCENARIO: &str = "scenarios/spills-under-launch-bounds";

#[derive(Default)]
pub struct World {
    /// Each with its parents, oldest first.
    pub commits: Vec<(&'static str, Vec<&'static str>)>,
    pub main: &'static str,
    /// By commit and path.
    pub files: HashMap<(&'static str, &'static str), String>,
    pub runs: Vec<Run>,
    pub artifacts: Vec<Artifact>,
    pub pull: Pull,
    pub comments: Vec<Comment>,
    pub uploads: Vec<Value>,
    pub statuses: Vec<(String, Value)>,
    /// Who the token writes as.
    pub account: &'static str,
    pub read_only: bool,
    pub page_size: usize,
}

#[derive(Clone)]
pub struct Run {
    /// Also the minute at which it started.
    pub id: u64,
    pub commit: &'static str,
    pub branch: &'static str,
    pub event: &'static str,
    pub workflow: &'static str,
    pub from_fork: bool,
    /// `None` while it runs.
    pub succeeded: Option<bool>,
}

pub struct Artifact {
    pub id: u64,
    pub run: u64,
    pub name: String,
    pub bytes: Vec<u8>,
    pub expired: bool,
}

#[derive(Default)]
pub struct Pull {
    pub head: &'static str,
    pub target: &'static str,
    /// What the API calls its base, which lags.
    pub base: &'static str,
    pub merge: &'static str,
    pub merged_at_minute: u64,
    pub from_fork: bool,
    pub labelled_at_minute: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comment {
    pub author: &'static str,
    pub body: String,
}

/// The two builds of the scenario's module.
#[derive(Clone, Copy)]
pub enum Code {
    Clean,
    Spilling,
}

impl Code {
    pub fn ptx(self) -> String {
        let side = match self {
            Self::Clean => "base",
            Self::Spilling => "head",
        };
        std::fs::read_to_string(fixture(SCENARIO).join(side).join("ode.ptx")).unwrap()
    }

    pub fn zip(self) -> Vec<u8> {
        zip("build/ode.ptx", &self.ptx())
    }
}

pub fn zip(name: &str, text: &str) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(name, zip::write::SimpleFileOptions::default())
        .unwrap();
    zip.write_all(text.as_bytes()).unwrap();
    zip.finish().unwrap().into_inner()
}

pub fn time(minute: u64) -> String {
    format!("2030-01-01T{:02}:{:02}:00Z", minute / 60, minute % 60)
}

impl Run {
    pub fn push(id: u64, commit: &'static str) -> Self {
        Self {
            id,
            commit,
            branch: "main",
            event: "push",
            workflow: "ci.yml",
            from_fork: false,
            succeeded: Some(true),
        }
    }

    pub fn pull_request(id: u64, commit: &'static str) -> Self {
        Self {
            branch: "feature",
            event: "pull_request",
            ..Self::push(id, commit)
        }
    }
}

impl World {
    /// A pull request that spills, with a clean baseline.
    pub fn new() -> Self {
        let mut world = Self {
            commits: vec![
                (ROOT, vec![]),
                (OLD, vec![ROOT]),
                (BASE, vec![OLD]),
                (HEAD, vec![OLD]),
                (MERGE, vec![BASE, HEAD]),
            ],
            main: BASE,
            pull: Pull {
                head: HEAD,
                target: "main",
                base: OLD,
                merge: MERGE,
                ..Pull::default()
            },
            account: RUNNER,
            page_size: 100,
            ..Self::default()
        };
        world.build(Run::push(BASE_RUN, BASE), Code::Clean);
        world.build(
            Run {
                succeeded: None,
                ..Run::pull_request(HEAD_RUN, HEAD)
            },
            Code::Spilling,
        );
        world
    }

    /// Adds a run with the artifact `ptx`, in place of any run of that id.
    pub fn build(&mut self, run: Run, code: Code) {
        self.forget(run.id);
        self.upload(run.id, "ptx", code.zip());
        self.runs.push(run);
    }

    pub fn upload(&mut self, run: u64, name: &str, bytes: Vec<u8>) {
        let id = self
            .artifacts
            .iter()
            .map(|artifact| artifact.id + 1)
            .max()
            .unwrap_or(100);
        self.artifacts.push(Artifact {
            id,
            run,
            name: name.into(),
            bytes,
            expired: false,
        });
    }

    pub fn forget(&mut self, run: u64) {
        self.runs.retain(|known| known.id != run);
        self.artifacts.retain(|artifact| artifact.run != run);
    }

    pub fn expire(&mut self, run: u64) {
        for artifact in &mut self.artifacts {
            artifact.expired |= artifact.run == run;
        }
    }

    pub fn run(&mut self, id: u64) -> &mut Run {
        self.runs.iter_mut().find(|run| run.id == id).unwrap()
    }

    pub fn configure(&mut self, commit: &'static str, toml: &str) {
        self.files.insert((commit, "ptxlint.toml"), toml.into());
    }

    pub fn comment(&mut self, author: &'static str, body: &str) {
        self.comments.push(Comment {
            author,
            body: body.into(),
        });
    }

    pub fn artifact(&self, id: &str) -> Option<&Artifact> {
        self.artifacts
            .iter()
            .find(|artifact| artifact.id.to_string() == id)
    }

    pub fn file(&self, commit: Option<&str>, path: &str) -> Option<&String> {
        let mut files = self.files.iter();
        files
            .find(|((at, name), _)| Some(*at) == commit && *name == path)
            .map(|(_, text)| text)
    }

    /// Newest first.
    pub fn newest_runs(&self) -> Vec<&Run> {
        let mut runs: Vec<_> = self.runs.iter().collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.id));
        runs
    }

    pub fn commit(&self, name: &str) -> Option<(&'static str, &[&'static str])> {
        let name = if name == "main" { self.main } else { name };
        let (sha, parents) = self.commits.iter().find(|(sha, _)| *sha == name)?;
        Some((sha, parents))
    }

    /// The commit and its ancestors, newest first.
    pub fn history(&self, name: &str) -> Vec<&'static str> {
        let mut wanted: Vec<_> = self.commit(name).map(|(sha, _)| sha).into_iter().collect();
        let mut history = Vec::new();
        for (sha, parents) in self.commits.iter().rev() {
            if wanted.contains(sha) {
                history.push(*sha);
                wanted.extend(parents);
            }
        }
        history
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<&'static str> {
        let others = self.history(other);
        self.history(one)
            .into_iter()
            .find(|sha| others.contains(sha))
    }

    /// Creates or edits a comment. Ids count from 1.
    pub fn write_comment(&mut self, id: Option<&str>, request: &Value) -> Option<usize> {
        let body = request["body"].as_str()?;
        assert!(body.chars().count() <= 65_536);
        let id = id.map_or(self.comments.len() + 1, |id| id.parse().unwrap());
        match self.comments.get_mut(id - 1) {
            // Write access lets a token edit anyone's comment.
            Some(comment) => comment.body = body.into(),
            None => self.comment(self.account, body),
        }
        Some(id)
    }
}
