//! Stretches of bytes on disk, so that a large binary is never held in memory whole.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};

use super::limits;

const BUFFER_BYTES: usize = 1 << 17;

/// A file, or a part of one. It holds no file open, as there may be very many.
#[derive(Clone, Debug)]
pub struct Region {
    store: Store,
    start: u64,
    len: u64,
}

#[derive(Clone, Debug)]
enum Store {
    File(Arc<Path>),
    Spool(Spool),
}

impl Region {
    pub fn file(path: &Path) -> io::Result<Self> {
        Ok(Self {
            len: path.metadata()?.len(),
            store: Store::File(path.into()),
            start: 0,
        })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn open(&self) -> io::Result<Reader> {
        let handle = match &self.store {
            Store::File(path) => Arc::new(Mutex::new(File::open(path)?)),
            Store::Spool(spool) => spool.handle()?,
        };
        Ok(Reader {
            handle,
            start: self.start,
            len: self.len,
            position: 0,
        })
    }

    pub fn stream(&self) -> io::Result<BufReader<Reader>> {
        Ok(BufReader::with_capacity(BUFFER_BYTES, self.open()?))
    }

    /// `None` if it does not lie within this region.
    pub fn part(&self, offset: u64, len: u64) -> Option<Self> {
        (offset.checked_add(len)? <= self.len).then(|| Self {
            store: self.store.clone(),
            start: self.start + offset,
            len,
        })
    }

    /// Its first bytes, `most` at most.
    pub fn head(&self, most: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(self.len.min(most)).map_err(io::Error::other)?];
        self.open()?.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// Whether it is exactly these bytes.
    pub fn holds(&self, bytes: &[u8]) -> io::Result<bool> {
        if self.len != bytes.len() as u64 {
            return Ok(false);
        }
        let (mut reader, mut buffer) = (self.open()?, vec![0; bytes.len().min(BUFFER_BYTES)]);
        for expected in bytes.chunks(BUFFER_BYTES) {
            let found = &mut buffer[..expected.len()];
            reader.read_exact(found)?;
            if found != expected {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// All of it, if it is no larger than a module may be.
    pub fn read(&self) -> Result<Vec<u8>> {
        limits::module(self.len)?;
        Ok(self.head(self.len)?)
    }
}

type Handle = Arc<Mutex<File>>;

fn at<T>(
    handle: &Handle,
    offset: u64,
    act: impl FnOnce(&mut File) -> io::Result<T>,
) -> io::Result<T> {
    let mut file = handle.lock().unwrap_or_else(PoisonError::into_inner);
    file.seek(SeekFrom::Start(offset))?;
    act(&mut file)
}

/// An open [`Region`]. Each clone has its own position.
#[derive(Clone, Debug)]
pub struct Reader {
    handle: Handle,
    start: u64,
    len: u64,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.len.saturating_sub(self.position);
        if left == 0 {
            return Ok(0);
        }
        let count = at(&self.handle, self.start + self.position, |file| {
            file.take(left).read(buffer)
        })?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.len.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// One temporary file without a name, which takes all that is unpacked.
///
/// No name from an archive ever reaches the file system, and the system frees the space however
/// the process ends.
#[derive(Clone, Debug, Default)]
pub struct Spool {
    file: Arc<Mutex<Option<Handle>>>,
    end: Arc<AtomicU64>,
}

impl Spool {
    /// Keeps a stream that must be exactly `len` bytes long.
    pub fn store(&self, stream: &mut dyn Read, len: u64) -> Result<Region> {
        let start = self.end.fetch_add(len, Ordering::Relaxed);
        let handle = self.handle().context("cannot create a temporary file")?;
        let mut buffer = vec![0; len.clamp(1, BUFFER_BYTES as u64) as usize];
        let mut written = 0;
        // Reading to the very end is what makes an archive verify its checksum.
        while let count @ 1.. = stream.read(&mut buffer)? {
            ensure!(
                written + count as u64 <= len,
                "it holds more than the {len} bytes that it declares"
            );
            at(&handle, start + written, |file| {
                file.write_all(&buffer[..count])
            })
            .context("cannot write to a temporary file")?;
            written += count as u64;
        }
        ensure!(
            written == len,
            "it is cut off after {written} of {len} bytes"
        );
        Ok(Region {
            store: Store::Spool(self.clone()),
            start,
            len,
        })
    }

    fn handle(&self) -> io::Result<Handle> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        match &*file {
            Some(handle) => Ok(handle.clone()),
            None => Ok(file
                .insert(Arc::new(Mutex::new(tempfile::tempfile()?)))
                .clone()),
        }
    }
}
