//! Tokens without the space between them, for hashing. A set top bit marks the start of a word.

/// The bits of a byte's role. Those in `AT_START` count only if no word is under way.
const KEPT: u8 = 0x01;
const STOPS: u8 = 0x20;
const STARTS_NAME: u8 = 0x40;
const IN_WORD: u8 = 0x80;
const AT_START: u8 = IN_WORD | STARTS_NAME;

static ROLES: [u8; 256] = {
    let mut roles = [0; 256];
    let mut index = 0;
    while index < 256 {
        roles[index] = match index as u8 {
            b'0'..=b'9' | b'%' => KEPT | IN_WORD,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | b'.' | 128.. => KEPT | AT_START,
            b'/' | b'"' | b'#' => STOPS,
            byte if super::lexer::is_space(byte) => 0,
            _ => KEPT,
        };
        index += 1;
    }
    roles
};

#[inline]
pub fn write_token(token: &str, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(token.as_bytes());
    out[start] |= ROLES[out[start] as usize] & IN_WORD;
}

/// Writes the registers, numbers and punctuation that `text` starts with, and returns their length.
///
/// They are most of a module, and this takes them without the branches that tokens would cost.
#[inline]
pub fn write_operands(text: &[u8], out: &mut Vec<u8>) -> usize {
    let mut buffer = [0; 64];
    let (mut taken, mut mask) = (0, u8::MAX);
    for chunk in text.chunks(buffer.len()) {
        let mut written = 0;
        for &byte in chunk {
            let role = ROLES[byte as usize];
            if role & mask & (STOPS | STARTS_NAME) != 0 {
                out.extend_from_slice(&buffer[..written]);
                return taken;
            }
            buffer[written % 64] = byte | (role & mask & IN_WORD);
            written += usize::from(role & KEPT);
            mask = if role & IN_WORD == 0 {
                u8::MAX
            } else {
                !AT_START
            };
            taken += 1;
        }
        out.extend_from_slice(&buffer[..written]);
    }
    taken
}
