//! Instances of one function whose template arguments or parameters changed.

use foldhash::{HashMap, HashSet};

use super::pool::{Kernel, Matcher, Pool, sides};

/// The most steps of edit distance for each kernel of a pool, and for a pool of any size.
/// Past them the kernels are compared as a group, so that pairing stays linear.
const STEPS_PER_KERNEL: usize = 2_000;
const STEPS_PER_POOL: usize = 100_000;

pub fn settle(matcher: &mut Matcher, pool: &Pool) {
    matcher.each(pool, |kernel| kernel.file, among);
    among(matcher, &matcher.free(pool));
}

fn among(matcher: &mut Matcher, pool: &Pool) {
    if matcher.pair_if_alone(pool) {
        return;
    }
    let if_alone = |matcher: &mut Matcher, pool: &Pool| _ = matcher.pair_if_alone(pool);
    matcher.each(pool, |kernel| kernel.name().plain(), if_alone);
    by_kept_words(matcher, pool, From::Start, if_alone);
    by_kept_words(matcher, pool, From::End, if_alone);
    by_kept_words(matcher, pool, From::Start, by_distance);
    by_distance(matcher, pool);
    // `k<float, *>` is not grouped with `k<double, *>` while both have their like.
    by_kept_words(matcher, pool, From::Start, Matcher::pair_or_group);
    matcher.pair_or_group(pool);
}

#[derive(Clone, Copy, PartialEq)]
enum From {
    Start,
    End,
}

fn words(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    let parts = name.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-' | '*' | '&'));
    parts.filter(|word| !word.is_empty())
}

/// Buckets by the words that both sides still have in that position: when `k<A, 64>` becomes
/// `k<A, 128>` for thousands of `A`, only `A` is left of each name.
fn by_kept_words<'a>(
    matcher: &mut Matcher,
    pool: &Pool<'a>,
    from: From,
    settle: impl FnMut(&mut Matcher, &Pool<'a>),
) {
    let placed = |kernel: &'a Kernel<'a>| {
        let mut words = words(kernel.name().plain());
        let ordered = std::iter::from_fn(move || match from {
            From::Start => words.next(),
            From::End => words.next_back(),
        });
        ordered.enumerate()
    };
    let free = matcher.free(pool);
    let (base, head) = sides(&free);
    if base.is_empty() || head.is_empty() {
        return;
    }
    let in_base: HashSet<_> = base.iter().flat_map(|kernel| placed(kernel)).collect();
    let in_head = head.iter().flat_map(|kernel| placed(kernel));
    let kept: HashSet<_> = in_head.filter(|word| in_base.contains(word)).collect();
    let key = |kernel| -> Vec<_> { placed(kernel).filter(|word| kept.contains(word)).collect() };
    matcher.each(&free, key, settle);
}

/// Pairs kernels that are nearer to each other than either is to any other.
fn by_distance(matcher: &mut Matcher, pool: &Pool) {
    let free = matcher.free(pool);
    let (base, head) = sides(&free);
    let length = |side: &Pool| -> usize {
        let counts = side
            .iter()
            .map(|kernel| words(kernel.stable_name()).count());
        counts.sum()
    };
    let steps = length(base).saturating_mul(length(head));
    if steps == 0 || steps > STEPS_PER_POOL + STEPS_PER_KERNEL * free.len() {
        return;
    }

    let mut numbers = HashMap::default();
    let [base_words, head_words] = [base, head].map(|side| -> Vec<Vec<usize>> {
        let mut number = |word| {
            let next = numbers.len();
            *numbers.entry(word).or_insert(next)
        };
        let names = side.iter().map(|kernel| words(kernel.stable_name()));
        names.map(|name| name.map(&mut number).collect()).collect()
    });
    let row = |from: &Vec<usize>| -> Vec<usize> {
        let distance = |to| strsim::generic_levenshtein(from, to);
        head_words.iter().map(distance).collect()
    };
    let distances: Vec<_> = base_words.iter().map(row).collect();
    for (at, row) in distances.iter().enumerate() {
        if let Some(nearest) = only_least(row.iter().copied())
            && only_least(distances.iter().map(|row| row[nearest])) == Some(at)
        {
            matcher.pair(base[at], head[nearest]);
        }
    }
}

/// The position of the least value, unless it is tied.
fn only_least(values: impl Iterator<Item = usize> + Clone) -> Option<usize> {
    let least = values.clone().min()?;
    let mut positions = values.enumerate().filter(|&(_, value)| value == least);
    let (first, _) = positions.next()?;
    positions.next().is_none().then_some(first)
}
