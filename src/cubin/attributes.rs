//! The records of the `.nv.info` and `.nv.compat` sections.

use anyhow::{Context, Result};

use super::{bytes_at, words};

#[derive(Clone, Copy)]
pub enum Attribute {
    // Of a function, in `.nv.info.NAME`.
    MaxThreads = 0x05,
    RequiredThreads = 0x10,
    ParameterBytes = 0x19,
    RegisterCap = 0x1b,
    Toolkit = 0x37,
    Barriers = 0x4c,
    Annotations = 0x55,
    // In `.nv.info`, each a symbol's index and a value.
    Frame = 0x11,
    Stack = 0x12,
    Registers = 0x2f,
    // In `.nv.compat`.
    ArchitectureSpecific = 0x09,
}

/// The format of a record whose value is the length of a payload. Others hold the value itself.
const WITH_PAYLOAD: u8 = 4;

#[derive(Default)]
pub struct Attributes<'a> {
    records: Vec<Record<'a>>,
}

struct Record<'a> {
    attribute: u8,
    value: u16,
    payload: &'a [u8],
}

impl<'a> Attributes<'a> {
    pub fn parse(mut bytes: &'a [u8]) -> Result<Self> {
        let mut records = Vec::new();
        while let Some([format, attribute, low, high]) = bytes_at(bytes, 0) {
            let value = u16::from_le_bytes([low, high]);
            let length = if format == WITH_PAYLOAD {
                value.into()
            } else {
                0
            };
            let (payload, rest) = bytes[4..]
                .split_at_checked(length)
                .context("an attribute runs past the end of its section")?;
            records.push(Record {
                attribute,
                value,
                payload,
            });
            bytes = rest;
        }
        Ok(Self { records })
    }

    pub fn value(&self, attribute: Attribute) -> Option<u32> {
        let record = self.all(attribute).next()?;
        Some(words(record.payload).next().unwrap_or(record.value.into()))
    }

    pub fn words(&self, attribute: Attribute) -> impl Iterator<Item = u32> {
        self.payloads(attribute).flat_map(words)
    }

    pub fn payloads(&self, attribute: Attribute) -> impl Iterator<Item = &'a [u8]> {
        self.all(attribute).map(|record| record.payload)
    }

    fn all(&self, attribute: Attribute) -> impl Iterator<Item = &Record<'a>> {
        self.records
            .iter()
            .filter(move |record| record.attribute == attribute as u8)
    }
}
