//! SPIR-V: validity against spirv-val, requirements, policy and comparison.

use std::fs;
use std::process::Command;

use ptxlint::input::Shader;
use ptxlint::model::{Entry, Severity, Status};
use ptxlint::rules::spirv::entries;
use ptxlint::spirv::Module;
use ptxlint::validate::Policy;

use crate::build::{Build, output};
use crate::support::fixture;

const EXTENSION: u32 = 10;
const ENTRY_POINT: u32 = 15;
const CAPABILITY: u32 = 17;
const FLOAT64: u32 = 10;
const INT64_ATOMICS: u32 = 12;

/// A module as its header and its instructions, for editing.
#[derive(Clone)]
struct Words(Vec<Vec<u32>>);

impl Words {
    fn of(bytes: &[u8]) -> Self {
        let words: Vec<_> = bytes
            .as_chunks()
            .0
            .iter()
            .map(|word| u32::from_le_bytes(*word))
            .collect();
        let (header, mut rest) = words.split_at(5);
        let mut parts = vec![header.to_vec()];
        while let Some(first) = rest.first() {
            parts.push(rest.split_off(..(first >> 16) as usize).unwrap().to_vec());
        }
        Self(parts)
    }

    fn fixture(name: &str) -> Self {
        Self::of(&fs::read(fixture(&format!("shaders/{name}.spv"))).unwrap())
    }

    fn with(mut self, opcode: u32, operands: &[u32]) -> Self {
        self.0.insert(
            1,
            [&[(operands.len() as u32 + 1) << 16 | opcode], operands].concat(),
        );
        self
    }

    fn with_extension(self, name: &str) -> Self {
        let padded = format!("{name}\0\0\0\0");
        let words: Vec<_> = padded
            .as_bytes()
            .as_chunks()
            .0
            .iter()
            .map(|word| u32::from_le_bytes(*word))
            .collect();
        self.with(EXTENSION, &words)
    }

    fn without_capability(mut self, capability: u32) -> Self {
        self.0
            .retain(|words| words != &[2 << 16 | CAPABILITY, capability]);
        self
    }

    fn with_minor_version(mut self, minor: u32) -> Self {
        self.0[0][1] = 1 << 16 | minor << 8;
        self
    }

    fn bytes(&self) -> Vec<u8> {
        self.0
            .iter()
            .flatten()
            .flat_map(|word| word.to_le_bytes())
            .collect()
    }

    fn named(&self, name: &str) -> Shader {
        Shader {
            path: name.into(),
            relative: name.into(),
            module: Module::parse(&self.bytes()).unwrap(),
        }
    }
}

/// Each finding as `CODE severity: message`, with a `!` if it is a regression.
fn findings(entries: &[Entry]) -> Vec<String> {
    let findings = entries.iter().flat_map(|entry| &entry.findings);
    findings
        .map(|finding| {
            format!(
                "{}{} {:?}: {}",
                finding.rule.code,
                if finding.regression { "!" } else { "" },
                finding.severity,
                finding.message
            )
        })
        .collect()
}

fn lint(words: &Words, policy: &Policy) -> Vec<String> {
    findings(&entries(None, &[words.named("a.spv")], policy))
}

fn compare(base: &Words, head: &Words) -> Vec<Entry> {
    entries(
        Some(&[base.named("a.spv")]),
        &[head.named("a.spv")],
        &Policy::default(),
    )
}

#[test]
fn workgroups_are_measured_in_either_byte_order() {
    let figures = |bytes: &[u8]| {
        let [entry] = Module::parse(bytes)
            .unwrap()
            .entry_points
            .try_into()
            .unwrap();
        (entry.workgroup_size, entry.workgroup_bytes)
    };
    let mut scale = Words::fixture("scale");
    assert_eq!(figures(&scale.bytes()), (Some([64, 1, 1]), Some(64 * 16)));
    scale
        .0
        .iter_mut()
        .flatten()
        .for_each(|word| *word = word.swap_bytes());
    assert_eq!(figures(&scale.bytes()), (Some([64, 1, 1]), Some(64 * 16)));
    // The unused array is in the entry point's interface, which for Vulkan is a use.
    assert_eq!(
        figures(&Words::fixture("specialised").bytes()),
        (Some([32, 4, 1]), Some((32 * 3 + 1) * 24 + 400))
    );
}

#[test]
fn missing_declarations_are_errors() {
    let policy = Policy::default();
    let changed = Words::fixture("scale-changed");
    assert!(lint(&changed, &policy).is_empty());
    assert_eq!(
        lint(&changed.without_capability(FLOAT64), &policy),
        ["SPV001 Error: a 64-bit float needs Float64, which the module does not declare"]
    );
    assert_eq!(
        lint(&Words::fixture("scale").with_minor_version(4), &policy),
        [
            "SPV002 Error: Decoration BufferBlock needs SPIR-V 1.3 or earlier, which the module does not declare"
        ]
    );
}

#[test]
fn unknown_things_are_one_note() {
    let words = Words::fixture("scale")
        .with(CAPABILITY, &[60_000])
        .with_extension("SPV_X_new")
        .with(60_001, &[1, 2]);
    assert_eq!(
        lint(&words, &Policy::default()),
        [
            "SPV003 Info: not checked, as ptxlint does not know them: capability 60000, SPV_X_new, opcode 60001"
        ]
    );
}

#[test]
fn the_policy_allows_and_denies() {
    let words = Words::fixture("scale-changed").with(CAPABILITY, &[INT64_ATOMICS]);
    let deny = Policy {
        deny_spirv: vec!["Int64".into(), "Int8".into()],
        ..Policy::default()
    };
    assert_eq!(
        lint(&words, &deny),
        ["SPV004 Error: needs Int64, which deny-spirv forbids"]
    );
    let allow = Policy {
        allow_spirv: Some(vec!["Shader".into(), "Int64Atomics".into()]),
        ..Policy::default()
    };
    assert_eq!(
        lint(&words, &allow),
        ["SPV004 Error: needs Float64, which is not in allow-spirv"]
    );
}

#[test]
fn a_new_requirement_blocks_and_figures_are_reported() {
    let (scale, changed) = (Words::fixture("scale"), Words::fixture("scale-changed"));
    let worse = compare(&scale, &changed);
    assert_eq!(worse[0].status, Status::Regressed);
    let expected = [
        "SPV005! Error: now needs Float64, for a 64-bit float",
        "SPV006 Info: workgroup size is now 128x1x1, was 64x1x1",
        "SPV006 Info: workgroup memory grew from 1024 B to 2048 B",
        "SPV007 Info: the instruction count grew from 23 to 25",
    ];
    assert_eq!(findings(&worse), expected);
    let better = compare(&changed, &scale);
    assert!(better[0].findings.iter().all(|finding| !finding.regression));
    assert!(
        better[0]
            .improvements
            .iter()
            .any(|finding| finding.message == "no longer needs Float64")
    );

    let newer = scale.clone().with_minor_version(3);
    assert_eq!(
        findings(&compare(&scale, &newer)),
        ["SPV005! Error: now needs SPIR-V 1.3, was 1.0"]
    );
    let extended = |words: &Words| {
        words
            .clone()
            .with_extension("SPV_KHR_storage_buffer_storage_class")
    };
    assert_eq!(
        findings(&compare(&scale, &extended(&scale))),
        ["SPV005! Error: now needs SPV_KHR_storage_buffer_storage_class"]
    );
    assert!(findings(&compare(&newer, &extended(&newer))).is_empty());
}

#[test]
fn only_new_errors_block() {
    let valid = Words::fixture("scale-changed");
    let invalid = valid.clone().without_capability(FLOAT64);
    assert!(findings(&compare(&valid, &invalid))[0].starts_with("SPV001! Error"));
    let same = compare(&invalid, &invalid);
    assert_eq!(
        (same[0].status, findings(&same).len()),
        (Status::Unchanged, 0)
    );
}

#[test]
fn shaders_pair_by_file_or_content() {
    let [scale, changed, specialised] =
        ["scale", "scale-changed", "specialised"].map(Words::fixture);
    let base = [
        scale.named("old/a.spv"),
        specialised.named("b.spv"),
        scale.named("gone.spv"),
    ];
    let head = [
        changed.named("new/a.spv"),
        specialised.named("renamed.spv"),
        changed.named("added.spv"),
    ];
    let entries = entries(Some(&base), &head, &Policy::default());
    let statuses: Vec<_> = entries
        .iter()
        .map(|entry| (&*entry.identity.file, entry.status))
        .collect();
    let expected = [
        ("new/a.spv", Status::Regressed),
        ("renamed.spv", Status::Unchanged),
        ("added.spv", Status::Added),
        ("gone.spv", Status::Removed),
    ];
    assert_eq!(statuses, expected);
}

#[test]
fn a_module_without_entry_points_is_a_library_or_an_error() {
    let mut words = Words::fixture("scale");
    words
        .0
        .retain(|instruction| instruction[0] & 0xffff != ENTRY_POINT);
    assert!(
        lint(&words, &Policy::default())[0]
            .starts_with("SPV001 Error: a module without entry points needs Linkage")
    );
    assert!(lint(&words.with(CAPABILITY, &[5]), &Policy::default()).is_empty());
}

#[test]
#[ignore = "needs glslang and spirv-val"]
fn removing_each_declaration_agrees_with_spirv_val() {
    let build = Build::new();
    let verdicts = |words: &Words, environment| {
        let theirs = Command::new("spirv-val")
            .args(["--target-env", environment])
            .arg(build.write("edited.spv", words.bytes()))
            .output()
            .unwrap();
        let entries = entries(None, &[words.named("a.spv")], &Policy::default());
        let is_error = entries
            .iter()
            .flat_map(|entry| &entry.findings)
            .any(|finding| finding.severity == Severity::Error);
        let reasons = format!(
            "{:?} {}",
            findings(&entries),
            String::from_utf8_lossy(&theirs.stderr)
        );
        (!is_error, theirs.status.success(), reasons)
    };
    let (mut modules, mut rejected, mut accepted, mut disagreements) = (0, 0, 0, Vec::new());
    let sources = fs::read_dir(fixture("shaders"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    for source in sources.filter(|path| path.extension().unwrap() != "spv") {
        let name = source.file_name().unwrap().to_str().unwrap();
        let oldest = match name {
            "matrices.comp" | "narrow-matrices.comp" | "subgroups.comp" => 3,
            "overlay.comp" => 4,
            _ => 0,
        };
        let environments = [
            (0, "vulkan1.0"),
            (3, "vulkan1.1"),
            (4, "vulkan1.1spv1.4"),
            (5, "vulkan1.2"),
            (6, "vulkan1.3"),
        ];
        for (minor, environment) in environments
            .into_iter()
            .filter(|&(minor, _)| minor >= oldest)
        {
            let compile = |debug| {
                let mut glslang = Command::new("glslang");
                glslang.args(["-V", debug, "--target-env", &format!("spirv1.{minor}")]);
                output(glslang.arg(&source).arg("-o").arg(build.path("whole.spv")));
                Words::of(&build.read("whole.spv"))
            };
            // Not edited, because spirv-val aborts when it prints an error with this information.
            assert_eq!(
                lint(&compile("-gV"), &Policy::default()),
                [""; 0],
                "{name} 1.{minor}"
            );
            let whole = compile("-g");
            let (ours, theirs, reasons) = verdicts(&whole, environment);
            assert!(
                ours && theirs && reasons.starts_with("[]"),
                "{name} 1.{minor}: {reasons}"
            );
            modules += 1;
            for index in (1..whole.0.len())
                .filter(|&index| matches!(whole.0[index][0] & 0xffff, CAPABILITY | EXTENSION))
            {
                let mut edited = whole.clone();
                let removed = edited.0.remove(index);
                match verdicts(&edited, environment) {
                    (true, true, _) => accepted += 1,
                    (false, false, _) => rejected += 1,
                    (_, _, reasons) => disagreements.push(format!(
                        "{name} 1.{minor} without {:?}: {reasons}",
                        &removed[1..2]
                    )),
                }
            }
        }
    }
    println!("{modules} modules: both reject {rejected} edits and accept {accepted}");
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    assert!(rejected > 300 && accepted > 30);
}
