//! What is known of a value.

use std::rc::Rc;

use super::slots::{Cell, SlotId};
use crate::{program::Callable, syntax::Type};

/// A value rests on no more slots than this; further ones are forgotten.
const MOST_READS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Read {
    pub(crate) slot: SlotId,
    /// How many external calls had been met when it was first read, and when last.
    pub(crate) time: usize,
    pub(crate) latest: usize,
    /// Whether an address was read.
    pub(crate) address: bool,
}

/// The slots that something was computed from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reads(Vec<Read>);

impl Reads {
    pub(crate) fn iter(&self) -> impl Iterator<Item = Read> {
        self.0.iter().copied()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn time_of(&self, slot: SlotId) -> Option<usize> {
        self.0.binary_search_by_key(&slot, |read| read.slot).ok().map(|index| self.0[index].time)
    }

    pub(super) fn insert(&mut self, read: Read) {
        match self.0.binary_search_by_key(&read.slot, |read| read.slot) {
            Ok(index) => {
                let known = &mut self.0[index];
                (known.time, known.latest) =
                    (known.time.min(read.time), known.latest.max(read.latest));
                known.address |= read.address;
            }
            Err(index) if self.0.len() < MOST_READS => self.0.insert(index, read),
            Err(_) => {}
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        other.iter().for_each(|read| self.insert(read));
    }

    /// Adds slots that decide about the value without being a part of it.
    pub(super) fn add_influence(&mut self, other: &Self) {
        other.iter().for_each(|read| self.insert(Read { address: false, ..read }));
    }

    pub(super) fn retain(&mut self, keep: impl FnMut(&Read) -> bool) {
        self.0.retain(keep);
    }
}

/// Where a value may have come from. The marks pass to whatever is computed from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Marks(u16);

impl Marks {
    /// The caller's own address, or one that the caller named.
    pub(crate) const CHOSEN: Self = Self(1);
    pub(crate) const THIS: Self = Self(2);
    /// The selector of ERC-20's `transfer`.
    pub(crate) const TRANSFER: Self = Self(4);
    /// The selector of `transferFrom` or `safeTransferFrom`.
    pub(crate) const TRANSFER_FROM: Self = Self(8);
    /// What an external call returned.
    pub(crate) const RESULT: Self = Self(16);
    /// A product or a quotient.
    pub(crate) const RATIO: Self = Self(32);
    /// A contract that this one created.
    pub(crate) const CREATED: Self = Self(64);
    /// `msg.value`.
    pub(crate) const PAYMENT: Self = Self(128);
    /// A difference.
    pub(crate) const LESSENED: Self = Self(256);
    /// The caller's own address.
    pub(crate) const SENDER: Self = Self(512);

    pub(crate) fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The mark of a standard token function, given by its name or signature.
    pub(super) fn of_function(signature: &str) -> Self {
        match signature.split('(').next() {
            Some("transfer" | "safeTransfer" | "send" | "transferAndCall") => Self::TRANSFER,
            Some("transferFrom" | "safeTransferFrom" | "safeBatchTransferFrom") => {
                Self::TRANSFER_FROM
            }
            _ => Self::default(),
        }
    }

    pub(super) fn of_selector(number: u128) -> Self {
        match number {
            0xa905_9cbb => Self::TRANSFER,
            0x23b8_72dd => Self::TRANSFER_FROM,
            _ => Self::default(),
        }
    }
}

impl std::ops::BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A test of the caller that has been passed. It keeps strangers out unless they can write one of
/// these cells: entries of a list, or an owner.
pub(crate) type Gate = Option<Vec<Cell>>;

pub(super) fn both_gates(one: Gate, other: Gate) -> Gate {
    one.into_iter()
        .chain(other)
        .min_by_key(|cells| (cells.iter().filter(|cell| cell.key != 0).count(), cells.len()))
}

pub(super) fn either_gate(one: Gate, other: &Gate) -> Gate {
    let mut cells = one?;
    cells.extend(other.as_ref()?);
    cells.sort_unstable();
    cells.dedup_by_key(|cell| cell.slot);
    cells.truncate(MOST_READS);
    Some(cells)
}

/// What follows from a condition's having one outcome.
#[derive(Clone, Debug, Default)]
pub(super) struct Implied {
    pub(super) facts: Vec<(Cell, u128)>,
    pub(super) gate: Gate,
    /// A slot that has not changed since before a call.
    pub(super) unchanged: Option<SlotId>,
}

impl Implied {
    pub(super) fn and(mut self, other: Self) -> Self {
        self.facts.extend(other.facts.into_iter().take(8_usize.saturating_sub(self.facts.len())));
        self.gate = both_gates(self.gate, other.gate);
        Self { unchanged: self.unchanged.or(other.unchanged), ..self }
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self { gate: either_gate(self.gate, &other.gate), ..Self::default() }
    }
}

/// The part of storage that a value is, or was read from.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) cell: Cell,
    pub(super) keyed_by_sender: bool,
    /// Whether the caller picked the entry, by an argument.
    pub(super) picked: bool,
    /// When it was copied to memory, if it was.
    pub(super) copied: Option<usize>,
}

impl From<SlotId> for Place {
    fn from(slot: SlotId) -> Self {
        let cell = Cell { slot, key: 0 };
        Self { cell, keyed_by_sender: false, picked: false, copied: None }
    }
}

pub(super) const SENDER: u64 = 1;
pub(super) const ORIGIN: u64 = 2;
pub(super) const THIS: u64 = 3;

#[derive(Clone, Debug)]
pub(super) struct Value<'p> {
    pub(super) ty: &'p Type,
    pub(super) constant: Option<u128>,
    /// Equal for values that are taken to be equal.
    pub(super) identity: Option<u64>,
    pub(super) reads: Reads,
    pub(super) marks: Marks,
    pub(super) place: Option<Place>,
    /// What follows if it is false, and if it is true.
    pub(super) implies: Option<Rc<[Implied; 2]>>,
    /// A tuple's parts, which are no tuples themselves.
    pub(super) parts: Option<Rc<[Value<'p>]>>,
    pub(super) function: Option<Callable<'p>>,
}

impl Default for Value<'_> {
    fn default() -> Self {
        Self {
            ty: &Type::Unknown,
            constant: None,
            identity: None,
            reads: Reads::default(),
            marks: Marks::default(),
            place: None,
            implies: None,
            parts: None,
            function: None,
        }
    }
}

impl<'p> Value<'p> {
    pub(super) fn constant(ty: &'p Type, constant: u128) -> Self {
        Self {
            ty,
            constant: Some(constant),
            marks: Marks::of_selector(constant),
            ..Self::default()
        }
    }

    pub(super) fn address(identity: u64, marks: Marks) -> Self {
        Self { ty: &Type::Address, identity: Some(identity), marks, ..Self::default() }
    }

    /// Something computed from all of these.
    pub(super) fn from_all<'v>(ty: &'p Type, values: impl IntoIterator<Item = &'v Self>) -> Self
    where
        'p: 'v,
    {
        let mut result = Self { ty, ..Self::default() };
        values.into_iter().for_each(|value| result.absorb(value));
        result
    }

    pub(super) fn tuple(mut parts: Vec<Self>) -> Self {
        parts.iter_mut().for_each(|part| part.parts = None);
        let whole = Self::from_all(&Type::Unknown, &parts);
        Self { parts: Some(parts.into()), ..whole }
    }

    pub(super) fn part(&self, index: usize) -> Self {
        let part = self.parts.as_ref().and_then(|parts| parts.get(index));
        part.cloned().unwrap_or_else(|| Self::from_all(&Type::Unknown, [self]))
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        self.reads.add(&other.reads);
        self.marks = self.marks | other.marks;
    }

    /// Makes this a value that may be either.
    pub(super) fn join(&mut self, other: &Self) {
        self.absorb(other);
        if self.ty == &Type::Unknown {
            self.ty = other.ty;
        }
        // An outcome that one side cannot have implies what it does on the other side.
        let implied =
            |outcome: bool| match [&*self, other].map(|side| side.truth() == Some(!outcome)) {
                [true, false] => other.implied(outcome),
                [false, true] => self.implied(outcome),
                _ => self.implied(outcome).or(other.implied(outcome)),
            };
        self.implies = (self.ty == &Type::Bool).then(|| Rc::new([false, true].map(implied)));
        self.constant = self.constant.filter(|_| self.constant == other.constant);
        self.identity = self
            .identity
            .or(other.identity)
            .filter(|&identity| self.identity == other.identity || identity == SENDER);
        self.place = self.place.or(other.place);
        self.function = self.function.or(other.function);
        self.parts = match (self.parts.take(), &other.parts) {
            (Some(ours), Some(theirs)) => {
                let mut parts = ours.to_vec();
                parts.iter_mut().zip(&**theirs).for_each(|(ours, theirs)| ours.join(theirs));
                Some(parts.into())
            }
            _ => None,
        };
    }

    pub(super) fn truth(&self) -> Option<bool> {
        self.constant.map(|constant| constant != 0)
    }

    pub(super) fn implied(&self, outcome: bool) -> Implied {
        self.implies.as_ref().map(|both| both[usize::from(outcome)].clone()).unwrap_or_default()
    }

    pub(super) fn is(&self, identity: u64) -> bool {
        self.identity == Some(identity)
    }
}
