//! What each entry point can do while a call is under way.

use std::rc::Rc;

use foldhash::HashMap;

use super::trust::Trust;
use crate::{
    flow::{Call, Cell, Fact, Facts, Machine, Marks, Reads, Run, SlotId, SlotSet, Slots},
    program::Callable,
};

/// What a stranger's call of one function can do.
#[derive(Debug, Default)]
pub(super) struct Effects {
    /// The slots that decide whether it writes or calls, or with what.
    pub(super) uses: SlotSet,
    pub(super) writes: SlotSet,
    /// Those that it changes by an amount which the caller does not pay for.
    pub(super) adjusts: SlotSet,
    pub(super) writes_any: bool,
    /// The balances that it adds to, in return for a write.
    pub(super) deposits: Vec<SlotId>,
    /// The slots of the product or quotient that it returns.
    pub(super) ratio: SlotSet,
    /// The slots of what it returns to another contract of the file.
    pub(super) told: SlotSet,
}

impl Effects {
    fn new(run: &Run<'_>, slots: &Slots<'_>, trust: &Trust, relayed: bool) -> Self {
        let mut effects = Self::default();
        let all = |reads: &Reads| reads.iter().map(|read| read.slot).collect::<Vec<_>>();
        for write in run.kept_writes().filter(|write| trust.is_open(slots, &write.gate)) {
            effects.writes.add(slots, [write.cell.slot]);
            effects.writes_any = true;
            let adjusts =
                write.inputs.time_of(write.cell.slot).is_some() && !write.marks.has(Marks::PAYMENT);
            effects.adjusts.add(slots, adjusts.then_some(write.cell.slot));
            // Adding to a slot comes to the same before and after another change to it.
            let others = all(&write.inputs).into_iter().filter(|&slot| slot != write.cell.slot);
            effects.uses.add(slots, others.chain(all(&write.checked)));
            if write.marks.has(Marks::PAYMENT) && !effects.deposits.contains(&SlotId::ETHER) {
                effects.deposits.push(SlotId::ETHER);
            }
        }
        for (_, call) in run.kept_calls().filter(|(_, call)| trust.is_open(slots, &call.gate)) {
            effects.uses.add(slots, [&call.inputs, &call.checked].into_iter().flat_map(all));
            if call.pulls_tokens()
                && effects.writes_any
                && !effects.deposits.contains(&SlotId::TOKENS)
            {
                effects.deposits.push(SlotId::TOKENS);
            }
        }
        effects.ratio.add(slots, all(&run.result).into_iter().filter(|_| run.is_ratio));
        effects.told.add(slots, all(&run.result).into_iter().filter(|_| relayed));
        effects
    }
}

/// The entry points of a contract, each run from the start and, on demand, from within a call.
pub(super) struct Entries<'e, 'p> {
    pub(super) runs: &'e [Run<'p>],
    /// Which of them strangers reach in spite of their tests of the caller.
    pub(super) ungated: &'e [bool],
    pub(super) trust: &'e Trust,
    pub(super) known: HashMap<(usize, Facts), Rc<Effects>>,
}

impl<'p> Entries<'_, 'p> {
    /// Each entry point with what it can do during `call`, the one that makes the call first.
    pub(super) fn during(
        &mut self,
        machine: &mut Machine<'_, 'p>,
        entry: usize,
        call: &Call,
    ) -> Vec<(Callable<'p>, Rc<Effects>)> {
        let reentered = (Cell { slot: SlotId::REENTERED, key: 0 }, Fact { value: 1, set: false });
        let others = (0..self.runs.len()).filter(|&other| other != entry);
        let mut open = Vec::new();
        for other in std::iter::once(entry).chain(others) {
            let (callable, plain) = (self.runs[other].entry(), &self.runs[other]);
            if !machine.spend(1 + call.facts.len()) {
                break;
            }
            let facts = call.facts.iter().map(|(&cell, &fact)| (cell, fact)).chain([reentered]);
            let facts: Facts =
                facts.filter(|(cell, _)| plain.loaded.contains(&cell.slot)).collect();
            let effects = self.known.entry((other, facts)).or_insert_with_key(|(_, facts)| {
                let mut again = (!facts.is_empty()).then(|| machine.run(callable, facts.clone()));
                again.iter_mut().filter(|_| self.ungated[other]).for_each(Run::open_gates);
                Effects::new(
                    again.as_ref().unwrap_or(plain),
                    &machine.slots,
                    self.trust,
                    self.ungated[other],
                )
                .into()
            });
            // A guard that counts entries reverts the outer call once an inner one has counted.
            let counted = |&slot: &SlotId| effects.writes.overlaps(&machine.slots, slot);
            if !self.runs[entry].unchanged.iter().any(counted) {
                open.push((callable, effects.clone()));
            }
        }
        open
    }
}
