//! The first pass of a comparison: every kernel's name and digest, and no text kept.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::inspect::Inspector;
use super::measure::largest_first;
use super::problems::Builds;
use super::side::{Facts, Listed, Opened, Side};
use crate::input::{PtxSource, Unit};
use crate::model::Problem;
use crate::pair::Candidate;
use crate::ptx::Digest;

pub struct Catalogue<'a> {
    pub side: &'a Side<'a>,
    /// One for each of the side's units.
    pub modules: Vec<Surveyed>,
    pub kernels: Vec<Row>,
}

pub struct Surveyed {
    pub facts: Facts,
    /// Those outside its kernels' bodies; none for a module that is the same on both sides.
    pub problems: Vec<Problem>,
    pub unknown: BTreeSet<String>,
}

#[derive(Clone)]
pub struct Row {
    pub module: usize,
    pub listed: Listed,
    pub digest: Digest,
    repeat_key: Option<Digest>,
}

type Survey = (usize, Surveyed, Vec<Row>);

/// Returns the base's catalogue and the head's.
pub fn survey<'a>(base: &'a Side, head: &'a Side) -> Result<[Catalogue<'a>; 2]> {
    let sides = [base, head];
    let unit = |side: usize, index: Option<usize>| {
        index.map(|index| (index, &sides[side].inputs.units[index]))
    };
    let size = |couple: &[Option<usize>; 2]| {
        (0..2)
            .filter_map(|side| unit(side, couple[side]))
            .map(|(_, unit)| unit.size)
            .sum()
    };
    let surveyed = largest_first(&couples(base, head), size, |&[old, new]| {
        survey_couple(sides, unit(0, old), unit(1, new))
    })?;
    let (old, new): (Vec<_>, Vec<_>) = surveyed.into_iter().unzip();
    Ok([
        Catalogue::new(base, old).context("the baseline")?,
        Catalogue::new(head, new)?,
    ])
}

/// The units of the two sides, those of one path together.
fn couples(base: &Side, head: &Side) -> Vec<[Option<usize>; 2]> {
    let mut by_path: HashMap<&str, Vec<usize>> = HashMap::default();
    for (index, unit) in base.inputs.units.iter().enumerate().rev() {
        by_path.entry(&unit.relative).or_default().push(index);
    }
    let heads = head.inputs.units.iter().enumerate();
    let mut couples: Vec<_> = heads
        .map(|(index, unit)| {
            [
                by_path.get_mut(&*unit.relative).and_then(Vec::pop),
                Some(index),
            ]
        })
        .collect();
    let mut gone: Vec<_> = by_path
        .into_values()
        .flatten()
        .map(|index| [Some(index), None])
        .collect();
    gone.sort_unstable();
    couples.extend(gone);
    couples
}

fn survey_couple<'a>(
    [base, head]: [&'a Side; 2],
    old: Option<(usize, &'a Unit)>,
    new: Option<(usize, &'a Unit)>,
) -> Result<(Option<Survey>, Option<Survey>)> {
    let [old_source, new_source] = [old, new].map(|unit| {
        unit.filter(|(_, unit)| unit.cubin.is_none())
            .and_then(|(_, unit)| unit.ptx.as_ref())
    });
    let new_text = new_source.map(PtxSource::load).transpose()?;
    let old_text = old_source
        .map_or(Ok(None), |source| source.load_unless(new_text.as_deref()))
        .context("the baseline")?;
    if let (Some((old_index, old_unit)), Some((new_index, new_unit))) = (old, new)
        && old_source.is_some()
        && old_text.is_none()
    {
        // Most files of a pull request end here: indexed once, and never lexed.
        let opened = Opened::from_text(head, new_unit, new_text)?;
        let new = survey_unit(&opened, new_index, Some(new_index))?;
        let old = survey_unit(
            &opened.reopen_as(base, old_unit)?,
            old_index,
            Some(new_index),
        )?;
        return Ok((Some(old), Some(new)));
    }
    let open = |side, unit: Option<(usize, &'a Unit)>, text| {
        unit.map(|(index, unit)| anyhow::Ok((index, Opened::from_text(side, unit, text)?)))
            .transpose()
    };
    let (new, old) = rayon::join(|| open(head, new, new_text), || open(base, old, old_text));
    let (new, old) = (new?, old.context("the baseline")?);
    let modules =
        [&new, &old].map(|side| side.as_ref().and_then(|(_, opened)| opened.module.as_ref()));
    if let [Some(new), Some(old)] = modules {
        let definitions: Vec<_> = new.definitions().collect();
        definitions
            .into_par_iter()
            .for_each(|id| new.scan_with_namesake(id, old));
    }
    let alone = |side: Option<(usize, Opened)>| {
        side.map(|(index, opened)| survey_unit(&opened, index, None))
            .transpose()
    };
    let (new, old) = rayon::join(|| alone(new), || alone(old));
    let new = new?;
    Ok((old.context("the baseline")?, new))
}

/// The kernels of `twins`, a couple with the same text, get digests that match only each other.
fn survey_unit(opened: &Opened, module: usize, twins: Option<usize>) -> Result<Survey> {
    let rows = opened.list().into_par_iter().map(|listed| {
        let digest = match twins {
            Some(couple) => {
                let mut digest = [0; 32];
                digest[..8].copy_from_slice(&(couple as u64).to_le_bytes());
                digest[8..16].copy_from_slice(&(listed.position as u64).to_le_bytes());
                digest
            }
            None => opened.digest(listed.position),
        };
        Row {
            module,
            digest,
            repeat_key: opened.repeat_key(&listed),
            listed,
        }
    });
    let rows = rows.collect();
    let inspector = twins.is_none().then(|| Inspector::new(opened)).flatten();
    let problems = inspector
        .as_ref()
        .map(Inspector::module_problems)
        .transpose()?
        .unwrap_or_default();
    let unknown = inspector.map(Inspector::into_unknown).unwrap_or_default();
    Ok((
        module,
        Surveyed {
            facts: opened.facts.clone(),
            problems,
            unknown,
        },
        rows,
    ))
}

impl<'a> Catalogue<'a> {
    fn new(side: &'a Side, surveys: Vec<Option<Survey>>) -> Result<Self> {
        let mut surveys: Vec<_> = surveys.into_iter().flatten().collect();
        surveys.sort_unstable_by_key(|(index, _, _)| *index);
        let mut catalogue = Self {
            side,
            modules: Vec::new(),
            kernels: Vec::new(),
        };
        let mut seen = HashSet::default();
        for (_, module, rows) in surveys {
            catalogue.modules.push(module);
            catalogue.kernels.extend(
                rows.into_iter()
                    .filter(|row| row.repeat_key.is_none_or(|key| seen.insert(key))),
            );
        }
        side.check_size(
            catalogue.kernels.len(),
            catalogue.modules.iter().map(|module| &module.facts),
        )?;
        Ok(catalogue)
    }

    pub fn facts(&self, kernel: usize) -> &Facts {
        &self.modules[self.kernels[kernel].module].facts
    }

    pub fn symbol(&self, kernel: usize) -> &str {
        &self.kernels[kernel].listed.identity.symbol
    }

    /// Builds pair by their own target, which `--arch` would make all alike.
    pub fn candidates(&self) -> Vec<Candidate<'_>> {
        let candidates = self.kernels.iter().enumerate().map(|(index, row)| {
            let unit = &self.side.inputs.units[row.module];
            Candidate {
                symbol: self.symbol(index),
                arch: &self.facts(index).target,
                file: &unit.relative,
                library: unit.library.as_deref(),
                digest: row.digest,
            }
        });
        candidates.collect()
    }

    pub fn builds(&self) -> Builds {
        Builds::new(self.kernels.iter().map(|row| {
            (
                &row.listed.identity.symbol,
                &self.modules[row.module].facts.target,
            )
        }))
    }
}
