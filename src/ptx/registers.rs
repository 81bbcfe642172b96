//! A short cut for names such as `%rd12`, which are most of what a compiler writes.
//!
//! It reads eight bytes as one number, because a loop over so few bytes mostly costs the branch
//! that ends it. Whatever it declines is left to the lexer and [`super::names::Names`].

use super::Value;

const ONES: u64 = u64::MAX / 255;
const SLOTS: usize = 32;

/// The `%prefix<N>` declarations in scope, by a hash of the prefix. A collision drops one.
#[derive(Default)]
pub struct Registers([Range; SLOTS]);

#[derive(Clone, Copy, Default)]
struct Range {
    /// Without its `%`.
    prefix: u64,
    count: u32,
    first: u32,
    declaration: u32,
}

impl Registers {
    /// Leaves a prefix to the slow way, once scopes give it more than one meaning.
    pub fn forget(&mut self, prefix: &str) {
        self.set(prefix, 0, 0, 0);
    }

    pub fn set(&mut self, prefix: &str, count: u32, first: u32, declaration: u32) {
        let Some(letters) = prefix.strip_prefix('%').filter(|letters| letters.len() < 8) else {
            return;
        };
        let bytes = letters.bytes().rev();
        let prefix = bytes.fold(0, |packed, byte| packed << 8 | u64::from(byte));
        self.0[slot(prefix)] = Range {
            prefix,
            count,
            first,
            declaration,
        };
    }

    /// The register at the start of `text`, its length, and the byte that ends it.
    #[inline(always)]
    pub fn read(&self, text: &[u8]) -> Option<(Value, usize, u8)> {
        let [b'%', name @ ..] = *text.first_chunk::<9>()? else {
            return None;
        };
        let name = u64::from_le_bytes(name);
        // Letters have this bit. So do some other bytes, but those are in no prefix.
        let letters = bytes_before(!name & (0x40 * ONES)) % 8;
        let digits = (name >> (8 * letters)) ^ (u64::from(b'0') * ONES);
        let count = bytes_before((digits.wrapping_add(0x76 * ONES) | digits) & (0x80 * ONES));
        let end = name.checked_shr(8 * (letters + count))? as u8;
        let number = decimal(digits.checked_shl(64 - 8 * count)?);
        let prefix = name & ((1 << (8 * letters)) - 1);
        let range = &self.0[slot(prefix)];
        let is_whole = matches!(end, b',' | b';' | b']' | b'}' | b'+' | b' ');
        let value = Value::Register {
            id: range.first.wrapping_add(number),
            declaration: range.declaration,
        };
        let length = (1 + letters + count) as usize;
        (is_whole && range.prefix == prefix && number < range.count).then_some((value, length, end))
    }
}

/// The factor keeps apart all the prefixes that LLVM uses.
fn slot(prefix: u64) -> usize {
    (prefix.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize
}

/// How many bytes come before the first that has a mark.
fn bytes_before(marks: u64) -> u32 {
    marks.trailing_zeros() / 8
}

/// Joins eight digits, the first in the lowest byte: into pairs, then fours, then one number.
fn decimal(digits: u64) -> u32 {
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (fours as u32 & 0xffff) * 10_000 + (fours >> 32) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_whole_declared_names_and_declines_all_others() {
        let mut registers = Registers::default();
        let prefixes = [
            "%p", "%r", "%rs", "%rd", "%rq", "%f", "%fd", "%h", "%hh", "%",
        ];
        for prefix in prefixes {
            registers.set(prefix, 90_000, 7, 3);
        }
        let read = |text: &str| registers.read(format!("{text}         ").as_bytes());
        for prefix in prefixes {
            for number in [0, 9, 10, 909, 1234, 89_999] {
                let (name, id) = (format!("{prefix}{number}"), 7 + number);
                let register = Value::Register { id, declaration: 3 };
                assert_eq!(
                    read(&format!("{name};")),
                    Some((register, name.len(), b';'))
                );
            }
        }
        for other in "%r90000 %r %r1.x %r1a %r1:: %x1 r1 %rd123456 %abcdefgh1 %r1é".split(' ') {
            assert_eq!(read(other), None, "{other}");
        }
    }
}
