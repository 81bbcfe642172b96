//! What a kernel's PTX shows without assembling it.

mod recorded_path;

pub(crate) use recorded_path::{Owner, Recorded, is_installed};
