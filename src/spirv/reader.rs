//! Builds the graph of a module's functions and global definitions, and follows it from each
//! entry point.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use foldhash::{HashMap, HashSet};
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};

use super::decode::Instruction;
use super::grammar::{CAPABILITY, INSTRUCTION};
use super::needs::{self, NON_SEMANTIC_SET};
use super::types::Types;
use super::{EntryPoint, Feature, Module, Need, Needs};
use crate::model::{Site, SourceLine, Version};

/// The references followed in one module, over all its entry points.
const MAX_STEPS: usize = 20_000_000;
/// The owner of what belongs to no definition. No id is 0.
const HEAD: u32 = 0;

/// A function or a global definition, with its decorations.
#[derive(Default)]
struct Node {
    is_function: bool,
    references: Vec<u32>,
    needs: Needs,
    /// A type or constant has no line, so that of the first instruction that names it stands in.
    first_use: Option<Arc<Site>>,
    instructions: u64,
    is_workgroup_variable: bool,
    /// `Block` or `BufferBlock`, also through arrays and pointers.
    block: Option<Decoration>,
    size: Option<Size>,
}

enum Size {
    Literal([u32; 3]),
    Ids([u32; 3]),
}

#[derive(Default)]
pub struct Reader {
    module: Module,
    types: Types,
    nodes: HashMap<u32, Node>,
    /// The names of files and of instruction sets.
    strings: HashMap<u32, Arc<str>>,
    /// The function of each entry point.
    entries: Vec<u32>,
    callees: Vec<u32>,
    /// The constant that overrides every entry point's workgroup size.
    size_constant: Option<u32>,
    has_memory_model: bool,
    function: Option<u32>,
    line: Option<Arc<Site>>,
}

impl Reader {
    pub fn new(version: Version) -> Self {
        let mut reader = Self::default();
        reader.module.declared.version = version;
        reader
    }

    pub fn read(&mut self, instruction: &Instruction) -> Result<()> {
        match instruction.unknown {
            // The module's declarations say so already.
            None | Some((CAPABILITY, _)) => {}
            Some((INSTRUCTION, opcode)) => {
                _ = self.module.unknown.insert(format!("opcode {opcode}"))
            }
            Some((kind, value)) => _ = self.module.unknown.insert(format!("{kind} {value}")),
        }
        self.types.add(instruction);
        self.note(instruction)?;
        let owner = self
            .function
            .or(instruction.result)
            .unwrap_or_else(|| target(instruction));
        self.add_to(owner, instruction);
        if instruction.op == Some(Op::FunctionEnd) {
            (self.function, self.line) = (None, None);
        }
        Ok(())
    }

    /// Keeps what later instructions, or the entry points, depend on.
    fn note(&mut self, instruction: &Instruction) -> Result<()> {
        let word = |index| instruction.word(index);
        let text = || instruction.text.clone().context("it lacks its string");
        let Some(op) = instruction.op else {
            return Ok(());
        };
        match op {
            Op::Capability => self.module.declared.add(Feature::Capability(word(0))),
            Op::Extension => self.module.declared.add(Feature::Extension(text()?)),
            Op::MemoryModel => self.has_memory_model = true,
            Op::String | Op::ExtInstImport => _ = self.strings.insert(word(0), text()?.into()),
            Op::EntryPoint => {
                let model = instruction
                    .items
                    .get(1)
                    .map_or("unknown", |item| item.name());
                let name = instruction
                    .text
                    .clone()
                    .filter(|name| !name.is_empty())
                    .unwrap_or_else(|| format!("%{}", word(1)));
                self.module.entry_points.push(EntryPoint {
                    name,
                    model,
                    ..EntryPoint::default()
                });
                self.entries.push(word(1));
            }
            Op::ExecutionMode | Op::ExecutionModeId => match ExecutionMode::from_u32(word(1)) {
                Some(ExecutionMode::LocalSize) => {
                    self.node(word(0)).size = Some(Size::Literal([2, 3, 4].map(word)))
                }
                Some(ExecutionMode::LocalSizeId) => {
                    self.node(word(0)).size = Some(Size::Ids([2, 3, 4].map(word)))
                }
                _ => {}
            },
            Op::Decorate => match Decoration::from_u32(word(1)) {
                Some(Decoration::BuiltIn) if word(2) == BuiltIn::WorkgroupSize as u32 => {
                    self.size_constant = Some(word(0))
                }
                block @ Some(Decoration::Block | Decoration::BufferBlock) => {
                    self.node(word(0)).block = block
                }
                _ => {}
            },
            Op::TypeArray | Op::TypeRuntimeArray => self.node(word(0)).block = self.block(word(1)),
            Op::TypePointer => self.node(word(0)).block = self.block(word(2)),
            Op::Variable if word(2) == StorageClass::Workgroup as u32 => {
                self.node(word(1)).is_workgroup_variable = true
            }
            Op::Function => {
                ensure!(
                    self.function.replace(word(1)).is_none(),
                    "it starts a function within another"
                );
                self.node(word(1)).is_function = true;
            }
            Op::FunctionCall => self.callees.push(word(2)),
            Op::Line => {
                let path = self.strings.get(&word(0)).cloned();
                let (line, column) = (word(1), word(2));
                self.line = path.map(|path| {
                    Arc::new(Site {
                        frames: vec![SourceLine { path, line, column }],
                        ..Site::default()
                    })
                });
            }
            Op::NoLine => self.line = None,
            _ => {}
        }
        Ok(())
    }

    fn add_to(&mut self, owner: u32, instruction: &Instruction) {
        let is_extended = matches!(
            instruction.op,
            Some(Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
        );
        let set = self
            .strings
            .get(&instruction.word(2))
            .filter(|_| is_extended)
            .map_or("", |set| set);
        let is_debug = set.starts_with(NON_SEMANTIC_SET)
            || matches!(instruction.op, Some(Op::Line | Op::NoLine));
        let needs = needs::Needs {
            instruction,
            declared: &self.module.declared,
            types: &self.types,
            set,
            block: instruction.result_type.and_then(|id| self.block(id)),
            found: Vec::new(),
        };
        let needs = needs.collect();
        let node = self.nodes.entry(owner).or_default();
        for need in needs {
            let site = || self.line.clone();
            node.needs.entry(Arc::new(need)).or_insert_with(site);
        }
        // Debug information names every global, used or not.
        if is_debug {
            return;
        }
        let named = instruction.ids.iter().map(|&(_, id)| id);
        let named = named.chain(instruction.result_type);
        node.references.extend(named.clone());
        node.instructions += u64::from(self.function.is_some());
        if let (Some(line), Some(_)) = (&self.line, self.function) {
            for id in named {
                if let Some(used) = self.nodes.get_mut(&id) {
                    used.first_use.get_or_insert_with(|| line.clone());
                }
            }
        }
    }

    fn node(&mut self, id: u32) -> &mut Node {
        self.nodes.entry(id).or_default()
    }

    fn block(&self, id: u32) -> Option<Decoration> {
        self.nodes.get(&id)?.block
    }

    pub fn finish(mut self) -> Result<Module> {
        ensure!(self.function.is_none(), "it ends within a function");
        ensure!(self.has_memory_model, "it has no OpMemoryModel");
        for id in self.entries.iter().chain(&self.callees) {
            ensure!(
                self.nodes.get(id).is_some_and(|node| node.is_function),
                "function %{id} is missing"
            );
        }
        let mut module = std::mem::take(&mut self.module);
        let blocks_overlap = module
            .declared
            .has(&Capability::WorkgroupMemoryExplicitLayoutKHR.into());
        let mut unreached: HashSet<_> = self.nodes.keys().copied().collect();
        let mut steps = 0;
        for (entry, &function) in module.entry_points.iter_mut().zip(&self.entries) {
            entry.workgroup_size = self.workgroup_size(function);
            entry.workgroup_bytes = Some(0);
            for (id, node, used_at) in self.reach(function) {
                steps += 1 + node.references.len() + node.needs.len();
                unreached.remove(&id);
                add_needs(&mut entry.needs, node, used_at);
                entry.instructions += node.instructions;
                if node.is_workgroup_variable {
                    let layout = self.types.pointee(self.types.of_value(id)).layout;
                    entry.workgroup_bytes =
                        entry.workgroup_bytes.zip(layout).map(|(sum, layout)| {
                            if blocks_overlap {
                                sum.max(layout.bytes)
                            } else {
                                sum.saturating_add(layout.bytes)
                            }
                        });
                }
            }
            ensure!(
                steps <= MAX_STEPS,
                "its entry points reach over {MAX_STEPS} references, which is the limit"
            );
        }
        let mut unreached: Vec<_> = unreached.into_iter().collect();
        unreached.sort_unstable();
        for id in unreached {
            add_needs(&mut module.needs, &self.nodes[&id], None);
        }
        if module.entry_points.is_empty() {
            let any_of = vec![Capability::Linkage.into(), Capability::GraphARM.into()];
            module.needs.insert(
                Arc::new(Need {
                    subject: "a module without entry points".into(),
                    any_of,
                }),
                None,
            );
        }
        Ok(module)
    }

    /// Each node with a line that uses it, or uses what it is part of.
    fn reach(&self, function: u32) -> impl Iterator<Item = (u32, &Node, Option<&Arc<Site>>)> {
        let mut seen = HashSet::from_iter([HEAD, function]);
        let mut pending = vec![(function, None)];
        std::iter::from_fn(move || {
            let (id, outer_use) = pending.pop()?;
            let node = self.nodes.get(&id)?;
            let used_at = node.first_use.as_ref().or(outer_use);
            let named = node.references.iter();
            let new = named.filter(|&id| self.nodes.contains_key(id) && seen.insert(*id));
            pending.extend(new.map(|&id| (id, used_at)));
            Some((id, node, used_at))
        })
    }

    fn workgroup_size(&self, function: u32) -> Option<[u32; 3]> {
        let overriding = self.size_constant.and_then(|id| self.types.triple(id));
        overriding.or_else(|| match self.nodes.get(&function)?.size.as_ref()? {
            Size::Literal(size) => Some(*size),
            Size::Ids(ids) => {
                let [x, y, z] = ids.map(|id| self.types.constant(id));
                Some([x?, y?, z?])
            }
        })
    }
}

/// What a decoration, an execution mode or an entry point is about.
fn target(instruction: &Instruction) -> u32 {
    instruction.ids.first().map_or(HEAD, |&(_, id)| id)
}

fn add_needs(needs: &mut Needs, node: &Node, used_at: Option<&Arc<Site>>) {
    for (need, site) in &node.needs {
        let kept = needs.entry(need.clone()).or_default();
        *kept = kept.take().or_else(|| site.as_ref().or(used_at).cloned());
    }
}
