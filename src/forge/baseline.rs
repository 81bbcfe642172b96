//! Which build is the baseline: the base commit's, or else the nearest ancestor's.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::http::{Artifact, Kind, Tolerate};
use super::{Build, BuildProgress, Change, Forge, MissingBaseline, Settings, short};
use crate::model::{Note, NoteKind};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
/// Where commits cannot be listed, each costs a request.
pub const WALKED_COMMITS: usize = 20;

#[derive(Default)]
pub struct Baseline {
    /// `None` when there is nothing to compare with.
    pub path: Option<PathBuf>,
    pub commit: Option<String>,
    pub notes: Vec<Note>,
}

/// Downloads the baseline into `folder`. `wanted` are the head's artifacts.
pub async fn fetch(
    forge: &impl Forge,
    settings: &Settings,
    change: &Change,
    wanted: &[Artifact],
    folder: &Path,
) -> Result<Baseline> {
    let mut search = Search {
        forge,
        settings,
        wanted,
        folder,
        seen: HashSet::new(),
        ever_had: false,
        shortfall: "has no build with such an artifact",
    };
    if let Some(baseline) = search.base(&change.base).await? {
        return Ok(baseline);
    }
    let problem = format!(
        "The base commit {} {}",
        short(&change.base),
        search.shortfall
    );
    let Some((mut baseline, distance)) = search.ancestors(change).await? else {
        return search.missing(&problem);
    };
    let text = format!(
        "{problem}, so the baseline is its ancestor {}, {distance} {} earlier. \
         What changed in between is shown as part of this change.",
        short(baseline.commit.as_deref().unwrap_or_default()),
        if distance == 1 { "commit" } else { "commits" },
    );
    baseline.notes.push(Note::new(NoteKind::Baseline, text));
    Ok(baseline)
}

struct Search<'a, F> {
    forge: &'a F,
    settings: &'a Settings,
    wanted: &'a [Artifact],
    folder: &'a Path,
    /// The builds that need no second look.
    seen: HashSet<u64>,
    /// Whether any build had the artifact, which rules out a first adoption.
    ever_had: bool,
    /// What was wrong with the last commit tried.
    shortfall: &'static str,
}

impl<F: Forge> Search<'_, F> {
    /// Waits while a build of the base commit may still deliver.
    async fn base(&mut self, commit: &str) -> Result<Option<Baseline>> {
        let started = Instant::now();
        let mut pause = FIRST_PAUSE;
        loop {
            let builds = self.forge.builds_of(commit).await?;
            for build in &builds {
                if let Some(baseline) = self.take(build).await? {
                    return Ok(Some(baseline));
                }
            }
            if builds
                .iter()
                .all(|build| build.progress != BuildProgress::Running)
            {
                return Ok(None);
            }
            let left = self
                .settings
                .baseline_wait
                .saturating_sub(started.elapsed());
            if left.is_zero() {
                self.shortfall = "is still being built";
                return Ok(None);
            }
            if pause == FIRST_PAUSE {
                let (commit, seconds) = (short(commit), self.settings.baseline_wait.as_secs());
                let text = format!("Waiting up to {seconds} s for the build of {commit}");
                self.forge.job().log.text(&text);
            }
            tokio::time::sleep(pause.min(left)).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// The nearest ancestor's baseline, and how many commits lie between.
    async fn ancestors(&mut self, change: &Change) -> Result<Option<(Baseline, usize)>> {
        let mut builds = Vec::new();
        for branch in &change.branches {
            builds.extend(self.forge.builds_on(branch).await?);
        }
        if builds.is_empty() {
            return Ok(None);
        }
        let history = self.history(&change.base).await?;
        for (distance, commit) in history.iter().enumerate().skip(1) {
            for build in builds.iter().filter(|build| build.commit == *commit) {
                if let Some(baseline) = self.take(build).await? {
                    return Ok(Some((baseline, distance)));
                }
            }
        }
        // The others cannot be the baseline, but they show whether this is a first adoption.
        for build in &builds {
            if !self.ever_had && self.seen.insert(build.id) {
                self.ever_had = !self.forge.artifacts(build).await?.is_empty();
            }
        }
        Ok(None)
    }

    async fn history(&self, commit: &str) -> Result<Vec<String>> {
        if let Some(history) = self.forge.history(commit).await? {
            return Ok(history);
        }
        let mut history = vec![commit.to_owned()];
        while history.len() < WALKED_COMMITS
            && let Some(parent) = self.forge.first_parent(&history[history.len() - 1]).await?
        {
            history.push(parent);
        }
        Ok(history)
    }

    /// Downloads a build's artifacts, if they are all there.
    async fn take(&mut self, build: &Build) -> Result<Option<Baseline>> {
        if build.progress != BuildProgress::Running && !self.seen.insert(build.id) {
            return Ok(None);
        }
        let artifacts = self.forge.artifacts(build).await?;
        if artifacts.is_empty() {
            return Ok(None);
        }
        self.ever_had = true;
        if !self.is_whole(build, &artifacts) {
            self.shortfall = "was built only in part";
            return Ok(None);
        }
        self.shortfall = "has only an expired artifact";
        if artifacts.iter().any(|artifact| artifact.expired) {
            return Ok(None);
        }
        let folder = self.folder.join(build.id.to_string());
        let download = self.forge.job().api.download(&artifacts, &folder).await;
        Ok(download.tolerate(&[Kind::Missing])?.map(|path| Baseline {
            path: Some(path),
            commit: Some(build.commit.clone()),
            notes: self.dropped(&artifacts).into_iter().collect(),
        }))
    }

    /// With part of a matrix missing, its kernels would count as added, and their old spills as new.
    fn is_whole(&self, build: &Build, artifacts: &[Artifact]) -> bool {
        let unfinished_but_enough = match self.wanted {
            [] => self.settings.artifact.literal().is_some(),
            wanted => absent(wanted, artifacts).is_empty(),
        };
        build.progress == BuildProgress::Succeeded || unfinished_but_enough
    }

    fn dropped(&self, artifacts: &[Artifact]) -> Option<Note> {
        let dropped = absent(artifacts, self.wanted);
        (!self.wanted.is_empty() && !dropped.is_empty()).then(|| {
            let names = dropped.join(", ");
            let text = format!("The baseline has artifacts that this build lacks: {names}.");
            Note::new(NoteKind::NotChecked, text)
        })
    }

    fn missing(&self, problem: &str) -> Result<Baseline> {
        let (name, remedy) = (&self.settings.artifact, self.forge.job().baseline_remedy);
        let text = match (self.settings.missing_baseline, self.ever_had) {
            (Some(MissingBaseline::Fail), _) | (None, true) => bail!(
                "no baseline for the artifact {name}. {problem}, and no ancestor's is left. \
                 To get one, {remedy}; then bring this branch up to date and run the check again. \
                 With `missing-baseline: pass` the check passes without one"
            ),
            (_, true) => format!(
                "{problem}, and no ancestor's is left, so nothing was compared. To get a baseline, {remedy}."
            ),
            (_, false) => format!(
                "The base branch has never had the artifact {name}, so nothing was compared. \
                 To get a baseline, {remedy}."
            ),
        };
        Ok(Baseline {
            notes: vec![Note::new(NoteKind::Baseline, text)],
            ..Baseline::default()
        })
    }
}

/// The names of `these` that are not among `those`.
fn absent<'a>(these: &'a [Artifact], those: &[Artifact]) -> Vec<&'a str> {
    let those: HashSet<_> = those
        .iter()
        .map(|artifact| artifact.name.as_str())
        .collect();
    let names = these.iter().map(|artifact| artifact.name.as_str());
    names.filter(|name| !those.contains(name)).collect()
}
