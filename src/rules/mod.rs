//! rules

pub mod spirv;
pub mod validation;
