//! Inputs made from real builds. Each pair is a folder with `base` and `head`, flat as the peer needs.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ptxlint::ptx::{ItemId, Module};
use walkdir::WalkDir;

/// The largest pair in the corpus; without one, the corpus against itself with 1% changed.
pub fn pair(corpus: &Path, scratch: &Path) -> PathBuf {
    let folders = WalkDir::new(corpus)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let pairs = folders.filter(|folder| {
        ["base", "head"]
            .iter()
            .all(|side| folder.join(side).is_dir())
    });
    let bytes = |folder: &PathBuf| {
        paths(folder)
            .iter()
            .map(|path| path.metadata().unwrap().len())
            .sum::<u64>()
    };
    let largest = pairs.max_by_key(bytes);
    largest.unwrap_or_else(|| copies(&modules(corpus), 1, &scratch.join("pair"), one_in_a_hundred))
}

/// The kernel of median size gets one more instruction, and every file another comment.
pub fn one_kernel_changed(folder: &Path, scratch: &Path) -> PathBuf {
    let modules = modules(folder);
    let sizes = modules
        .iter()
        .flat_map(|module| module.kernels().map(|id| module.item(id).span.len()));
    let mut kernels: Vec<_> = sizes.zip(0..).collect();
    kernels.sort_unstable();
    let (_, median) = kernels[kernels.len() / 2];
    copies(&modules, 1, &scratch.join("one"), |number| number == median)
}

/// Copies with kernels of their own names, 1 GB a side. Every file's bytes differ.
pub fn large_trees(folder: &Path, scratch: &Path) -> PathBuf {
    let modules = modules(folder);
    let bytes: usize = modules.iter().map(|module| module.text().len()).sum();
    copies(
        &modules,
        1_000_000_000_usize.div_ceil(bytes),
        &scratch.join("large"),
        one_in_a_hundred,
    )
}

fn one_in_a_hundred(number: usize) -> bool {
    number.is_multiple_of(100)
}

fn copies(
    modules: &[Module],
    count: usize,
    pair: &Path,
    is_changed: impl Fn(usize) -> bool,
) -> PathBuf {
    let mut kernels_before = 0;
    for copy in 0..count {
        for (file, module) in modules.iter().enumerate() {
            let suffix = if copy == 0 {
                String::new()
            } else {
                format!("_{copy}")
            };
            let numbered = module.kernels().zip(kernels_before..);
            let changed: Vec<_> = numbered
                .filter(|&(_, number)| is_changed(number))
                .map(|(id, _)| id)
                .collect();
            kernels_before += module.kernels().count();
            for (side, changed) in [("base", &[][..]), ("head", &changed)] {
                let text = format!("// {side}\n{}", rewritten(module, &suffix, changed));
                write(&pair.join(side).join(format!("{copy}-{file}.ptx")), &text);
            }
        }
    }
    pair.into()
}

fn rewritten(module: &Module, suffix: &str, changed: &[ItemId]) -> String {
    let (mut text, mut done) = (String::new(), 0);
    for id in module.kernels() {
        let item = module.item(id);
        text.extend([module.span(&(done..item.name.end)), suffix]);
        done = item.name.end;
        if changed.contains(&id) {
            let rest = module.span(&(done..item.span.end));
            let (before, after) = rest.split_at(rest.rfind("ret;").unwrap_or(rest.len() - 1));
            text.extend([before, "membar.gl;\n\t", after]);
            done = item.span.end;
        }
    }
    text + &module.text()[done as usize..]
}

pub const LIBRARY: &str = "library.so";

/// A folder that holds one member of a wheel, as [`LIBRARY`].
pub fn library(wheel: &Path, member: &str, scratch: &Path) -> PathBuf {
    let mut archive = zip::ZipArchive::new(File::open(wheel).unwrap()).unwrap();
    let folder = tempfile::tempdir_in(scratch).unwrap().keep();
    let mut file = File::create(folder.join(LIBRARY)).unwrap();
    std::io::copy(&mut archive.by_name(member).unwrap(), &mut file).unwrap();
    folder
}

fn paths(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| path.extension().is_some_and(|it| it == "ptx"))
        .collect()
}

fn modules(folder: &Path) -> Vec<Module> {
    let read = |path| Module::parse(fs::read_to_string(path).unwrap()).unwrap();
    paths(folder).into_iter().map(read).collect()
}

pub fn write(path: &Path, text: &str) {
    ptxlint::files::write_whole(path, text.as_bytes()).unwrap();
}
