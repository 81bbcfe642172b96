//! Sentences that several rules share: where the registers go, and how much must go.

use super::counted;
use crate::analysis::own_line;
use crate::gpu::{Architecture, Limiter};
use crate::model::{Kernel, Site, SourceLine};

/// Where register pressure peaks.
pub fn peak_site(kernel: &Kernel) -> Option<&Site> {
    kernel.code.as_ref()?.pressure.peak_site.as_ref()
}

/// Where pressure peaks, how that moved from the base, and which lines define what is live there.
pub fn pressure(base: Option<&Kernel>, head: &Kernel) -> Vec<String> {
    let (Some(code), Some(site)) = (&head.code, peak_site(head)) else {
        return Vec::new();
    };
    let in_loop = if site.in_loop { ", in a loop" } else { "" };
    let before = base.and_then(|base| Some((base.code.as_ref()?.pressure.peak, peak_site(base)?)));
    let before = before.map_or(String::new(), |(peak, site)| {
        format!(" (base: {peak} at {})", describe(site))
    });
    let peak = code.pressure.peak;
    let mut sentences = vec![format!(
        "Live values in the PTX peak at {peak} registers at {}{in_loop}{before}.",
        describe(site)
    )];
    let origins = code.pressure.live_from.iter().take(3);
    let origins: Vec<_> = origins
        .filter(|(_, registers)| registers * 10 >= peak)
        .map(|(line, registers)| format!("{} ({registers})", short(line)))
        .collect();
    if !origins.is_empty() {
        sentences.push(format!("Most are defined at {}.", origins.join(", ")));
    }
    sentences
}

/// What must go for `blocks` blocks to be resident.
pub fn way_to(kernel: &Kernel, blocks: u32) -> Vec<String> {
    let Some(arch) = Architecture::find(&kernel.identity.arch) else {
        return Vec::new();
    };
    let (threads, registers) = (kernel.launch.block_size.threads(), kernel.figures.registers);
    let goal = format!(
        "For {} of {threads} threads on an SM",
        counted(blocks.into(), "block")
    );
    let mut sentences = Vec::new();
    match arch.most_registers(blocks, threads) {
        None => return sentences,
        Some(most) if most < registers && kernel.figures.source.is_exact() => sentences.push(format!(
            "{goal}, {} must go ({registers} → {most}); `__launch_bounds__({threads}, {blocks})` asks for that, and may spill.",
            counted((registers - most).into(), "register"),
        )),
        Some(_) => {}
    }
    let (shared, most) = (kernel.shared_bytes(), arch.most_shared(blocks));
    if most < shared {
        sentences.push(format!(
            "{goal}, {} B of shared memory must go ({shared} → {most}).",
            shared - most
        ));
    }
    sentences
}

/// The line that uses the resource which limits occupancy.
pub fn limiting_site(kernel: &Kernel, limiter: Limiter) -> Option<&Site> {
    match limiter {
        Limiter::Registers => peak_site(kernel),
        Limiter::SharedMemory => kernel.code.as_ref()?.shared_accesses.sites.first(),
        Limiter::Barriers | Limiter::Blocks | Limiter::Warps => None,
    }
}

fn describe(site: &Site) -> String {
    own_line(&site.frames).map_or_else(|| format!("PTX line {}", site.line), short)
}

fn short(line: &SourceLine) -> String {
    let name = line.path.rsplit(['/', '\\']).next().unwrap_or_default();
    format!("{name}:{}", line.line)
}
