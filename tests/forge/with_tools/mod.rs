//! Checks by other people's programs and descriptions. `.ci/forges` installs them and runs these.

mod gitlab_ci;
mod openapi;
mod sarif;

use std::path::PathBuf;

/// The folder in which `.ci/forges` has installed the npm packages.
fn node_modules() -> PathBuf {
    std::env::var_os("PTXLINT_TEST_NODE_MODULES")
        .expect("set PTXLINT_TEST_NODE_MODULES")
        .into()
}
