//! Names for the parts of a contract's state.

use foldhash::{HashMap, HashSet};

use crate::program::ContractId;

/// A state variable, or a field of one, whatever the keys and indices on the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SlotId(usize);

impl SlotId {
    pub(crate) const ETHER: Self = Self(0);
    /// This contract's balance in any token.
    pub(crate) const TOKENS: Self = Self(1);
    /// Known to be 1 in a call that re-enters, whose sender is a contract.
    pub(crate) const REENTERED: Self = Self(2);
    /// The balance in any token of another account, which the caller does not choose.
    pub(crate) const HELD: Self = Self(3);
}

/// A slot at particular keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Cell {
    pub(crate) slot: SlotId,
    /// A hash of the keys; 0 if there are none.
    pub(crate) key: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Slot<'p> {
    Builtin(&'static str),
    Variable(ContractId, &'p str),
    Field(SlotId, &'p str),
    /// A slot that assembly gives by its number.
    Numbered(u128),
    /// The state of the contract at a stored address.
    Foreign(SlotId),
}

#[derive(Debug)]
pub(crate) struct Slots<'p> {
    all: Vec<Slot<'p>>,
    ids: HashMap<Slot<'p>, SlotId>,
}

/// Fields deeper than this count as their parent.
const MOST_FIELDS: usize = 6;

impl<'p> Slots<'p> {
    pub(super) fn new() -> Self {
        let all = [
            "the ether balance",
            "the token balance",
            "the sender",
            "another account's token balance",
        ]
        .map(Slot::Builtin)
        .into();
        Self { all, ids: HashMap::default() }
    }

    pub(super) fn id(&mut self, slot: Slot<'p>) -> SlotId {
        if let Slot::Field(parent, _) = slot
            && self.path(parent).count() > MOST_FIELDS
        {
            return parent;
        }
        *self.ids.entry(slot).or_insert_with(|| {
            self.all.push(slot);
            SlotId(self.all.len() - 1)
        })
    }

    /// The slot, and each that it is a part of.
    pub(crate) fn path(&self, slot: SlotId) -> impl Iterator<Item = SlotId> {
        std::iter::successors(Some(slot), |slot| match self.all[slot.0] {
            Slot::Field(parent, _) => Some(parent),
            _ => None,
        })
    }

    pub(crate) fn overlap(&self, one: SlotId, other: SlotId) -> bool {
        self.path(one).any(|slot| slot == other) || self.path(other).any(|slot| slot == one)
    }

    pub(crate) fn is_foreign(&self, slot: SlotId) -> bool {
        matches!(self.all[slot.0], Slot::Foreign(_))
    }

    /// In words for a message.
    pub(crate) fn describe(&self, slot: SlotId) -> String {
        let name = |slot: SlotId| match self.all[slot.0] {
            Slot::Variable(_, name) | Slot::Field(_, name) => Some(name),
            _ => None,
        };
        let mut names: Vec<_> = self.path(slot).filter_map(name).collect();
        names.reverse();
        match self.all[slot.0] {
            Slot::Builtin(words) => words.into(),
            Slot::Foreign(keeper) => format!("the state of {}", self.describe(keeper)),
            Slot::Numbered(_) => "a storage slot".into(),
            _ => format!("`{}`", names.join(".")),
        }
    }
}

/// Slots, to be asked whether any overlaps another.
#[derive(Debug, Default)]
pub(crate) struct SlotSet {
    members: HashSet<SlotId>,
    /// The members, and all that they are parts of.
    touched: HashSet<SlotId>,
}

impl SlotSet {
    pub(crate) fn add(&mut self, slots: &Slots<'_>, added: impl IntoIterator<Item = SlotId>) {
        for slot in added {
            if self.members.insert(slot) {
                self.touched.extend(slots.path(slot));
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub(crate) fn overlaps(&self, slots: &Slots<'_>, slot: SlotId) -> bool {
        self.touched.contains(&slot) || slots.path(slot).any(|whole| self.members.contains(&whole))
    }
}
