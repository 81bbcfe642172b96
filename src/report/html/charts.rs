//! What the page draws for a kernel: occupancy against registers, and pressure along its code.

use foldhash::HashMap;
use serde::Serialize;

use crate::gpu::{Architecture, MAX_REGISTERS};
use crate::model::{Entry, Kernel};

/// The base, if measured, and the head.
#[derive(Serialize)]
pub struct Charts<'a>([Option<Side<'a>>; 2]);

#[derive(Serialize)]
struct Side<'a> {
    registers: u32,
    threads: u32,
    /// An index into [`Curves`].
    curve: Option<usize>,
    pressure: &'a [u16],
}

/// Occupancy curves, each stored once however many kernels share it.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Curves {
    /// The steps of each curve: up to so many registers, so many percent.
    steps: Vec<Vec<(u32, u64)>>,
    #[serde(skip)]
    indices: HashMap<(u32, u32, u64, Option<u32>), usize>,
}

impl<'a> Charts<'a> {
    pub fn of(entry: &'a Entry, curves: &mut Curves) -> Option<Self> {
        entry.head.as_ref()?;
        let mut side = |kernel: &'a Kernel| Side {
            registers: kernel.figures.registers,
            threads: kernel.launch.block_size.threads(),
            curve: curves.index_of(kernel),
            pressure: kernel
                .code
                .as_ref()
                .map_or(&[], |code| &code.pressure.profile),
        };
        Some(Self(
            [&entry.base, &entry.head].map(|kernel| kernel.as_deref().map(&mut side)),
        ))
    }
}

impl Curves {
    fn index_of(&mut self, kernel: &Kernel) -> Option<usize> {
        let architecture = Architecture::find(&kernel.identity.arch)?;
        let threads = kernel.launch.block_size.threads();
        let key = (
            architecture.number,
            threads,
            kernel.shared_bytes(),
            kernel.figures.barriers,
        );
        let index = self.indices.entry(key).or_insert_with(|| {
            let point = |registers| {
                Some((
                    registers,
                    kernel.occupancy_with(threads, registers)?.percent(),
                ))
            };
            let mut steps: Vec<_> = (1..=MAX_REGISTERS).rev().filter_map(point).collect();
            steps.dedup_by_key(|&mut (_, percent)| percent);
            steps.reverse();
            self.steps.push(steps);
            self.steps.len() - 1
        });
        Some(*index)
    }
}
