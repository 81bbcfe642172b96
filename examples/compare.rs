//! Compares two builds through the library, and prints each regression.
//!
//! `cargo run --example compare examples/stencil/base examples/stencil/head`

use anyhow::Context;
use ptxlint::config::Deny;
use ptxlint::pair::display_name;
use ptxlint::pipeline::{self, Exactness, Request};

fn main() -> anyhow::Result<()> {
    let mut paths = std::env::args_os().skip(1).map(Into::into);
    let request = Request {
        baseline: Some(paths.next().context("usage: compare BASE HEAD")?),
        head: paths.collect(),
        deny: Deny::parse(&["regression".into()])?,
        exactness: Exactness::Required,
        ..Request::default()
    };
    let report = pipeline::run(&request, &())?;
    for (entry, finding) in report.findings().filter(|(_, finding)| finding.regression) {
        println!(
            "{}: {}",
            display_name(&entry.identity.symbol),
            finding.message
        );
    }
    println!("{}", report.verdict.name());
    Ok(())
}
