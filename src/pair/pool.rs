//! The bookkeeping that all steps of pairing share.

use std::hash::Hash;
use std::ops::Deref;
use std::sync::OnceLock;

use foldhash::{HashMap, HashMapExt};

use super::{Candidate, Group, Name, Pairing};

/// Some kernels of both sides, those of the base first.
pub type Pool<'a> = [&'a Kernel<'a>];

pub fn sides<'p, 'a>(pool: &'p Pool<'a>) -> (&'p Pool<'a>, &'p Pool<'a>) {
    pool.split_at(pool.partition_point(|kernel| !kernel.is_head))
}

/// A candidate with its place, and its name once that is needed.
pub struct Kernel<'a> {
    candidate: &'a Candidate<'a>,
    pub is_head: bool,
    index: usize,
    name: OnceLock<Name>,
}

impl<'a> Deref for Kernel<'a> {
    type Target = Candidate<'a>;

    fn deref(&self) -> &Candidate<'a> {
        self.candidate
    }
}

impl<'a> Kernel<'a> {
    pub fn both_sides(base: &'a [Candidate], head: &'a [Candidate]) -> Vec<Self> {
        let side = |candidates: &'a [Candidate], is_head| {
            let numbered = candidates.iter().enumerate();
            numbered.map(move |(index, candidate)| Self {
                candidate,
                is_head,
                index,
                name: OnceLock::new(),
            })
        };
        side(base, false).chain(side(head, true)).collect()
    }

    pub fn name(&self) -> &Name {
        self.name.get_or_init(|| Name::of(self.symbol))
    }

    pub fn stable_name(&self) -> &str {
        self.name().stable()
    }

    pub fn name_and_arch(&self) -> (&str, &str) {
        (self.stable_name(), self.arch)
    }

    /// A key that also demands the same code for the same architecture.
    pub fn with_code<K>(&self, key: K) -> (K, &str, &[u8; 32]) {
        (key, self.arch, &self.digest)
    }

    /// The architecture without its variant.
    pub fn generation(&self) -> &str {
        self.arch.trim_end_matches(['a', 'f'])
    }

    pub fn path_end(&self, parts: usize) -> &str {
        let slash = self.file.rmatch_indices('/').nth(parts - 1);
        slash.map_or(self.file, |(at, _)| &self.file[at + 1..])
    }

    pub fn folder(&self) -> &str {
        self.file.rsplit_once('/').map_or("", |(folder, _)| folder)
    }
}

/// The pairing so far.
pub struct Matcher {
    /// By side, then index.
    taken: [Vec<bool>; 2],
    pairing: Pairing,
}

impl Matcher {
    pub fn new(base: usize, head: usize) -> Self {
        Self {
            taken: [vec![false; base], vec![false; head]],
            pairing: Pairing::default(),
        }
    }

    fn is_free(&self, kernel: &Kernel) -> bool {
        !self.taken[usize::from(kernel.is_head)][kernel.index]
    }

    fn take(&mut self, kernel: &Kernel) -> usize {
        self.taken[usize::from(kernel.is_head)][kernel.index] = true;
        kernel.index
    }

    pub fn free<'a>(&self, pool: &Pool<'a>) -> Vec<&'a Kernel<'a>> {
        let kernels = pool.iter().copied();
        kernels.filter(|kernel| self.is_free(kernel)).collect()
    }

    /// Calls `settle` on each set of free kernels that have one key and are from both sides.
    pub fn each<'a, K: Eq + Hash>(
        &mut self,
        pool: &Pool<'a>,
        key: impl Fn(&'a Kernel<'a>) -> K,
        mut settle: impl FnMut(&mut Self, &Pool<'a>),
    ) {
        let free = self.free(pool);
        let (base, head) = sides(&free);
        if base.is_empty() || head.is_empty() {
            return;
        }
        let mut buckets = HashMap::with_capacity(base.len());
        let mut numbered = Vec::with_capacity(free.len());
        for &kernel in base {
            let next = buckets.len();
            numbered.push((*buckets.entry(key(kernel)).or_insert(next), kernel));
        }
        let shared = |&kernel| Some((*buckets.get(&key(kernel))?, kernel));
        numbered.extend(head.iter().filter_map(shared));
        numbered.sort_by_key(|&(bucket, _)| bucket);

        let mut members = Vec::new();
        for bucket in numbered.chunk_by(|a, b| a.0 == b.0) {
            if bucket.last().is_some_and(|(_, kernel)| kernel.is_head) {
                members.clear();
                members.extend(bucket.iter().map(|&(_, kernel)| kernel));
                settle(self, &members);
            }
        }
    }

    pub fn pair(&mut self, base: &Kernel, head: &Kernel) {
        let pair = (self.take(base), self.take(head));
        self.pairing.pairs.push(pair);
    }

    /// Pairs the free kernels if there is exactly one on each side.
    pub fn pair_if_alone(&mut self, pool: &Pool) -> bool {
        let mut free = pool.iter().filter(|kernel| self.is_free(kernel));
        match (free.next(), free.next(), free.next()) {
            (Some(base), Some(head), None) if !base.is_head && head.is_head => {
                self.pair(base, head);
                true
            }
            _ => false,
        }
    }

    pub fn pair_in_order(&mut self, pool: &Pool) {
        let free = self.free(pool);
        let (base, head) = sides(&free);
        for (base, head) in base.iter().zip(head) {
            self.pair(base, head);
        }
    }

    pub fn pair_or_group(&mut self, pool: &Pool) {
        let free = self.free(pool);
        match sides(&free) {
            ([], _) | (_, []) => {}
            ([base], [head]) => self.pair(base, head),
            (base, head) => {
                let group = Group {
                    base: base.iter().map(|kernel| self.take(kernel)).collect(),
                    head: head.iter().map(|kernel| self.take(kernel)).collect(),
                };
                self.pairing.groups.push(group);
            }
        }
    }

    pub fn finish(mut self) -> Pairing {
        let [removed, added] = self.taken.map(|taken| {
            let indices = 0..taken.len();
            indices.filter(|&index| !taken[index]).collect()
        });
        self.pairing.pairs.sort_unstable();
        self.pairing.groups.sort_unstable();
        Pairing {
            added,
            removed,
            ..self.pairing
        }
    }
}
