//! Counts a kernel once for each library and architecture, however many files hold it.
//!
//! A build folder has the same kernel as PTX, cubin, object and library. Nothing is dropped
//! unless what is kept is shown to be the same code, or what the linker made of it.

use std::hash::Hash;
use std::mem;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use memchr::memmem;
use rayon::prelude::*;

use super::name::{without_extension, without_extensions};
use super::{Compiled, PtxSource, Unit};
use crate::cubin::Kernel;

pub fn count_once(units: Vec<Unit>) -> Result<Vec<Unit>> {
    if !units
        .iter()
        .any(|unit| unit.cubin.is_some() || is_embedded(unit))
    {
        return Ok(units);
    }
    let (loose, mut units): (Vec<_>, Vec<_>) =
        units.into_iter().partition(|unit| unit.library.is_none());
    units.extend(follow_linker(loose)?);
    let mut units = join_siblings(drop_repeated_ptx(units))?;
    drop_unlinked(&mut units);
    drop_repeated_kernels(&mut units);
    units.retain(|unit| {
        unit.cubin
            .as_ref()
            .is_none_or(|cubin| !cubin.kernels.is_empty())
    });
    Ok(units)
}

/// Gives the device linker's output the PTX of its inputs, as one unit for each of those.
pub fn follow_linker(units: Vec<Unit>) -> Result<Vec<Unit>> {
    let is_bare = |unit: &Unit| unit.ptx.is_none() && !unit.relocatable;
    let wanted: HashSet<_> = units
        .iter()
        .filter(|unit| is_bare(unit))
        .filter_map(arch)
        .collect();
    let lenders: Vec<_> = units
        .iter()
        .filter(|unit| {
            unit.relocatable
                && unit.ptx.is_some()
                && arch(unit).is_some_and(|arch| wanted.contains(arch))
        })
        .cloned()
        .collect();
    let outlines: Vec<_> = lenders.par_iter().map(Outline::of).collect();
    let mut homes = HashMap::default();
    for (index, outline) in outlines.into_iter().enumerate().rev() {
        homes.extend(
            outline?
                .kernels
                .into_iter()
                .map(|symbol| ((arch(&lenders[index]), symbol), index)),
        );
    }

    let mut linked = Vec::with_capacity(units.len());
    for mut unit in units {
        if is_bare(&unit)
            && !homes.is_empty()
            && let Some(cubin) = &mut unit.cubin
        {
            let mut by_lender = std::collections::BTreeMap::<_, Vec<_>>::new();
            for kernel in mem::take(&mut cubin.kernels) {
                let home = homes.get(&(Some(&*cubin.arch), kernel.symbol.clone()));
                by_lender.entry(home.copied()).or_default().push(kernel);
            }
            let cubin = cubin.clone();
            linked.extend(by_lender.into_iter().map(|(lender, kernels)| {
                let part = Unit {
                    cubin: Some(Compiled {
                        kernels,
                        ..cubin.clone()
                    }),
                    ..unit.clone()
                };
                match lender {
                    Some(index) => part.with_ptx_of(&lenders[index]),
                    None => part,
                }
            }));
        } else {
            linked.push(unit);
        }
    }
    Ok(linked)
}

/// Drops PTX outside libraries that has no cubin, if a binary embeds the same tokens.
fn drop_repeated_ptx(units: Vec<Unit>) -> Vec<Unit> {
    let may_go = |unit: &Unit| unit.library.is_none() && unit.cubin.is_none();
    let in_several_files = units.iter().any(|unit| unit.path != units[0].path);
    if !(in_several_files && units.iter().any(may_go) && units.iter().any(is_embedded)) {
        return units;
    }
    let tokens = |unit: &Unit| {
        let ptx = unit
            .ptx
            .as_ref()
            .filter(|ptx| ptx.is_embedded() || may_go(unit))?;
        // What cannot be loaded stays, and is reported when it is needed.
        Some(hash_tokens(&ptx.load().ok()?))
    };
    let hashes: Vec<_> = units.par_iter().map(tokens).collect();
    let mut order: Vec<_> = (0..units.len()).collect();
    order.sort_by_key(|&index| (may_go(&units[index]), !is_embedded(&units[index])));
    let mut kept = HashMap::<_, HashSet<&[String]>>::default();
    let mut repeats = HashSet::default();
    for index in order {
        let (unit, Some(hash)) = (&units[index], hashes[index]) else {
            continue;
        };
        // A PTX file records no options, while two binaries may differ in theirs alone.
        let is_repeat = match is_embedded(unit) {
            true => !kept.entry(hash).or_default().insert(&unit.ptxas_args),
            false => kept.contains_key(&hash),
        };
        if is_repeat && may_go(unit) {
            repeats.insert(index);
        }
    }
    without(units, &repeats)
}

/// Makes one unit of a PTX file and the cubin beside it, as Triton and `nvcc --keep` leave them.
fn join_siblings(mut units: Vec<Unit>) -> Result<Vec<Unit>> {
    let bare = units
        .iter()
        .enumerate()
        .filter(|(_, unit)| unit.ptx.is_none());
    let mut cubins = HashMap::<_, HashMap<_, _>>::default();
    for (index, unit) in bare {
        let Some(cubin) = &unit.cubin else { continue };
        let outline = Outline::new(
            &cubin.arch,
            cubin.kernels.iter().map(|kernel| &*kernel.symbol),
        );
        cubins
            .entry(without_extensions(&unit.path))
            .or_default()
            .entry(outline)
            .or_insert_with(Vec::new)
            .push(index);
    }
    let sibling = |(index, unit): (usize, &Unit)| {
        let beside = cubins
            .get(without_extensions(&unit.path))
            .filter(|_| unit.ptx.is_some() && !is_embedded(unit))?;
        Outline::of(unit)
            .map(|outline| beside.get(&outline).map(|cubins| (index, cubins)))
            .transpose()
    };
    let found: Vec<_> = units.par_iter().enumerate().filter_map(sibling).collect();
    let mut claims = HashMap::<_, Vec<_>>::default();
    for pair in found {
        let (ptx, cubins) = pair?;
        claims.entry(cubins).or_default().push(ptx);
    }
    let mut pairs = Vec::new();
    for (cubins, ptx_files) in claims {
        // Among `k.v1.ptx` and `k.v2.ptx`, only the whole name tells which is whose.
        let by_name: HashMap<_, _> = cubins
            .iter()
            .map(|&cubin| (without_extension(&units[cubin].path), cubin))
            .collect();
        let only = (ptx_files.len() == 1).then_some(cubins[0]);
        pairs.extend(ptx_files.into_iter().filter_map(|ptx| {
            Some((
                ptx,
                by_name
                    .get(without_extension(&units[ptx].path))
                    .copied()
                    .or(only)?,
            ))
        }));
    }
    let mut joined = HashSet::default();
    for (ptx, cubin) in pairs {
        if joined.insert(cubin) {
            let binary = mem::take(&mut units[cubin]);
            let unit = &mut units[ptx];
            (unit.cubin, unit.library, unit.relocatable) =
                (binary.cubin, binary.library, binary.relocatable);
        }
    }
    Ok(without(units, &joined))
}

/// Drops relocatable kernels that the device linker has since finished.
fn drop_unlinked(units: &mut [Unit]) {
    let is_unlinked = |unit: &Unit| unit.cubin.as_ref().is_some_and(|cubin| cubin.relocatable);
    let (mut unlinked, linked): (Vec<_>, Vec<_>) =
        units.iter_mut().partition(|unit| is_unlinked(unit));
    if unlinked.iter().all(|unit| kernels(unit).is_empty()) {
        return;
    }
    let mut seen = Seen::default();
    for unit in &linked {
        for kernel in kernels(unit) {
            seen.add(
                (
                    arch(unit).unwrap_or_default().to_owned(),
                    kernel.symbol.clone(),
                ),
                &unit.library,
            );
        }
    }
    for Unit { cubin, library, .. } in unlinked.iter_mut().map(|unit| &mut **unit) {
        if let Some(Compiled { arch, kernels, .. }) = cubin {
            kernels.retain(|kernel| !seen.has(&(arch.clone(), kernel.symbol.clone()), library));
        }
    }
}

/// Keeps one of each kernel's copies: with PTX if there is one, and else in a library.
fn drop_repeated_kernels(units: &mut [Unit]) {
    // Triton's specialisations may differ in their launch alone.
    let mut units: Vec<_> = units
        .iter_mut()
        .filter(|unit| !matches!(unit.triton(), Ok(Some(_))))
        .collect();
    units.sort_by_key(|unit| (unit.ptx.is_none(), unit.library.is_none()));
    let mut seen = Seen::default();
    for Unit { cubin, library, .. } in units {
        if let Some(Compiled { arch, kernels, .. }) = cubin {
            kernels.retain(|kernel| seen.add(identity(arch, kernel), library));
        }
    }
}

/// Each object's copy of a template has its own addresses of constants, so its code differs.
/// A mangled name with the same figures and size of code is the same kernel.
fn identity(arch: &str, kernel: &Kernel) -> impl Eq + Hash + use<> {
    let code = (!kernel.symbol.starts_with("_Z")).then_some(kernel.digest);
    (
        arch.to_owned(),
        kernel.symbol.clone(),
        kernel.numbers(),
        code,
    )
}

/// The libraries in which each kernel was seen. Outside any library, it stands for all of them.
struct Seen<K>(HashMap<K, HashSet<Option<String>>>);

impl<K> Default for Seen<K> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: Eq + Hash> Seen<K> {
    fn has(&self, key: &K, library: &Option<String>) -> bool {
        self.0
            .get(key)
            .is_some_and(|seen| library.is_none() || seen.contains(library) || seen.contains(&None))
    }

    /// Whether it is new.
    fn add(&mut self, key: K, library: &Option<String>) -> bool {
        !self.has(&key, library) && self.0.entry(key).or_default().insert(library.clone())
    }
}

/// The target and kernels of a module, by which a cubin is recognised as made from it.
#[derive(PartialEq, Eq, Hash)]
struct Outline {
    target: String,
    /// Sorted.
    kernels: Vec<String>,
}

impl Outline {
    fn new<'a>(target: &str, kernels: impl Iterator<Item = &'a str>) -> Self {
        let mut kernels: Vec<_> = kernels.map(str::to_owned).collect();
        kernels.sort();
        kernels.dedup();
        Self {
            target: target.to_owned(),
            kernels,
        }
    }

    /// A search suffices, at a fraction of a parse's cost: a stray match only prevents a merge.
    fn of(unit: &Unit) -> Result<Self> {
        let text = unit
            .ptx
            .as_ref()
            .map(PtxSource::load)
            .transpose()?
            .unwrap_or_default();
        let target = words_after(&text, ".target").next().unwrap_or_default();
        Ok(Self::new(target, words_after(&text, ".entry")))
    }
}

fn words_after<'a>(text: &'a str, directive: &'a str) -> impl Iterator<Item = &'a str> {
    memmem::find_iter(text.as_bytes(), directive).filter_map(move |at| {
        let rest = text[at + directive.len()..]
            .strip_prefix(char::is_whitespace)?
            .trim_start();
        rest.split(|c: char| !c.is_ascii_alphanumeric() && !"_$%".contains(c))
            .next()
    })
}

/// A fatbin keeps a module without its comments and indentation.
fn hash_tokens(text: &str) -> blake3::Hash {
    let code = text
        .lines()
        .map(|line| line.split("//").next().unwrap_or(line));
    let tokens: String = code.flat_map(str::split_ascii_whitespace).collect();
    blake3::hash(tokens.as_bytes())
}

fn without(units: Vec<Unit>, indices: &HashSet<usize>) -> Vec<Unit> {
    let kept = units
        .into_iter()
        .enumerate()
        .filter(|(index, _)| !indices.contains(index));
    kept.map(|(_, unit)| unit).collect()
}

fn arch(unit: &Unit) -> Option<&str> {
    Some(&unit.cubin.as_ref()?.arch)
}

fn kernels(unit: &Unit) -> &[Kernel] {
    unit.cubin.as_ref().map_or(&[], |cubin| &cubin.kernels)
}

fn is_embedded(unit: &Unit) -> bool {
    unit.ptx.as_ref().is_some_and(PtxSource::is_embedded)
}
