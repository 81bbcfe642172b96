//! Matches equal candidates worst against worst.
//!
//! No one order is worst first by every rule, so a gain in one figure could reorder the group and
//! read as a loss in another. The match is therefore the one with the fewest regressions.

use std::cmp::Reverse;

use crate::model::Kernel;
use crate::rules::{self, Pair, Thresholds};

/// Beyond this the order alone decides, as matching takes cubic time.
const LARGEST_MATCHED: usize = 256;

/// Pairs of indices, base first. The least bad of the larger side are left over.
pub fn worst_against_worst(
    base: &[&Kernel],
    head: &[&Kernel],
    thresholds: &Thresholds,
) -> Vec<(usize, usize)> {
    let count = base.len().min(head.len());
    let (old, new) = (worst_first(base, count), worst_first(head, count));
    // For each base kernel, by rank, the rank of its head kernel.
    let mut partners: Vec<Option<usize>> = vec![None; count];
    if count <= LARGEST_MATCHED {
        let is_no_worse = |from: usize, to: usize| {
            let pair = Pair {
                base: base[old[from]],
                head: head[new[to]],
                thresholds,
            };
            !rules::worse(&pair).iter().any(|finding| finding.regression)
        };
        let allowed = |to: usize| {
            let mut ranks: Vec<_> = (0..count).filter(|&from| is_no_worse(from, to)).collect();
            ranks.sort_by_key(|from| from.abs_diff(to));
            ranks
        };
        let allowed: Vec<_> = (0..count).map(allowed).collect();
        // The best go first, so that a regression is laid on the worst.
        for to in (0..count).rev() {
            augment(to, &allowed, &mut partners, &mut vec![false; count]);
        }
    }
    let mut is_placed = vec![false; count];
    partners
        .iter()
        .flatten()
        .for_each(|&to| is_placed[to] = true);
    let mut unplaced = (0..count).filter(|&to| !is_placed[to]);
    let pairs = partners
        .iter()
        .enumerate()
        .filter_map(|(from, to)| Some((old[from], new[to.or_else(|| unplaced.next())?])));
    pairs.collect()
}

/// Finds a base kernel for `to`, moving others along if need be.
fn augment(
    to: usize,
    allowed: &[Vec<usize>],
    partners: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    let free = allowed[to]
        .iter()
        .copied()
        .find(|&from| partners[from].is_none());
    let from = free.or_else(|| {
        allowed[to].iter().copied().find(|&from| {
            !std::mem::replace(&mut tried[from], true)
                && partners[from].is_some_and(|other| augment(other, allowed, partners, tried))
        })
    });
    from.map(|from| partners[from] = Some(to)).is_some()
}

fn worst_first(kernels: &[&Kernel], count: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..kernels.len()).collect();
    order.sort_by_cached_key(|&index| {
        let kernel = kernels[index];
        Reverse((
            kernel
                .figures
                .spills
                .map(|spills| spills.store_bytes.max(spills.load_bytes)),
            kernel.local_bytes(),
            Reverse(kernel.occupancy.map(|occupancy| occupancy.warps)),
            kernel.figures.registers,
            kernel.shared_bytes(),
        ))
    });
    order.truncate(count);
    order
}
