//! Where a function's register pressure peaks, and which source lines fill the registers there.

use std::cmp::Reverse;

use super::function::Function;
use super::liveness::Liveness;
use super::operation::Kind;
use super::own_line;
use crate::model::{Demand, Pressure, Site, SourceLine};
use crate::ptx::Space;

const STRETCHES: usize = 128;
const MOST_LINES: usize = 6;

/// The peak and the profile of `along`, the pressure after each instruction.
pub fn outline(along: &[u32]) -> Pressure {
    let stretches = along.len().min(STRETCHES);
    let highest_in = |stretch: usize| {
        let [start, end] = [stretch, stretch + 1].map(|edge| edge * along.len() / stretches);
        let highest = along[start..end].iter().copied().max().unwrap_or(0);
        u16::try_from(highest).unwrap_or(u16::MAX)
    };
    Pressure {
        peak: along.iter().copied().max().unwrap_or(0),
        profile: (0..stretches).map(highest_in).collect(),
        ..Pressure::default()
    }
}

/// Adds to an outline where the peak is, and which lines fill the registers there.
pub fn trace_peak(
    pressure: &mut Pressure,
    function: &Function,
    liveness: &Liveness,
    along: &[u32],
) {
    let flow = &function.flow;
    let peaks = (0..along.len()).filter(|&instruction| along[instruction] == pressure.peak);
    let in_loop = |instruction: &usize| flow.in_loop(flow.block_of(*instruction));
    let Some(at) = peaks.clone().find(in_loop).or(peaks.clone().next()) else {
        return;
    };
    let definitions = definitions(function, liveness, at);
    // The copies that close a loop stand on its `for`, but are there for the values that they carry.
    let shown = match (function.operation(at).kind, definitions.first()) {
        (Kind::Copy | Kind::Branch, Some(&(largest, _))) if in_loop(&largest) => largest,
        _ => at,
    };
    pressure.peak_site = Some(Site {
        in_loop: in_loop(&shown),
        ..function.body.site(shown)
    });
    pressure.live_from = source_lines(function, &definitions);
}

/// How far ptxas could move the peak of `along`, down or up, by reordering each block.
pub fn demand(function: &Function, along: &[u32]) -> Demand {
    let (mut anchored, mut peak, mut hoisted_peak, mut hoisted_in_loops) = (0, 0, 0, 0);
    let mut long_instructions = 0;
    for block in function.flow.reachable() {
        let (mut later_loads, mut hoisted) = (0, 0);
        for instruction in function.flow.instructions(block).rev() {
            let live = along[instruction];
            peak = peak.max(live);
            hoisted = hoisted.max(live + later_loads);
            let (operation, results) = (
                function.operation(instruction),
                function.writes(instruction),
            );
            long_instructions += u32::from(operation.is_long);
            match operation.kind {
                Kind::Access(access)
                    if !matches!(access.space, Some(Space::Param | Space::Const))
                        && !results.is_empty() =>
                {
                    let sizes = results
                        .iter()
                        .map(|result| function.registers[result.register as usize].size);
                    later_loads += sizes.map(u32::from).sum::<u32>();
                }
                _ if results.is_empty() => anchored = anchored.max(live),
                _ => {}
            }
        }
        hoisted_peak = hoisted_peak.max(hoisted);
        if function.flow.in_loop(block) {
            hoisted_in_loops = hoisted_in_loops.max(hoisted);
        }
    }
    let opcodes = || function.body.opcodes.iter();
    Demand {
        anchored,
        hoistable: hoisted_peak - peak,
        hoistable_in_loops: hoisted_in_loops.saturating_sub(peak),
        long_instructions,
        has_subroutine: opcodes().any(|opcode| is_subroutine(opcode)),
        sets_register_count: opcodes().any(|opcode| opcode.starts_with("setmaxnreg")),
        is_debug: function.body.module.header.is_debug(),
    }
}

fn is_subroutine(opcode: &str) -> bool {
    let starts = |name| opcode.starts_with(name);
    starts("call")
        || opcode.ends_with("64") && ["div", "rem", "rcp", "sqrt"].into_iter().any(starts)
}

/// What is live after instruction `at`: for each source line, an instruction and the registers that
/// the line defines, most first. Empty without line information.
fn definitions(function: &Function, liveness: &Liveness, at: usize) -> Vec<(usize, u32)> {
    // A loop's last write computes the value; the first only initialises it.
    let last_write = |register: u32| function.registers[register as usize].last_write as usize;
    let live = liveness
        .live_after(at)
        .into_iter()
        .filter(|&(_, size)| size > 0);
    let definitions = live.filter_map(|(register, size)| {
        let write = last_write(register);
        let instruction = match (function.operation(write).kind, function.reads(write)) {
            (Kind::Copy, &[source]) => last_write(source.register),
            _ => write,
        };
        Some((function.body.line_key(instruction)?, instruction, size))
    });
    largest_groups(definitions.collect())
}

/// Lines that differ only inside others' headers become one.
fn source_lines(function: &Function, definitions: &[(usize, u32)]) -> Vec<(SourceLine, u32)> {
    let lines = definitions
        .iter()
        .take(MOST_LINES + 2)
        .filter_map(|&(instruction, size)| {
            let line = own_line(&function.body.frames(instruction))?.clone();
            Some(((line.path.clone(), line.line), line, size))
        });
    let mut lines = largest_groups(lines.collect());
    lines.truncate(MOST_LINES);
    lines
}

/// For each key, its first member and the total size, largest first.
fn largest_groups<K: Ord, T: Clone>(mut members: Vec<(K, T, u32)>) -> Vec<(T, u32)> {
    members.sort_by(|a, b| a.0.cmp(&b.0));
    let groups = members.chunk_by(|a, b| a.0 == b.0);
    let total = |group: &[(K, T, u32)]| (group[0].1.clone(), group.iter().map(|m| m.2).sum());
    let mut groups: Vec<(T, u32)> = groups.map(total).collect();
    groups.sort_by_key(|(_, size)| Reverse(*size));
    groups
}
