//! Reports built by hand, to reach what no compiler emits on demand.

use proptest::test_runner::{Config, RngSeed};
use ptxlint::gpu::{Architecture, Usage};
use ptxlint::model::*;
use ptxlint::report::{Context, Format, render};
use serde_json::Value;

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

const fn rule(code: &'static str, name: &'static str) -> Rule {
    Rule {
        code,
        name,
        summary: "A summary.",
        help: "Do less.",
        explanation: "An explanation.",
    }
}

pub static SPILLS: Rule = rule("PTX002", "spills");
pub static DIVISION: Rule = rule("PTX004", "integer-division");
pub static REGISTERS: Rule = rule("PTX005", "register-pressure");
pub static OCCUPANCY: Rule = rule("PTX006", "occupancy");
pub static REMOVED: Rule = rule("PTX016", "removed-kernel");

/// `name<number>(float*)`.
pub fn instance(name: &str, number: usize) -> String {
    format!("_Z{}{name}ILi{number}EEvPf", name.len())
}

pub fn measured(identity: &Identity, registers: u32) -> Box<Kernel> {
    let usage = Usage {
        block_size: 256,
        registers,
        ..Usage::default()
    };
    let mut code = Code {
        instructions: 100,
        ..Code::default()
    };
    code.pressure.profile = vec![4, registers as u16, 8];
    Box::new(Kernel {
        identity: identity.clone(),
        launch: Launch {
            block_size: BlockSize::Known(256),
            ..Launch::default()
        },
        figures: Figures {
            source: RegisterSource::Ptxas,
            registers,
            stack: Some(Stack::default()),
            spills: Some(Spills::default()),
            ..Figures::default()
        },
        occupancy: Architecture::find(&identity.arch).map(|gpu| gpu.occupancy(usage)),
        code: Some(code),
        ..Kernel::default()
    })
}

pub fn place(path: &str, line: u32) -> Place {
    Place {
        kind: PlaceKind::Source,
        path: path.into(),
        line,
        column: 5,
        in_repository: true,
        text: Some("    y[i] = f(x[i]);".into()),
    }
}

pub fn unchanged(symbol: &str) -> Entry {
    let at = |file: &str| Identity {
        symbol: symbol.into(),
        arch: "sm_80".into(),
        file: file.into(),
        line: 9,
    };
    Entry {
        identity: at("head/k.ptx"),
        baseline: Some(at("base/k.ptx")),
        status: Status::Unchanged,
        ..Entry::default()
    }
}

/// A kernel that went from 64 to 72 registers.
pub fn changed(symbol: &str, finding: Finding) -> Entry {
    let entry = unchanged(symbol);
    Entry {
        status: if finding.regression {
            Status::Regressed
        } else {
            Status::Unchanged
        },
        base: Some(measured(&entry.identity, 64)),
        head: Some(measured(&entry.identity, 72)),
        place: Some(place("src/k.cu", 3)),
        findings: vec![finding],
        ..entry
    }
}

/// A denied regression.
pub fn spill(bytes: u64) -> Finding {
    let finding = Finding::regression(&SPILLS, format!("now spills {bytes} B"));
    Finding {
        denied: true,
        ..finding.figure(Some(0), bytes, Unit::Bytes)
    }
}

pub fn accepted(finding: Finding, reason: &str) -> Finding {
    Finding {
        denied: false,
        accepted: Some(reason.into()),
        ..finding
    }
}

pub fn division() -> Finding {
    Finding::new(&DIVISION, Severity::Warning, "now divides")
}

/// A finding about the whole build.
pub fn broken_build() -> Entry {
    let finding = Finding {
        denied: true,
        ..Finding::regression(&REMOVED, "most kernels are gone")
    };
    Entry {
        status: Status::Regressed,
        findings: vec![finding],
        ..Entry::default()
    }
}

pub fn comparison(entries: Vec<Entry>) -> Report {
    let any =
        |test: fn(&Finding) -> bool| entries.iter().flat_map(|entry| &entry.findings).any(test);
    Report {
        mode: Mode::Compare,
        verdict: if any(|finding| finding.denied) {
            Verdict::Blocked
        } else if any(|finding| finding.accepted.is_some()) {
            Verdict::Accepted
        } else {
            Verdict::Passed
        },
        files: vec![FileSummary {
            path: "head/k.ptx".into(),
            target: Some("sm_80".into()),
        }],
        entries,
        notes: Vec::new(),
        measured_with: vec!["ptxas 13.2.51".into()],
    }
}

pub fn lint(mut entries: Vec<Entry>) -> Report {
    for entry in &mut entries {
        (entry.status, entry.baseline, entry.base) = (Status::Linted, None, None);
        entry
            .findings
            .iter_mut()
            .for_each(|finding| finding.regression = false);
    }
    Report {
        mode: Mode::Lint,
        ..comparison(entries)
    }
}

/// That many regressions, no two of which share a row.
pub fn many(count: usize) -> Report {
    let entry = |n| changed(&instance(&format!("k{n}"), n), spill(n as u64 + 1));
    comparison((0..count).map(entry).collect())
}

pub fn on_a_forge() -> Context {
    Context {
        base_commit: Some("a1b2c3d4e5".into()),
        head_commit: Some("e4f5a6b7c8".into()),
        source_url: Some("https://forge.invalid/o/r/blob/e4f5a6b7c8/".into()),
        ..Context::default()
    }
}

pub fn shown(format: Format, report: &Report) -> String {
    render(format, report, &on_a_forge())
}

pub fn parsed(format: Format, report: &Report) -> Value {
    serde_json::from_str(&shown(format, report)).unwrap()
}

/// The `[[accept]]` entries that a comment offers.
pub fn offered(comment: &str) -> Vec<toml::Value> {
    let (_, rest) = comment.split_once("\n```toml\n").unwrap();
    let table: toml::Table = rest.split_once("\n```\n").unwrap().0.parse().unwrap();
    table["accept"].as_array().unwrap().clone()
}
