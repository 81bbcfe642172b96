//! Writes parts of a module back as text: slices for ptxas, and listings for people.

use std::fmt::Write;

use foldhash::HashMap;

use super::lexer::Kind;
use super::{ItemId, Module};

impl Module {
    /// A module of only these kernels and what they reach, without comments or line information.
    pub fn slice(&self, kernels: &[ItemId]) -> String {
        let reached = kernels.iter().flat_map(|&kernel| self.reach(kernel).items);
        let declared = reached.flat_map(|id| self.with_earlier(self.last_named[self.name(id)]));
        let mut ids: Vec<_> = declared.chain(self.ambient.iter().copied()).collect();
        ids.sort_unstable();
        // Variables that share a statement share its span.
        ids.dedup_by_key(|id| self.item(*id).span.start);

        let header = &self.header;
        let mut text = format!(".version {}\n.target {}", header.version, header.target);
        for option in &header.target_options {
            let _ = write!(text, ", {option}");
        }
        if let Some(size) = header.address_size {
            let _ = write!(text, "\n.address_size {size}");
        }
        for id in ids {
            text.push('\n');
            self.write_tokens(id, &mut text, |token, text| text.push_str(token));
        }
        text.push('\n');
        text
    }

    /// A kernel and its callees with nothing that moves when other code does, for a difference.
    pub fn listing(&self, kernel: ItemId) -> String {
        let mut text = String::new();
        let mut labels = HashMap::default();
        for id in self.reach(kernel).items {
            let name = self.name(id);
            self.write_tokens(id, &mut text, |token, text| {
                match token.strip_prefix(name) {
                    Some("") if id == kernel => text.push_str("kernel"),
                    Some(parameter) if parameter.starts_with("_param_") => {
                        text.push_str(&parameter[1..])
                    }
                    // One new register would renumber all later ones, so only the class is kept.
                    _ if token.starts_with('%') => {
                        text.push_str(token.trim_end_matches(|c: char| c.is_ascii_digit()))
                    }
                    _ if token.starts_with("$L") => {
                        let next = labels.len();
                        let _ = write!(text, "$L{}", labels.entry(token).or_insert(next));
                    }
                    _ => text.push_str(token),
                }
            });
            text.push('\n');
        }
        text
    }

    /// Writes an item with each gap between tokens as one space or one line end.
    fn write_tokens<'a>(
        &'a self,
        id: ItemId,
        text: &mut String,
        mut write: impl FnMut(&'a str, &mut String),
    ) {
        let mut lexer = self.lexer(self.item(id).span.clone());
        loop {
            let previous_end = lexer.position();
            let token = lexer.next();
            if token.kind == Kind::End {
                return;
            }
            match self.span(&(previous_end..token.start)) {
                "" => {}
                gap if gap.contains('\n') => text.push('\n'),
                _ => text.push(' '),
            }
            write(lexer.text(token), text);
        }
    }
}
