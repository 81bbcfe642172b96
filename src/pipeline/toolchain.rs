//! Which ptxas, if any, each module gets.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, anyhow};

use super::side::Facts;
use super::{Exactness, Request};
use crate::model::Release;
use crate::progress::Progress;
use crate::ptxas::{Assembler, Cache, Need, Ptxas, Selector, Setup};

/// What a kernel asks of ptxas, together with those that it is compared with. Equal demands get
/// the same ptxas in the same mode, so that a difference in figures is the change's doing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Demand {
    toolkit: Option<Release>,
    needs: BTreeSet<Need>,
    pub relocatable: bool,
}

impl Demand {
    pub fn of<'a>(own: &'a Facts, partners: impl IntoIterator<Item = &'a Facts>) -> Self {
        let needs = own.need.iter().cloned().collect();
        let mut demand = Self {
            toolkit: own.toolkit,
            needs,
            relocatable: own.relocatable,
        };
        for partner in partners {
            demand.relocatable |= partner.relocatable;
            if changed_toolkit(own, partner).is_none() {
                demand.toolkit = demand.toolkit.or(partner.toolkit);
                demand.needs.extend(partner.need.iter().cloned());
            }
        }
        demand
    }
}

/// The two toolkits, if both are named and differ. A cubin names no build number.
pub fn changed_toolkit(base: &Facts, head: &Facts) -> Option<(Release, Release)> {
    let builds_differ = |old: Release, new: Release| {
        old.build
            .zip(new.build)
            .is_some_and(|(old, new)| old != new)
    };
    base.toolkit
        .zip(head.toolkit)
        .filter(|&(old, new)| old.version != new.version || builds_differ(old, new))
}

/// The toolkit that modules name, and what they need.
type Question = (Option<Release>, BTreeSet<Need>);
/// A failed installation is remembered too, so that it is tried once.
type Choice = Result<Option<Arc<Ptxas>>, String>;

pub struct Toolchain<'a> {
    request: &'a Request,
    pub progress: &'a dyn Progress,
    selector: Option<Selector<'a>>,
    chosen: Mutex<BTreeMap<Question, Choice>>,
}

impl<'a> Toolchain<'a> {
    pub fn new(request: &'a Request, progress: &'a dyn Progress) -> Result<Self> {
        let may_install = request.exactness == Exactness::Required && !request.offline;
        let selector = (request.exactness != Exactness::Estimate)
            .then(|| Selector::new(Cache::folder(), may_install, progress));
        Ok(Self {
            request,
            progress,
            selector: selector.transpose()?,
            chosen: Mutex::default(),
        })
    }

    pub fn assembler(&self, total_bytes: u64) -> Assembler<'a> {
        let cache = Cache::new(Cache::folder().filter(|_| !self.request.no_cache));
        Assembler::new(cache, total_bytes, self.progress)
    }

    /// How to assemble a module; `None` if its figures are to be estimated, or a cubin has them.
    pub fn choose(&self, demand: &Demand, facts: &Facts) -> Result<Option<Setup>> {
        let Some(need) = &facts.need else {
            return Ok(None);
        };
        // No one release spans every architecture.
        let ptxas = match self.remembered(demand.toolkit, demand.needs.clone()) {
            Ok(None) => self.remembered(demand.toolkit, [need.clone()].into()),
            choice => choice,
        };
        match ptxas.map_err(|message| anyhow!(message))? {
            Some(ptxas) => Ok(Some(Setup {
                ptxas,
                arch: need.arch.clone(),
                flags: facts.flags.clone(),
                relocatable: demand.relocatable,
            })),
            None if self.request.exactness == Exactness::Required => {
                let remedy = if self.request.offline {
                    "drop --offline, or name one"
                } else {
                    "choose another --arch, or name one"
                };
                let (file, version, arch) = (&facts.file, need.version, &need.arch);
                Err(anyhow!(
                    "{file}: found no ptxas that accepts PTX {version} for {arch}; {remedy} in PTXLINT_PTXAS"
                ))
            }
            None => Ok(None),
        }
    }

    /// The programs that were chosen, for the report.
    pub fn used(&self) -> Vec<String> {
        let chosen = self.chosen.lock().unwrap_or_else(PoisonError::into_inner);
        let names: BTreeSet<_> = chosen
            .values()
            .flatten()
            .flatten()
            .map(|ptxas| ptxas.to_string())
            .collect();
        let log = self
            .request
            .ptxas_log
            .as_ref()
            .map(|_| "a ptxas log".to_owned());
        log.into_iter().chain(names).collect()
    }

    fn remembered(&self, toolkit: Option<Release>, needs: BTreeSet<Need>) -> Choice {
        let Some(selector) = &self.selector else {
            return Ok(None);
        };
        let mut chosen = self.chosen.lock().unwrap_or_else(PoisonError::into_inner);
        let choose = |(toolkit, needs): &(_, _)| {
            selector
                .choose(*toolkit, needs)
                .map_err(|error| format!("{error:#}"))
        };
        chosen
            .entry((toolkit, needs))
            .or_insert_with_key(choose)
            .clone()
    }
}
