//! Where a function's register pressure peaks, and which source lines fill the registers there.

use std::cmp::Reverse;

use super::Recorded;
use super::function::Function;
use super::liveness::Liveness;
use crate::model::{Pressure, Site, SourceLine};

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

fn live_from(function: &Function, liveness: &Liveness, at: usize) -> Vec<(SourceLine, u32)> {
    let body = function.body;
    let live = liveness.live_after(at).into_iter();
    let definitions = live.map(|(register, size)| {
        // A loop's last write computes the value; the first only initialises it.
        let instruction = function.registers[register as usize].last_write as usize;
        (body.line_key(instruction), instruction, size)
    });
    let groups = largest_groups(definitions.collect());
    let lines = groups
        .into_iter()
        .take(2 * MOST_LINES)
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
