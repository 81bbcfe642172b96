//! Finds the NVIDIA GPU kernels that a change made worse, with no GPU.

pub mod analysis;
pub mod cli;
pub mod config;
pub mod cubin;
pub mod files;
pub mod forge;
pub mod gpu;
pub mod input;
pub mod model;
pub mod pair;
pub mod pipeline;
pub mod progress;
pub mod ptx;
pub mod ptxas;
pub mod report;
pub mod rules;
pub mod sources;
pub mod spirv;
pub mod validate;
pub mod verdict;
