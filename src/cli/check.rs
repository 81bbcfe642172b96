//! The lint and the comparison.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::arguments::Check;
use super::{print, progress};
use crate::config::{Config, Deny};
use crate::model::Verdict;
use crate::pipeline::{self, Exactness, Request};
use crate::report::{self, Context, Format};
use crate::{files, input};

const DEFAULT_CONFIG: &str = "ptxlint.toml";

pub fn run(arguments: Check) -> Result<Verdict> {
    let format = if arguments.json {
        Format::Json
    } else {
        arguments.format
    };
    let request = request(&arguments, format)?;
    if let Some(jobs) = arguments.jobs {
        rayon::ThreadPoolBuilder::new()
            .num_threads(jobs.get())
            .build_global()?;
    }
    let outcome = pipeline::run(&request, &*progress::for_stderr())?;

    let is_terminal =
        anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    let color = is_terminal && !arguments.no_color && arguments.output.is_none();
    let text = report::render(
        format,
        &outcome,
        &Context {
            all: arguments.all,
            color,
            ..Context::default()
        },
    );
    match &arguments.output {
        Some(path) => files::write_whole(path, text.as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))?,
        None => print(&text)?,
    }
    let verdict = outcome.verdict;
    // The process is about to end, and freeing a large report piece by piece takes a while.
    std::mem::forget(outcome);
    Ok(verdict)
}

fn request(arguments: &Check, format: Format) -> Result<Request> {
    let deny = Deny::parse(&arguments.deny)?;
    ensure!(
        !deny.regression || arguments.baseline.is_some(),
        "`--deny regression` needs a --baseline to compare with"
    );
    let default_config =
        Some(PathBuf::from(DEFAULT_CONFIG)).filter(|path| path.symlink_metadata().is_ok());
    let config = |path: &PathBuf| Config::parse(&read(path)?, &path.display().to_string());
    let log = |path: &PathBuf| read(path).map(input::decode);
    Ok(Request {
        head: arguments.paths.clone(),
        baseline: arguments.baseline.clone(),
        config: arguments
            .config
            .as_ref()
            .or(default_config.as_ref())
            .map(config)
            .transpose()?
            .unwrap_or_default(),
        baseline_config: arguments.baseline_config.as_ref().map(config).transpose()?,
        deny,
        arch: arguments.arch.clone(),
        block_size: arguments.block_size,
        exactness: match (arguments.ptxas, arguments.no_ptxas) {
            (true, _) => Exactness::Required,
            (_, true) => Exactness::Estimate,
            _ => Exactness::IfFound,
        },
        offline: arguments.offline,
        no_cache: arguments.no_cache,
        ptxas_log: arguments.ptxas_report.as_ref().map(log).transpose()?,
        baseline_ptxas_log: arguments
            .baseline_ptxas_report
            .as_ref()
            .map(log)
            .transpose()?,
        checkout: ".".into(),
        listings: format == Format::Html,
        ..Request::default()
    })
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}
