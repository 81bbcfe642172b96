//! Versions of PTX and of the CUDA toolkit.

use std::fmt;

/// A PTX ISA version or a toolkit release.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

impl Version {
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// Reads `8.4`.
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self::new(major.parse().ok()?, minor.parse().ok()?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// A build of the CUDA toolkit, such as 13.2.51.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release {
    pub version: Version,
    pub build: Option<u32>,
}

impl Release {
    /// Finds `release 13.2, V13.2.51`, which NVIDIA's tools print and write into PTX.
    pub fn from_banner(text: &str) -> Option<Self> {
        let (_, rest) = text.split_once("Cuda compilation tools, release ")?;
        let (version, build) = rest.lines().next()?.split_once(", V")?;
        Some(Self {
            version: Version::parse(version)?,
            build: build
                .trim()
                .split('.')
                .nth(2)
                .and_then(|build| build.parse().ok()),
        })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.version)?;
        self.build.map_or(Ok(()), |build| write!(f, ".{build}"))
    }
}
