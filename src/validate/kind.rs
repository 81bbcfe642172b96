//! The kinds of operand that ptxas tells apart, and the sets of them that it takes in one place.

use std::ops::RangeInclusive;

use super::problems::one_of;
use crate::ptx::{Space, type_bits};

/// The types that a register can have. A register's kind is the index of its type.
const TYPES: [&str; 18] = [
    "pred", "b8", "b16", "b32", "b64", "b128", "u8", "u16", "u32", "u64", "s8", "s16", "s32",
    "s64", "f16", "f16x2", "f32", "f64",
];
const SPACES: [&str; 5] = ["global", "shared", "const", "local", "param"];
/// The kinds from [`Kind::INTEGER`] on, as the table and as messages name them.
const OTHERS: [(&str, &str); 13] = [
    ("integer", "an integer"),
    ("single", "a floating-point constant"),
    ("double", "a floating-point constant"),
    ("_", "`_`"),
    ("!pred", "a negated predicate"),
    ("function", "a function"),
    ("label", "a label"),
    ("table", "a `.branchtargets` list"),
    ("special32", "a 32-bit special register"),
    ("special64", "a 64-bit special register"),
    ("special-index", "a 32-bit special register"),
    ("special-grid", "a 64-bit special register"),
    ("special-pred", "a special predicate"),
];

/// Registers by type, variables by space and an integer; the same in brackets; then the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind(u8);

const FIRST_VARIABLE: u8 = TYPES.len() as u8;
/// How many kinds can stand in brackets. Those in brackets come last.
const ADDRESSABLE: u8 = FIRST_VARIABLE + SPACES.len() as u8 + 1;
const FIRST_ADDRESS: u8 = Kind::INTEGER.0 + OTHERS.len() as u8;

impl Kind {
    pub const PREDICATE: Self = Self(0);
    pub const INTEGER: Self = Self(ADDRESSABLE - 1);
    pub const SINGLE: Self = Self(ADDRESSABLE);
    pub const DOUBLE: Self = Self(ADDRESSABLE + 1);
    pub const SINK: Self = Self(ADDRESSABLE + 2);
    pub const NEGATED_PREDICATE: Self = Self(ADDRESSABLE + 3);
    pub const FUNCTION: Self = Self(ADDRESSABLE + 4);
    pub const LABEL: Self = Self(ADDRESSABLE + 5);
    pub const TABLE: Self = Self(ADDRESSABLE + 6);
    pub const SPECIAL_PREDICATE: Self = Self(FIRST_ADDRESS - 1);

    pub fn named(name: &str) -> Option<Self> {
        if let Some(inner) = name.strip_prefix('[') {
            return Self::named(inner.strip_suffix(']')?)?.in_brackets();
        }
        let mut names = TYPES
            .into_iter()
            .chain(SPACES)
            .chain(OTHERS.map(|other| other.0));
        names
            .position(|own| own == name)
            .map(|index| Self(index as u8))
    }

    pub fn register(type_name: &str) -> Option<Self> {
        TYPES
            .iter()
            .position(|&own| own == type_name)
            .map(|index| Self(index as u8))
    }

    pub fn variable(space: Space) -> Option<Self> {
        let spaces = [
            Space::Global,
            Space::Shared,
            Space::Const,
            Space::Local,
            Space::Param,
        ];
        let index = spaces.iter().position(|&own| own == space)?;
        Some(Self(FIRST_VARIABLE + index as u8))
    }

    #[inline]
    pub fn in_brackets(self) -> Option<Self> {
        (self.0 < ADDRESSABLE).then(|| Self(FIRST_ADDRESS + self.0))
    }

    /// What stands in the brackets of an address.
    pub fn base(self) -> Option<Self> {
        self.0.checked_sub(FIRST_ADDRESS).map(Self)
    }

    pub fn type_name(self) -> Option<&'static str> {
        TYPES.get(usize::from(self.0)).copied()
    }

    pub fn space_name(self) -> Option<&'static str> {
        SPACES
            .get(usize::from(self.0.checked_sub(FIRST_VARIABLE)?))
            .copied()
    }

    #[inline]
    pub fn is_register(self) -> bool {
        self.0 < FIRST_VARIABLE
    }

    #[inline]
    pub fn is_32_bit_integer(self) -> bool {
        matches!(self.type_name(), Some("b32" | "u32" | "s32"))
    }

    pub fn is_special(self) -> bool {
        (Self::TABLE.0 + 1..FIRST_ADDRESS).contains(&self.0)
    }

    /// The `.bN` register of the same width. In a vector, a predicate counts as 32 bits.
    pub fn untyped(self) -> Option<Self> {
        let bits = type_bits(self.type_name()?)?;
        Some(Self(if bits == 1 { 3 } else { bits.ilog2() as u8 - 2 }))
    }

    /// Whether it holds floating-point numbers or integers; `None` if it may hold either.
    pub fn is_float(self) -> Option<bool> {
        match (self, self.type_name()) {
            (Self::INTEGER, _) => Some(false),
            (Self::SINGLE | Self::DOUBLE, _) => Some(true),
            (_, name) => name
                .filter(|name| !name.starts_with('b'))
                .map(|name| name.starts_with('f')),
        }
    }

    pub fn describe(self) -> String {
        match (self.base(), self.type_name(), self.space_name()) {
            (Some(base), ..) => format!("an address made of {}", base.describe()),
            (_, Some(name), _) => format!("a .{name} register"),
            (_, _, Some(name)) => format!("a .{name} variable"),
            _ => OTHERS[usize::from(self.0 - Self::INTEGER.0)].1.to_owned(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kinds(u64);

impl FromIterator<Kind> for Kinds {
    fn from_iter<T: IntoIterator<Item = Kind>>(kinds: T) -> Self {
        Self(kinds.into_iter().fold(0, |bits, kind| bits | 1 << kind.0))
    }
}

impl Kinds {
    #[inline]
    pub fn has(self, kind: Kind) -> bool {
        self.0 >> kind.0 & 1 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Kind> {
        (0..FIRST_ADDRESS + ADDRESSABLE)
            .map(Kind)
            .filter(move |&kind| self.has(kind))
    }

    /// In words, leaving out what ptxas tolerates but nobody means.
    pub fn describe(self) -> String {
        if self.iter().any(|kind| kind.base().is_some()) {
            return "an address".into();
        }
        let types = one_of(
            self.iter()
                .filter_map(Kind::type_name)
                .map(|name| format!(".{name}")),
        );
        let registers = (!types.is_empty()).then(|| format!("a {types} register"));
        let others = [Kind::INTEGER, Kind::SINGLE, Kind::LABEL, Kind::TABLE];
        let others = others
            .into_iter()
            .filter(|&kind| self.has(kind))
            .map(Kind::describe);
        registers
            .into_iter()
            .chain(others)
            .collect::<Vec<_>>()
            .join(", or ")
    }
}

/// What ptxas takes in one place of an instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Class {
    pub bare: Kinds,
    /// As every element of a vector.
    pub elements: Kinds,
    /// As one element among registers.
    pub among_registers: Kinds,
    pub refused_values: Vec<RangeInclusive<i64>>,
}

impl Class {
    /// Reads `b32 integer {b32} {_,} !16..255`.
    pub fn parse(text: &str) -> Self {
        let mut class = Self::default();
        for word in text.split_ascii_whitespace() {
            if let Some((first, last)) = word.trim_start_matches('!').split_once("..") {
                let range = first.parse().ok().zip(last.parse().ok());
                class
                    .refused_values
                    .extend(range.map(|(first, last)| first..=last));
                continue;
            }
            let kinds = match word.as_bytes() {
                [.., b',', b'}'] => &mut class.among_registers,
                [.., b'}'] => &mut class.elements,
                _ => &mut class.bare,
            };
            let kind = Kind::named(word.trim_matches(['{', ',', '}']));
            kinds.0 |= kind.map_or(0, |kind| 1 << kind.0);
        }
        class
    }
}
