//! The facts of one function, kept after its body is dropped.

use foldhash::HashMap;

use super::census::{Census, Occurrence, Widths};
use super::function::Function;
use super::liveness::Liveness;
use super::slow_path::SlowPath;
use super::values::Values;
use super::{pressure, sites};
use crate::model::{Code, Site, Width};
use crate::ptx::{
    Body, Declaration, Elements, Group, ItemId, ItemKind, LabelKind, Module, Signature, Space,
    Value,
};

/// Each site costs a pass over the text before it.
const MOST_CALL_SITES: usize = 64;

#[derive(Debug)]
pub struct Summary {
    /// The function alone, without its callees and without shared memory.
    pub(super) code: Code,
    /// One for each distinct target.
    pub(super) calls: Vec<Call>,
    /// The `.shared` variables that it declares; ptxas gives them room even if nothing names them.
    pub(super) shared: Vec<SharedVariable>,
    /// The module's `.shared` and `.local` variables that it names.
    pub(super) variables: Vec<ItemId>,
    pub(super) prototype: Prototype,
}

#[derive(Debug)]
pub struct Call {
    pub target: Target,
    /// The most machine registers that stay live across it.
    pub live: u32,
    /// The first in a loop, else the first.
    pub occurrence: Occurrence,
    /// Kept for a kernel's first calls.
    pub site: Option<Site>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Function(ItemId),
    /// Any function of this prototype whose address is taken.
    Pointer(Option<Prototype>),
}

/// The sizes of a function's results, and of its parameters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Prototype([Vec<u64>; 2]);

#[derive(Clone, Copy, Debug)]
pub struct SharedVariable {
    /// `None` when the launch decides.
    pub bytes: Option<u64>,
    pub align: u64,
}

/// How many places a summary keeps. Tracing them is a tenth of a lint, so it keeps what is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// One for each fact, but none for register pressure, as an estimate gives no finding.
    EstimatedLint,
    /// One for each fact.
    Lint,
    /// Several for each fact, to tell which one is new.
    Comparison,
}

impl Summary {
    pub fn of(module: &Module, body: &Body, detail: Detail) -> Self {
        let function = Function::new(body);
        let values = Values::of(&function);
        let slow_path = SlowPath::find(&function, &values);
        let mut census = Census::take(&function, &values, &slow_path);
        let liveness = Liveness::of(&function, &values);
        let along = liveness.pressure();

        let calls = calls(body, &census.calls, &along);
        // Nobody can inline the maths library's own helpers.
        census
            .calls
            .retain(|call| match target(body, call.instruction) {
                Target::Function(id) => !is_library_helper(module.name(id)),
                Target::Pointer(_) => true,
            });
        let declared = |space| body.declarations.iter().filter(move |d| d.space == space);
        let local_bytes = declared(Space::Local).fold(0, |end, local| local.place_after(end));
        let most_sites = match detail {
            Detail::Comparison => sites::MOST_SITES,
            Detail::Lint | Detail::EstimatedLint => 1,
        };
        let mut pressure = pressure::outline(&along);
        if detail != Detail::EstimatedLint {
            pressure::trace_peak(&mut pressure, &function, &liveness, &along);
        }
        let tally = |occurrences| sites::tally(body, occurrences, most_sites);
        let width = |widths: Widths| Width {
            wide: tally(widths.wide),
            long: widths.long,
            narrow: tally(widths.narrow),
        };
        let code = Code {
            site: body.start(),
            instructions: body.instructions.len() as u64,
            local_bytes,
            slow_path_local_bytes: slow_path.bytes(&values, local_bytes, census.local_slots),
            local_accesses: tally(census.local),
            shared_accesses: tally(census.shared),
            unbounded_stack: census.allocates,
            fp64: tally(census.fp64),
            slow_path_fp64: tally(census.slow_path_fp64),
            integer_division: tally(census.integer_division),
            calls: tally(census.calls),
            loads: width(census.loads),
            stores: width(census.stores),
            generic_accesses: tally(census.generic),
            named_accesses: census.named_accesses,
            tensor: tally(census.tensor),
            tensor_family: census.tensor_family,
            pressure,
            demand: pressure::demand(&function, &along),
            ..Code::default()
        };
        Self {
            code,
            calls,
            shared: declared(Space::Shared).map(SharedVariable::of).collect(),
            variables: named_variables(body),
            prototype: Prototype::of(&body.signature),
        }
    }
}

impl Prototype {
    fn of(signature: &Signature) -> Self {
        let lists = [&signature.returns, &signature.parameters];
        Self(lists.map(|list| list.iter().map(Declaration::bytes).collect()))
    }
}

impl SharedVariable {
    pub fn of(variable: &Declaration) -> Self {
        Self {
            bytes: (variable.elements != Elements::Unsized).then(|| variable.bytes()),
            align: variable.alignment(),
        }
    }
}

pub fn is_library_helper(symbol: &str) -> bool {
    symbol.starts_with("__internal_")
}

fn calls(body: &Body, occurrences: &[Occurrence], along: &[u32]) -> Vec<Call> {
    let mut calls: Vec<Call> = Vec::new();
    let mut positions = HashMap::default();
    for &occurrence in occurrences {
        let target = target(body, occurrence.instruction);
        let position = *positions.entry(target.clone()).or_insert(calls.len());
        if position == calls.len() {
            calls.push(Call {
                target,
                live: 0,
                occurrence,
                site: None,
            });
        }
        let call = &mut calls[position];
        call.live = call.live.max(along[occurrence.instruction]);
        if occurrence.in_loop && !call.occurrence.in_loop {
            call.occurrence = occurrence;
        }
    }
    if body.module.item(body.item).kind == ItemKind::Kernel {
        for call in calls.iter_mut().take(MOST_CALL_SITES) {
            call.site = Some(sites::site(body, call.occurrence));
        }
    }
    calls
}

fn target(body: &Body, call: usize) -> Target {
    let terms = body.terms_of(&body.instructions[call]);
    let mut bare = terms.iter().filter(|term| term.group == Group::Bare);
    match (
        bare.next().map(|term| term.value),
        bare.next().map(|term| term.value),
    ) {
        (Some(Value::Global(id)), _) => Target::Function(body.module.through_alias(id)),
        (_, Some(Value::Label(label))) => match &body.labels[label as usize].kind {
            LabelKind::Prototype(signature) => Target::Pointer(Some(Prototype::of(signature))),
            _ => Target::Pointer(None),
        },
        _ => Target::Pointer(None),
    }
}

fn named_variables(body: &Body) -> Vec<ItemId> {
    let named = body.terms.iter().filter_map(|term| match term.value {
        Value::Global(id) => Some(id),
        _ => None,
    });
    let takes_room = |id: &ItemId| {
        matches!(
            body.module.item(*id).kind,
            ItemKind::Variable(Space::Shared | Space::Local)
        )
    };
    let mut variables: Vec<ItemId> = named.filter(takes_room).collect();
    variables.sort_unstable();
    variables.dedup();
    variables
}
