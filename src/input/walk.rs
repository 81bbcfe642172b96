//! Lists the files under the given paths, each once, however links lead to it.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::name::{Name, shown};
use super::region::{Region, Spool};
use super::scan::File;
use super::triton::Metadata;
use super::{Skip, kind, limits};

#[derive(Default)]
pub struct Listing {
    pub files: Vec<File>,
    /// What lies beside a given file and may be Triton's.
    pub metadata: Vec<Metadata>,
    pub notes: Vec<String>,
}

pub fn list(paths: &[PathBuf], skip: Skip, spool: &Spool) -> Result<Listing> {
    let mut walk = Walk {
        skip,
        spool,
        listing: Listing::default(),
        seen: HashSet::new(),
        links: VecDeque::new(),
    };
    for path in paths {
        walk.given(path)?;
    }
    // Links come last, so that a file is known by its own name where it has one.
    while let Some((link, relative)) = walk.links.pop_front() {
        walk.link(&link, relative)?;
    }
    Ok(walk.listing)
}

struct Walk<'a> {
    skip: Skip<'a>,
    spool: &'a Spool,
    listing: Listing,
    /// Canonical paths.
    seen: HashSet<PathBuf>,
    links: VecDeque<(PathBuf, String)>,
}

impl Walk<'_> {
    fn given(&mut self, path: &Path) -> Result<()> {
        if path == Path::new("-") {
            return self.stream("<stdin>", io::stdin());
        }
        // A path typed the Windows way.
        let slashed = PathBuf::from(path.to_string_lossy().replace('\\', "/"));
        let path = if !path.exists() && slashed.exists() {
            &slashed
        } else {
            path
        };
        let metadata = path.metadata().with_context(|| unreadable(path))?;
        if !metadata.is_dir() && !metadata.is_file() {
            return self.stream(
                &shown(path),
                fs::File::open(path).with_context(|| unreadable(path))?,
            );
        }
        let real = path.canonicalize().with_context(|| unreadable(path))?;
        if metadata.is_dir() {
            return self.folder(path, &real, "");
        }
        let beside = path.with_extension("json");
        if let Ok(region) = Region::file(&beside) {
            self.listing.metadata.push(Metadata {
                path: shown(&beside),
                region,
            });
        }
        let relative = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        self.file(
            path,
            real,
            Name {
                path: shown(path),
                relative,
                given: true,
            },
        )
    }

    fn stream(&mut self, path: &str, stream: impl Read) -> Result<()> {
        if !self.seen.insert(path.into()) {
            return Ok(());
        }
        let keep = || {
            let mut bytes = Vec::new();
            stream
                .take(limits::MODULE_BYTES + 1)
                .read_to_end(&mut bytes)?;
            limits::module(bytes.len() as u64)?;
            self.spool.store(&mut &bytes[..], bytes.len() as u64)
        };
        let region = keep().with_context(|| path.to_owned())?;
        let name = Name {
            path: path.to_owned(),
            relative: path.to_owned(),
            given: true,
        };
        self.listing.files.push(File { name, region });
        Ok(())
    }

    fn folder(&mut self, root: &Path, real_root: &Path, prefix: &str) -> Result<()> {
        let mut entries = WalkDir::new(root).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let entry = entry.map_err(|error| {
                let context = unreadable(error.path().unwrap_or(root));
                anyhow::Error::from(error.into_io_error().unwrap_or(io::ErrorKind::Other.into()))
                    .context(context)
            })?;
            let below = entry.path().strip_prefix(root)?;
            let (real, relative) = (real_root.join(below), format!("{prefix}{}", shown(below)));
            if entry.depth() == 0 || entry.file_type().is_dir() {
                if !self.seen.insert(real) || entry.file_name() == ".git" {
                    match entry.depth() {
                        0 => break,
                        _ => entries.skip_current_dir(),
                    }
                }
            } else if entry.path_is_symlink() {
                self.links.push_back((entry.into_path(), relative));
            } else if entry.file_type().is_file() {
                self.file(
                    entry.path(),
                    real,
                    Name {
                        path: shown(entry.path()),
                        relative,
                        given: false,
                    },
                )?;
            }
            limits::files((self.seen.len() + self.links.len()) as u64)
                .with_context(|| shown(root))?;
        }
        Ok(())
    }

    fn link(&mut self, link: &Path, relative: String) -> Result<()> {
        let name = Name {
            path: shown(link),
            relative,
            given: false,
        };
        let real = match link.canonicalize() {
            Ok(real) => real,
            Err(_) if (self.skip)(&name.relative) || !kind::is_promised(&name) => return Ok(()),
            Err(error) if error.kind() == io::ErrorKind::NotFound && name.extension() == "ptx" => {
                return Err(error)
                    .with_context(|| format!("{}: the link leads nowhere", name.path));
            }
            Err(_) => {
                self.listing.notes.push(format!(
                    "{} was not checked: the link leads to no file.",
                    name.path
                ));
                return Ok(());
            }
        };
        if real.is_file() {
            return self.file(link, real, name);
        }
        let home = link.parent().and_then(|parent| parent.canonicalize().ok());
        let is_loop = home.is_some_and(|home| home.starts_with(&real));
        if real.is_dir() && !is_loop {
            self.folder(link, &real, &format!("{}/", name.relative))?;
        }
        Ok(())
    }

    fn file(&mut self, path: &Path, real: PathBuf, name: Name) -> Result<()> {
        if !(self.skip)(&name.relative) && self.seen.insert(real) {
            let region = Region::file(path).with_context(|| unreadable(path))?;
            self.listing.files.push(File { name, region });
        }
        Ok(())
    }
}

fn unreadable(path: &Path) -> String {
    format!("cannot read {}", shown(path))
}
