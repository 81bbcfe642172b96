//! Seeded mistakes of the kinds that people and code generators make, one to a module.

/// SplitMix64, so that a seed means the same everywhere.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }

    pub fn pick<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let mut choices: Vec<_> = choices.into_iter().collect();
        (!choices.is_empty()).then(|| choices.swap_remove(self.below(choices.len())))
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        self.pick(words.split(' ')).unwrap()
    }
}

/// Gives the index of a line and what replaces it, if the module has a line that suits.
pub type Mutation = fn(&[&str], &mut Random) -> Option<(usize, String)>;

pub const MUTATIONS: [(&str, Mutation); 15] = [
    ("target", lower_target),
    ("version", lower_version),
    ("dropped label", |lines, random| {
        Some((line(lines, random, is_label)?, String::new()))
    }),
    ("dropped declaration", |lines, random| {
        Some((line(lines, random, is_declaration)?, String::new()))
    }),
    ("repeated name", |lines, random| {
        let at = line(lines, random, |line| is_label(line) || is_declaration(line))?;
        Some((at, format!("{0}\n{0}", lines[at])))
    }),
    ("fewer registers", fewer_registers),
    ("declared type", |lines, random| {
        let at = line(lines, random, is_declaration)?;
        Some((at, swap_word(lines[at], random, &[TYPES, SPACES])?))
    }),
    ("alignment", alignment),
    ("operand", wrong_operand),
    ("operand count", operand_count),
    ("operand order", operand_order),
    ("modifier", |lines, random| {
        let at = instruction(lines, random)?;
        let groups = [TYPES, SPACES, "v2 v4", "lo hi wide", "rn rzi approx"];
        Some((at, swap_word(lines[at], random, &groups)?))
    }),
    ("guard", |lines, random| {
        let at = instruction(lines, random)?;
        let (guard, (opcode, operands)) = (operand(lines, random)?, parts(lines[at])?);
        let opcode = opcode.rsplit(' ').next()?;
        Some((
            at,
            format!("@{guard} {opcode} {}", operands.join(",") + ";"),
        ))
    }),
    ("argument", wrong_argument),
    ("launch bounds", |lines, random| {
        let at = lines.iter().rposition(|line| line.contains(".entry"))?;
        let at = at + lines[at..].iter().position(|&line| line == "{")?;
        let directive = random.word(".maxntid .reqntid .maxnreg .minnctapersm .maxclusterrank");
        Some((
            at,
            format!("{directive} {} {{", random.word("0 1 64 4096 8,8")),
        ))
    }),
];

const TYPES: &str = "pred b8 u8 b16 u16 s16 f16 b32 u32 s32 f32 b64 u64 s64 f64";
const SPACES: &str = "global shared local const param";

fn line(lines: &[&str], random: &mut Random, suits: impl Fn(&str) -> bool) -> Option<usize> {
    random.pick((0..lines.len()).filter(|&index| suits(lines[index])))
}

fn is_label(line: &str) -> bool {
    line.ends_with(':')
}

fn is_declaration(line: &str) -> bool {
    let starts = ".reg .param .local .shared .global .const .extern";
    starts.split(' ').any(|start| line.starts_with(start))
}

/// The guard and opcode of an instruction on one line, and what stands between its commas.
fn parts(line: &str) -> Option<(&str, Vec<&str>)> {
    let statement = line.strip_suffix(';').filter(|rest| !rest.contains(';'))?;
    let guard = match statement.as_bytes().first()? {
        b'@' => statement.find(' ')? + 1,
        b'a'..=b'z' if !statement.contains(" : ") => 0,
        _ => return None,
    };
    let (opcode, operands) = statement.split_at(guard + statement[guard..].find(' ')?);
    Some((opcode, operands.split(',').collect()))
}

/// Each opcode is as likely as any other, or nearly all mutants would be of `mov` and `add`.
fn instruction(lines: &[&str], random: &mut Random) -> Option<usize> {
    let opcode = |line| parts(line)?.0.rsplit(' ').next();
    let opcodes: Vec<_> = lines.iter().copied().map(opcode).collect();
    let distinct: std::collections::BTreeSet<_> = opcodes.iter().flatten().collect();
    let chosen = *random.pick(distinct)?;
    random.pick((0..lines.len()).filter(|&index| opcodes[index] == Some(chosen)))
}

/// The names and numbers in a text, with where each starts.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let pieces = text.split(|c: char| !c.is_alphanumeric() && !"%$_.".contains(c));
    let pieces = pieces.filter(|piece| !piece.is_empty());
    pieces.map(|piece| (piece.as_ptr().addr() - text.as_ptr().addr(), piece))
}

/// Mostly one that the module uses somewhere.
fn operand(lines: &[&str], random: &mut Random) -> Option<String> {
    if random.below(4) == 0 {
        return Some(
            random
                .word("0 1 -1 77 0f3F800000 1.5 %tid.x %clock64 %nothing _")
                .into(),
        );
    }
    let operands = parts(lines[instruction(lines, random)?])?.1.join(",");
    Some(random.pick(words(&operands))?.1.into())
}

fn replace_word(text: &str, from: usize, random: &mut Random, other: &str) -> Option<String> {
    let (start, word) = random.pick(words(text).filter(|word| word.0 >= from))?;
    Some([&text[..start], other, &text[start + word.len()..]].concat())
}

/// Replaces a `.word` with another of its group.
fn swap_word(line: &str, random: &mut Random, groups: &[&'static str]) -> Option<String> {
    let places = line.match_indices('.').filter_map(|(dot, _)| {
        let word = line[dot + 1..].split(['.', ' ']).next()?;
        let has_word = |group: &&&str| group.split(' ').any(|own| own == word);
        Some((dot + 1, word.len(), *groups.iter().find(has_word)?))
    });
    let (start, length, group) = random.pick(places)?;
    Some([&line[..start], random.word(group), &line[start + length..]].concat())
}

fn lower_target(lines: &[&str], random: &mut Random) -> Option<(usize, String)> {
    let at = line(lines, random, |line| line.starts_with(".target"))?;
    let (_, own) = words(lines[at]).nth(1)?;
    let targets = "sm_35 sm_50 sm_53 sm_60 sm_61 sm_70 sm_72 sm_75 sm_80 sm_86 sm_89 sm_90 sm_90a \
        sm_100 sm_100f sm_100a sm_120 sm_120f";
    // The assembler keeps its architecture, which cannot take another's own features.
    let lower = targets.split(' ').take_while(|&target| target != own);
    let lower = lower.filter(|target| !target.ends_with(['a', 'f']) || target[..6] == own[..6]);
    Some((at, lines[at].replace(own, random.pick(lower)?)))
}

fn lower_version(lines: &[&str], random: &mut Random) -> Option<(usize, String)> {
    let at = line(lines, random, |line| line.starts_with(".version"))?;
    let versions = "4.3 5.0 6.0 6.2 6.3 6.4 6.5 7.0 7.1 7.2 7.3 7.4 7.5 7.6 7.7 7.8 8.0 8.1 8.2 \
        8.3 8.4 8.5 8.6 8.7 8.8 9.0";
    Some((at, format!(".version {}", random.word(versions))))
}

fn fewer_registers(lines: &[&str], random: &mut Random) -> Option<(usize, String)> {
    let at = line(lines, random, |line| {
        line.starts_with(".reg") && line.contains('<')
    })?;
    let (start, rest) = lines[at].split_once('<')?;
    let (count, rest) = rest.split_once('>')?;
    let count = count
        .parse::<usize>()
        .ok()?
        .saturating_sub(1 + random.below(3));
    Some((at, format!("{start}<{count}>{rest}")))
}

fn alignment(lines: &[&str], random: &mut Random) -> Option<(usize, String)> {
    let at = line(lines, random, |line| line.contains(".align "))?;
    let (start, rest) = lines[at].split_once(".align ")?;
    let (_, rest) = rest.split_once(' ')?;
    let align = random.word("0 1 2 3 4 6 8 12 16 24 64 256");
    Some((at, format!("{start}.align {align} {rest}")))
}

fn wrong_operand(lines: &[&str], random: &mut Random) -> Option<(usize, String)> {
    let (at, other) = (instruction(lines, random)?, operand(lines, random)?);
    let from = parts(lines[at])?.0.len();
    Some((at, replace_word(lines[at], from, random, &other)?))
}

fn operand_count(lines: &[&str], random: &mut Random) -> Option<(usize, String)> {
    let (at, other) = (instruction(lines, random)?, operand(lines, random)?);
    let (opcode, mut operands) = parts(lines[at])?;
    match random.below(2) {
        0 => drop(operands.remove(random.below(operands.len()))),
        _ => operands.insert(random.below(operands.len() + 1), &other),
    }
    Some((at, format!("{opcode} {};", operands.join(","))))
}

fn operand_order(lines: &[&str], random: &mut Random) -> Option<(usize, String)> {
    let at = instruction(lines, random)?;
    let (opcode, mut operands) = parts(lines[at])?;
    let count = operands.len();
    operands.swap(random.below(count), random.below(count));
    Some((at, format!("{opcode} {};", operands.join(","))))
}

fn wrong_argument(lines: &[&str], random: &mut Random) -> Option<(usize, String)> {
    let call = line(lines, random, |line| line.starts_with("call"))?;
    let length = lines[call..].iter().position(|line| line.ends_with(';'))?;
    let at = call + random.below(length + 1);
    let from = if at == call { lines[at].find(' ')? } else { 0 };
    let other = match random.below(4) {
        0 => String::new(),
        1 => "param0, param0".into(),
        2 => random.word("param0 param1 retval0").into(),
        _ => operand(lines, random)?,
    };
    Some((at, replace_word(lines[at], from, random, &other)?))
}
