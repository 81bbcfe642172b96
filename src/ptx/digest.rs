//! A kernel's digest: equal digests mean that ptxas is given the same program.
//!
//! It covers the header, the kernel's tokens and those of all that it reaches. Names that the
//! module defines are numbered in order of use, so their spelling does not count. Registers keep
//! their spelling, because their order can steer allocation. When in doubt, digests differ.

use foldhash::HashMap;

use super::lexer::Kind;
use super::{ItemId, ItemKind, Linkage, Module, Space};

pub type Digest = [u8; 32];

/// What one pass over an item's tokens tells.
#[derive(Debug)]
pub struct Scan {
    hash: Digest,
    /// The items that it names, itself included, in order of first use.
    pub references: Vec<ItemId>,
    /// The functions that it names other than to call them.
    pub addresses: Vec<ItemId>,
    pub calls_indirectly: bool,
}

/// A name without a dot or a `%`: a symbol, label, parameter, variable or plain opcode.
struct Name<'a> {
    spelling: &'a str,
    declared: bool,
    /// How often it occurs other than as the target of a call.
    mentions: u32,
    called: bool,
}

impl Module {
    pub fn digest(&self, kernel: ItemId) -> Digest {
        let reach = self.reach(kernel);
        let numbers: HashMap<ItemId, u32> = reach.items.iter().copied().zip(0..).collect();
        let header = &self.header;
        let mut bytes = Vec::with_capacity(256);
        let options = header.target_options.join(",");
        let header = format!(
            "{} {} {options} {:?};",
            header.version, header.target, header.address_size
        );
        bytes.extend(header.as_bytes());
        for &id in &reach.items {
            let scan = self.scan(id);
            bytes.extend(scan.hash);
            // A slice holds every declaration of a name, and ptxas checks them all.
            let others = self.with_earlier(self.last_named[self.name(id)]);
            for other in others.filter(|&other| other != id) {
                bytes.extend(self.scan(other).hash);
            }
            bytes.extend(
                scan.references
                    .iter()
                    .flat_map(|id| numbers[id].to_le_bytes()),
            );
        }
        // The order of variables decides their padding.
        let is_variable = |id: &&ItemId| matches!(self.item(**id).kind, ItemKind::Variable(_));
        let mut variables: Vec<_> = reach.items.iter().filter(is_variable).collect();
        variables.sort_unstable();
        bytes.extend(
            variables
                .into_iter()
                .flat_map(|id| numbers[id].to_le_bytes()),
        );
        bytes.extend(self.ambient_hash.get_or_init(|| self.hash_ambient()));
        blake3::hash(&bytes).into()
    }

    /// Covers what items can do to a kernel that does not name them.
    fn hash_ambient(&self) -> Digest {
        let mut hasher = blake3::Hasher::new();
        for &id in self
            .ambient
            .iter()
            .filter(|&&id| !self.is_dynamic_shared(id))
        {
            hasher.update(self.span(&self.item(id).span).as_bytes());
        }
        let alignment = self.dynamic_shared_alignment().unwrap_or(0);
        hasher.update(&alignment.to_le_bytes()).finalize().into()
    }

    pub(super) fn scan(&self, id: ItemId) -> &Scan {
        self.item(id).scan.get_or_init(|| {
            let (tokens, names, calls_register) = self.normalise(id);
            self.conclude(id, tokens, &names, calls_register)
        })
    }

    /// An item's tokens with each name as its number, the names, and whether it calls a `%` name.
    fn normalise(&self, id: ItemId) -> (Vec<u8>, Vec<Name<'_>>, bool) {
        let span = self.item(id).span.clone();
        let mut tokens = Vec::with_capacity(span.len());
        let mut lexer = self.lexer(span);
        let mut names: Vec<Name> = Vec::new();
        let mut numbers: HashMap<&str, u32> = HashMap::default();
        let (mut declaring, mut in_list, mut awaits_target, mut calls_register) =
            (false, false, false, false);
        let mut previous = None;
        loop {
            let token = lexer.next();
            let text = lexer.text(token);
            let last_name: Option<usize> = previous.take();
            match token.kind {
                Kind::End => return (tokens, names, calls_register),
                Kind::Word => {
                    let is_target = awaits_target && !in_list;
                    awaits_target =
                        (awaits_target && in_list) || text == "call" || text.starts_with("call.");
                    if text.starts_with('%') || text.bytes().any(|byte| byte == b'.') {
                        calls_register |= is_target;
                    } else {
                        let number = *numbers.entry(text).or_insert_with(|| {
                            names.push(Name {
                                spelling: text,
                                declared: false,
                                mentions: 0,
                                called: false,
                            });
                            names.len() as u32 - 1
                        });
                        let name = &mut names[number as usize];
                        name.declared |= declaring;
                        name.called |= is_target;
                        name.mentions += u32::from(!is_target);
                        previous = Some(number as usize);
                        tokens.push(0);
                        tokens.extend(number.to_le_bytes());
                        continue;
                    }
                }
                Kind::Directive => match Space::named(text) {
                    Some(space) => declaring = space != Space::Reg,
                    // `name.x` is not numbered, so a vector keeps its spelling.
                    None => declaring &= !matches!(text, ".v2" | ".v4" | ".v8"),
                },
                Kind::Punct(punct) => {
                    match (punct, last_name) {
                        (b';' | b'{' | b'=', _) => declaring = false,
                        (b'(', _) => in_list = true,
                        (b')', _) => (in_list, declaring) = (false, false),
                        (b':', Some(label)) => names[label].declared = true,
                        (b'<', Some(range)) => names[range].declared = false,
                        _ => {}
                    }
                    tokens.push(punct);
                    continue;
                }
                _ => {}
            }
            tokens.extend(text.as_bytes());
            tokens.push(b' ');
        }
    }

    /// Says what each name is, now that all declarations have been seen.
    fn conclude(
        &self,
        id: ItemId,
        mut tokens: Vec<u8>,
        names: &[Name],
        calls_register: bool,
    ) -> Scan {
        let (mut references, mut addresses) = (Vec::new(), Vec::new());
        let mut calls_indirectly = calls_register;
        for name in names {
            let global = self.find(name.spelling);
            let item = global.map(|global| self.item(global));
            let is_function = item.is_some_and(|item| !matches!(item.kind, ItemKind::Variable(_)));
            calls_indirectly |= name.called && !is_function;
            references.extend(global);
            // A function's own head names it once.
            if is_function && name.mentions > u32::from(global == Some(id)) {
                addresses.extend(global);
            }
            match item {
                Some(item) if item.linkage != Linkage::Extern => tokens.push(1),
                None if name.declared => tokens.push(2),
                _ => tokens.extend(name.spelling.bytes().chain([3])),
            }
        }
        let hash = blake3::hash(&tokens).into();
        Scan {
            hash,
            references,
            addresses,
            calls_indirectly,
        }
    }
}
