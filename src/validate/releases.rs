//! Which CUDA release and which driver first read each PTX version.

use crate::model::Version;

/// A PTX version, the first CUDA release that reads it, and that release's driver branch.
type Release = ((u32, u32), (u32, u32), Option<&'static str>);

/// From the release history in NVIDIA's PTX ISA manual.
const RELEASES: &[Release] = &[
    ((2, 0), (3, 0), Some("R195")),
    ((2, 1), (3, 1), Some("R256")),
    ((2, 2), (3, 2), Some("R260")),
    ((2, 3), (4, 0), Some("R270")),
    ((3, 0), (4, 1), Some("R285")),
    ((3, 1), (5, 0), Some("R302")),
    ((3, 2), (5, 5), Some("R319")),
    ((4, 0), (6, 0), Some("R331")),
    ((4, 1), (6, 5), Some("R340")),
    ((4, 2), (7, 0), Some("R346")),
    ((4, 3), (7, 5), Some("R352")),
    ((5, 0), (8, 0), Some("R361")),
    ((6, 0), (9, 0), Some("R384")),
    ((6, 1), (9, 1), Some("R387")),
    ((6, 2), (9, 2), Some("R396")),
    ((6, 3), (10, 0), Some("R400")),
    ((6, 4), (10, 1), Some("R418")),
    ((6, 5), (10, 2), Some("R440")),
    ((7, 0), (11, 0), Some("R445")),
    ((7, 1), (11, 1), Some("R455")),
    ((7, 2), (11, 2), Some("R460")),
    ((7, 3), (11, 3), Some("R465")),
    ((7, 4), (11, 4), Some("R470")),
    ((7, 5), (11, 5), Some("R495")),
    ((7, 6), (11, 6), Some("R510")),
    ((7, 7), (11, 7), Some("R515")),
    ((7, 8), (11, 8), Some("R520")),
    ((8, 0), (12, 0), Some("R525")),
    ((8, 1), (12, 1), Some("R530")),
    ((8, 2), (12, 2), Some("R535")),
    ((8, 3), (12, 3), Some("R545")),
    ((8, 4), (12, 4), Some("R550")),
    ((8, 5), (12, 5), Some("R555")),
    // CUDA 12.7 was a driver with no toolkit.
    ((8, 6), (12, 8), Some("R565")),
    ((8, 7), (12, 8), Some("R570")),
    ((8, 8), (12, 9), Some("R575")),
    ((9, 0), (13, 0), Some("R580")),
    ((9, 1), (13, 1), Some("R590")),
    ((9, 2), (13, 2), Some("R595")),
    ((9, 3), (13, 3), Some("R610")),
    ((9, 4), (13, 4), Some("R615")),
    ((9, 5), (13, 5), None),
];

/// The oldest driver branch that can compile PTX of this version, such as `R550`.
pub fn oldest_driver(ptx: Version) -> Option<&'static str> {
    release(ptx)?.2
}

/// The first CUDA toolkit whose ptxas reads PTX of this version.
pub fn toolkit_for(ptx: Version) -> Option<Version> {
    let (major, minor) = release(ptx)?.1;
    Some(Version::new(major, minor))
}

fn release(ptx: Version) -> Option<&'static Release> {
    RELEASES.iter().find(|row| row.0 == (ptx.major, ptx.minor))
}
