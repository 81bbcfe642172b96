//! Which base module is which head module. Nearly every entry point is `main`, so files decide.

use std::hash::Hash;

use foldhash::HashMap;

use crate::input::Shader;
use crate::spirv::EntryPoint;

pub fn modules(base: &[Shader], head: &[Shader]) -> Vec<Option<usize>> {
    let mut pairs = Pairs::new(base, head);
    pairs.by(|shader| &shader.relative);
    pairs.by(|shader| shader.module.digest);
    pairs.by(|shader| shader.relative.rsplit(['/', '!']).next());
    // One shader that replaces another is a different shader, unless it is all that there is.
    if base.len() == 1 && head.len() == 1 {
        pairs.by(|_| ());
    }
    pairs.by(|shader| {
        let names = shader.module.entry_points.iter().map(|entry| &*entry.name);
        let telling: Vec<_> = names.filter(|&name| name != "main").collect();
        let place = telling.is_empty().then_some(&shader.relative);
        (telling, place)
    });
    pairs.partners
}

pub fn entry_points(base: &[EntryPoint], head: &[EntryPoint]) -> Vec<Option<usize>> {
    let mut pairs = Pairs::new(base, head);
    pairs.by(|entry| (&entry.name, entry.model));
    pairs.by(|entry| entry.model);
    pairs.partners
}

struct Pairs<'a, T> {
    base: &'a [T],
    head: &'a [T],
    /// For each of the head, its index in the base.
    partners: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl<'a, T> Pairs<'a, T> {
    fn new(base: &'a [T], head: &'a [T]) -> Self {
        Self {
            base,
            head,
            partners: vec![None; head.len()],
            taken: vec![false; base.len()],
        }
    }

    /// Pairs those that are alone on their side with a key.
    fn by<K: Eq + Hash>(&mut self, key: impl Fn(&'a T) -> K) {
        let mut buckets = HashMap::<K, (Vec<usize>, Vec<usize>)>::default();
        for (index, item) in self
            .base
            .iter()
            .enumerate()
            .filter(|&(index, _)| !self.taken[index])
        {
            buckets.entry(key(item)).or_default().0.push(index);
        }
        for (index, item) in self
            .head
            .iter()
            .enumerate()
            .filter(|&(index, _)| self.partners[index].is_none())
        {
            buckets.entry(key(item)).or_default().1.push(index);
        }
        for (base, head) in buckets.values() {
            if let (&[base], &[head]) = (&base[..], &head[..]) {
                (self.partners[head], self.taken[base]) = (Some(base), true);
            }
        }
    }
}
