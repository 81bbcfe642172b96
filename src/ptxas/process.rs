//! Runs ptxas on a stranger's text: no environment, limited time and memory, never left behind.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

/// The slowest kernel that we know of takes 5 s.
const TIME_LIMIT: Duration = Duration::from_secs(600);
#[cfg(unix)]
const MEMORY_LIMIT_KIB: u64 = 16 << 20;
const LOG_LIMIT_BYTES: u64 = 256 << 20;

/// What an interrupt must clear away.
struct Live {
    children: BTreeMap<u32, Child>,
    folders: Vec<PathBuf>,
}

static LIVE: Mutex<Live> = Mutex::new(Live {
    children: BTreeMap::new(),
    folders: Vec::new(),
});

fn live() -> MutexGuard<'static, Live> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends every program that we started, removes their files, and exits with `code`.
pub fn stop_all(code: i32) -> ! {
    // The lock is held to the end, so nothing new starts.
    let mut live = live();
    for child in live.children.values_mut() {
        let _ = child.kill().and_then(|()| child.wait());
    }
    for folder in &live.folders {
        let _ = fs::remove_dir_all(folder);
    }
    std::process::exit(code)
}

pub struct Finished {
    pub status: ExitStatus,
    /// Standard output and error together.
    pub output: String,
}

/// A folder of our own in which programs run.
pub struct Sandbox {
    folder: TempDir,
    /// The user that ptxas runs as, if not ourselves.
    user: Option<u32>,
}

impl Sandbox {
    pub fn new() -> Result<Self> {
        let folder = TempDir::with_prefix("ptxlint-").context("cannot make a temporary folder")?;
        live().folders.push(folder.path().into());
        Ok(Self {
            user: unprivileged_user(folder.path())?,
            folder,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A path at which the sandbox's user can run a program that may lie in root's home.
    pub fn admit(&self, program: &Path) -> Result<PathBuf> {
        if self.user.is_none() {
            return Ok(program.into());
        }
        let copy = TempDir::new_in(self.path())?.keep().join("ptxas");
        // No child may be forked while the copy is open for writing, or it could not be run.
        let _no_forks = live();
        fs::copy(program, &copy).with_context(|| format!("cannot read {}", program.display()))?;
        Ok(copy)
    }

    /// Runs ptxas, on `text` if there is one.
    pub fn run(&self, program: &Path, arguments: &[&str], text: Option<&str>) -> Result<Finished> {
        let mut command = limited(program, self.user);
        command.env_clear().current_dir(self.path()).args(arguments);
        let folder = text.map(|_| TempDir::new_in(self.path())).transpose()?;
        if let (Some(text), Some(folder)) = (text, &folder) {
            let input = folder.path().join("module.ptx");
            fs::write(&input, text).context("cannot write ptxas's input")?;
            command
                .arg(input)
                .args(["-o", if cfg!(windows) { "NUL" } else { "/dev/null" }]);
        }
        run(command, TIME_LIMIT).with_context(|| format!("cannot run {}", program.display()))
    }
}

#[cfg(unix)]
fn unprivileged_user(own_folder: &Path) -> Result<Option<u32>> {
    use std::os::unix::fs::MetadataExt;
    let is_root = fs::metadata(own_folder)?.uid() == 0;
    let user = std::env::var("PTXLINT_PTXAS_USER").ok().filter(|_| is_root);
    user.map(|user| {
        user.parse()
            .context("PTXLINT_PTXAS_USER must be a user's number")
    })
    .transpose()
}

#[cfg(unix)]
fn limited(program: &Path, user: Option<u32>) -> Command {
    use std::os::unix::process::CommandExt;
    // The shell sets the limits because doing so between fork and exec needs unsafe code. The CPU
    // limit ends a ptxas that outlives us. Lower limits that are already in force stay.
    let script = format!(
        r#"{{ ulimit -c 0; ulimit -v {MEMORY_LIMIT_KIB}; ulimit -t {}; }} 2>/dev/null; unset PWD SHLVL; exec "$0" "$@""#,
        TIME_LIMIT.as_secs()
    );
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &script]).arg(program);
    if let Some(user) = user {
        command.uid(user).gid(user);
    }
    command
}

#[cfg(not(unix))]
fn unprivileged_user(_: &Path) -> Result<Option<u32>> {
    Ok(None)
}

#[cfg(not(unix))]
fn limited(program: &Path, _: Option<u32>) -> Command {
    Command::new(program)
}

/// Runs a command to its end, or kills it at the limit.
pub fn run(mut command: Command, limit: Duration) -> Result<Finished> {
    let (reader, writer) = std::io::pipe()?;
    command
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer);
    let id = {
        let mut live = live();
        let child = command.spawn()?;
        let id = child.id();
        live.children.insert(id, child);
        id
    };
    // The command holds the pipe's other end, and the output would never close.
    drop(command);
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut output = Vec::new();
        let read = reader.take(LOG_LIMIT_BYTES).read_to_end(&mut output);
        let _ = sender.send(read.map(|_| output));
    });
    let output = receiver.recv_timeout(limit);
    let mut child = live().children.remove(&id).context("the child is gone")?;
    let Ok(output) = output else {
        child.kill().and_then(|()| child.wait())?;
        bail!("it ran past the limit of {} s", limit.as_secs());
    };
    Ok(Finished {
        status: child.wait()?,
        output: String::from_utf8_lossy(&output?).into_owned(),
    })
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_past_the_limit_is_killed() {
        let mut command = Command::new("sleep");
        command.arg("60");
        let error = run(command, Duration::from_millis(50)).err().unwrap();
        assert!(error.to_string().contains("ran past the limit"));
    }

    #[test]
    fn a_program_sees_no_environment() {
        let finished = Sandbox::new()
            .unwrap()
            .run(Path::new("/usr/bin/env"), &[], None)
            .unwrap();
        let inherited = finished
            .output
            .lines()
            .filter(|line| !line.starts_with("_="));
        assert_eq!(inherited.collect::<Vec<_>>(), [""; 0]);
    }
}
