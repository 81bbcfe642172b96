//! Puts together the summaries of a kernel and of all that it can call.

use foldhash::HashMap;

use super::graph::Graph;
use super::sites::{absorb, seen_from};
use super::summary::{SharedVariable, Summary, Target, is_library_helper};
use crate::model::{Code, Site, Width};
use crate::ptx::{ItemId, Module, Space};

const DYNAMIC_SHARED_ALIGNMENT: u64 = 16;

/// The facts of `kernel`. A function without a summary, such as an extern, adds only its call.
pub fn code<'a>(
    module: &Module,
    kernel: ItemId,
    summaries: &impl Fn(ItemId) -> Option<&'a Summary>,
) -> Code {
    let Some(own) = summaries(kernel) else {
        return Code::default();
    };
    let mut code = own.code.clone();
    let calls = CallGraph::from(module, kernel, summaries);
    calls.add_instructions(&mut code);
    calls.add_deepest_chains(&mut code);
    calls.add_variables(module, &mut code);
    code.callees = calls.symbols(module);
    // These places stand for an array's size, which a loop makes no worse.
    for site in &mut code.shared_accesses.sites {
        site.in_loop = false;
    }
    code
}

/// Node 0 is the kernel.
struct CallGraph<'a> {
    nodes: Vec<Node<'a>>,
    /// A function's edges are in the order of its `calls`.
    edges: Graph,
}

struct Node<'a> {
    target: Target,
    summary: Option<&'a Summary>,
    /// The kernel's call through which it is first reached.
    entered_at: Option<&'a Site>,
}

/// The worst of the chains of calls that start at a node.
#[derive(Clone, Copy, Default)]
struct Depth {
    local_bytes: u64,
    /// Without the maths library's slow path.
    own_local_bytes: u64,
    /// The highest pressure, and the node in which it is reached.
    peak: u32,
    peak_node: usize,
}

impl<'a> CallGraph<'a> {
    fn from(
        module: &Module,
        kernel: ItemId,
        summaries: &impl Fn(ItemId) -> Option<&'a Summary>,
    ) -> Self {
        let node = |target: Target, entered_at| Node {
            summary: match target {
                Target::Function(id) => summaries(id),
                Target::Pointer(_) => None,
            },
            target,
            entered_at,
        };
        let mut nodes = vec![node(Target::Function(kernel), None)];
        let mut numbers = HashMap::from_iter([(Target::Function(kernel), 0)]);
        let mut edges = Graph::default();
        let mut next = 0;
        while let Some(caller) = nodes.get(next) {
            next += 1;
            let callees: Vec<_> = match &caller.target {
                Target::Pointer(prototype) => {
                    let fits = |callee: &Summary| {
                        prototype.as_ref().is_none_or(|p| *p == callee.prototype)
                    };
                    let taken = module
                        .address_taken()
                        .iter()
                        .map(|&id| module.through_alias(id));
                    let fitting = taken.filter(|&id| summaries(id).is_some_and(fits));
                    fitting
                        .map(|id| (Target::Function(id), caller.entered_at))
                        .collect()
                }
                Target::Function(_) => {
                    let calls = caller.summary.iter().flat_map(|summary| &summary.calls);
                    calls
                        .map(|call| {
                            (
                                call.target.clone(),
                                caller.entered_at.or(call.site.as_ref()),
                            )
                        })
                        .collect()
                }
            };
            edges.push(callees.into_iter().map(|(target, entered_at)| {
                *numbers.entry(target.clone()).or_insert_with(|| {
                    nodes.push(node(target, entered_at));
                    nodes.len() as u32 - 1
                })
            }));
        }
        Self { nodes, edges }
    }

    /// Each function counts once, however often it is called.
    fn add_instructions(&self, total: &mut Code) {
        for node in &self.nodes[1..] {
            let Some(Summary { code: part, .. }) = node.summary else {
                continue;
            };
            let call = node.entered_at;
            let absorb_width = |total: &mut Width, part: &Width| {
                absorb(&mut total.wide, &part.wide, call);
                absorb(&mut total.narrow, &part.narrow, call);
                total.long += part.long;
            };
            absorb_width(&mut total.loads, &part.loads);
            absorb_width(&mut total.stores, &part.stores);
            for (total, part) in [
                (&mut total.local_accesses, &part.local_accesses),
                (&mut total.shared_accesses, &part.shared_accesses),
                (&mut total.fp64, &part.fp64),
                (&mut total.slow_path_fp64, &part.slow_path_fp64),
                (&mut total.integer_division, &part.integer_division),
                (&mut total.calls, &part.calls),
                (&mut total.generic_accesses, &part.generic_accesses),
                (&mut total.tensor, &part.tensor),
            ] {
                absorb(total, part, call);
            }
            total.instructions += part.instructions;
            total.named_accesses += part.named_accesses;
            total.unbounded_stack |= part.unbounded_stack;
            total.tensor_family = total.tensor_family.max(part.tensor_family);
        }
    }

    /// Frames and live registers add up along a chain of calls. A cycle counts once.
    fn add_deepest_chains(&self, total: &mut Code) {
        let components = self.edges.components();
        let mut depths = vec![Depth::default(); self.nodes.len()];
        for &number in &components.postorder {
            let summary = self.nodes[number as usize].summary;
            let mut depth = Depth {
                peak: summary.map_or(0, |summary| summary.code.pressure.peak),
                peak_node: number as usize,
                ..Depth::default()
            };
            for (edge, &callee) in self.edges.from(number).iter().enumerate() {
                let below = depths[callee as usize];
                depth.local_bytes = depth.local_bytes.max(below.local_bytes);
                depth.own_local_bytes = depth.own_local_bytes.max(below.own_local_bytes);
                let live = summary.map_or(0, |summary| summary.calls[edge].live);
                if live + below.peak > depth.peak {
                    (depth.peak, depth.peak_node) = (live + below.peak, below.peak_node);
                }
            }
            if let Some(Summary { code, .. }) = summary {
                let own_bytes = code.local_bytes - code.slow_path_local_bytes;
                depth.local_bytes = depth.local_bytes.saturating_add(code.local_bytes);
                depth.own_local_bytes = depth.own_local_bytes.saturating_add(own_bytes);
            }
            depths[number as usize] = depth;
        }

        let depth = depths[0];
        total.unbounded_stack |= components.is_cyclic.contains(&true);
        total.local_bytes = depth.local_bytes;
        total.slow_path_local_bytes = depth.local_bytes - depth.own_local_bytes;
        total.pressure.peak = depth.peak;
        let node = &self.nodes[depth.peak_node];
        if let Some(Summary { code, .. }) = node.summary {
            let site = code.pressure.peak_site.as_ref();
            total.pressure.peak_site = site.map(|site| seen_from(node.entered_at, site));
            total
                .pressure
                .live_from
                .clone_from(&code.pressure.live_from);
        }
    }

    /// Lays out shared memory as ptxas does: the functions' own variables, then the module's, then
    /// padding for the dynamic part.
    fn add_variables(&self, module: &Module, total: &mut Code) {
        let mut shared: Vec<_> = self.summaries().flat_map(|s| &s.shared).copied().collect();
        let mut named: Vec<_> = self.summaries().flat_map(|s| &s.variables).collect();
        named.sort_unstable();
        named.dedup();
        for variable in named.into_iter().filter_map(|&id| module.variable(id)) {
            match variable.space {
                Space::Shared => shared.push(SharedVariable::of(&variable)),
                _ => total.local_bytes = variable.place_after(total.local_bytes),
            }
        }
        let aligned = |end: u64, to| end.checked_next_multiple_of(to).unwrap_or(u64::MAX);
        for SharedVariable { bytes, align } in shared {
            match bytes {
                Some(bytes) => {
                    total.shared_bytes = aligned(total.shared_bytes, align).saturating_add(bytes)
                }
                None => total.uses_dynamic_shared = true,
            }
        }
        if total.shared_bytes > 0
            && let Some(align) = module.dynamic_shared_alignment()
        {
            total.shared_bytes = aligned(total.shared_bytes, align.max(DYNAMIC_SHARED_ALIGNMENT));
        }
    }

    fn summaries(&self) -> impl Iterator<Item = &'a Summary> {
        self.nodes.iter().filter_map(|node| node.summary)
    }

    fn symbols(&self, module: &Module) -> Vec<String> {
        let calls = self.summaries().flat_map(|summary| &summary.calls);
        let named = calls.filter_map(|call| match call.target {
            Target::Function(id) => Some(module.name(id)),
            Target::Pointer(_) => None,
        });
        let mut symbols: Vec<&str> = named.filter(|name| !is_library_helper(name)).collect();
        symbols.sort_unstable();
        symbols.dedup();
        symbols.into_iter().map(str::to_owned).collect()
    }
}
