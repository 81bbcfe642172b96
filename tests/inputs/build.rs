//! Builds inputs with NVIDIA's own tools, and reads them back.

use std::ffi::OsStr;
use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use ptxlint::input::{Inputs, discover};

use crate::support;

pub const KERNELS: [&str; 6] = ["calls", "dynamic", "plain", "recurses", "spills", "tiled"];

/// A temporary folder in which tools run.
pub struct Build(tempfile::TempDir);

impl Build {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Returns all that the program printed.
    pub fn run(&self, program: impl AsRef<OsStr>, arguments: &str) -> String {
        output(
            Command::new(program)
                .args(arguments.split_whitespace())
                .current_dir(self.0.path()),
        )
    }

    /// Runs a tool of CUDA 13.2 that comes with ptxas.
    pub fn cuda(&self, tool: &str, arguments: &str) -> String {
        self.run(support::ptxas("13.2").with_file_name(tool), arguments)
    }

    /// Makes `NAME.ptx`, `NAME.cubin` for sm_80 and `NAME.fatbin` with both.
    pub fn module(&self, name: &str, ptx: &str, ptxas_options: &str) {
        self.write(&format!("{name}.ptx"), ptx);
        self.cuda(
            "ptxas",
            &format!("-arch=sm_80 {ptxas_options} {name}.ptx -o {name}.cubin"),
        );
        self.fatbin(
            name,
            &format!("elf,sm=80,file={name}.cubin ptx,sm=80,file={name}.ptx"),
            "",
        );
    }

    pub fn fatbin(&self, name: &str, images: &str, options: &str) {
        let images: String = images
            .split(' ')
            .map(|image| format!(" --image3=kind={image}"))
            .collect();
        self.cuda(
            "fatbinary",
            &format!("--create={name}.fatbin -64 {options}{images}"),
        );
    }

    /// Makes `NAME.o` with `NAME.fatbin` in a section, as nvcc does.
    pub fn object(&self, name: &str, section: &str) {
        self.write(
            "embed.s",
            format!(".section {section},\"a\"\n.balign 8\n.incbin \"{name}.fatbin\"\n"),
        );
        self.run("cc", &format!("-c embed.s -Wa,--noexecstack -o {name}.o"));
    }

    pub fn discover(&self, name: &str) -> Inputs {
        discover(&[self.path(name)], &|_| false).unwrap()
    }

    /// Why discovering or loading fails, with paths relative to this folder.
    pub fn refusal(&self, name: &str) -> String {
        let error = load_all(&self.path(name)).unwrap_err();
        format!("{error:#}").replace(self.path("").to_str().unwrap(), "")
    }
}

pub fn output(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?} failed: {text}");
    text
}

pub fn load_all(path: &Path) -> anyhow::Result<Vec<String>> {
    let inputs = discover(&[path.to_owned()], &|_| false)?;
    inputs
        .units
        .iter()
        .flat_map(|unit| &unit.ptx)
        .map(|ptx| ptx.load())
        .collect()
}

/// The fixture's kernels, which use nothing that old releases or architectures lack.
pub fn kernels_ptx(version: &str, target: &str) -> String {
    let ptx = fs::read_to_string(support::fixture("inputs/kernels.ptx")).unwrap();
    ptx.replace(".version 9.2", &format!(".version {version}"))
        .replace(".target sm_75", &format!(".target {target}"))
}

/// A module for sm_80 whose kernel stores `value`.
pub fn tiny_ptx(kernel: &str, value: u32) -> String {
    format!(
        "// A comment.\n.version 7.0\n.target sm_80\n.address_size 64\n\n\
         .visible .entry {kernel}(.param .u64 out)\n{{\n\t.reg .b64 %rd;\n\tld.param.u64 %rd, [out];\n\
         \tst.global.u32 [%rd], {value};\n\tret;\n}}\n"
    )
}

/// One line a unit: its relative path, library, contents and the kernels of its cubin.
pub fn outline(inputs: &Inputs) -> Vec<String> {
    let lines = inputs.units.iter().map(|unit| {
        let mut words = vec![unit.relative.clone()];
        words.extend(unit.library.iter().map(|library| format!("in {library}")));
        words.extend(unit.ptx.iter().map(|_| "ptx".to_owned()));
        if let Some(cubin) = &unit.cubin {
            let mut symbols: Vec<_> = cubin.kernels.iter().map(|kernel| &*kernel.symbol).collect();
            symbols.sort_unstable();
            words.push(format!("{}({})", cubin.arch, symbols.join(" ")));
        }
        words.join(" ")
    });
    lines.collect()
}

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
