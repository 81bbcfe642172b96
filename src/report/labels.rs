//! Shortens long names without making two of them equal.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::escape::clip;
use super::rows::fold;
use crate::model::Entry;
use crate::pair::Name;

/// The labels of the kernels that one report shows, by stable name.
pub struct Labels<'a>(HashMap<&'a str, String>);

impl<'a> Labels<'a> {
    /// A label takes about `width` characters at most.
    pub fn new(names: impl IntoIterator<Item = &'a Name>, width: usize) -> Self {
        let mut seen = HashSet::default();
        let distinct = names.into_iter().filter(|name| seen.insert(name.stable()));
        let mut labels = HashMap::default();
        for mut alike in fold(distinct, |name| Some(shortened(name.plain(), width))) {
            alike.sort_by_key(|name| name.stable());
            let mut taken = HashMap::<String, usize>::default();
            for (index, name) in alike.iter().enumerate() {
                // Sorted names share their longest prefix with a neighbour.
                let neighbours = [index.wrapping_sub(1), index + 1].map(|at| alike.get(at));
                let shared = neighbours.into_iter().flatten();
                let shared = shared.map(|other| common_prefix(name.stable(), other.stable()));
                let mut label = match shared.max() {
                    Some(shared) => showing(name.stable(), shared, width),
                    None => shortened(name.plain(), width),
                };
                let count = taken.entry(label.clone()).or_default();
                *count += 1;
                if *count > 1 {
                    label = format!("{label} ({count})");
                }
                labels.insert(name.stable(), label);
            }
        }
        Self(labels)
    }

    /// A kernel's label; for a module, its file.
    pub fn of<'s>(&'s self, entry: &'s Entry, name: &'s Name) -> Cow<'s, str> {
        match self.0.get(name.stable()) {
            Some(label) if entry.is_kernel() => label.into(),
            _ => subject(entry, name),
        }
    }
}

/// What an entry is about, in full.
pub fn subject<'a>(entry: &'a Entry, name: &'a Name) -> Cow<'a, str> {
    match &*entry.identity.file {
        _ if entry.is_kernel() => name.plain().into(),
        "" => "the build".into(),
        file => file.into(),
    }
}

pub fn name_of(entry: &Entry) -> Name {
    Name::of(&entry.identity.qualified_symbol())
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Gives up namespaces first, then the end of the template's arguments.
fn shortened(name: &str, width: usize) -> String {
    if name.len() <= width {
        return name.to_owned();
    }
    let name = without_scopes(name);
    match clip(&name, width) {
        clipped if clipped != name && clipped.contains('<') => format!("{clipped}>"),
        clipped => clipped.into_owned(),
    }
}

fn without_scopes(name: &str) -> String {
    let name = name.replace("::<", "<");
    let parts = name.split_inclusive("::").map(|part| {
        let scope = part
            .strip_suffix("::")
            .filter(|scope| scope.ends_with(is_in_word));
        scope.map_or(part, |scope| scope.trim_end_matches(is_in_word))
    });
    parts.collect()
}

/// A label in which the word at byte `at` can be read.
fn showing(name: &str, at: usize, width: usize) -> String {
    let half = width / 2;
    if at < half || name.len() <= width {
        return clip(name, width).into_owned();
    }
    let word = name[..at].trim_end_matches(is_in_word).len();
    let start = name.ceil_char_boundary(word.max(at - half / 2));
    let opening = without_scopes(&name[..start]);
    format!("{}{}", clip(&opening, half), clip(&name[start..], half))
}

fn common_prefix(a: &str, b: &str) -> usize {
    let same = a.chars().zip(b.chars()).take_while(|(a, b)| a == b);
    same.map(|(c, _)| c.len_utf8()).sum()
}
