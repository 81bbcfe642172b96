//! One side of a run, and one of its modules while it is in memory.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result, anyhow, ensure};

use super::Request;
use crate::config::{Config, KernelName, LaunchSettings};
use crate::gpu::{Architecture, Target};
use crate::input::{self, Inputs, TritonLaunch, Unit};
use crate::model::{FileSummary, Identity, Release};
use crate::ptx::{Digest, ItemId, Module};
use crate::ptxas::{Argument, Ledger, Need};

/// Far above the largest libraries, which have some 100,000.
const MAX_KERNELS: usize = 2_000_000;
pub const MAX_CONSTANT_BYTES: u64 = 64 << 10;

pub struct Side<'a> {
    pub request: &'a Request,
    /// Its own, for launches and ptxas flags.
    pub config: &'a Config,
    pub inputs: Inputs,
    pub log: Option<Ledger>,
    /// How many files and kernels the configuration left out.
    pub excluded: AtomicUsize,
    paths: &'a [PathBuf],
}

/// What is remembered of a module once its text is dropped.
#[derive(Clone)]
pub struct Facts {
    pub file: Arc<str>,
    pub target: Arc<str>,
    /// What it is judged for.
    pub arch: Arc<str>,
    /// `None` where a cubin already has the figures.
    pub need: Option<Need>,
    pub toolkit: Option<Release>,
    /// Whether its build says that a linker will resolve its externs.
    pub is_for_linking: bool,
    /// Whether ptxas needs `-c`.
    pub relocatable: bool,
    pub flags: Vec<Argument>,
    pub constant_bytes: u64,
    pub triton: Option<TritonLaunch>,
    pub has_code: bool,
}

/// A kernel before it is measured.
#[derive(Clone)]
pub struct Listed {
    pub identity: Identity,
    /// Among the unit's kernels.
    pub position: usize,
    pub bytes: u64,
}

pub struct Opened<'a> {
    pub side: &'a Side<'a>,
    pub unit: &'a Unit,
    /// `None` for a cubin whose PTX is absent or not needed.
    pub module: Option<Module>,
    pub facts: Facts,
    /// The module's kernels; empty for a cubin, whose own list counts.
    ids: Vec<ItemId>,
}

impl<'a> Side<'a> {
    pub fn head(request: &'a Request) -> Result<Self> {
        Self::new(
            request,
            &request.head,
            &request.config,
            request.ptxas_log.as_deref(),
        )
    }

    pub fn base(request: &'a Request) -> Result<Option<Self>> {
        let new = |path| {
            Self::new(
                request,
                std::slice::from_ref(path),
                request.gate(),
                request.baseline_ptxas_log.as_deref(),
            )
        };
        request
            .baseline
            .as_ref()
            .map(new)
            .transpose()
            .context("the baseline")
    }

    fn new(
        request: &'a Request,
        paths: &'a [PathBuf],
        config: &'a Config,
        log: Option<&str>,
    ) -> Result<Self> {
        let excluded = AtomicUsize::new(0);
        let skip = |path: &str| {
            let skip = request.gate().exclude.has_file(path);
            excluded.fetch_add(skip.into(), Relaxed);
            skip
        };
        let mut inputs = input::discover(paths, &skip)?;
        if request.relative_paths {
            inputs
                .shaders
                .iter_mut()
                .for_each(|shader| shader.path = shader.relative.clone());
        }
        Ok(Self {
            request,
            config,
            inputs,
            log: log.map(Ledger::new),
            excluded,
            paths,
        })
    }

    fn shown<'u>(&self, unit: &'u Unit) -> &'u str {
        if self.request.relative_paths {
            &unit.relative
        } else {
            &unit.path
        }
    }

    pub fn launch(&self, symbol: &str, facts: &Facts) -> LaunchSettings {
        let configured = self.config.launch(&KernelName::new(symbol));
        let triton = facts.triton.as_ref();
        LaunchSettings {
            block_size: self
                .request
                .block_size
                .or(configured.block_size)
                .or(triton.map(|launch| launch.block_size)),
            dynamic_shared: configured
                .dynamic_shared
                .or(triton.map(|launch| launch.shared_bytes)),
        }
    }

    /// Refuses a side with nothing to check, or too much.
    pub fn check_size<'f>(
        &self,
        kernels: usize,
        mut facts: impl Iterator<Item = &'f Facts>,
    ) -> Result<()> {
        let paths: Vec<_> = self
            .paths
            .iter()
            .map(|path| path.display().to_string())
            .collect();
        let has_code = facts.any(|facts| facts.has_code) || !self.inputs.shaders.is_empty();
        ensure!(
            has_code,
            "{}: there is no kernel or function in it, only a header",
            paths.join(", ")
        );
        ensure!(
            kernels <= MAX_KERNELS,
            "{}: {kernels} kernels are over the limit of {MAX_KERNELS}",
            paths.join(", ")
        );
        Ok(())
    }
}

impl Facts {
    pub fn summary(&self) -> FileSummary {
        FileSummary {
            path: self.file.to_string(),
            target: Some(self.target.to_string()),
        }
    }
}

impl<'a> Opened<'a> {
    pub fn new(side: &'a Side, unit: &'a Unit) -> Result<Self> {
        let text = unit.ptx.as_ref().map(|source| source.load()).transpose()?;
        Self::from_text(side, unit, text)
    }

    /// A cubin needs no text for its kernels to be listed.
    pub fn from_text(side: &'a Side, unit: &'a Unit, text: Option<String>) -> Result<Self> {
        let module = text.map(Module::parse).transpose();
        Self::from_module(
            side,
            unit,
            module.map_err(|error| anyhow!("{}, {error}", side.shown(unit)))?,
        )
    }

    /// The other side's unit of the same text, without indexing that again.
    pub fn reopen_as(self, side: &'a Side, unit: &'a Unit) -> Result<Self> {
        Self::from_module(side, unit, self.module)
    }

    fn from_module(side: &'a Side, unit: &'a Unit, module: Option<Module>) -> Result<Self> {
        let file = side.shown(unit).into();
        let (facts, ids) = match (&unit.cubin, &module) {
            (None, Some(module)) => (
                ptx_facts(side, unit, file, module)?,
                module.kernels().collect(),
            ),
            (cubin, _) => (
                cubin_facts(unit, file, cubin.as_ref().context("a unit holds no code")?)?,
                Vec::new(),
            ),
        };
        Ok(Self {
            side,
            unit,
            module,
            facts,
            ids,
        })
    }

    /// Its kernels, but for the excluded ones.
    pub fn list(&self) -> Vec<Listed> {
        let count = self
            .unit
            .cubin
            .as_ref()
            .map_or(self.ids.len(), |cubin| cubin.kernels.len());
        let mut listed: Vec<_> = (0..count).map(|position| self.listed(position)).collect();
        listed.retain(|kernel| {
            !self
                .side
                .request
                .gate()
                .exclude
                .has_kernel(&kernel.identity.symbol)
        });
        self.side.excluded.fetch_add(count - listed.len(), Relaxed);
        listed
    }

    fn listed(&self, position: usize) -> Listed {
        let (symbol, item) = match (self.compiled(position), self.in_ptx(position)) {
            (Some(compiled), _) => (&*compiled.symbol, None),
            (None, in_ptx) => in_ptx.map_or(("", None), |(module, id)| {
                (module.name(id), Some(module.item(id)))
            }),
        };
        let (arch, file) = (self.facts.arch.clone(), self.facts.file.clone());
        let line = item
            .filter(|_| !self.is_embedded())
            .map_or(0, |item| item.line);
        Listed {
            identity: Identity {
                symbol: symbol.into(),
                arch,
                file,
                line,
            },
            position,
            bytes: item.map_or(0, |item| item.span.len() as u64),
        }
    }

    pub fn compiled(&self, position: usize) -> Option<&'a crate::cubin::Kernel> {
        self.unit.cubin.as_ref()?.kernels.get(position)
    }

    pub fn in_ptx(&self, position: usize) -> Option<(&Module, ItemId)> {
        let module = self.module.as_ref()?;
        let id = match self.compiled(position) {
            Some(compiled) => module
                .find(&compiled.symbol)
                .filter(|&id| module.item(id).body.is_some())?,
            None => *self.ids.get(position)?,
        };
        Some((module, id))
    }

    pub fn digest(&self, position: usize) -> Digest {
        let in_ptx = || self.in_ptx(position).map(|(module, id)| module.digest(id));
        self.compiled(position)
            .map(|compiled| compiled.digest)
            .or_else(in_ptx)
            .unwrap_or_default()
    }

    /// What a repeat of this kernel would share with it. One template is built into many objects
    /// of a binary, and counts once; equal kernels in plain files are each a user's own.
    pub fn repeat_key(&self, kernel: &Listed) -> Option<Digest> {
        let may_repeat = self.is_embedded() || self.unit.path.contains('#');
        (self.unit.cubin.is_none() && may_repeat).then(|| {
            let names = [
                self.unit.library.as_deref().unwrap_or_default(),
                &kernel.identity.symbol,
            ]
            .join("\0");
            blake3::keyed_hash(&self.digest(kernel.position), names.as_bytes()).into()
        })
    }

    fn is_embedded(&self) -> bool {
        self.unit
            .ptx
            .as_ref()
            .is_some_and(|source| source.is_embedded())
    }
}

fn ptx_facts(side: &Side, unit: &Unit, file: Arc<str>, module: &Module) -> Result<Facts> {
    let header = &module.header;
    let asked = side.request.target();
    let arch = asked.map_or_else(|| header.target.clone(), |asked| asked.to_string());
    // ptxas refuses an architecture that is older than the module's, or that does not exist.
    let can_assemble = Architecture::find(&arch).is_some()
        && asked
            .zip(Target::parse(&header.target))
            .is_some_and(|(asked, own)| asked.provides(own));
    let recorded = Argument::recorded(&unit.ptxas_args);
    let configured = side
        .config
        .ptxas_args
        .iter()
        .filter(|flag| recorded.iter().all(|own| own.name() != flag.name()));
    let flags: Vec<_> = configured.chain(&recorded).cloned().collect();
    let is_for_linking =
        unit.relocatable || module.is_relocatable() || flags.iter().any(Argument::is_compile_only);
    Ok(Facts {
        file,
        target: header.target.as_str().into(),
        need: Some(Need {
            version: header.version,
            target: header.target.clone(),
            arch: if can_assemble {
                arch.clone()
            } else {
                header.target.clone()
            },
        }),
        arch: arch.into(),
        toolkit: header.toolkit,
        is_for_linking,
        relocatable: is_for_linking || module.has_unresolved_externs(),
        flags,
        constant_bytes: module.constant_bytes(),
        triton: unit.triton()?,
        has_code: module.definitions().next().is_some(),
    })
}

fn cubin_facts(unit: &Unit, file: Arc<str>, cubin: &input::Compiled) -> Result<Facts> {
    Ok(Facts {
        file,
        target: cubin.arch.as_str().into(),
        arch: cubin.arch.as_str().into(),
        need: None,
        toolkit: cubin.toolkit.map(|version| Release {
            version,
            build: None,
        }),
        is_for_linking: unit.relocatable,
        relocatable: unit.relocatable,
        flags: Vec::new(),
        constant_bytes: 0,
        triton: unit.triton()?,
        has_code: !cubin.kernels.is_empty(),
    })
}
