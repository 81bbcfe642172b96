//! The names in scope while a body is read.

use foldhash::HashMap;

use super::registers::Registers;
use super::{Declaration, Space, Value};

#[derive(Default)]
pub struct Names<'a> {
    /// The innermost declaration of each name, as an index into `entries`.
    single: HashMap<&'a str, u32>,
    /// The same for the prefixes of `%r<N>`.
    ranges: HashMap<&'a str, u32>,
    /// By scope and prefix, the lowest number that a single register has, and its entry.
    lowest_numbered: HashMap<(u32, &'a str), (u32, u32)>,
    /// One for each of the body's declarations.
    entries: Vec<Entry<'a>>,
    /// The entries of the open scopes.
    visible: Vec<u32>,
    /// Each open scope but the outermost, with the length of `visible` when it opened.
    open: Vec<(u32, usize)>,
    /// The parent of every scope that ever opened; scope N is at N - 1.
    parents: Vec<u32>,
    pub registers: Registers,
    pub register_count: u64,
}

struct Entry<'a> {
    name: &'a str,
    scope: u32,
    range: Option<u64>,
    first_register: Option<u32>,
    shadows: Option<u32>,
}

impl<'a> Names<'a> {
    pub fn scope(&self) -> u32 {
        self.open.last().map_or(0, |&(scope, _)| scope)
    }

    /// A scope and those around it, innermost first.
    pub fn outwards(&self, scope: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(scope), |&scope| {
            Some(self.parents[scope.checked_sub(1)? as usize])
        })
    }

    pub fn open_scope(&mut self) {
        self.parents.push(self.scope());
        self.open
            .push((self.parents.len() as u32, self.visible.len()));
    }

    pub fn close_scope(&mut self) {
        let Some((_, length)) = self.open.pop() else {
            return;
        };
        for index in self.visible.drain(length..).rev() {
            let entry = &self.entries[index as usize];
            let table = if entry.range.is_some() {
                self.registers.forget(entry.name);
                &mut self.ranges
            } else {
                &mut self.single
            };
            match entry.shadows {
                Some(outer) => table.insert(entry.name, outer),
                None => table.remove(entry.name),
            };
        }
    }

    /// Call once for each of the body's declarations, in order.
    pub fn declare(&mut self, declaration: &mut Declaration<'a>) {
        let (name, range, scope) = (declaration.name, declaration.range, self.scope());
        let index = self.entries.len() as u32;
        let clash = match range {
            Some(count) => {
                let numbered = self.lowest_numbered.get(&(scope, name));
                let single = numbered.filter(|lowest| u64::from(lowest.0) < count);
                single
                    .map(|lowest| lowest.1)
                    .or(self.ranges.get(name).copied())
            }
            None => self.find(name).map(|(index, _)| index),
        };
        declaration.redeclares =
            clash.is_some_and(|other| self.entries[other as usize].scope == scope);
        if let (None, Space::Reg, Some((prefix, number))) =
            (range, declaration.space, numbered(name))
        {
            let lowest = self
                .lowest_numbered
                .entry((scope, prefix))
                .or_insert((number, index));
            *lowest = (number, index).min(*lowest);
        }
        let table = if range.is_some() {
            &mut self.ranges
        } else {
            &mut self.single
        };
        let shadows = table.insert(name, index);
        let first_register =
            (declaration.space == Space::Reg).then_some(self.register_count as u32);
        if first_register.is_some() {
            self.register_count = self.register_count.saturating_add(range.unwrap_or(1));
        }
        match (range, first_register, numbered(name)) {
            (Some(count), Some(first), _) => self.registers.set(name, count as u32, first, index),
            (Some(_), None, _) => self.registers.forget(name),
            (None, _, Some((prefix, _))) => self.registers.forget(prefix),
            (None, _, None) => {}
        }
        self.entries.push(Entry {
            name,
            scope,
            range,
            first_register,
            shadows,
        });
        self.visible.push(index);
    }

    /// Whether the innermost open scope declares this name singly.
    pub fn is_in_this_scope(&self, name: &str) -> bool {
        self.single
            .get(name)
            .is_some_and(|&index| self.entries[index as usize].scope == self.scope())
    }

    #[inline]
    pub fn resolve(&self, name: &str) -> Option<Value> {
        let (declaration, number) = self.find(name)?;
        Some(match self.entries[declaration as usize].first_register {
            Some(first) => Value::Register {
                id: first.wrapping_add(number),
                declaration,
            },
            None => Value::Variable(declaration),
        })
    }

    /// The innermost declaration that covers a name, and the name's number within it.
    #[inline]
    fn find(&self, name: &str) -> Option<(u32, u32)> {
        self.find_in_range(name)
            .max(self.single.get(name).map(|&index| (index, 0)))
    }

    #[inline]
    fn find_in_range(&self, name: &str) -> Option<(u32, u32)> {
        let (prefix, number) = numbered(name)?;
        let mut index = *self.ranges.get(prefix)?;
        loop {
            let entry = &self.entries[index as usize];
            if Some(u64::from(number)) < entry.range {
                return Some((index, number));
            }
            index = entry.shadows?;
        }
    }
}

/// Splits `%r12` into `%r` and 12.
#[inline]
fn numbered(name: &str) -> Option<(&str, u32)> {
    let digits = name.bytes().rev().take_while(u8::is_ascii_digit).count();
    if digits == 0 || digits > 9 {
        return None;
    }
    let (prefix, digits) = name.split_at(name.len() - digits);
    let number = digits
        .bytes()
        .fold(0, |number, digit| number * 10 + u32::from(digit - b'0'));
    Some((prefix, number))
}
