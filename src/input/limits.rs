//! How much input is accepted. `docs/limits.md` states the same figures.

use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, ensure};

pub const MIB: u64 = 1 << 20;

/// One PTX module, cubin or SPIR-V module, and standard input, which are held in memory whole.
pub const MODULE_BYTES: u64 = 512 * MIB;
/// What a file of any size may unpack to. Beyond that, `EXPANSION` times its own size.
const UNPACKED_BYTES: u64 = 1024 * MIB;
const EXPANSION: u64 = 100;
/// Archives and compression layers within one another.
const NESTING: u32 = 8;
/// Files under the given paths, and members within each of them.
const FILES: u64 = 1_000_000;
const NAME_BYTES: usize = 4096;

pub fn module(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MODULE_BYTES,
        "it is over the limit of {} MiB for one module",
        MODULE_BYTES / MIB
    );
    Ok(())
}

pub fn nesting(depth: u32) -> Result<()> {
    ensure!(
        depth <= NESTING,
        "archives are nested over {NESTING} deep, which is the limit"
    );
    Ok(())
}

pub fn files(count: u64) -> Result<()> {
    ensure!(
        count <= FILES,
        "it holds over {FILES} files, which is the limit"
    );
    Ok(())
}

/// What one file on disk may still unpack to, through all its layers.
///
/// Sizes are charged as declared and before anything is unpacked, so a refusal is immediate.
pub struct Budget {
    limit: u64,
    bytes: AtomicU64,
    members: AtomicU64,
}

impl Budget {
    pub fn for_file(bytes: u64) -> Self {
        Self {
            limit: bytes.saturating_mul(EXPANSION).max(UNPACKED_BYTES),
            bytes: 0.into(),
            members: 0.into(),
        }
    }

    pub fn bytes_left(&self) -> u64 {
        self.limit
            .saturating_sub(self.bytes.load(Ordering::Relaxed))
    }

    pub fn unpack(&self, bytes: u64) -> Result<()> {
        let bytes = bytes.min(self.limit.saturating_add(1));
        let total = self
            .bytes
            .fetch_add(bytes, Ordering::Relaxed)
            .saturating_add(bytes);
        ensure!(
            total <= self.limit,
            "it expands past the limit of {} MiB ({EXPANSION} times the file's size, and at least {} MiB)",
            self.limit / MIB,
            UNPACKED_BYTES / MIB
        );
        Ok(())
    }

    pub fn member(&self, name: &[u8]) -> Result<()> {
        ensure!(
            name.len() <= NAME_BYTES,
            "a member's name is over the limit of {NAME_BYTES} bytes"
        );
        files(self.members.fetch_add(1, Ordering::Relaxed) + 1)
    }
}
