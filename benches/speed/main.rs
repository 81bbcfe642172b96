//! Times ptxlint against ptxlint 0.0.4 and cuobjdump, side by side; see `docs/performance.md`.
//!
//! `cargo bench -- CORPUS [WORD...]` runs the rows whose names hold a word, or all of them.

#![allow(clippy::unwrap_used)]

mod inputs;
mod shapes;
#[path = "../../tests/support/mod.rs"]
mod support;
mod timing;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use timing::{Timed, side_by_side};

struct Bench {
    corpus: PathBuf,
    /// A folder with `base` and `head`.
    pair: PathBuf,
    scratch: tempfile::TempDir,
    peer: PathBuf,
    /// With ptxas first, where the peer looks for it.
    search_path: OsString,
}

/// A wheel, its platform, and a library in it.
type Library = [&'static str; 3];

const BITSANDBYTES: Library = [
    "bitsandbytes==0.50.0",
    support::LINUX,
    "bitsandbytes/libbitsandbytes_cuda128.so",
];
const NPP: Library = [
    "nvidia-npp==13.2.0.93",
    "manylinux_2_27_x86_64",
    "nvidia/cu13/lib/libnppif.so.13",
];

type Row = (&'static str, fn(&Bench) -> Vec<Timed>);

const ROWS: [Row; 12] = [
    ("Exact comparison of the pair", |bench| {
        bench.compare(&bench.pair, "--ptxas")
    }),
    ("Exact comparison, one kernel changed", |bench| {
        let trees = inputs::one_kernel_changed(&bench.pair.join("head"), bench.scratch.path());
        bench.compare(&trees, "--ptxas")
    }),
    ("Exact lint of the head", |bench| {
        side_by_side(bench.exact_lints(), &|| bench.forget())
    }),
    ("Exact lint of the head, warm cache", |bench| {
        let mut commands = bench.exact_lints();
        commands[0].output().unwrap();
        side_by_side(commands, &|| ())
    }),
    ("Comparison of the pair without ptxas", |bench| {
        bench.compare(&bench.pair, "--no-ptxas")
    }),
    ("Lint of the corpus without ptxas", |bench| {
        let commands = [
            bench.ours(&bench.corpus, &["--no-ptxas", "."]),
            bench.peer(&bench.corpus, &["."]),
        ];
        side_by_side(commands, &|| ())
    }),
    ("100,000 kernels, all renamed", |bench| {
        let trees = shapes::pair(shapes::renamed, 100_000, bench.scratch.path());
        bench.compare(&trees, "--no-ptxas")
    }),
    ("Two trees of 1 GB, 1% changed", |bench| {
        let trees = inputs::large_trees(&bench.pair.join("head"), bench.scratch.path());
        bench.compare(&trees, "--no-ptxas")
    }),
    ("Reading a bitsandbytes library twice", |bench| {
        let arguments = ["--baseline", inputs::LIBRARY, inputs::LIBRARY];
        bench.against_cuobjdump(BITSANDBYTES, &arguments)
    }),
    ("Lint of that library", |bench| {
        bench.against_cuobjdump(BITSANDBYTES, &[inputs::LIBRARY])
    }),
    ("Lint of an NPP library", |bench| {
        bench.against_cuobjdump(NPP, &[inputs::LIBRARY])
    }),
    ("Two wheels", |bench| {
        let [base, head] =
            ["0.49.2", "0.50.0"].map(|version| support::bitsandbytes(version, support::LINUX));
        let arguments = ["--baseline", base.to_str().unwrap(), head.to_str().unwrap()];
        side_by_side([bench.ours(bench.scratch.path(), &arguments)], &|| {
            bench.forget()
        })
    }),
];

/// Each is compared without ptxas, at this size and at a tenth of it.
const SHAPES: [(&str, shapes::Shape, usize); 4] = [
    ("Renamed kernels", shapes::renamed, 100_000),
    ("Blocks in one kernel", shapes::huge_kernel, 200_000),
    (
        "Functions in one chain of calls",
        shapes::deep_calls,
        100_000,
    ),
    ("Files of one changed kernel", shapes::tiny_files, 30_000),
];

fn main() {
    let mut arguments = std::env::args().skip(1).filter(|word| word != "--bench");
    let corpus = arguments
        .next()
        .expect("usage: cargo bench -- CORPUS [WORD...]");
    let words: Vec<_> = arguments.collect();
    let bench = Bench::new(Path::new(&corpus).canonicalize().unwrap());
    println!("The pair is {}.\n", bench.pair.display());
    let is_wanted = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(word));
    println!("| Work | ptxlint | Peer | Times faster | Share of memory |\n|---|---|---|---|---|");
    for (name, run) in ROWS.into_iter().filter(|row| is_wanted(row.0)) {
        println!("| {name} | {} |", timing::cells(&run(&bench)));
    }
    println!("\n| Shape | Size | A tenth | The whole | Times longer | A tenth's share of memory |");
    println!("|---|---|---|---|---|---|");
    for (name, shape, size) in SHAPES.into_iter().filter(|row| is_wanted(row.0)) {
        let commands = [size / 10, size].map(|size| {
            let trees = shapes::pair(shape, size, bench.scratch.path());
            bench.ours(&trees, &["--no-ptxas", "--baseline", "base", "head"])
        });
        let cells = timing::cells(&side_by_side(commands, &|| ()));
        println!("| {name} | {size} | {cells} |");
    }
}

impl Bench {
    fn new(corpus: PathBuf) -> Self {
        let root = support::scratch().join("peer");
        let mut install = Command::new(env!("CARGO"));
        install.args(["install", "--quiet", "ptxlint", "--version", "0.0.4"]);
        // In our own target folder, its program would replace ours.
        install.arg("--target-dir").arg(root.join("build"));
        assert!(install.arg("--root").arg(&root).status().unwrap().success());

        let ptxas_folder = support::ptxas("13.2").parent().unwrap().to_owned();
        let inherited = std::env::var_os("PATH").unwrap();
        let folders = std::iter::once(ptxas_folder).chain(std::env::split_paths(&inherited));
        let scratch = tempfile::tempdir_in(support::scratch()).unwrap();
        Self {
            pair: inputs::pair(&corpus, scratch.path()),
            corpus,
            scratch,
            peer: root.join("bin/ptxlint"),
            search_path: std::env::join_paths(folders).unwrap(),
        }
    }

    /// `figures` is our flag; the peer estimates unless it is told otherwise.
    fn compare(&self, trees: &Path, figures: &str) -> Vec<Timed> {
        let arguments = ["--baseline", "base", "head", figures];
        let for_peer = if figures == "--ptxas" { 4 } else { 3 };
        let commands = [
            self.ours(trees, &arguments),
            self.peer(trees, &arguments[..for_peer]),
        ];
        side_by_side(commands, &|| self.forget())
    }

    fn exact_lints(&self) -> [Command; 2] {
        [Self::ours, Self::peer].map(|program| program(self, &self.pair, &["--ptxas", "head"]))
    }

    fn against_cuobjdump(&self, [wheel, platform, member]: Library, ours: &[&str]) -> Vec<Timed> {
        let folder = inputs::library(
            &support::published(wheel, platform),
            member,
            self.scratch.path(),
        );
        let cuobjdump = support::nvidia_program("cuobjdump", "nvidia-cuda-cuobjdump==13.2.51");
        let commands = [
            self.ours(&folder, ours),
            self.command(&cuobjdump, &folder, &["-res-usage", inputs::LIBRARY]),
        ];
        side_by_side(commands, &|| self.forget())
    }

    fn ours(&self, folder: &Path, arguments: &[&str]) -> Command {
        self.command(Path::new(env!("CARGO_BIN_EXE_ptxlint")), folder, arguments)
    }

    fn peer(&self, folder: &Path, arguments: &[&str]) -> Command {
        self.command(&self.peer, folder, arguments)
    }

    fn command(&self, program: &Path, folder: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(folder)
            .args(arguments)
            .env("PATH", &self.search_path);
        command.env("PTXLINT_CACHE_DIR", self.scratch.path().join("cache"));
        command
    }

    /// Makes the cache cold.
    fn forget(&self) {
        let _ = std::fs::remove_dir_all(self.scratch.path().join("cache"));
    }
}
