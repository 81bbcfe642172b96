//! Remembers ptxas's figures by content. Any fault in it costs time, never an answer.

use std::fs;
use std::path::PathBuf;

use super::{Key, locate};
use crate::files;
use crate::model::Figures;

/// In each of 256 folders, which makes 65,536 kernels of some 250 bytes.
const ENTRIES_PER_FOLDER: usize = 256;

/// The default one remembers nothing.
#[derive(Default)]
pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    /// `PTXLINT_CACHE_DIR`, else the user's cache folder. Installed programs are kept there too.
    pub fn folder() -> Option<PathBuf> {
        let named =
            locate::variable("PTXLINT_CACHE_DIR").and_then(|path| std::path::absolute(path).ok());
        named.or_else(|| {
            Some(dirs::cache_dir()?.join("ptxlint")).filter(|folder| locate::is_trusted(folder))
        })
    }

    pub fn new(folder: Option<PathBuf>) -> Self {
        Self {
            folder: folder.map(|folder| folder.join("figures")),
        }
    }

    pub fn get(&self, key: Key) -> Option<Figures> {
        let text = fs::read_to_string(self.path(key)?).ok()?;
        let (sum, json) = text.split_once('\n')?;
        (sum == checksum(key, json)).then(|| serde_json::from_str(json).ok())?
    }

    pub fn put(&self, key: Key, figures: &Figures) {
        if let Some(path) = self.path(key) {
            let _ = write(path, key, figures);
        }
    }

    fn path(&self, key: Key) -> Option<PathBuf> {
        let name = hex::encode(key);
        Some(self.folder.as_ref()?.join(&name[..2]).join(&name[2..]))
    }
}

/// Covers the key too, so that an entry under another's name is not believed.
fn checksum(key: Key, json: &str) -> String {
    blake3::keyed_hash(&key, json.as_bytes()).to_string()
}

fn write(path: PathBuf, key: Key, figures: &Figures) -> std::io::Result<()> {
    let folder = path.parent().ok_or(std::io::ErrorKind::NotFound)?;
    let mut entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().collect();
    if entries.len() >= ENTRIES_PER_FOLDER {
        entries.sort_by_cached_key(|entry| entry.metadata().and_then(|data| data.modified()).ok());
        for oldest in &entries[..entries.len() - ENTRIES_PER_FOLDER * 3 / 4] {
            let _ = fs::remove_file(oldest.path());
        }
    }
    let json = serde_json::to_string(figures)?;
    files::write_whole(
        &path,
        format!("{}\n{json}", checksum(key, &json)).as_bytes(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(number: u16) -> Key {
        let mut key = [0; 32];
        key[1..3].copy_from_slice(&number.to_be_bytes());
        key
    }

    #[test]
    fn an_altered_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(Some(folder.path().into()));
        let figures = Figures {
            registers: 72,
            ..Figures::default()
        };
        cache.put(key(1), &figures);
        assert_eq!(cache.get(key(1)), Some(figures));

        let path = cache.path(key(1)).unwrap();
        fs::copy(&path, cache.path(key(2)).unwrap()).unwrap();
        assert_eq!(cache.get(key(2)), None);
        fs::write(
            &path,
            fs::read_to_string(&path).unwrap().replace(":72", ":32"),
        )
        .unwrap();
        assert_eq!(cache.get(key(1)), None);
    }

    #[test]
    fn a_folder_stays_within_its_bound() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(Some(folder.path().into()));
        (0..600).for_each(|number| cache.put(key(number), &Figures::default()));
        let kept = (0..600)
            .filter(|&number| cache.get(key(number)).is_some())
            .count();
        assert!(
            (ENTRIES_PER_FOLDER * 3 / 4..=ENTRIES_PER_FOLDER).contains(&kept),
            "{kept}"
        );
        assert!(cache.get(key(599)).is_some());
    }
}
