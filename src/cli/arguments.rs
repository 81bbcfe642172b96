//! The flags and commands.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::report::Format;

const EXIT_CODES: &str = "\
Exit codes: 0 passed, 1 something was denied, 2 could not check.
Environment: PTXLINT_PTXAS (the ptxas to use), PTXLINT_CACHE_DIR, PTXLINT_TOKEN (for `ci`).";

/// Finds the NVIDIA GPU kernels that a change made worse, with no GPU.
#[derive(Parser)]
#[command(
    name = "ptxlint",
    version,
    after_help = EXIT_CODES,
    args_conflicts_with_subcommands = true,
    args_override_self = true,
    disable_help_subcommand = true,
    subcommand_negates_reqs = true
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub check: Check,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run as the CI bot: fetch both builds, compare, publish and gate
    Ci(Box<super::ci::Arguments>),
    /// Explain a rule, or all of them
    Explain {
        /// A code such as PTX002, or a name such as spills
        #[arg(value_name = "CODE")]
        rule: Option<String>,
    },
    /// Print the JSON Schema of ptxlint.toml
    Schema,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Check {
    /// PTX, SPIR-V, libraries, objects, cubins, archives, folders of them, or - for standard input
    #[arg(value_name = "PATH", required_unless_present = "list_lints")]
    pub paths: Vec<PathBuf>,
    /// Compare with this build, and report what is new or worse
    #[arg(long, value_name = "BASE")]
    pub baseline: Option<PathBuf>,
    /// Exit 1 on: regression, error, warning, info, all, or a rule's code or name (repeatable)
    #[arg(long, value_name = "WHAT")]
    pub deny: Vec<String>,
    /// Judge PTX for this architecture instead of its .target
    #[arg(long, value_name = "sm_XX")]
    pub arch: Option<String>,
    /// Threads in a block [default: the configuration, the launch bounds, else 256]
    #[arg(long, value_name = "N")]
    pub block_size: Option<u32>,
    /// The configuration [default: ptxlint.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The base's configuration, whose levels and thresholds then gate
    #[arg(long, value_name = "FILE", requires = "baseline")]
    pub baseline_config: Option<PathBuf>,
    /// List the rules
    #[arg(long)]
    pub list_lints: bool,

    /// Require exact figures, installing ptxas through pip if none is found
    #[arg(long, help_heading = "Figures", conflicts_with = "no_ptxas")]
    pub ptxas: bool,
    /// Only estimate; spills are not checked
    #[arg(long, help_heading = "Figures")]
    pub no_ptxas: bool,
    /// Take figures from a build log that holds the output of ptxas -v
    #[arg(long, help_heading = "Figures", value_name = "FILE")]
    pub ptxas_report: Option<PathBuf>,
    /// The same for the base
    #[arg(
        long,
        help_heading = "Figures",
        value_name = "FILE",
        requires = "baseline"
    )]
    pub baseline_ptxas_report: Option<PathBuf>,
    /// Never install ptxas
    #[arg(long, help_heading = "Figures")]
    pub offline: bool,
    /// Neither read nor write remembered figures
    #[arg(long, help_heading = "Figures")]
    pub no_cache: bool,
    /// How many cores to use [default: all]
    #[arg(long, help_heading = "Figures", value_name = "N")]
    pub jobs: Option<NonZeroUsize>,

    /// The report's format
    #[arg(long, help_heading = "Report", value_enum, default_value = "text")]
    pub format: Format,
    /// The same as --format json
    #[arg(long, help_heading = "Report", conflicts_with = "format")]
    pub json: bool,
    /// Write the report here instead of to standard output
    #[arg(long, help_heading = "Report", value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// List every kernel and finding in the text report
    #[arg(long, help_heading = "Report")]
    pub all: bool,
    /// Never use colour
    #[arg(long, help_heading = "Report")]
    pub no_color: bool,
}
