//! Where a function's register pressure peaks, and which source lines fill the registers there.

use std::cmp::Reverse;

use super::Recorded;
use super::function::Function;
use super::liveness::Liveness;
use super::operation::Kind;
use crate::model::{Demand, Pressure, Site, SourceLine};
use crate::ptx::Space;

const STRETCHES: usize = 128;
const MOST_LINES: usize = 6;

/// Describes `along`, the pressure after each instruction.
pub fn describe(function: &Function, liveness: &Liveness, along: &[u32]) -> Pressure {
    let flow = &function.flow;
    let peak = along.iter().copied().max().unwrap_or(0);
    let peaks = (0..along.len()).filter(|&instruction| along[instruction] == peak);
    let in_loop = |instruction: &usize| flow.in_loop(flow.block_of(*instruction));
    let Some(at) = peaks.clone().find(in_loop).or(peaks.clone().next()) else {
        return Pressure::default();
    };
    let stretches = along.len().min(STRETCHES);
    let highest_in = |stretch: usize| {
        let [start, end] = [stretch, stretch + 1].map(|edge| edge * along.len() / stretches);
        let highest = along[start..end].iter().copied().max().unwrap_or(0);
        u16::try_from(highest).unwrap_or(u16::MAX)
    };
    let peak_site = Site {
        in_loop: in_loop(&at),
        ..function.body.site(at)
    };
    Pressure {
        peak,
        live_from: match peak_site.frames.is_empty() {
            true => Vec::new(),
            false => live_from(function, liveness, at),
        },
        peak_site: Some(peak_site),
        profile: (0..stretches).map(highest_in).collect(),
    }
}

/// How far ptxas could move the peak of `along`, down or up, by reordering each block.
pub fn demand(function: &Function, along: &[u32]) -> Demand {
    let (mut anchored, mut peak, mut hoisted_peak, mut hoisted_in_loops) = (0, 0, 0, 0);
    for block in function.flow.reachable() {
        let (mut later_loads, mut hoisted) = (0, 0);
        for instruction in function.flow.instructions(block).rev() {
            let live = along[instruction];
            peak = peak.max(live);
            hoisted = hoisted.max(live + later_loads);
            let results = function.writes(instruction);
            match function.operation(instruction).kind {
                Kind::Access(access)
                    if !matches!(access.space, Some(Space::Param | Space::Const))
                        && !results.is_empty() =>
                {
                    let sizes = results.iter().map(|&r| function.registers[r as usize].size);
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

fn live_from(function: &Function, liveness: &Liveness, at: usize) -> Vec<(SourceLine, u32)> {
    let body = function.body;
    let live = liveness
        .live_after(at)
        .into_iter()
        .filter(|&(_, size)| size > 0);
    let definitions = live.map(|(register, size)| {
        // A loop's last write computes the value; the first only initialises it.
        let instruction = function.registers[register as usize].last_write as usize;
        (body.line_key(instruction), instruction, size)
    });
    let groups = largest_groups(definitions.collect());
    let lines = groups
        .into_iter()
        .take(MOST_LINES + 2)
        .filter_map(|(instruction, size)| {
            let line = own_line(body.frames(instruction))?;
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

/// The innermost of the frames that are most the project's own.
fn own_line(frames: Vec<SourceLine>) -> Option<SourceLine> {
    frames
        .into_iter()
        .min_by_key(|frame| Recorded::new(&frame.path).owner())
}
