//! Adds up a kernel's lines in a log, its callees' included.

use foldhash::HashMap;

use super::log::{self, Frame, Log, Message};
use crate::model::{Figures, RegisterSource, Spills, Stack};
use crate::ptx::{ItemId, ItemKind, Module};

/// A log with its lines found by name.
pub struct Ledger {
    pub(super) log: Log,
    kernels: HashMap<String, Vec<usize>>,
    /// By run and name; a clone such as `f$1` stands under `f` too.
    functions: HashMap<(usize, String), Vec<usize>>,
    messages: HashMap<String, Vec<usize>>,
}

impl Ledger {
    pub fn new(text: &str) -> Self {
        let log = log::parse(text);
        let mut ledger = Self {
            log: Log::default(),
            kernels: HashMap::default(),
            functions: HashMap::default(),
            messages: HashMap::default(),
        };
        for (index, kernel) in log.kernels.iter().enumerate() {
            ledger
                .kernels
                .entry(kernel.name.clone())
                .or_default()
                .push(index);
        }
        for (index, function) in log.functions.iter().enumerate() {
            let clone = function
                .name
                .rsplit_once('$')
                .filter(|(_, number)| number.parse::<u32>().is_ok());
            let names = clone.map(|(name, _)| name).into_iter();
            for name in names.chain([&*function.name]) {
                let key = (function.frame.run, name.into());
                ledger.functions.entry(key).or_default().push(index);
            }
        }
        for (index, message) in log.messages.iter().enumerate() {
            for name in message.names() {
                ledger.messages.entry(name.into()).or_default().push(index);
            }
        }
        Self { log, ..ledger }
    }

    /// The log's entries for a kernel name, whatever their architecture.
    pub fn entries(&self, name: &str) -> impl Iterator<Item = &log::Kernel> {
        let indices = self.kernels.get(name).into_iter().flatten();
        indices.map(|&index| &self.log.kernels[index])
    }

    pub(super) fn messages_about(&self, name: &str) -> impl Iterator<Item = &Message> {
        let indices = self.messages.get(name).into_iter().flatten();
        indices.map(|&index| &self.log.messages[index])
    }

    /// A kernel's figures; `None` if the log lacks them, or leaves a doubt about which they are.
    ///
    /// Where functions are assembled `separately`, the log lists them in no useful order, so the
    /// module's call graph says which belong to the kernel.
    pub fn figures_for(
        &self,
        arch: &str,
        module: &Module,
        kernel: ItemId,
        separately: bool,
    ) -> Option<Figures> {
        let entries = self
            .entries(module.name(kernel))
            .filter(|entry| entry.arch == arch && !entry.ambiguous);
        let mut all = entries.filter_map(|entry| self.figures(entry, module, kernel, separately));
        let first = all.next()?;
        all.all(|other| other == first).then_some(first)
    }

    fn figures(
        &self,
        entry: &log::Kernel,
        module: &Module,
        kernel: ItemId,
        separately: bool,
    ) -> Option<Figures> {
        let (own, usage) = (entry.frame?, entry.usage?);
        let reach = module.reach(kernel);
        let is_function = |&&id: &&ItemId| module.item(id).kind == ItemKind::Function;
        let callee_names: Vec<&str> = reach
            .items
            .iter()
            .filter(is_function)
            .map(|&id| module.name(id))
            .collect();
        let callees: Vec<Frame> = if separately {
            // A kernel calls a function or ptxas's clone of it, not both. A clone that the
            // compiler made is a function of the module like any other.
            let worst = |name: &&str| {
                let listed = self.functions.get(&(own.run, (*name).to_owned()))?.iter();
                let listed = listed.map(|&index| &self.log.functions[index]);
                listed
                    .filter(|listed| listed.name == *name || module.find(&listed.name).is_none())
                    .map(|listed| listed.frame)
                    .max_by_key(|frame| (frame.spills.store_bytes, frame.stack_bytes))
            };
            callee_names.iter().filter_map(worst).collect()
        } else {
            entry
                .listed_after
                .iter()
                .map(|&index| self.log.functions[index].frame)
                .collect()
        };
        let total = |part: fn(&Frame) -> u64| {
            callees
                .iter()
                .map(part)
                .fold(part(&own), u64::saturating_add)
        };

        // With function pointers, the log lists functions that the kernel may never call.
        let frames = if reach.uses_pointers && !separately {
            own.stack_bytes
        } else {
            total(|frame| frame.stack_bytes)
        };
        let names = std::iter::once(&entry.name[..]).chain(callee_names);
        let messages = names.flat_map(|name| {
            self.messages_about(name)
                .map(move |message| (name, message))
        });
        let mut figures = Figures {
            source: RegisterSource::Ptxas,
            registers: usage.registers,
            shared_bytes: usage.shared_bytes,
            stack: Some(Stack {
                bytes: usage.cumulative_stack_bytes.unwrap_or(frames),
                unbounded: false,
            }),
            spills: Some(Spills {
                store_bytes: total(|frame| frame.spills.store_bytes),
                load_bytes: total(|frame| frame.spills.load_bytes),
            }),
            barriers: usage.barriers,
            ..Figures::default()
        };
        for (name, message) in messages.filter(|(_, message)| message.run + 1 == own.run) {
            if message.is_error {
                figures.refusal = Some(message.anonymous(name));
            } else if message.text.contains("cannot be statically determined") {
                figures.stack = figures.stack.map(|stack| Stack {
                    unbounded: true,
                    ..stack
                });
            } else if !message.text.starts_with("Overriding")
                && !figures.notices.contains(&message.notice(name))
            {
                figures.notices.push(message.notice(name));
            }
        }
        Some(figures)
    }
}
