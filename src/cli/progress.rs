//! Shows long work on standard error: a bar on a terminal, a few plain lines in a log.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::progress::Progress;

/// Quicker work shows nothing.
const BEFORE_A_BAR: Duration = Duration::from_millis(500);
/// It doubles after each line, so that an hour takes ten.
const BEFORE_A_LINE: Duration = Duration::from_secs(5);

pub fn for_stderr() -> Box<dyn Progress + Send> {
    let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden());
    if let Ok(style) =
        ProgressStyle::with_template("assembling {wide_bar} {pos}/{len} kernels, {elapsed}")
    {
        bar.set_style(style);
    }
    let is_terminal = std::io::stderr().is_terminal();
    Box::new(Display {
        bar,
        is_terminal,
        next_line: Mutex::new(BEFORE_A_LINE),
    })
}

struct Display {
    /// It keeps the counts and the time, also when hidden.
    bar: ProgressBar,
    is_terminal: bool,
    next_line: Mutex<Duration>,
}

impl Progress for Display {
    fn step(&self, what: &str) {
        self.bar
            .suspend(|| _ = writeln!(std::io::stderr(), "ptxlint: {what}"));
    }

    fn expect(&self, kernels: u64) {
        self.bar.inc_length(kernels);
    }

    fn advance(&self, kernels: u64) {
        self.bar.inc(kernels);
        let elapsed = self.bar.elapsed();
        let mut next_line = self
            .next_line
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if self.is_terminal && self.bar.is_hidden() && elapsed > BEFORE_A_BAR {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        } else if !self.is_terminal && elapsed > *next_line {
            *next_line = elapsed * 2;
            self.step(&format!(
                "assembled {} kernels in {} s",
                self.bar.position(),
                elapsed.as_secs()
            ));
        }
    }

    fn finish(&self) {
        self.bar.finish_and_clear();
    }
}
