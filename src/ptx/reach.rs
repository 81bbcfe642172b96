//! What a kernel reaches: its callees, their callees, and the variables that they name.

use foldhash::HashSet;

use super::{ItemId, ItemKind, Module};

#[derive(Debug)]
pub struct Reach {
    /// The kernel first, then the rest in order of discovery.
    pub items: Vec<ItemId>,
    /// Whether it calls through, or makes, a function pointer. ptxas then builds every
    /// address-taken function into it, so `items` holds them all.
    pub uses_pointers: bool,
}

impl Module {
    pub fn reach(&self, kernel: ItemId) -> Reach {
        let mut reach = Reach {
            items: vec![kernel],
            uses_pointers: false,
        };
        let mut seen: HashSet<ItemId> = [kernel].into_iter().collect();
        let mut next = 0;
        while let Some(&id) = reach.items.get(next) {
            next += 1;
            let scan = self.scan(id);
            let mut found = vec![&scan.references[..]];
            let makes_pointers =
                !scan.addresses.is_empty() && self.item(id).kind != ItemKind::Alias;
            if !reach.uses_pointers && (scan.calls_indirectly || makes_pointers) {
                reach.uses_pointers = true;
                found.push(self.address_taken());
            }
            reach
                .items
                .extend(found.into_iter().flatten().filter(|&&id| seen.insert(id)));
        }
        reach
    }

    /// The functions that an indirect call may reach, in the order of the text.
    pub fn address_taken(&self) -> &[ItemId] {
        self.address_taken.get_or_init(|| {
            let takers = self.ids().filter(|&id| match self.item(id).kind {
                ItemKind::Variable(_) => true,
                _ => self.item(id).body.is_some(),
            });
            let taken = takers.flat_map(|id| &self.scan(id).addresses).copied();
            let mut taken: Vec<_> = taken
                .filter(|&id| self.item(id).kind != ItemKind::Kernel)
                .collect();
            taken.sort_unstable();
            taken.dedup();
            taken
        })
    }
}
