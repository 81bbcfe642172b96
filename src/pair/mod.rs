//! Names, and which base kernel is which head kernel.
//!
//! Each step sorts the kernels that are still free into buckets by some key, and settles the
//! buckets that hold both sides. The surest keys come first.

mod closest;
mod names;
mod pool;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

pub use names::{Name, display_name, function_name, plain_name, stable_name};
use pool::{Kernel, Matcher, Pool, sides};

/// What pairing knows of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<'a> {
    pub symbol: &'a str,
    pub arch: &'a str,
    /// Below its side's root. It only breaks ties.
    pub file: &'a str,
    /// The version-less name of the binary that holds it.
    pub library: Option<&'a str>,
    /// Equal digests mean equal code; unequal ones mean nothing.
    pub digest: [u8; 32],
}

/// Indices into the two sides. Each occurs exactly once, and every list is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pairing {
    /// Base, then head.
    pub pairs: Vec<(usize, usize)>,
    pub groups: Vec<Group>,
    pub added: Vec<usize>,
    pub removed: Vec<usize>,
}

/// Kernels that nothing tells apart, to be compared worst against worst. Neither side is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    pub base: Vec<usize>,
    pub head: Vec<usize>,
}

pub fn pair(base: &[Candidate], head: &[Candidate]) -> Pairing {
    let kernels = Kernel::both_sides(base, head);
    let all: Vec<&Kernel> = kernels.iter().collect();
    let mut matcher = Matcher::new(base.len(), head.len());
    matcher.each(&all, |kernel| kernel.library, within_library);

    // A renamed library, or a kernel that moved to another. Several libraries with the same
    // kernels are builds for different toolkits, between which nothing is guessed.
    matcher.each(&all, Kernel::name_and_arch, |matcher, pool| {
        matcher.each(pool, |kernel| kernel.digest, Matcher::pair_in_order);
        matcher.pair_if_alone(pool);
    });
    matcher.finish()
}

fn within_library(matcher: &mut Matcher, pool: &Pool) {
    let symbol_and_code = |kernel| Kernel::with_code(kernel, kernel.symbol);
    matcher.each(pool, symbol_and_code, same_code);
    renumbered_lambdas(matcher, pool);
    matcher.each(pool, |kernel| (kernel.symbol, kernel.arch), by_file);

    demangle(&matcher.free(pool));
    matcher.each(pool, Kernel::name_and_arch, same_name);
    // `sm_90` became `sm_90a`.
    let generation = |kernel| (Kernel::stable_name(kernel), Kernel::generation(kernel));
    matcher.each(pool, generation, by_file);
    across_architectures(matcher, pool, Kernel::stable_name, by_file);

    renamed(matcher, pool);
    let template = |kernel| Kernel::name(kernel).template();
    let instance = |kernel| (template(kernel), Kernel::generation(kernel));
    matcher.each(pool, instance, closest::settle);
    across_architectures(matcher, pool, template, closest::settle);
}

/// Fills in the names on all cores, ahead of the steps that read them.
fn demangle(pool: &Pool) {
    let (base, head) = sides(pool);
    if !base.is_empty() && !head.is_empty() {
        pool.par_iter().for_each(|kernel| _ = kernel.name());
    }
}

fn same_name(matcher: &mut Matcher, pool: &Pool) {
    matcher.each(pool, |kernel| kernel.digest, same_code);
    by_file(matcher, pool);
}

/// Any order gives the same verdict, as the code is the same; the file keeps the report natural.
fn same_code(matcher: &mut Matcher, pool: &Pool) {
    if !matcher.pair_if_alone(pool) {
        matcher.each(pool, |kernel| kernel.file, Matcher::pair_in_order);
        matcher.pair_in_order(pool);
    }
}

/// Kernels of one name: the same file, a moved file, a renamed file, and then whatever is left.
fn by_file(matcher: &mut Matcher, pool: &Pool) {
    if matcher.pair_if_alone(pool) {
        return;
    }
    for parts in [usize::MAX, 4, 3, 2, 1] {
        let path_end = |kernel| Kernel::path_end(kernel, parts);
        matcher.each(pool, path_end, Matcher::pair_or_group);
    }
    matcher.each(pool, Kernel::folder, Matcher::pair_or_group);
    matcher.pair_or_group(pool);
}

/// Lambdas are numbered in order, so a new one takes the symbol of the one after it.
fn renumbered_lambdas(matcher: &mut Matcher, pool: &Pool) {
    let mut lambdas = matcher.free(pool);
    lambdas.retain(|kernel| kernel.symbol.contains("Ul") || kernel.symbol.contains("_tag"));
    let unnumbered = |kernel| {
        let name = Kernel::stable_name(kernel);
        let is_lambda = name.contains("{lambda(") || name.contains("__nv_dl_tag<");
        let key = if is_lambda {
            name.replace(|c: char| c.is_ascii_digit(), "")
        } else {
            name.to_owned()
        };
        Kernel::with_code(kernel, key)
    };
    matcher.each(&lambdas, unnumbered, same_code);
}

/// Settles what is built for just one architecture on each side, whichever that is.
fn across_architectures<'a, K: Eq + std::hash::Hash>(
    matcher: &mut Matcher,
    pool: &Pool<'a>,
    key: impl Fn(&'a Kernel<'a>) -> K,
    settle: impl Fn(&mut Matcher, &Pool<'a>),
) {
    // The paired kernels count too. They are demangled only if it comes to that.
    let mut in_several: Option<HashSet<K>> = None;
    matcher.each(pool, &key, |matcher, bucket| {
        let in_several = in_several.get_or_insert_with(|| {
            demangle(pool);
            let mut first = HashMap::default();
            let others = pool.iter().filter(|&&kernel| {
                let side = (key(kernel), kernel.is_head);
                *first.entry(side).or_insert(kernel.arch) != kernel.arch
            });
            others.map(|kernel| key(kernel)).collect()
        });
        if !in_several.contains(&key(bucket[0])) {
            settle(matcher, bucket);
        }
    });
}

/// The same code under another name.
fn renamed(matcher: &mut Matcher, pool: &Pool) {
    let template = |kernel| Kernel::name(kernel).template();
    let mut templates: Option<HashSet<_>> = None;
    let free = matcher.free(pool);
    let code = |kernel| Kernel::with_code(kernel, ());
    matcher.each(&free, code, |matcher, bucket| {
        if matcher.pair_if_alone(bucket) {
            return;
        }
        matcher.each(bucket, template, same_code);
        // Those with a relative on the other side go last: a later step may need them.
        let templates = templates.get_or_insert_with(|| {
            let sided = free.iter().map(|kernel| (template(kernel), kernel.is_head));
            sided.collect()
        });
        let mut rest = matcher.free(bucket);
        rest.sort_by_cached_key(|kernel| {
            let has_relative = templates.contains(&(template(kernel), !kernel.is_head));
            (kernel.is_head, has_relative)
        });
        same_code(matcher, &rest);
    });
}
