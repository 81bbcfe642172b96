//! The command line: arguments in, a report and an exit code out.

mod arguments;
mod check;
pub mod ci;
mod manual;
pub mod progress;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};

use crate::config::Config;
use crate::model::Verdict;
use crate::{ptxas, report};
use arguments::{Arguments, Command};

const DENIED: u8 = 1;
const COULD_NOT_CHECK: u8 = 2;
/// What a shell reports for an interrupt.
const INTERRUPTED: i32 = 130;

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    // A panic's own code is 101, which callers do not expect.
    match std::panic::catch_unwind(|| run(arguments)) {
        Ok(Ok(Verdict::Blocked)) => DENIED.into(),
        Ok(Ok(_)) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            let _ = writeln!(
                std::io::stderr(),
                "error: {}",
                report::plain_text(&format!("{error:#}"))
            );
            COULD_NOT_CHECK.into()
        }
        Err(_) => COULD_NOT_CHECK.into(),
    }
}

fn run(arguments: Arguments) -> Result<Verdict> {
    ctrlc::set_handler(|| ptxas::stop_all(INTERRUPTED)).context("cannot watch for an interrupt")?;
    let text = match arguments.command {
        Some(Command::Ci(arguments)) => return ci::run(*arguments),
        Some(Command::Explain { rule: Some(rule) }) => manual::explain(&rule)?,
        Some(Command::Explain { rule: None }) => manual::page(),
        Some(Command::Schema) => Config::schema(),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "ptxlint", &mut script);
            String::from_utf8(script)?
        }
        None if arguments.check.list_lints => manual::list(),
        None => return check::run(arguments.check),
    };
    print(&text)?;
    Ok(Verdict::Passed)
}

/// A reader that stops early, as `head` does, changes no verdict.
fn print(text: &str) -> Result<()> {
    let mut output = std::io::stdout().lock();
    match output
        .write_all(text.as_bytes())
        .and_then(|()| output.flush())
    {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the report"),
    }
}
