//! A folder whose source files may be read. Every read goes through here, and stays inside it.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::definition::{self, Evidence};
use super::memo::Memo;
use super::path;
use crate::analysis::{Owner, Recorded, is_installed};
use crate::input;

const LARGEST_FILE: u64 = 8 << 20;
const LONGEST_QUOTE: usize = 400;

/// How far a search goes: folder entries seen, and bytes read for definitions.
struct Budget {
    entries: usize,
    bytes: u64,
}

const IN_REPOSITORY: Budget = Budget {
    entries: 500_000,
    bytes: 512 << 20,
};
/// Any other folder may be a home folder or `/`.
const ELSEWHERE: Budget = Budget {
    entries: 10_000,
    bytes: 8 << 20,
};

pub struct Tree {
    /// Without links.
    root: PathBuf,
    /// What goes before a file's path when it is shown; `None` for the repository.
    pub shown_as: Option<String>,
    files: Memo<Option<Arc<SourceFile>>>,
    by_suffix: Memo<Option<Match>>,
    listing: OnceLock<Vec<String>>,
    by_name: OnceLock<HashMap<String, Vec<usize>>>,
    definitions: OnceLock<HashMap<String, Vec<Defined>>>,
}

pub struct SourceFile {
    /// Below the root, with forward slashes.
    pub path: String,
    pub owner: Owner,
    lines: OnceLock<Vec<Box<str>>>,
}

/// A file, and how many of a recorded path's last parts it shares.
#[derive(Clone)]
pub struct Match {
    pub file: Arc<SourceFile>,
    pub parts: usize,
}

struct Defined {
    file: usize,
    line: u32,
    evidence: Evidence,
}

impl Tree {
    pub fn new(root: PathBuf, shown_as: Option<String>) -> Self {
        Self {
            root,
            shown_as,
            files: Memo::default(),
            by_suffix: Memo::default(),
            listing: OnceLock::new(),
            by_name: OnceLock::new(),
            definitions: OnceLock::new(),
        }
    }

    /// The path below the root of `real`, which has no links.
    pub fn relative(&self, real: &Path) -> Option<String> {
        let parts = real.strip_prefix(&self.root).ok()?.iter();
        let parts: Option<Vec<&str>> = parts.map(|part| part.to_str()).collect();
        Some(parts?.join("/"))
    }

    /// The source file at `path`, if that is inside the tree once links are followed.
    pub fn file(&self, path: &str) -> Option<Arc<SourceFile>> {
        self.files.get(path, || {
            let full = self.root.join(path);
            let metadata = fs::metadata(&full).ok()?;
            let path = self.relative(&full.canonicalize().ok()?)?;
            let is_readable = metadata.is_file() && metadata.len() <= LARGEST_FILE;
            (is_readable && path::is_source(&path)).then(|| {
                let owner = self.owner(&path);
                let lines = OnceLock::new();
                Arc::new(SourceFile { path, owner, lines })
            })
        })
    }

    /// `None` if the file is shorter, and so not the one that was compiled.
    pub fn line<'a>(&self, file: &'a SourceFile, line: u32) -> Option<&'a str> {
        let lines = file.lines.get_or_init(|| {
            let text = self.read(&file.path);
            let quote = |line: &str| line[..line.floor_char_boundary(LONGEST_QUOTE)].into();
            text.lines().map(quote).collect()
        });
        Some(lines.get(line.checked_sub(1)? as usize)?)
    }

    /// The longest suffix of `path` that is a file below the root. It costs no walk.
    pub fn direct_match(&self, path: &str, recorded: &Recorded) -> Option<Match> {
        self.by_suffix.get(path, || {
            let all = recorded.parts.len();
            if Path::new(path).starts_with(&self.root)
                && let Some(file) = self.file(path)
            {
                return Some(Match { file, parts: all });
            }
            (recorded.parts_to_match()..=all).rev().find_map(|parts| {
                let file = self.file(&recorded.parts[all - parts..].join("/"))?;
                Some(Match { file, parts })
            })
        })
    }

    /// The one file anywhere in the tree that shares the longest suffix with `recorded`.
    pub fn searched_match(&self, recorded: &Recorded, module: &str) -> Option<Match> {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::default();
            for (index, file) in self.listing().iter().enumerate() {
                let name = path::file_name(file).to_ascii_lowercase();
                by_name.entry(name).or_default().push(index);
            }
            by_name
        });
        let namesakes = by_name.get(&recorded.parts.last()?.to_ascii_lowercase())?;
        let ((parts, _), index, ()) = sole_best(namesakes.iter().map(|&index| {
            let file = &self.listing()[index];
            let score = (recorded.shared_suffix(file), path::closeness(file, module));
            (score, index, ())
        }))?;
        let file = self.file(&self.listing()[index])?;
        (parts >= recorded.parts_to_match()).then_some(Match { file, parts })
    }

    /// Where the kernel `name` is defined, unless several files are as likely.
    pub fn definition(
        &self,
        name: &str,
        symbol: &str,
        module: &str,
    ) -> Option<(Arc<SourceFile>, u32)> {
        let candidates = self.definitions.get_or_init(|| self.find_definitions());
        let (_, index, line) = sole_best(candidates.get(name)?.iter().map(|defined| {
            let file = &self.listing()[defined.file];
            let stem = path::stem(file);
            let score = (
                stem == path::stem(module),
                defined.evidence == Evidence::Marked,
                // Python's and Rust's symbols name their module.
                symbol.contains(&format!("{}{stem}", stem.len())),
                path::closeness(file, module),
            );
            (score, defined.file, defined.line)
        }))?;
        Some((self.file(&self.listing()[index])?, line))
    }

    fn find_definitions(&self) -> HashMap<String, Vec<Defined>> {
        let mut all = HashMap::<_, Vec<_>>::default();
        let mut bytes_left = self.budget().bytes;
        for (file, path) in self.listing().iter().enumerate() {
            let size = fs::metadata(self.root.join(path)).map_or(0, |metadata| metadata.len());
            if size > LARGEST_FILE.min(bytes_left) {
                continue;
            }
            bytes_left -= size;
            for found in definition::find(path, &self.read(path)) {
                all.entry(found.name.to_owned()).or_default().push(Defined {
                    file,
                    line: found.line,
                    evidence: found.evidence,
                });
            }
        }
        all
    }

    /// The source files, shallowest first. Links are not followed.
    fn listing(&self) -> &[String] {
        self.listing.get_or_init(|| {
            let mut files = Vec::new();
            let mut entries_left = self.budget().entries;
            let mut folders = VecDeque::from([String::new()]);
            while let Some(folder) = folders.pop_front().filter(|_| entries_left > 0) {
                let entries = fs::read_dir(self.root.join(&folder)).into_iter().flatten();
                let mut entries: Vec<_> = entries.flatten().take(entries_left).collect();
                entries_left -= entries.len();
                entries.sort_by_cached_key(fs::DirEntry::file_name);
                for entry in entries {
                    let (Ok(kind), Ok(name)) = (entry.file_type(), entry.file_name().into_string())
                    else {
                        continue;
                    };
                    let path = format!("{folder}{name}");
                    if kind.is_file() && path::is_source(&path) {
                        files.push(path);
                    } else if kind.is_dir() && is_worth_entering(&path) {
                        folders.push_back(path + "/");
                    }
                }
            }
            files
        })
    }

    fn budget(&self) -> Budget {
        match self.root.join(".git").exists() {
            true => IN_REPOSITORY,
            false => ELSEWHERE,
        }
    }

    fn owner(&self, path: &str) -> Owner {
        let folders = Path::new(path).ancestors().skip(1);
        let mut folders = folders.filter(|folder| !folder.as_os_str().is_empty());
        let is_in_submodule = folders.any(|folder| self.root.join(folder).join(".git").exists());
        match Recorded::new(path).owner() {
            Owner::Project if is_in_submodule => Owner::Vendored,
            owner => owner,
        }
    }

    /// A source that cannot be read only costs its quotation.
    fn read(&self, path: &str) -> String {
        input::decode(fs::read(self.root.join(path)).unwrap_or_default())
    }
}

fn is_worth_entering(folder: &str) -> bool {
    !path::file_name(folder).starts_with('.') && !is_installed(&Recorded::new(folder).parts)
}

/// The first candidate with the best score, unless another file has one as good.
fn sole_best<S: Ord, T>(candidates: impl Iterator<Item = (S, usize, T)>) -> Option<(S, usize, T)> {
    let mut best: Option<(S, usize, T)> = None;
    let mut is_tied = false;
    for candidate in candidates {
        match &best {
            Some(best) if candidate.0 < best.0 => {}
            Some(best) if candidate.0 == best.0 => is_tied |= candidate.1 != best.1,
            _ => (best, is_tied) = (Some(candidate), false),
        }
    }
    best.filter(|_| !is_tied)
}
