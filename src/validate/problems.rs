//! Collects the problems of one function or module, without repeats and up to a limit.

use std::fmt::Display;

use crate::model::{Problem, Site};
use crate::ptx::{Body, Fault, Module};

use super::code;

/// One mistake can break every statement after it, and nobody reads that many.
const MOST_PER_RULE: usize = 20;

/// Where something stands.
#[derive(Clone, Copy)]
pub enum At {
    /// An index into the body's instructions, which also gives a source line.
    Instruction(usize),
    Offset(u32),
}

pub struct Problems<'a> {
    module: &'a Module,
    body: Option<&'a Body<'a>>,
    found: Vec<Problem>,
}

impl<'a> Problems<'a> {
    pub fn in_module(module: &'a Module) -> Self {
        Self {
            module,
            body: None,
            found: Vec::new(),
        }
    }

    pub fn in_body(body: &'a Body<'a>) -> Self {
        Self {
            body: Some(body),
            ..Self::in_module(body.module)
        }
    }

    #[cold]
    pub fn add(&mut self, code: &'static str, at: At, message: impl Display) {
        let same_rule = || self.found.iter().filter(|problem| problem.code == code);
        if same_rule().count() == MOST_PER_RULE {
            return;
        }
        let message = message.to_string();
        if same_rule().all(|problem| problem.message != message) {
            let site = self.site(at);
            self.found.push(Problem {
                code,
                message,
                site,
            });
        }
    }

    pub fn add_faults<'f>(&mut self, faults: impl IntoIterator<Item = &'f Fault>) {
        for fault in faults {
            self.add(code::SYNTAX, At::Offset(fault.offset), fault.message);
        }
    }

    pub fn site(&self, at: At) -> Site {
        match (at, self.body) {
            (At::Instruction(index), Some(body)) => body.site(index),
            (At::Instruction(_), None) => Site::default(),
            (At::Offset(offset), _) => self.module.site(offset),
        }
    }

    pub fn finish(mut self) -> Vec<Problem> {
        self.found.sort_by_key(|problem| problem.site.line);
        self.found
    }
}

/// `a`, `a or b`, `a, b or c`.
pub fn one_of(choices: impl IntoIterator<Item = impl Display>) -> String {
    let mut words: Vec<_> = choices
        .into_iter()
        .map(|choice| choice.to_string())
        .collect();
    match words.pop() {
        Some(last) if !words.is_empty() => format!("{} or {last}", words.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// `1 operand`, `2 operands`.
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}
