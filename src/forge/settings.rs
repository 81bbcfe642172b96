//! What the workflow asks of the bot.

use std::path::PathBuf;
use std::time::Duration;

use super::Pattern;
use crate::pipeline::Request;

/// Not `Debug`, as it holds the token.
pub struct Settings {
    pub token: Option<String>,
    /// The names of the artifacts; on GitLab, of the jobs that make them.
    pub artifact: Pattern,
    pub comment: bool,
    pub upload_sarif: bool,
    pub sarif_file: Option<PathBuf>,
    /// Keeps the comments, files and statuses of several jobs apart.
    pub id: Option<String>,
    /// The configuration file, if it is not `ptxlint.toml`.
    pub config: Option<PathBuf>,
    /// Without it, a first adoption passes and a lost baseline fails.
    pub missing_baseline: Option<MissingBaseline>,
    /// How long to wait for a base build that is still running.
    pub baseline_wait: Duration,
    /// The workflow file that builds the baseline, if it does not build the head too.
    pub baseline_workflow: Option<String>,
    /// How to compare. Its paths, where given, take the place of the artifacts.
    pub request: Request,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum MissingBaseline {
    Pass,
    Fail,
}

impl Settings {
    /// `ptxlint`, followed by the id if there is one; harmless as a file's name and in HTML.
    pub(super) fn name(&self) -> String {
        match &self.id {
            Some(id) => format!("ptxlint-{}", slug(id)),
            None => "ptxlint".into(),
        }
    }
}

/// Spells a name with letters, digits and `._-` alone. Different names stay different.
pub(super) fn slug(name: &str) -> String {
    const KEPT: usize = 80;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if name.len() <= KEPT && name.chars().all(is_plain) && !name.starts_with('.') {
        return name.into();
    }
    let words = name.split(|c| !is_plain(c)).filter(|word| !word.is_empty());
    let plain = words.collect::<Vec<_>>().join("_");
    let plain = plain[..plain.len().min(KEPT)].trim_start_matches('.');
    format!("{plain}_{}", &blake3::hash(name.as_bytes()).to_hex()[..8])
}

#[cfg(test)]
mod tests {
    use super::slug;

    #[test]
    fn a_plain_name_is_its_own_slug() {
        assert_eq!(slug("cuda-12.4_sm80"), "cuda-12.4_sm80");
    }

    #[test]
    fn slugs_are_harmless_and_distinct() {
        let long = "x".repeat(300);
        let names = [
            "a b", "a/b", "a_b", "a --> b", "..", "../..", "名", "前", &long,
        ];
        let slugs: std::collections::HashSet<_> = names.iter().map(|name| slug(name)).collect();
        assert_eq!(slugs.len(), names.len());
        for slug in slugs {
            assert!(slug.is_ascii() && slug.len() < 100, "{slug}");
            assert!(
                !slug.starts_with('.') && !slug.contains(['/', '>', ' ']),
                "{slug}"
            );
        }
    }
}
