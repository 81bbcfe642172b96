//! Artifacts, streamed to disk under a cap and checked against their digest.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use reqwest::{Method, Url};
use sha2::{Digest, Sha256};

use super::{Answer, Api, Call, Failure, Kind};
use crate::forge::settings::slug;

const GIB: u64 = 1 << 30;
/// For all the artifacts of one build.
const DOWNLOAD_BYTES: u64 = 4 * GIB;
/// How many time-outs one download may take in all: a quarter of an hour by default.
const DOWNLOAD_TIMEOUTS: u32 = 60;

pub struct Artifact {
    pub name: String,
    pub url: Url,
    pub expired: bool,
    /// As the forge lists it; 0 if it does not.
    pub size: u64,
    /// Such as `sha256:` and 64 digits.
    pub digest: Option<String>,
    /// What to tell the user if the token is refused.
    pub remedy: String,
}

impl Api {
    /// Saves artifacts in a new folder, and returns what the input stage should read.
    pub async fn download(&self, artifacts: &[Artifact], folder: &Path) -> Result<PathBuf> {
        fs::create_dir(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let mut room = DOWNLOAD_BYTES;
        let mut saved = Vec::new();
        for artifact in artifacts {
            let path = folder.join(slug(&artifact.name));
            let call = self.call(artifact.url.clone()).remedy(&artifact.remedy);
            let attempt = async || {
                let saved = call.save(artifact, &path, room).await;
                saved.map_err(|failure| call.explain(failure))
            };
            let context = || format!("cannot download the artifact `{}`", artifact.name);
            room -= self.retry(attempt).await.with_context(context)?;
            saved.push(with_extension(path, &artifact.name)?);
        }
        Ok(match saved.as_slice() {
            [only] => only.clone(),
            _ => folder.into(),
        })
    }
}

impl Call<'_> {
    /// Returns the number of bytes.
    async fn save(&self, artifact: &Artifact, path: &Path, room: u64) -> Answer<u64> {
        let fits = |bytes: u64| match bytes <= room {
            true => Ok(()),
            false => {
                let limit = DOWNLOAD_BYTES / GIB;
                let text =
                    format!("one build's artifacts may take {limit} GiB, and these take more");
                Err(Failure::new(Kind::Permanent, text))
            }
        };
        let disk = |error| Failure::new(Kind::Permanent, format!("cannot save it: {error}"));
        fits(artifact.size)?;
        let started = Instant::now();
        let mut response = self.api.send(&Method::GET, &self.url, None).await?;
        fits(response.content_length().unwrap_or(0))?;
        let mut file = File::create(path).map_err(disk)?;
        let (mut hash, mut bytes) = (Sha256::new(), 0);
        while let Some(chunk) = response.chunk().await? {
            bytes += chunk.len() as u64;
            fits(bytes)?;
            if started.elapsed() > self.api.timeout * DOWNLOAD_TIMEOUTS {
                return Err(Failure::new(Kind::Permanent, "timed out"));
            }
            hash.update(&chunk);
            file.write_all(&chunk).map_err(disk)?;
        }
        let listed = artifact.digest.as_deref();
        match listed.and_then(|digest| digest.strip_prefix("sha256:")) {
            Some(listed) if !listed.eq_ignore_ascii_case(&hex::encode(hash.finalize())) => {
                Err(Failure::transport("its bytes do not match its digest"))
            }
            _ => Ok(bytes),
        }
    }
}

/// In a folder the input stage goes by extensions. An artifact that was uploaded unzipped is
/// named after its file.
fn with_extension(path: PathBuf, name: &str) -> Result<PathBuf> {
    let mut start = Vec::new();
    File::open(&path)?.take(2).read_to_end(&mut start)?;
    let own = Path::new(name).extension().and_then(|own| own.to_str());
    let extension = own.filter(|_| start != b"PK").unwrap_or("zip");
    if path.extension().is_some_and(|present| present == extension) {
        return Ok(path);
    }
    let named = path.with_added_extension(slug(extension));
    fs::rename(&path, &named)?;
    Ok(named)
}
