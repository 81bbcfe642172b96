//! Chooses the ptxas for some modules: the user's, a local one, or one that we install.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, ensure};

use super::process::Sandbox;
use super::{Ptxas, install, locate};
use crate::gpu::Target;
use crate::model::{Release, Version};
use crate::progress::Progress;
use crate::validate::toolkit_for;

/// What a ptxas must know to assemble a module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub version: Version,
    pub target: String,
    /// What it is assembled for.
    pub arch: String,
}

pub struct Selector<'a> {
    sandbox: Arc<Sandbox>,
    /// From `PTXLINT_PTXAS`. It is used for everything, so its refusals are errors.
    named: Option<Arc<Ptxas>>,
    local: OnceLock<Vec<Arc<Ptxas>>>,
    /// Where installed releases are kept, best first.
    folders: Vec<PathBuf>,
    may_install: bool,
    progress: &'a dyn Progress,
}

impl<'a> Selector<'a> {
    pub fn new(
        cache_folder: Option<PathBuf>,
        may_install: bool,
        progress: &'a dyn Progress,
    ) -> Result<Self> {
        let sandbox = Arc::new(Sandbox::new()?);
        let named = locate::variable("PTXLINT_PTXAS")
            .map(|path| Ptxas::open(&path, &sandbox).map(Arc::new));
        Ok(Self {
            named: named.transpose().context("PTXLINT_PTXAS is not usable")?,
            local: OnceLock::new(),
            // A pull request could put a program in a cache inside its checkout. Without a
            // usable cache, an installation lasts for this run.
            folders: cache_folder
                .into_iter()
                .filter(|folder| locate::is_trusted(folder))
                .chain([sandbox.path().into()])
                .collect(),
            sandbox,
            may_install,
            progress,
        })
    }

    /// One ptxas for all these needs, if there is one; `toolkit` is what the modules' headers name.
    pub fn choose(
        &self,
        toolkit: Option<Release>,
        needs: &BTreeSet<Need>,
    ) -> Result<Option<Arc<Ptxas>>> {
        if self.named.is_some() {
            return Ok(self.named.clone());
        }
        let accepts = |ptxas: &Arc<Ptxas>| needs.iter().all(|need| ptxas.accepts(need));
        // Only what we would install counts as installed: the cache's history changes no figure.
        let wanted = wanted_releases(toolkit, needs);
        let installed = wanted.iter().find_map(|&release| self.installed(release));
        let mut known: Vec<_> = self.local().iter().cloned().chain(installed).collect();
        known.sort_by_key(|ptxas| {
            let same_version = toolkit.is_some_and(|named| named.version == ptxas.release.version);
            (Some(ptxas.release) != toolkit, !same_version)
        });
        if let Some(found) = known.into_iter().find(accepts) {
            return Ok(Some(found));
        }
        let mut failure = None;
        for &release in wanted.iter().filter(|_| self.may_install) {
            match self.install(release) {
                Ok(ptxas) if accepts(&ptxas) => return Ok(Some(ptxas)),
                Ok(_) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        let remedy = "cannot install ptxas; put one on PATH or name it in PTXLINT_PTXAS";
        failure.map_or(Ok(None), |error| Err(error.context(remedy)))
    }

    fn local(&self) -> &[Arc<Ptxas>] {
        self.local.get_or_init(|| {
            let opened = locate::candidates()
                .into_iter()
                .filter_map(|path| Ptxas::open(&path, &self.sandbox).ok());
            opened.map(Arc::new).collect()
        })
    }

    fn installed(&self, release: Release) -> Option<Arc<Ptxas>> {
        let mut paths = self
            .folders
            .iter()
            .map(|folder| install::path(folder, release));
        paths
            .find_map(|path| Ptxas::open(&path, &self.sandbox).ok())
            .map(Arc::new)
    }

    fn install(&self, release: Release) -> Result<Arc<Ptxas>> {
        if let Some(ptxas) = self.installed(release) {
            return Ok(ptxas);
        }
        ensure!(
            cfg!(any(target_os = "linux", windows)),
            "NVIDIA makes ptxas only for Linux and Windows"
        );
        let is_writable = |folder: &&PathBuf| {
            std::fs::create_dir_all(folder)
                .and_then(|()| tempfile::tempfile_in(folder))
                .is_ok()
        };
        let folder = self
            .folders
            .iter()
            .find(is_writable)
            .context("no folder is writable")?;
        self.progress
            .step(&format!("installing ptxas {release} from NVIDIA's wheel"));
        install::install(release, folder, self.sandbox.path())?;
        self.installed(release)
            .ok_or_else(|| anyhow!("the installed ptxas {release} does not run here"))
    }
}

/// The named build, any build of its release, then the oldest pinned release that may do.
fn wanted_releases(toolkit: Option<Release>, needs: &BTreeSet<Need>) -> Vec<Release> {
    let may_accept = |release: &Release| {
        needs.iter().all(|need| {
            let number = Target::parse(&need.arch).map_or(0, |target| target.number);
            let architectures = match release.version.major {
                ..=11 => 35..=90,
                12 => 50..=121,
                _ => 75..=u32::MAX,
            };
            architectures.contains(&number)
                && toolkit_for(need.version).is_none_or(|first| first <= release.version)
        })
    };
    let named = toolkit.filter(|named| named.version >= Version::new(11, 8));
    let named = named.into_iter().flat_map(|named| {
        [
            named,
            Release {
                build: None,
                ..named
            },
        ]
    });
    let pinned = install::PINNED.iter().map(|(release, _)| *release);
    // 11.8 is for architectures that later releases dropped.
    let pinned = pinned.clone().skip(1).chain(pinned.take(1));
    let mut wanted: Vec<_> = named.chain(pinned).filter(may_accept).collect();
    wanted.dedup();
    wanted
}
