//! The label that accepts a pull request's regressions.

use anyhow::{Context, Result};

use super::http::{Kind, Tolerate};
use super::{Forge, Review, Subject};
use crate::model::{Note, NoteKind};

const LABEL: &str = "ptxlint:accept";

pub enum Label {
    Absent,
    /// With the reason that reports show.
    Accepts(String),
    /// Present, or perhaps so, and of no effect.
    Ignored(Note),
}

/// Reads the label live, since a re-run replays the event as it was.
pub async fn read(forge: &impl Forge, subject: &Subject) -> Result<Label> {
    let Some(review) = subject.review() else {
        return Ok(Label::Absent);
    };
    let label = judge(forge, review, &subject.head).await;
    let label = label.tolerate(&[Kind::Refused, Kind::Missing]);
    let label = label.with_context(|| format!("cannot read the label `{LABEL}`"))?;
    Ok(label
        .unwrap_or_else(|| ignored("has no effect, as the token may not read it and its history")))
}

async fn judge(forge: &impl Forge, review: Review, head: &str) -> Result<Label> {
    let (Review::Open(number) | Review::Queued(number)) = review;
    let labels = forge.labels(number).await?;
    if !labels.iter().any(|label| label.eq_ignore_ascii_case(LABEL)) {
        return Ok(Label::Absent);
    }
    let pull = forge.pull(number).await?;
    // A push takes a pull request out of the queue, so there its head is always the present one.
    if matches!(review, Review::Open(_)) && pull.head != head {
        return Ok(ignored("covers only the pull request's present head"));
    }
    Ok(match forge.labelling(&pull, LABEL).await? {
        Some(labelling) if labelling.is_after_push => {
            let by = labelling.by.map(|name| format!(", applied by {name}"));
            Label::Accepts(format!("the label {LABEL}{}", by.unwrap_or_default()))
        }
        None => ignored("has no effect, as nothing shows when it was applied"),
        Some(_) => ignored(
            "is older than the last push; to accept this head, remove it and apply it again",
        ),
    })
}

fn ignored(why: &str) -> Label {
    Label::Ignored(Note::new(
        NoteKind::Configuration,
        format!("The label {LABEL} {why}."),
    ))
}
