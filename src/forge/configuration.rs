//! `ptxlint.toml` on both sides. The base commit's gates, so that a change cannot loosen its own check.

use std::fs;
use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};

use super::http::{Kind, Tolerate};
use super::{Forge, Settings, Subject, short};
use crate::config::Config;
use crate::model::{Note, NoteKind};

const DEFAULT_FILE: &str = "ptxlint.toml";

pub struct Configuration {
    pub head: Config,
    /// `None` if the head's is the only one: there is no base commit, or the file is the workflow's.
    pub base: Option<Config>,
    pub note: Option<Note>,
}

pub async fn read(
    forge: &impl Forge,
    settings: &Settings,
    subject: &Subject,
) -> Result<Configuration> {
    let given = settings
        .config
        .as_deref()
        .unwrap_or(Path::new(DEFAULT_FILE));
    let Some(path) = repository_path(given, &forge.job().workspace) else {
        let bytes = fs::read(given).with_context(|| format!("cannot read {}", given.display()))?;
        let head = Config::parse(&bytes, &given.display().to_string())?;
        return Ok(Configuration {
            head,
            base: None,
            note: None,
        });
    };
    let bytes = head_file(forge, subject, &path).await?;
    ensure!(
        bytes.is_some() || settings.config.is_none(),
        "the configuration {path} does not exist"
    );
    let head = parse(bytes.as_deref(), &path)?;
    let Some(change) = subject.change() else {
        return Ok(Configuration {
            head,
            base: None,
            note: None,
        });
    };

    let origin = format!("{path} at the base commit {}", short(&change.base));
    let file = forge.file(&change.base, &path).await;
    // A token that may read no files can still check a project that has no configuration.
    let tolerated: &[Kind] = if bytes.is_none() && forge.job().token_is_limited {
        &[Kind::Refused]
    } else {
        &[]
    };
    let file = file
        .tolerate(tolerated)
        .with_context(|| format!("cannot read {origin}"))?;
    let (base, problem) = match file.map(|bytes| parse(bytes.as_deref(), &origin)) {
        Some(Ok(base)) => (base, None),
        // Otherwise the change that repairs it could never pass.
        Some(Err(_)) => (Config::default(), Some("is invalid")),
        None => (
            Config::default(),
            Some("could not be looked for without PTXLINT_TOKEN"),
        ),
    };
    let note = problem.map(|problem| {
        let text = format!("{origin} {problem}, so the default levels and thresholds apply.");
        Note::new(NoteKind::NotChecked, text)
    });
    Ok(Configuration {
        head,
        base: Some(base),
        note,
    })
}

fn parse(bytes: Option<&[u8]>, origin: &str) -> Result<Config> {
    bytes.map_or_else(
        || Ok(Config::default()),
        |bytes| Config::parse(bytes, origin),
    )
}

/// From the checkout; from the forge if the job has none, or one of another commit.
async fn head_file(forge: &impl Forge, subject: &Subject, path: &str) -> Result<Option<Vec<u8>>> {
    let job = forge.job();
    let context = || format!("cannot read {path}");
    if job.workspace_is_head {
        let file = job.workspace.join(path);
        if file.symlink_metadata().is_ok() {
            // An error quotes the faulty line, so a link could show any file of the runner.
            let real = file.canonicalize().with_context(context)?;
            match real.strip_prefix(job.workspace.canonicalize()?) {
                Ok(inside) if !inside.starts_with(".git") => {}
                _ => bail!("{path} is a link to a file that is not the repository's"),
            }
            return fs::read(real).map(Some).with_context(context);
        }
        if job.token_is_limited || job.workspace.join(".git").exists() {
            return Ok(None);
        }
    }
    forge
        .file(&subject.build.commit, path)
        .await
        .with_context(context)
}

/// The path as the repository spells it, unless it lies outside.
fn repository_path(path: &Path, workspace: &Path) -> Option<String> {
    let path = match path.is_absolute() {
        true => path
            .strip_prefix(std::path::absolute(workspace).ok()?)
            .ok()?,
        false => path,
    };
    let mut parts = Vec::new();
    for component in path.components() {
        match component {
            Component::Normal(part) => parts.push(part.to_str()?),
            Component::ParentDir => _ = parts.pop()?,
            _ => {}
        }
    }
    Some(parts.join("/"))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_file_in_the_repository_is_read_from_the_base_commit() {
        let spell = |path| repository_path(Path::new(path), Path::new("/ws"));
        for path in [
            "ci/p.toml",
            "./ci//p.toml",
            "/ws/ci/p.toml",
            "src/../ci/p.toml",
        ] {
            assert_eq!(spell(path).as_deref(), Some("ci/p.toml"), "{path}");
        }
        assert_eq!(spell("/etc/p.toml"), None);
        assert_eq!(spell("../p.toml"), None);
    }
}
