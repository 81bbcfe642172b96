//! A kernel's figures as table cells, each marked where it is less than exact.

use crate::model::{BlockSize, DynamicShared, Entry, Kernel};

#[derive(Clone, Copy)]
pub struct Column {
    pub heading: &'static str,
    /// `None` where it was not measured.
    pub value: fn(&Kernel) -> Option<u64>,
    mark: fn(&Kernel) -> &'static str,
    unit: &'static str,
}

const ESTIMATE: &str = "≈";
const UPPER_BOUND: &str = "≤";

pub const REGISTERS: Column = Column {
    heading: "Registers",
    value: |kernel| Some(kernel.figures.registers.into()),
    mark: |kernel| {
        if kernel.figures.source.is_exact() {
            ""
        } else {
            ESTIMATE
        }
    },
    unit: "",
};

pub const OCCUPANCY: Column = Column {
    heading: "Occupancy",
    value: |kernel| Some(kernel.occupancy?.percent()),
    mark: |kernel| match kernel.launch.dynamic_shared {
        _ if !kernel.figures.source.is_exact() => ESTIMATE,
        DynamicShared::Unknown => UPPER_BOUND,
        _ => "",
    },
    unit: "%",
};

pub const SPILLS: Column = bytes("Spills", |kernel| Some(kernel.figures.spills?.store_bytes));
pub const LOCAL: Column = bytes("Local", Kernel::local_bytes);
pub const SHARED: Column = bytes("Shared", |kernel| Some(kernel.shared_bytes()));
pub const COLUMNS: [Column; 5] = [REGISTERS, OCCUPANCY, SPILLS, LOCAL, SHARED];

const fn bytes(heading: &'static str, value: fn(&Kernel) -> Option<u64>) -> Column {
    Column {
        heading,
        value,
        mark: |_| "",
        unit: " B",
    }
}

/// `64 → 72`, or `64` if it did not change, or nothing if it was not measured.
pub fn cell(entry: &Entry, column: Column) -> String {
    let [base, head] = [&entry.base, &entry.head].map(|side| {
        let kernel = side.as_deref()?;
        let (mark, value) = ((column.mark)(kernel), (column.value)(kernel)?);
        Some(format!("{mark}{value}{}", column.unit))
    });
    match (base, head) {
        (Some(base), Some(head)) if base != head => format!("{base} → {head}"),
        (_, head) => head.unwrap_or_default(),
    }
}

/// What a reader must know about the cells of these entries.
pub fn legend<'a>(entries: impl Iterator<Item = &'a Entry> + Clone) -> Vec<String> {
    let sides = entries.flat_map(|entry| entry.base.iter().chain(&entry.head));
    let any = |test: fn(&Kernel) -> bool| sides.clone().any(|kernel| test(kernel));
    let mut legend = Vec::new();
    if any(|kernel| (REGISTERS.mark)(kernel) == ESTIMATE) {
        legend.push(format!("{ESTIMATE} estimated without ptxas"));
    }
    if any(|kernel| (OCCUPANCY.mark)(kernel) == UPPER_BOUND) {
        legend.push(format!(
            "{UPPER_BOUND} uses dynamic shared memory of unknown size"
        ));
    }
    if any(|kernel| kernel.launch.block_size == BlockSize::Assumed && kernel.occupancy.is_some()) {
        let threads = BlockSize::Assumed.threads();
        legend.push(format!(
            "{threads} threads assumed where the block size is unknown"
        ));
    }
    legend
}
