//! Our architecture table against NVIDIA's headers and ptxas.

use std::fs;
use std::path::Path;
use std::process::Command;

use ptxlint::gpu::{Architecture, Target, Usage, Variant};

use crate::{output_of, support};

/// Checks each row, and returns how many there are.
fn check_table(table: &str) -> usize {
    let rows = table.lines().skip(1);
    for row in rows.clone() {
        let (name, numbers) = row.split_once(',').unwrap();
        let numbers: Vec<u32> = numbers.split(',').map(|n| n.parse().unwrap()).collect();
        let found = Architecture::find(name).unwrap().occupancy(Usage {
            block_size: numbers[0],
            registers: numbers[1],
            shared_bytes: numbers[2].into(),
            barriers: numbers[3],
        });
        assert_eq!([found.blocks, found.max_warps], numbers[4..], "{row}");
    }
    rows.count()
}

#[test]
#[ignore = "needs the corpus"]
fn every_row_of_the_corpus_table_agrees() {
    let table = fs::read_to_string(support::corpus().join("occupancy.csv")).unwrap();
    assert_eq!(check_table(&table), 20_160);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn nvidias_headers_agree_on_every_architecture() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("occupancy-headers");
    let include = folder.join("nvidia/cu13/include");
    if !include.exists() {
        output_of(
            Command::new("python3")
                .args(["-m", "pip", "install", "--no-deps", "--only-binary=:all:"])
                .args([
                    "nvidia-cuda-cccl==13.3.5.0.6",
                    "nvidia-cuda-runtime==13.5.76",
                ])
                .args(["nvidia-cuda-crt==13.2.51", "--target"])
                .arg(&folder),
        );
    }
    let oracle = folder.join("oracle");
    output_of(
        Command::new("c++")
            .args(["-std=c++17"])
            .args(["tests/analysis/occupancy_oracle.cpp", "-I"])
            .arg(include.join("cccl"))
            .arg("-I")
            .arg(&include)
            .arg("-o")
            .arg(&oracle),
    );
    let all = Architecture::all();
    let numbers = all.iter().map(|arch| arch.number.to_string());
    let table = output_of(Command::new(oracle).args(numbers));
    assert_eq!(check_table(&table), all.len() * 12_181);
}

#[test]
fn every_target_of_the_newest_ptxas_is_known_and_accepts_what_we_expect() {
    let ptxas = support::ptxas("13.5");
    let help = output_of(Command::new(&ptxas).arg("--help"));
    let mut targets: Vec<Target> = help.split('\'').filter_map(Target::parse).collect();
    targets.sort();
    targets.dedup();
    assert!(targets.len() >= 26, "{targets:?}");

    let folder = tempfile::tempdir().unwrap();
    let module = folder.path().join("empty.ptx");
    for &needed in &targets {
        assert!(
            Architecture::find(&needed.to_string()).is_some(),
            "{needed}"
        );
        let text = format!(".version 9.4\n.target {needed}\n.address_size 64\n");
        fs::write(&module, text).unwrap();
        // Only a variant raises a question. ptxas also compiles a family's code for a plain member,
        // whose own PTX lacks the family's features.
        let has_variant = |target: &&Target| target.variant != Variant::Plain;
        for &target in targets
            .iter()
            .filter(has_variant)
            .filter(|_| has_variant(&&needed))
        {
            let mut command = Command::new(&ptxas);
            command.arg(format!("-arch={target}")).arg(&module);
            let accepted = command
                .current_dir(&folder)
                .output()
                .unwrap()
                .status
                .success();
            assert_eq!(target.provides(needed), accepted, "{target} {needed}");
        }
    }
}
