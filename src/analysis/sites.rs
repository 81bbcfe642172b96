//! Chooses the few places that a tally keeps. Building a site is costly, so they are built last.

use std::cmp::Reverse;

use super::census::Occurrence;
use crate::model::{Site, Tally};
use crate::ptx::Body;

pub const MOST_SITES: usize = 8;

/// Counts `occurrences`, and keeps the most telling of each source line: the weightiest first,
/// then those in loops, then the earliest.
pub fn tally(body: &Body, mut occurrences: Vec<Occurrence>, most_sites: usize) -> Tally {
    occurrences.sort_by_key(|occurrence| Reverse((occurrence.weight, occurrence.in_loop)));
    let (mut sites, mut lines) = (Vec::new(), Vec::new());
    let mut previous = 0;
    for occurrence in &occurrences {
        let location = body.instructions[occurrence.instruction].location;
        if location != 0 && std::mem::replace(&mut previous, location) == location {
            continue;
        }
        if let Some(line) = body.line_key(occurrence.instruction) {
            if lines.contains(&line) {
                continue;
            }
            lines.push(line);
        }
        sites.push(site(body, *occurrence));
        if sites.len() == most_sites {
            break;
        }
    }
    Tally {
        count: occurrences.len() as u64,
        sites,
    }
}

pub fn site(body: &Body, occurrence: Occurrence) -> Site {
    Site {
        in_loop: occurrence.in_loop,
        ..body.site(occurrence.instruction)
    }
}

/// A callee's site as the kernel sees it: inside the kernel's `call`, as if it had been inlined.
pub fn seen_from(call: Option<&Site>, site: &Site) -> Site {
    let mut site = site.clone();
    if let Some(call) = call {
        site.frames.extend_from_slice(&call.frames);
        site.in_loop |= call.in_loop;
    }
    site
}

/// Adds a callee's tally to a kernel's.
pub fn absorb(total: &mut Tally, part: &Tally, call: Option<&Site>) {
    total.count += part.count;
    for site in &part.sites {
        let in_loop = site.in_loop || call.is_some_and(|call| call.in_loop);
        let before = total
            .sites
            .iter()
            .rposition(|kept| kept.in_loop || !in_loop);
        let position = before.map_or(0, |before| before + 1);
        if position < MOST_SITES {
            total.sites.insert(position, seen_from(call, site));
            total.sites.truncate(MOST_SITES);
        }
    }
}
