//! Sums a kernel with the functions that it calls, where they have sections of their own.

use anyhow::{Context, Result};
use foldhash::HashMap;

use super::file::{Cubin, Function};
use super::sass::Encoding;
use crate::model::{Spills, Stack};

/// The calls followed in one cubin, over all its kernels.
const MAX_CALLS: u64 = 20_000_000;

/// A kernel with all that it reaches.
pub struct Reach {
    /// The frames along the deepest chain of calls.
    pub stack: Stack,
    pub spills: Option<Spills>,
    pub accesses_shared: bool,
    pub code: blake3::Hasher,
}

/// What one function adds to each kernel that reaches it.
struct Part {
    spills: Option<Spills>,
    accesses_shared: bool,
    code: blake3::Hash,
}

pub struct Graph<'a> {
    functions: &'a [Function<'a>],
    parts: Vec<Part>,
    calls_left: u64,
}

impl<'a> Graph<'a> {
    pub fn new(cubin: &'a Cubin) -> Self {
        let encoding = Encoding::of(cubin.arch);
        let part = |function: &Function| Part {
            spills: encoding.spills(function),
            accesses_shared: encoding.accesses_shared(function.code),
            code: blake3::hash(function.code),
        };
        Self {
            functions: &cubin.functions,
            parts: cubin.functions.iter().map(part).collect(),
            calls_left: MAX_CALLS,
        }
    }

    pub fn reach(&mut self, kernel: usize) -> Result<Reach> {
        let mut reach = Reach {
            stack: Stack::default(),
            spills: Some(Spills::default()),
            accesses_shared: false,
            code: blake3::Hasher::new(),
        };
        // A function's stack with its callees; `None` while it is on the path.
        let mut stacks = HashMap::from_iter([(kernel, None)]);
        let mut path = vec![(kernel, self.functions[kernel].callees.iter())];
        while let Some((index, callees)) = path.last_mut() {
            if let Some(&callee) = callees.next() {
                self.calls_left = self.calls_left.checked_sub(1).with_context(|| {
                    format!("its kernels reach over {MAX_CALLS} calls, which is the limit")
                })?;
                match stacks.get(&callee) {
                    Some(None) => reach.stack.unbounded = true,
                    Some(Some(_)) => {}
                    None => {
                        stacks.insert(callee, None);
                        path.push((callee, self.functions[callee].callees.iter()));
                    }
                }
                continue;
            }
            let function = &self.functions[*index];
            let deepest = function
                .callees
                .iter()
                .filter_map(|callee| stacks[callee])
                .max();
            reach.stack.bytes = u64::from(function.frame) + deepest.unwrap_or(0);
            stacks.insert(*index, Some(reach.stack.bytes));
            reach.add(&self.parts[*index]);
            path.pop();
        }
        Ok(reach)
    }
}

impl Reach {
    fn add(&mut self, part: &Part) {
        self.spills = self.spills.zip(part.spills).map(|(sum, part)| Spills {
            store_bytes: sum.store_bytes + part.store_bytes,
            load_bytes: sum.load_bytes + part.load_bytes,
        });
        self.accesses_shared |= part.accesses_shared;
        self.code.update(part.code.as_bytes());
    }
}
