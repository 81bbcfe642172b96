//! Turns a place in a module into the line of the repository that a reviewer should open.
//!
//! Modules can come from strangers, so only source files inside the checkout, or beside the inputs
//! that the user named, are ever read. Nothing is walked until a direct look has failed.

mod definition;
mod memo;
mod path;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use self::memo::Memo;
use self::tree::{Match, SourceFile, Tree};
use crate::analysis::{Owner, Recorded, own_line};
use crate::model::{Identity, Place, PlaceKind, Site, SourceLine};
use crate::pair;
use crate::rules::spirv;

/// No build machine has a longer path.
const LONGEST_PATH: usize = 4096;

pub struct Checkout {
    repository: Arc<Tree>,
    /// The folders of inputs that lie outside the repository, by their path without links.
    input_folders: HashMap<PathBuf, Arc<Tree>>,
    modules: Memo<Arc<Home>>,
}

/// Where a module lies.
struct Home {
    /// As shown to users, with forward slashes.
    shown: String,
    /// The tree that holds it, and its path there.
    inside: Option<(Arc<Tree>, String)>,
    /// What the paths that it records stand for.
    files: Memo<Option<(Arc<Tree>, Match)>>,
    /// By symbol, which each architecture and each finding asks for again.
    definitions: Memo<Option<Place>>,
}

impl Checkout {
    pub fn new(root: &Path) -> Self {
        let root = Path::new(".").join(root);
        Self {
            repository: Arc::new(Tree::new(root.canonicalize().unwrap_or(root), None)),
            input_folders: HashMap::default(),
            modules: Memo::default(),
        }
    }

    /// Also looks in these folders, and beside these files, which the user named.
    #[must_use]
    pub fn beside(mut self, inputs: &[PathBuf]) -> Self {
        for input in inputs {
            let folder = input.parent().filter(|_| !input.is_dir()).unwrap_or(input);
            if let Ok(real) = folder.canonicalize()
                && self.repository.relative(&real).is_none()
            {
                let shown = folder.to_string_lossy().replace('\\', "/");
                let shown = format!("{}/", shown.trim_end_matches('/'));
                let tree = Tree::new(real.clone(), Some(shown));
                self.input_folders.insert(real, Arc::new(tree));
            }
        }
        self
    }

    /// The best place for `site`, or for the kernel itself: its line in the project's sources, else
    /// the kernel's definition, else a source line that is not at hand, else the module's line.
    pub fn locate(&self, identity: &Identity, site: Option<&Site>) -> Place {
        let home = self
            .modules
            .get(&identity.file, || self.home(&identity.file));
        let frames = site.map_or(&[][..], |site| &site.frames);
        self.in_sources(&home, frames)
            .or_else(|| self.definition(&home, identity))
            .or_else(|| as_recorded(frames))
            .unwrap_or_else(|| in_module(&home, identity, site))
    }

    fn home(&self, module: &str) -> Arc<Home> {
        let inside = Path::new(module).canonicalize().ok().and_then(|real| {
            let beside = real.ancestors().filter_map(|up| self.input_folders.get(up));
            let mut trees = [&self.repository].into_iter().chain(beside);
            trees.find_map(|tree| Some((tree.clone(), tree.relative(&real)?)))
        });
        Arc::new(Home {
            shown: module.replace('\\', "/"),
            inside,
            files: Memo::default(),
            definitions: Memo::default(),
        })
    }

    /// The innermost frame of the project's own code; failing that, of code that it vendors.
    fn in_sources(&self, home: &Home, frames: &[SourceLine]) -> Option<Place> {
        let mut best: Option<(Owner, Place)> = None;
        let mut build_folder = None;
        for frame in frames.iter().rev() {
            let found = home.files.get(&frame.path, || self.find(home, &frame.path));
            let Some((tree, Match { file, parts })) = found else {
                continue;
            };
            // A file's name alone proves little: it must have been built beside its caller.
            let recorded = Recorded::new(&frame.path).parts;
            let unmatched = &recorded[..recorded.len() - parts];
            let build_folder = build_folder.get_or_insert_with(|| unmatched.to_vec());
            let is_convincing = parts > 1 || unmatched.starts_with(build_folder);
            let to_beat = best.as_ref().map_or(Owner::Vendored, |(owner, _)| *owner);
            if is_convincing
                && file.owner <= to_beat
                && let Some(place) = quote(PlaceKind::Source, &tree, &file, frame.line)
            {
                let column = frame.column;
                best = Some((file.owner, Place { column, ..place }));
            }
        }
        best.map(|(_, place)| place)
    }

    /// The file that a module's recorded `path` stands for.
    fn find(&self, home: &Home, path: &str) -> Option<(Arc<Tree>, Match)> {
        if path.len() > LONGEST_PATH {
            return None;
        }
        let recorded = Recorded::new(path);
        if !path::is_source(recorded.parts.last()?) {
            return None;
        }
        let near = || home.relative_to_module(path, &recorded);
        let direct = self.trees(home).find_map(|tree| {
            let found = tree.direct_match(path, &recorded)?;
            Some((tree.clone(), found))
        });
        let is_sure = |(_, found): &(_, Match)| found.parts >= recorded.parts.len().min(2);
        near().or(direct.clone().filter(is_sure)).or_else(|| {
            let mut trees = self.trees(home).rev();
            let searched = trees.find_map(|tree| {
                let found = tree.searched_match(&recorded, &home.shown)?;
                Some((tree.clone(), found))
            });
            searched.or(direct)
        })
    }

    fn definition(&self, home: &Home, identity: &Identity) -> Option<Place> {
        let symbol = &*identity.symbol;
        // A shader's `main` is not the `main` of some script.
        if symbol.is_empty() || &*identity.arch == spirv::ARCH {
            return None;
        }
        home.definitions.get(symbol, || {
            let name = pair::function_name(symbol);
            self.trees(home).rev().find_map(|tree| {
                let (file, line) = tree.definition(&name, symbol, &home.shown)?;
                quote(PlaceKind::Definition, tree, &file, line)
            })
        })
    }

    /// The repository, then the input folder that holds the module.
    fn trees<'a>(&'a self, home: &'a Home) -> impl DoubleEndedIterator<Item = &'a Arc<Tree>> {
        let own = home.inside.iter().map(|(tree, _)| tree);
        let outside = own.filter(|tree| tree.shown_as.is_some());
        [&self.repository].into_iter().chain(outside)
    }
}

impl Home {
    /// A relative path starts where the compiler ran, which is often at or above its output.
    fn relative_to_module(&self, path: &str, recorded: &Recorded) -> Option<(Arc<Tree>, Match)> {
        let (tree, module) = self.inside.as_ref().filter(|_| !recorded.is_absolute)?;
        let path = path.replace('\\', "/");
        let mut folders = module.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
        let file = folders.find_map(|end| tree.file(&format!("{}{path}", &module[..end])))?;
        let parts = recorded.parts.len();
        Some((tree.clone(), Match { file, parts }))
    }
}

fn quote(kind: PlaceKind, tree: &Tree, file: &SourceFile, line: u32) -> Option<Place> {
    let text = tree.line(file, line)?;
    Some(Place {
        kind,
        path: format!("{}{}", tree.shown_as.as_deref().unwrap_or(""), file.path),
        line,
        column: 0,
        in_repository: tree.shown_as.is_none(),
        text: Some(text.to_owned()),
    })
}

/// The best frame under the build machine's name for it; an installed header tells nothing.
fn as_recorded(frames: &[SourceLine]) -> Option<Place> {
    let frame = own_line(frames)?;
    (Recorded::new(&frame.path).owner() < Owner::Installed).then(|| Place {
        kind: PlaceKind::Source,
        path: frame.path.replace('\\', "/"),
        line: frame.line,
        column: frame.column,
        in_repository: false,
        text: None,
    })
}

fn in_module(home: &Home, identity: &Identity, site: Option<&Site>) -> Place {
    let inside = home.inside.as_ref();
    let in_repository = inside.filter(|(tree, _)| tree.shown_as.is_none());
    let site = site.filter(|site| site.line > 0);
    Place {
        kind: PlaceKind::Module,
        path: in_repository.map_or(&home.shown, |(_, path)| path).clone(),
        line: site.map_or(identity.line, |site| site.line),
        column: 0,
        in_repository: in_repository.is_some(),
        text: site
            .map(|site| site.statement.clone())
            .filter(|text| !text.is_empty()),
    }
}
