//! Checks launch bounds: those that ptxas refuses, and those that it takes but no GPU can meet.

use super::code;
use super::problems::{At, Problems};
use crate::gpu::{Architecture, MAX_BLOCK_SIZE, MAX_REGISTERS};
use crate::ptx::Signature;

/// A kernel's directives: how many numbers each takes at most, and whether they may be 0.
const OF_KERNELS: [(&str, usize, bool); 8] = [
    (".maxntid", 3, false),
    (".reqntid", 3, false),
    (".maxnreg", 1, false),
    (".minnctapersm", 1, false),
    (".reqnctapercluster", 3, true),
    (".maxclusterrank", 1, true),
    (".explicitcluster", 0, true),
    (".blocksareclusters", 0, true),
];
const OF_FUNCTIONS: [&str; 3] = [".noreturn", ".abi_preserve", ".abi_preserve_control"];
const EXCLUSIVE: [(&str, &str); 2] = [
    (".maxntid", ".reqntid"),
    (".reqnctapercluster", ".maxclusterrank"),
];

const MOST_THREADS_IN_Z: u64 = 64;
const MOST_BLOCKS_PER_CLUSTER: u64 = 16;

/// Reports a kernel's directive on a function, and the reverse.
pub fn check_placement(signature: &Signature, is_kernel: bool, problems: &mut Problems) {
    for directive in &signature.directives {
        let (name, at) = (directive.name, At::Offset(directive.offset));
        if is_kernel && OF_FUNCTIONS.contains(&name) {
            problems.add(
                code::DECLARATION,
                at,
                format_args!("a kernel cannot have `{name}`"),
            );
        } else if !is_kernel && OF_KERNELS.iter().any(|known| known.0 == name) {
            problems.add(
                code::INVALID_BOUNDS,
                at,
                format_args!("only a kernel can have `{name}`"),
            );
        }
    }
}

pub fn check(signature: &Signature, target: &str, problems: &mut Problems) {
    for directive in &signature.directives {
        let (name, values) = (directive.name, &directive.values);
        let Some(&(_, most, may_be_zero)) = OF_KERNELS.iter().find(|known| known.0 == name) else {
            continue;
        };
        let has = |other| signature.directive(other).is_some();
        let rival = EXCLUSIVE
            .iter()
            .find(|&&(first, second)| name == second && has(first));
        let complaint = match rival {
            Some((first, _)) => format!("cannot be given with `{first}`"),
            _ if values.len() > most || (values.is_empty() && most > 0) => {
                format!("cannot have {} numbers", values.len())
            }
            _ if !may_be_zero && values.contains(&0) => "cannot be 0".into(),
            _ if name == ".blocksareclusters"
                && !(has(".reqntid") && has(".reqnctapercluster")) =>
            {
                "needs `.reqntid` and `.reqnctapercluster`".into()
            }
            _ => continue,
        };
        problems.add(
            code::INVALID_BOUNDS,
            At::Offset(directive.offset),
            format_args!("`{name}` {complaint}"),
        );
    }
    impossible(signature, Architecture::find(target), problems);
}

fn impossible(signature: &Signature, gpu: Option<&Architecture>, problems: &mut Problems) {
    let threads = signature.bounds().threads().map(u64::from);
    for (name, ..) in OF_KERNELS {
        let Some(directive) = signature.directive(name) else {
            continue;
        };
        let value = directive
            .values
            .iter()
            .copied()
            .fold(1, u64::saturating_mul);
        let resident = threads.map_or(0, |threads| threads.div_ceil(32).saturating_mul(value));
        let complaint = match (name, gpu) {
            (".maxntid" | ".reqntid", _) if value > u64::from(MAX_BLOCK_SIZE) => {
                format!("gives {value} threads, but a block has at most {MAX_BLOCK_SIZE}")
            }
            (".reqntid", _) if directive.values.get(2) > Some(&MOST_THREADS_IN_Z) => {
                format!("gives over {MOST_THREADS_IN_Z} threads in z, which no launch can")
            }
            (".maxnreg", _) if value > u64::from(MAX_REGISTERS) => {
                format!("allows {value} registers, but a thread has at most {MAX_REGISTERS}")
            }
            (".minnctapersm", _)
                if threads.is_none() && signature.directive(".maxnreg").is_none() =>
            {
                "is ignored without `.maxntid` or `.reqntid`".into()
            }
            (".minnctapersm", Some(gpu))
                if value > u64::from(gpu.max_blocks) || resident > u64::from(gpu.max_warps) =>
            {
                format!(
                    "asks for {value} blocks, more than sm_{} holds, so it is ignored",
                    gpu.number
                )
            }
            (".reqnctapercluster", _) if value > MOST_BLOCKS_PER_CLUSTER => {
                format!("gives {value} blocks, but a cluster has at most {MOST_BLOCKS_PER_CLUSTER}")
            }
            _ => continue,
        };
        problems.add(
            code::IMPOSSIBLE_BOUNDS,
            At::Offset(directive.offset),
            format_args!("`{name}` {complaint}"),
        );
    }
}
