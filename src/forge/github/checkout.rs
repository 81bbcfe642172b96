//! Which commit the workspace holds. The image has no git, and git would refuse the folder's owner.

use std::fs;
use std::path::Path;

pub fn head(workspace: &Path) -> Option<String> {
    let git = workspace.join(".git");
    let read = |name: &str| fs::read_to_string(git.join(name)).ok();
    let head = read("HEAD")?;
    let Some(branch) = head.trim().strip_prefix("ref: ") else {
        return Some(head.trim().into());
    };
    if let Some(commit) = read(branch) {
        return Some(commit.trim().into());
    }
    let packed = read("packed-refs")?;
    let mut entries = packed.lines().filter_map(|line| line.split_once(' '));
    let (commit, _) = entries.find(|(_, name)| *name == branch)?;
    Some(commit.into())
}
