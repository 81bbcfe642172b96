//! Gets each distinct kernel assembled once: from the cache, or in batches on all cores.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use rayon::prelude::*;

use super::batch::{self, Form};
use super::{Argument, Cache, Ptxas};
use crate::model::Figures;
use crate::progress::Progress;
use crate::ptx::{Digest, ItemId, Module};

/// Starting ptxas costs as much as assembling about 5 KB, so smaller batches waste time.
const SMALLEST_BATCH_BYTES: u64 = 24 << 10;
/// Larger batches save nothing, and a long one at the end leaves cores idle.
const LARGEST_BATCH_BYTES: u64 = 512 << 10;

/// Everything besides a kernel that decides its figures.
#[derive(Clone)]
pub struct Setup {
    pub ptxas: Arc<Ptxas>,
    pub arch: String,
    pub flags: Vec<Argument>,
    pub relocatable: bool,
}

/// Names a kernel under a setup.
pub type Key = [u8; 32];

/// A kernel's figures, or why ptxas gave none. A refusal for lack of resources is a figure.
pub type Outcome = Result<Figures, String>;

impl Setup {
    pub fn key(&self, digest: &Digest) -> Key {
        let mut hasher = blake3::Hasher::new();
        let parts = [
            env!("CARGO_PKG_VERSION"),
            &self.ptxas.identity,
            &self.arguments().join(" "),
        ];
        hasher
            .update(parts.join("\0").as_bytes())
            .update(digest)
            .finalize()
            .into()
    }

    pub(super) fn arguments(&self) -> Vec<String> {
        let flags = self
            .flags
            .iter()
            .filter(|flag| !flag.is_compile_only())
            .map(Argument::as_str);
        let arguments = ["-v", "-arch", &self.arch]
            .into_iter()
            .chain(flags)
            .chain(self.relocatable.then_some("-c"));
        arguments.map(str::to_owned).collect()
    }

    pub(super) fn separates_functions(&self, module: &Module) -> bool {
        self.relocatable
            || module.header.is_debug()
            || self.flags.iter().any(Argument::separates_functions)
    }
}

pub struct Assembler<'a> {
    cache: Cache,
    batch_bytes: u64,
    /// `None` while some thread is at work on it.
    outcomes: Mutex<HashMap<Key, Option<Outcome>>>,
    progress: &'a dyn Progress,
}

impl<'a> Assembler<'a> {
    /// `total_bytes` is the size of all the kernels to come, which decides the size of a batch.
    pub fn new(cache: Cache, total_bytes: u64, progress: &'a dyn Progress) -> Self {
        let share = total_bytes / (rayon::current_num_threads() as u64 * 8);
        Self {
            cache,
            batch_bytes: share.clamp(SMALLEST_BATCH_BYTES, LARGEST_BATCH_BYTES),
            outcomes: Mutex::default(),
            progress,
        }
    }

    /// Assembles the kernels that neither the cache nor another call has. Their outcomes are
    /// ready once every call has returned.
    pub fn assemble(&self, module: &Module, setup: &Setup, kernels: &[(ItemId, Key)]) {
        let missing: Vec<_> = kernels
            .iter()
            .copied()
            .filter(|&(_, key)| self.claim(key))
            .collect();
        self.progress.expect(missing.len() as u64);
        let batches = self.batches(module, setup, missing);
        // A bridge hands the batches out in order, so the longest start first.
        batches.into_iter().par_bridge().for_each(|(batch, form)| {
            let (ids, keys): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
            let result =
                batch::assemble(module, setup, &ids, form).map_err(|error| format!("{error:#}"));
            for (index, &key) in keys.iter().enumerate() {
                let outcome = result
                    .as_ref()
                    .map(|figures| figures[index].clone())
                    .map_err(String::clone);
                // A refusal without figures may be about another kernel of the module.
                if let Ok(figures) = &outcome
                    && figures.source.is_exact()
                {
                    self.cache.put(key, figures);
                }
                self.outcomes().insert(key, Some(outcome));
            }
            self.progress.advance(ids.len() as u64);
        });
    }

    pub fn outcome(&self, key: &Key) -> Outcome {
        let outcome = self.outcomes().get(key).cloned().flatten();
        outcome.unwrap_or_else(|| Err("it was never given to ptxas".into()))
    }

    /// Whether it falls to the caller to assemble this kernel.
    fn claim(&self, key: Key) -> bool {
        match self.outcomes().entry(key) {
            std::collections::hash_map::Entry::Occupied(_) => return false,
            std::collections::hash_map::Entry::Vacant(free) => free.insert(None),
        };
        let Some(figures) = self.cache.get(key) else {
            return true;
        };
        self.outcomes().insert(key, Some(Ok(figures)));
        false
    }

    fn batches(
        &self,
        module: &Module,
        setup: &Setup,
        mut kernels: Vec<(ItemId, Key)>,
    ) -> Vec<(Vec<(ItemId, Key)>, Form)> {
        let bytes = |&(id, _): &(ItemId, Key)| module.item(id).span.len() as u64;
        let total: u64 = kernels.iter().map(bytes).sum();
        let is_all = !kernels.is_empty() && kernels.len() == module.kernels().count();
        if is_all && (total <= self.batch_bytes || kernels.len() == 1) {
            return vec![(kernels, Form::Whole)];
        }
        kernels.sort_by_key(|kernel| std::cmp::Reverse(bytes(kernel)));
        let (sliced, unsliced): (Vec<_>, Vec<_>) = kernels
            .into_iter()
            .partition(|&(id, _)| batch::can_slice(module, setup, &[id]));
        // Each run with `--entry` parses the whole module, so there is one for each core at most.
        let share = (module.text().len() / rayon::current_num_threads()) as u64;
        let mut batches = Vec::new();
        for (kernels, form, limit) in [
            (unsliced, Form::Entries, share.max(self.batch_bytes)),
            (sliced, Form::Slice, self.batch_bytes),
        ] {
            let mut filled = u64::MAX;
            for kernel in kernels {
                if filled >= limit {
                    batches.push((Vec::new(), form));
                    filled = 0;
                }
                filled += bytes(&kernel);
                batches
                    .last_mut()
                    .into_iter()
                    .for_each(|(batch, _)| batch.push(kernel));
            }
        }
        batches
    }

    fn outcomes(&self) -> MutexGuard<'_, HashMap<Key, Option<Outcome>>> {
        self.outcomes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
