//! The output of `cuobjdump -ptx`: modules, each under a banner.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::name::Name;
use super::region::Spool;
use super::scan::File;
use super::{PtxSource, Unit, text};

const BANNER: &str = "Fatbin ";
const PTX_BANNER: &str = "Fatbin ptx code:";
/// Precedes the banners of each object in a static library.
const MEMBER: &str = "member ";

pub fn starts(text: &str) -> bool {
    let first = text.trim_start();
    first.starts_with(BANNER) || first.starts_with(MEMBER)
}

/// A single module keeps the file's name and lines. Several are `NAME#1` and so on, and count
/// their lines from the end of their banner.
pub fn units(file: &File, spool: &Spool) -> Result<Vec<Unit>> {
    let text = text::ascii(file.region.read()?)?;
    let modules = split(&text);
    ensure!(
        !modules.is_empty(),
        "this output of cuobjdump holds no PTX; pass the binary itself"
    );
    let unit = |(module, number): (&Module, usize)| {
        let (blank, suffix) = match modules.len() {
            1 => (module.first_line, String::new()),
            _ => (0, format!("#{number}")),
        };
        let ptx = "\n".repeat(blank) + &text[module.text.clone()];
        let region = spool.store(&mut ptx.as_bytes(), ptx.len() as u64)?;
        let name = Name {
            path: file.name.path.clone() + &suffix,
            relative: file.name.relative.clone() + &suffix,
            given: false,
        };
        Ok(Unit::named(&name)
            .with_ptx(PtxSource::file(&name.path, region))
            .with_options(module.options))
    };
    modules.iter().zip(1..).map(unit).collect()
}

struct Module<'a> {
    options: &'a str,
    /// From 0.
    first_line: usize,
    text: Range<usize>,
}

fn split(text: &str) -> Vec<Module<'_>> {
    enum State {
        Elsewhere,
        Banner,
        Ptx,
    }
    let mut modules: Vec<Module> = Vec::new();
    let mut state = State::Elsewhere;
    let mut end = 0;
    for (number, line) in text.split_inclusive('\n').enumerate() {
        end += line.len();
        if line.starts_with(PTX_BANNER) {
            modules.push(Module {
                options: "",
                first_line: number,
                text: end..end,
            });
            state = State::Banner;
        } else if line.starts_with(BANNER) || line.starts_with(MEMBER) {
            state = State::Elsewhere;
        } else if let Some(module) = modules.last_mut() {
            match state {
                State::Banner if line.trim().is_empty() || line.starts_with(['.', '/']) => {
                    (module.first_line, module.text) = (number, end - line.len()..end);
                    state = State::Ptx;
                }
                State::Banner => {
                    module.options = line
                        .strip_prefix("ptxasOptions =")
                        .unwrap_or(module.options)
                }
                State::Ptx => module.text.end = end,
                State::Elsewhere => {}
            }
        }
    }
    modules
}
