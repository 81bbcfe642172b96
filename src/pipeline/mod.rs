//! The stages in order, for a lint and for a comparison: the library's entry point.
//!
//! ```no_run
//! use ptxlint::config::Deny;
//! use ptxlint::pipeline::{self, Request};
//!
//! let request = Request {
//!     head: vec!["head".into()],
//!     baseline: Some("base".into()),
//!     deny: Deny::parse(&["regression".into()])?,
//!     ..Request::default()
//! };
//! let report = pipeline::run(&request, &())?;
//! println!("{}, with {} regressions", report.verdict.name(), report.regressions());
//! # anyhow::Ok(())
//! ```

mod compare;
mod group;
mod inspect;
mod lint;
mod measure;
mod notes;
mod plan;
mod problems;
mod request;
mod side;
mod survey;
mod toolchain;

use anyhow::Result;
use rayon::prelude::*;

pub use request::{Exactness, Request};

use crate::model::{Entry, FileSummary, Mode, Note, Report};
use crate::progress::Progress;
use crate::sources::Checkout;
use crate::verdict::Judge;
use crate::{input, rules};
use problems::Refusals;
use side::{Opened, Side};
use toolchain::{Demand, Toolchain};

/// What the rules found, before it is judged.
struct Found {
    entries: Vec<Entry>,
    files: Vec<FileSummary>,
    notes: Vec<Note>,
    refusals: Refusals,
}

/// Lints or compares. An error means that something could not be checked.
pub fn run(request: &Request, progress: &dyn Progress) -> Result<Report> {
    request.check()?;
    let toolchain = Toolchain::new(request, progress)?;
    let (head, base) = rayon::join(|| Side::head(request), || Side::base(request));
    let (head, base) = (head?, base?);
    let found = match &base {
        Some(base) => compare::compare(base, &head, &toolchain),
        None => lint::lint(&head, &toolchain),
    };
    progress.finish();
    let Found {
        mut entries,
        mut files,
        mut notes,
        refusals,
    } = found?;

    let gate = request.gate();
    let base_shaders = base.as_ref().map(|base| &base.inputs.shaders[..]);
    entries.extend(rules::spirv::entries(
        base_shaders,
        &head.inputs.shaders,
        &gate.policy,
    ));
    let shader_file = |shader: &input::Shader| FileSummary {
        path: shader.path.clone(),
        target: None,
    };
    files.extend(head.inputs.shaders.iter().map(shader_file));
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|a, b| a.path == b.path);

    let judge = Judge {
        gate,
        acceptances: &request.config.acceptances,
        accept_all: request.accept_all.as_deref(),
        deny: &request.deny,
    };
    let verdict = judge.judge(&mut entries, &mut notes);
    let refused = refusals.explained_by(&entries)?;
    entries.retain(|entry| {
        entry.is_kernel() || !entry.findings.is_empty() || !entry.improvements.is_empty()
    });
    entries.par_sort_by(|a, b| {
        (&a.identity.file, a.identity.line).cmp(&(&b.identity.file, b.identity.line))
    });
    locate(&mut entries, request);

    notes.extend(notes::about(&entries, &head, refused.as_deref()));
    notes.sort();
    notes.dedup();
    let mode = if base.is_some() {
        Mode::Compare
    } else {
        Mode::Lint
    };
    Ok(Report {
        mode,
        verdict,
        files,
        entries,
        notes,
        measured_with: toolchain.used(),
    })
}

/// Installs the ptxas that the head is likely to need, so that this can overlap with other work.
pub fn prepare(request: &Request, progress: &dyn Progress) -> Result<()> {
    let head = Side::head(request)?;
    let to_assemble = head.inputs.units.iter().filter(|unit| unit.cubin.is_none());
    if let Some(smallest) = to_assemble.min_by_key(|unit| unit.size) {
        let facts = Opened::new(&head, smallest)?.facts;
        Toolchain::new(request, progress)?.choose(&Demand::of(&facts, []), &facts)?;
    }
    Ok(())
}

/// Finds in the checkout the place of each measured kernel and each finding.
fn locate(entries: &mut [Entry], request: &Request) {
    let named_inputs = if request.relative_paths {
        &[][..]
    } else {
        &request.head
    };
    let checkout = Checkout::new(&request.checkout).beside(named_inputs);
    entries
        .par_iter_mut()
        .filter(|entry| !entry.identity.file.is_empty())
        .for_each(|entry| {
            let start = entry
                .head
                .as_ref()
                .and_then(|kernel| kernel.code.as_ref())
                .map(|code| &code.site);
            if entry.head.is_some() {
                entry.place = Some(checkout.locate(&entry.identity, start));
            }
            for finding in &mut entry.findings {
                finding.place =
                    Some(checkout.locate(&entry.identity, finding.site.as_ref().or(start)));
            }
        });
}
