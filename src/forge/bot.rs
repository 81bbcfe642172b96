//! The bot's steps, the same on every forge.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use super::baseline::{self, Baseline};
use super::files::Files;
use super::http::{Artifact, Kind, Tolerate};
use super::label::{self, Label};
use super::log::{Level, Log};
use super::{Forge, Outcome, Purpose, Review, Settings, Subject, comment, configuration, short};
use crate::config::Deny;
use crate::model::{Note, NoteKind, Report, Severity, Verdict};
use crate::pipeline::{self, Exactness, Request};
use crate::progress::Progress;
use crate::report::{self, Context, Format};

/// What the job's log and a comment show of an error.
const ERROR_CHARS: usize = 4000;

pub async fn run(
    forge: &impl Forge,
    settings: &Settings,
    progress: Arc<dyn Progress + Send>,
) -> Result<Verdict> {
    let bot = Bot {
        forge,
        settings,
        progress,
    };
    let subject = match forge.subject().await {
        Ok(subject) => subject,
        Err(error) => return Err(bot.fail(None, &error).await),
    };
    match bot.check_and_publish(&subject).await {
        Ok(verdict) => Ok(verdict),
        Err(error) => Err(bot.fail(Some(&subject), &error).await),
    }
}

struct Bot<'a, F> {
    forge: &'a F,
    settings: &'a Settings,
    progress: Arc<dyn Progress + Send>,
}

impl<F: Forge> Bot<'_, F> {
    async fn check_and_publish(&self, subject: &Subject) -> Result<Verdict> {
        let (report, base_commit) = self.check(subject).await?;
        let job = self.forge.job();
        let context = Context {
            id: self.settings.id.clone(),
            base_commit,
            head_commit: Some(subject.head.clone()),
            source_url: job
                .files_url
                .as_ref()
                .map(|url| format!("{url}/{}", subject.head)),
            run_url: job.run_url.clone(),
            ..Context::default()
        };
        job.log
            .text(&report::render(Format::Text, &report, &context));
        for note in report
            .notes
            .iter()
            .filter(|note| note.kind == NoteKind::Baseline)
        {
            job.log.notice(&note.text);
        }
        let files = Files::new(self.settings);
        files.write(&report, &context)?;

        let limited = Context {
            max_chars: Some(job.comment_limit - comment::MARKER_CHARS),
            ..context.clone()
        };
        let text = report::render(Format::Markdown, &report, &limited);
        let (superseded, comment_url) = self
            .comment(subject, &text, report::has_news(&report))
            .await;
        let outcome = Outcome {
            subject,
            report: &report,
            context: &context,
            files: &files,
            comment_url,
            superseded,
        };
        self.forge.publish(&outcome).await?;
        Ok(report.verdict)
    }

    /// Returns the report and the baseline's commit.
    async fn check(&self, subject: &Subject) -> Result<(Report, Option<String>)> {
        let (configuration, label, artifacts) = tokio::try_join!(
            configuration::read(self.forge, self.settings, subject),
            label::read(self.forge, subject),
            self.head_artifacts(subject),
        )?;
        let mut request = Request {
            config: configuration.head,
            baseline_config: configuration.base,
            exactness: Exactness::Required,
            checkout: self.forge.job().workspace.clone(),
            listings: true,
            relative_paths: !artifacts.is_empty(),
            ..self.settings.request.clone()
        };
        let downloads = tempfile::tempdir().context("cannot create a folder for the downloads")?;
        let ((), baseline) = tokio::try_join!(
            self.fetch_head(&mut request, &artifacts, downloads.path()),
            self.fetch_baseline(subject, &artifacts, downloads.path()),
        )?;

        let mut notes = baseline.notes;
        notes.extend(configuration.note);
        if let Label::Accepts(reason) = &label {
            request.accept_all = Some(reason.clone());
        }
        request.baseline = baseline.path;
        if request.baseline.is_none() {
            request.deny = Deny::default();
            request.baseline_config = None;
        }
        let mut report = pipeline::run(&request, &*self.progress)?;
        if request.baseline.is_none() {
            // With no change to narrow them down, remarks would bury the warnings and errors.
            for entry in &mut report.entries {
                entry
                    .findings
                    .retain(|finding| finding.severity > Severity::Info);
            }
            match subject.purpose {
                Purpose::Change(_) => report.verdict = Verdict::NoBaseline,
                Purpose::Landed | Purpose::Snapshot => {
                    let text = "This run is for no proposed change, so it gates nothing.";
                    notes.push(Note::new(NoteKind::Hint, text));
                }
            }
        }
        if let (Label::Ignored(note), Verdict::Blocked) = (label, report.verdict) {
            notes.push(note);
        }
        report.notes.extend(notes);
        report.notes.sort_by_key(|note| note.kind);
        Ok((report, baseline.commit))
    }

    /// None if local files take their place.
    async fn head_artifacts(&self, subject: &Subject) -> Result<Vec<Artifact>> {
        if !self.settings.request.head.is_empty() {
            return Ok(Vec::new());
        }
        let name = &self.settings.artifact;
        let artifacts = self.forge.artifacts(&subject.build).await;
        let artifacts = artifacts.context("cannot list this build's artifacts")?;
        ensure!(
            !artifacts.is_empty(),
            "this build has no artifact {name}; upload the PTX before ptxlint runs, \
             or name it with `artifact` or `path`"
        );
        if let Some(expired) = artifacts.iter().find(|artifact| artifact.expired) {
            bail!(
                "this build's artifact `{}` has expired; run the whole build again",
                expired.name
            );
        }
        Ok(artifacts)
    }

    /// Downloads the head and installs the ptxas that it needs, while the baseline is fetched.
    async fn fetch_head(
        &self,
        request: &mut Request,
        artifacts: &[Artifact],
        folder: &Path,
    ) -> Result<()> {
        if !artifacts.is_empty() {
            let api = &self.forge.job().api;
            request.head = vec![api.download(artifacts, &folder.join("head")).await?];
        }
        let head = Request {
            baseline: None,
            ..request.clone()
        };
        let progress = Arc::clone(&self.progress);
        // The check itself fails if it needs what is missing; unchanged kernels need no ptxas.
        let _ = tokio::task::spawn_blocking(move || pipeline::prepare(&head, &*progress)).await?;
        Ok(())
    }

    async fn fetch_baseline(
        &self,
        subject: &Subject,
        head: &[Artifact],
        folder: &Path,
    ) -> Result<Baseline> {
        match (&subject.purpose, &self.settings.request.baseline) {
            (Purpose::Landed, _) | (Purpose::Snapshot, None) => Ok(Baseline::default()),
            (_, Some(path)) => Ok(Baseline {
                path: Some(path.clone()),
                ..Baseline::default()
            }),
            (Purpose::Change(change), None) => {
                baseline::fetch(self.forge, self.settings, change, head, folder).await
            }
        }
    }

    /// Returns whether a newer head has superseded this one, and the comment's address.
    async fn comment(
        &self,
        subject: &Subject,
        text: &str,
        is_news: bool,
    ) -> (bool, Option<String>) {
        let Some(Review::Open(number)) = subject.review() else {
            return (false, None);
        };
        let job = self.forge.job();
        // Asked only now: the check may have taken minutes.
        let pull = self.forge.pull(number).await;
        let pull = pull.tolerate(&[Kind::Refused, Kind::Missing]);
        let Some(pull) = job
            .log
            .or_warn(pull.context("could not comment on the pull request"))
        else {
            return (false, None);
        };
        if let Some(pull) = pull.filter(|pull| pull.head != subject.head) {
            let head = short(&pull.head);
            job.log.notice(&format!(
                "The pull request has moved on to {head}, whose run reports on it."
            ));
            return (true, None);
        }
        if !self.settings.comment || job.token_is_limited {
            return (false, None);
        }
        let url = comment::post(self.forge, self.settings, number, text, is_news).await;
        (false, job.log.or_warn(url).flatten())
    }

    /// Says everywhere that nothing was checked: an earlier "passed" must not stand for this head.
    async fn fail(&self, subject: Option<&Subject>, error: &anyhow::Error) -> anyhow::Error {
        let job = self.forge.job();
        let message = job.api.redact(&format!("{error:#}"));
        let message: String = message.chars().take(ERROR_CHARS).collect();
        let commit = subject.map_or("this build", |subject| short(&subject.head));
        let summary = format!(
            "### ⚠️ {} could not check {}\n\n{}\n",
            report::markdown_text(&self.settings.name()),
            report::markdown_text(commit),
            report::markdown_text(&message),
        );
        if let Some(subject) = subject {
            self.comment(subject, &summary, false).await;
        }
        job.log.or_warn(self.forge.publish_failure(&summary).await);
        if let Log::WorkflowCommands = job.log {
            job.log
                .annotate(Level::Error, "ptxlint could not check", None, &message);
        }
        anyhow!(message)
    }
}
