//! Validation of PTX, held against real ptxas; requirements; and the policy.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod agreement;
mod cases;
mod mutate;
mod policy;
mod requirements;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use ptxlint::model::{Problem, Severity, Version};
use ptxlint::ptx::Module;
use ptxlint::rules::validation::finding;
use ptxlint::validate::{Policy, Validator};
use serde_json::Value;

/// Every problem in a module, and all that the validator does not know.
fn validate(module: &Module) -> (Vec<Problem>, Vec<String>) {
    let policy = Policy::default();
    let validator = Validator::new(module, &policy, false);
    let (mut problems, mut unknown) = (validator.module(), validator.unknown());
    for id in module.definitions() {
        let checked = validator.function(&module.body(id).unwrap());
        problems.extend(checked.problems);
        unknown.extend(checked.unknown);
    }
    (problems, unknown)
}

/// Why we refuse a text, if we do.
fn our_objection(text: &str) -> Option<String> {
    let module = match Module::parse(text.to_owned()) {
        Ok(module) => module,
        Err(error) => return Some(error.to_string()),
    };
    let mut problems = validate(&module).0.into_iter();
    let error = problems.find(|problem| finding(problem).severity == Severity::Error)?;
    Some(format!("{}: {}", error.code, error.message))
}

/// A real ptxas, set up for one module and its mutants.
struct Assembler {
    program: PathBuf,
    arguments: Vec<String>,
}

impl Assembler {
    fn of(module: &Module) -> Self {
        let header = &module.header;
        let is_newest = header.version > Version::new(9, 2);
        let is_retired = header.target.len() == 5 && header.target.as_str() < "sm_75";
        let target = if is_retired { "sm_75" } else { &header.target };
        let mut arguments = vec![format!("-arch={target}")];
        if module.is_relocatable() || module.has_unresolved_externs() {
            arguments.push("-c".into());
        }
        Self {
            program: support::ptxas(if is_newest { "13.5" } else { "13.2" }),
            arguments,
        }
    }

    /// Why it refuses a text, if it does. The reason is empty after a crash.
    fn objection(&self, text: &str) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("module.ptx"), text).unwrap();
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).args(["-w", "module.ptx"]);
        let output = command.current_dir(&folder).output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        (!output.status.success()).then(|| log.lines().next().unwrap_or_default().to_owned())
    }
}

fn modules_in(folder: &Path) -> Vec<(PathBuf, Module)> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name();
    let paths = entries.into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| {
        let module = Module::parse(std::fs::read_to_string(&path).unwrap());
        (path, module.unwrap())
    };
    let is_ptx = |path: &PathBuf| path.extension().is_some_and(|end| end == "ptx");
    paths.filter(is_ptx).map(read).collect()
}

/// A folder in which to run our program, without ptxas.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(self, name: &str, text: &str) -> Self {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
        self
    }

    fn run(&self, arguments: &[&str]) -> Output {
        let mut command = support::ptxlint();
        command.arg("--no-ptxas").args(arguments);
        command.current_dir(&self.0).output().unwrap()
    }

    fn report(&self, arguments: &[&str]) -> Value {
        let output = self.run(&[&["--format", "json"], arguments].concat());
        let errors = String::from_utf8_lossy(&output.stderr);
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{errors}"))
    }
}

/// A report's findings whose codes start so, each as `CODE line N: message`.
fn findings(report: &Value, prefix: &str) -> Vec<String> {
    let inner: Vec<_> = match (report, report["code"].as_str()) {
        (_, Some(code)) if code.starts_with(prefix) => {
            let message = report["message"].as_str().unwrap();
            return vec![format!("{code} line {}: {message}", report["line"])];
        }
        (Value::Object(fields), _) => fields.values().collect(),
        (Value::Array(items), _) => items.iter().collect(),
        _ => Vec::new(),
    };
    inner
        .iter()
        .flat_map(|part| findings(part, prefix))
        .collect()
}
