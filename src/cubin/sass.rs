//! The little of NVIDIA's instruction encodings that the figures need.

use super::attributes::Attribute;
use super::file::Function;
use super::{bytes_at, word_pairs};
use crate::model::Spills;

/// The kind of annotation that marks a spill or a refill.
const SPILL: u32 = 1;

/// How one family of architectures encodes local and shared accesses.
pub struct Encoding {
    instruction_bytes: usize,
    opcode_shift: u32,
    opcode_mask: u16,
    /// Where the three bits of an access's width start.
    width_shift: u32,
    store_local: &'static [u16],
    load_local: &'static [u16],
    /// An array, so that the search of all code is unrolled; a short list repeats its last.
    access_shared: [u16; 5],
}

/// sm_50 to sm_62.
const MAXWELL: Encoding = Encoding {
    instruction_bytes: 8,
    opcode_shift: 48,
    opcode_mask: 0xfff8,
    width_shift: 48,
    store_local: &[0xef50],
    load_local: &[0xef40],
    access_shared: [0xef48, 0xef58, 0xef58, 0xef58, 0xef58],
};

/// sm_70 and later.
const VOLTA: Encoding = Encoding {
    instruction_bytes: 16,
    opcode_shift: 0,
    opcode_mask: 0xfff,
    width_shift: 73,
    store_local: &[0x387, 0x987],
    load_local: &[0x983],
    // LDS, STS in two forms, LDSM and STSM.
    access_shared: [0x984, 0x388, 0x988, 0x83b, 0x844],
};

impl Encoding {
    pub fn of(arch: u32) -> &'static Self {
        if arch < 70 { &MAXWELL } else { &VOLTA }
    }

    /// The traffic of the instructions marked as spills, or `None` if a mark is not understood.
    pub fn spills(&self, function: &Function) -> Option<Spills> {
        let mut spills = Spills::default();
        for (kind, offset) in function
            .attributes
            .payloads(Attribute::Annotations)
            .flat_map(word_pairs)
        {
            if kind != SPILL {
                return None;
            }
            // ptxas leaves these out of its log, and a kernel must measure the same either way.
            if function.is_builtin(offset) {
                continue;
            }
            let instruction = self.instruction(function.code, offset as usize)?;
            let bytes =
                [1, 1, 2, 2, 4, 8, 16].get((instruction >> self.width_shift) as usize & 7)?;
            match self.opcode(instruction as u64) {
                opcode if self.store_local.contains(&opcode) => spills.store_bytes += bytes,
                opcode if self.load_local.contains(&opcode) => spills.load_bytes += bytes,
                _ => return None,
            }
        }
        Some(spills)
    }

    pub fn accesses_shared(&self, code: &[u8]) -> bool {
        let mut starts = code
            .as_chunks()
            .0
            .iter()
            .step_by(self.instruction_bytes / 8);
        starts.any(|start| {
            let opcode = self.opcode(u64::from_le_bytes(*start));
            let matches = self.access_shared.map(|shared| shared == opcode);
            matches != [false; 5]
        })
    }

    fn instruction(&self, code: &[u8], offset: usize) -> Option<u128> {
        match self.instruction_bytes {
            8 => bytes_at(code, offset).map(|bytes| u64::from_le_bytes(bytes).into()),
            _ => bytes_at(code, offset).map(u128::from_le_bytes),
        }
    }

    fn opcode(&self, start: u64) -> u16 {
        (start >> self.opcode_shift) as u16 & self.opcode_mask
    }
}
