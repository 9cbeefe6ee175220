//! What holds at a point in a function, over all the paths that lead there.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use super::{
    slots::Cell,
    value::{Gate, Reads, Value, both_gates, either_gate},
};

/// A cell's value. This is how locks are seen, whatever they are called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fact {
    pub(crate) value: u128,
    /// Whether the function set it, and did not just test it.
    pub(crate) set: bool,
}

pub(crate) type Facts = BTreeMap<Cell, Fact>;

/// The default is a point that no path reaches.
#[derive(Clone, Debug, Default)]
pub(super) struct State {
    pub(super) live: bool,
    pub(super) facts: Facts,
    /// What the conditions on the way were computed from.
    pub(super) checked: Reads,
    pub(super) gate: Gate,
    /// The external calls and the writes that may have happened.
    pub(super) calls: FixedBitSet,
    pub(super) writes: FixedBitSet,
}

impl State {
    /// About how much work a copy is.
    pub(super) fn size(&self) -> usize {
        1 + self.gate.as_ref().map_or(0, Vec::len)
            + self.facts.len()
            + self.checked.len() / 8
            + (self.calls.len() + self.writes.len()) / 256
    }

    pub(super) fn join(&mut self, other: Self) {
        if !self.live {
            *self = other;
        } else if other.live {
            self.facts
                .retain(|cell, fact| other.facts.get(cell).is_some_and(|f| f.value == fact.value));
            self.checked.add(&other.checked);
            self.gate = either_gate(self.gate.take(), &other.gate);
            self.calls.union_with(&other.calls);
            self.writes.union_with(&other.writes);
        }
    }

    /// Keeps the paths on which `condition` has this outcome.
    pub(super) fn assume(&mut self, condition: &Value<'_>, outcome: bool) {
        self.live &= condition.truth() != Some(!outcome);
        self.checked.add_influence(&condition.reads);
        let implied = condition.implied(outcome);
        self.gate = both_gates(self.gate.take(), implied.gate);
        for (cell, value) in implied.facts {
            self.facts.entry(cell).or_insert(Fact { value, set: false });
        }
    }
}
