//! Runs the program in a folder of its own, and reads what it says.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support;

/// A folder with a cache of its own.
pub struct Project(TempDir);

pub struct Outcome {
    pub code: i32,
    pub out: String,
    pub err: String,
}

/// A JSON report.
pub struct Report {
    pub code: i32,
    pub json: Value,
}

impl Project {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With `base/k.ptx` and `head/k.ptx`.
    pub fn of(base: &str, head: &str) -> Self {
        let project = Self::new();
        project.write("base/k.ptx", base).write("head/k.ptx", head);
        project
    }

    pub fn of_scenario(name: &str) -> Self {
        Self::of(&scenario(name, "base"), &scenario(name, "head"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Writes a shell script that can be run.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        // Were it open for writing here while another test forks, it could not be run.
        self.write("script.txt", format!("#!/bin/sh\n{body}\n"));
        let mut install = Command::new("install");
        install
            .arg("-D")
            .args([self.path("script.txt"), self.path(name)]);
        assert!(install.status().unwrap().success());
        self.path(name)
    }

    /// `arguments` are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = support::ptxlint();
        command
            .current_dir(self.0.path())
            .env("PTXLINT_CACHE_DIR", self.path("cache"));
        command.args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        finish(&mut self.command(arguments))
    }

    pub fn json(&self, arguments: &str) -> Report {
        report(&mut self.command(arguments))
    }

    /// Compares `head` with `base` under the default gate.
    pub fn gate(&self, arguments: &str) -> Report {
        self.json(&format!(
            "--deny regression --baseline base head {arguments}"
        ))
    }
}

pub fn finish(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    Outcome {
        code: output.status.code().unwrap(),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}

pub fn report(command: &mut Command) -> Report {
    let Outcome { code, out, err } = finish(command.arg("--json"));
    let json = serde_json::from_str(&out).unwrap_or_else(|_| panic!("exit {code}: {err}"));
    Report { code, json }
}

/// Compares two folders under the default gate.
pub fn gate(folder: &Path, arguments: &[&str]) -> Report {
    let mut command = support::ptxlint();
    command.current_dir(folder).args(arguments);
    report(command.args(["--deny", "regression", "--baseline", "base", "head"]))
}

impl Outcome {
    /// Asserts exit 2, with all these words in the message.
    #[track_caller]
    pub fn refused(&self, words: &[&str]) {
        assert_eq!(self.code, 2, "{}{}", self.out, self.err);
        for word in words {
            assert!(self.err.contains(word), "no {word:?} in {:?}", self.err);
        }
    }
}

impl Report {
    pub fn kernels(&self) -> Vec<&Value> {
        let files = self.json.get("diffs").unwrap_or(&self.json["files"]);
        list(files)
            .iter()
            .flat_map(|file| list(&file["kernels"]))
            .collect()
    }

    /// The one kernel with this symbol, or this name before its parameters.
    #[track_caller]
    pub fn kernel(&self, name: &str) -> &Value {
        let mut kernels = self.kernels();
        kernels.retain(|kernel| {
            kernel["name"] == name || text(&kernel["display_name"]).split('(').next() == Some(name)
        });
        assert_eq!(kernels.len(), 1, "{name} in {:#}", self.json);
        kernels[0]
    }

    /// The kernels' verdicts, sorted.
    pub fn verdicts(&self) -> Vec<&str> {
        let mut verdicts: Vec<_> = self
            .kernels()
            .iter()
            .map(|it| text(&it["verdict"]))
            .collect();
        verdicts.sort_unstable();
        verdicts
    }

    pub fn measured(&self) -> usize {
        let has_figures = |kernel: &&Value| kernel.get("regs_per_thread").is_some();
        self.kernels().into_iter().filter(has_figures).count()
    }

    #[track_caller]
    pub fn notes(&self, words: &str) {
        let notes = list(&self.json["notes"]);
        assert!(
            notes.iter().any(|note| text(&note["text"]).contains(words)),
            "{notes:#?}"
        );
    }
}

pub fn findings(kernel: &Value) -> &[Value] {
    list(kernel.get("new_findings").unwrap_or(&kernel["findings"]))
}

/// The sorted codes of its findings, those that are regressions or those that are not.
pub fn codes(kernel: &Value, regression: bool) -> Vec<&str> {
    let chosen = findings(kernel)
        .iter()
        .filter(|finding| finding["regression"] == regression);
    let mut codes: Vec<_> = chosen.map(|finding| text(&finding["code"])).collect();
    codes.sort_unstable();
    codes
}

#[track_caller]
pub fn finding<'a>(kernel: &'a Value, code: &str) -> &'a Value {
    let found = findings(kernel)
        .iter()
        .find(|finding| finding["code"] == code);
    found.unwrap_or_else(|| panic!("no {code} in {kernel:#}"))
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub fn fixture(path: &str) -> String {
    fs::read_to_string(support::fixture(path)).unwrap()
}

/// The PTX of one side of a scenario.
pub fn scenario(name: &str, side: &str) -> String {
    fs::read_to_string(scenario_file(name, side)).unwrap()
}

/// What ptxas 13.2 printed for it.
pub fn scenario_log(name: &str, side: &str) -> String {
    fs::read_to_string(scenario_file(name, side).with_extension("ptxas.log")).unwrap()
}

fn scenario_file(name: &str, side: &str) -> PathBuf {
    modules_in(&support::fixture(&format!("scenarios/{name}/{side}"))).remove(0)
}

pub fn modules_in(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| path.extension() == Some(OsStr::new("ptx")))
        .collect()
}

/// `text` with the first `old` replaced, which must be there.
#[track_caller]
pub fn edit(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "no {old:?} to replace");
    text.replacen(old, new, 1)
}

/// The scenario in which `lorenz96` starts to spill, beside an unchanged `saxpy`.
pub const SPILL: &str = "spills-under-launch-bounds";
