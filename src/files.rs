//! Writing files that others may read at any moment.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// Writes a file whole or not at all, with the permissions of any new file. Its folder is made.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A rename would replace `/dev/stdout`, a pipe or a link with a plain file.
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return std::fs::write(path, bytes);
    }
    let path = std::path::absolute(path)?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    std::fs::create_dir_all(folder)?;
    let mut partial = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    partial.write_all(bytes)?;
    partial.persist(&path)?;
    Ok(())
}
