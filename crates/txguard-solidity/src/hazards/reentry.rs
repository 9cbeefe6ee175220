//! What each entry point can do while a call is under way.

use std::rc::Rc;

use foldhash::HashMap;

use super::trust::Trust;
use crate::{
    flow::{
        Call, CallKind, Cell, Fact, Facts, Machine, Marks, RECORD, Reads, Run, SlotId, SlotSet,
        Slots,
    },
    program::Callable,
    syntax::Mutability,
};

/// What a stranger's call of one function can do.
#[derive(Debug)]
pub(super) struct Effects<'p> {
    pub(super) callable: Callable<'p>,
    /// The slots that decide whether it writes or calls, or with what.
    pub(super) uses: SlotSet,
    pub(super) writes: SlotSet,
    /// Those that it changes by an amount which the caller does not pay for.
    pub(super) adjusts: SlotSet,
    pub(super) writes_any: bool,
    /// The balances that it adds to, in return for a credit.
    pub(super) deposits: SlotSet,
    /// The slots of the product or quotient that it returns.
    pub(super) ratio: SlotSet,
    /// The slots of what it returns to another contract of the file.
    pub(super) told: SlotSet,
}

impl<'p> Effects<'p> {
    fn new(run: &Run<'p>, slots: &Slots<'_>, trust: &Trust, relayed: bool) -> Self {
        let mut effects = Self {
            callable: run.entry(),
            uses: SlotSet::default(),
            writes: SlotSet::default(),
            adjusts: SlotSet::default(),
            writes_any: false,
            deposits: SlotSet::default(),
            ratio: SlotSet::default(),
            told: SlotSet::default(),
        };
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
            effects.deposits.add(slots, write.marks.has(Marks::PAYMENT).then_some(SlotId::ETHER));
        }
        let calls = || {
            run.kept_calls().map(|(_, call)| call).filter(|call| trust.is_open(slots, &call.gate))
        };
        // The credit may be booked in another contract, such as a token for shares.
        let credits = effects.writes_any
            || calls().any(|call| call.passed.marks.has(Marks::SENDER) && !call.moves_tokens());
        for call in calls() {
            effects.uses.add(slots, [&call.inputs, &call.checked].into_iter().flat_map(all));
            // Delegated code acts as this contract, so it can collect tokens too.
            let pulls = call.pulls_tokens() || call.kind == CallKind::Delegate;
            effects.deposits.add(slots, (pulls && credits).then_some(SlotId::TOKENS));
        }
        // What reaches another account while two calls measure it counts for both.
        let counts = run.measurements.iter().any(|measured| measured.slot == SlotId::HELD);
        effects.deposits.add(slots, (counts && credits).then_some(SlotId::HELD));
        effects.ratio.add(slots, all(&run.result).into_iter().filter(|_| run.is_ratio));
        effects.told.add(slots, all(&run.result).into_iter().filter(|_| relayed));
        effects
    }
}

/// What is open while one set of facts holds.
#[derive(Default)]
struct Open<'p> {
    /// Those that can write or call.
    acting: Vec<Rc<Effects<'p>>>,
    /// Those whose answers others may rely on.
    views: Vec<Rc<Effects<'p>>>,
}

/// What each entry point can do during one call.
pub(super) struct Reentries<'p> {
    /// Of the function that makes the call.
    own: Rc<Effects<'p>>,
    all: Rc<Open<'p>>,
}

impl<'p> Reentries<'p> {
    /// The function that makes the call is first.
    pub(super) fn acting(&self) -> impl Iterator<Item = &Rc<Effects<'p>>> {
        std::iter::once(&self.own).chain(&self.all.acting)
    }

    pub(super) fn views(&self) -> impl Iterator<Item = &Rc<Effects<'p>>> {
        self.all.views.iter()
    }
}

/// The entry points of a contract, each run from the start and, on demand, from within a call.
pub(super) struct Entries<'e, 'p> {
    runs: &'e [Run<'p>],
    /// Which of them strangers reach in spite of their tests of the caller.
    ungated: &'e [bool],
    trust: &'e Trust,
    known: HashMap<(usize, Facts), Rc<Effects<'p>>>,
    open: HashMap<Facts, Rc<Open<'p>>>,
}

impl<'e, 'p> Entries<'e, 'p> {
    pub(super) fn new(runs: &'e [Run<'p>], ungated: &'e [bool], trust: &'e Trust) -> Self {
        Self { runs, ungated, trust, known: HashMap::default(), open: HashMap::default() }
    }

    /// `entry` is the one that makes the call.
    pub(super) fn during(
        &mut self,
        machine: &mut Machine<'_, 'p>,
        entry: usize,
        call: &Call,
    ) -> Reentries<'p> {
        let own = self.effects(machine, entry, &call.facts);
        if let Some(all) = self.open.get(&call.facts) {
            return Reentries { own, all: all.clone() };
        }
        let (mut open, program) = (Open::default(), machine.program);
        for other in (0..self.runs.len()).take_while(|_| program.spend(0)) {
            let effects = self.effects(machine, other, &call.facts);
            let view = effects.callable.function.mutability == Mutability::View;
            if view && !(effects.ratio.is_empty() && effects.told.is_empty()) {
                open.views.push(effects.clone());
            }
            if effects.writes_any || !effects.uses.is_empty() {
                open.acting.push(effects);
            }
        }
        let all = Rc::new(open);
        self.open.insert(call.facts.clone(), all.clone());
        Reentries { own, all }
    }

    fn effects(
        &mut self,
        machine: &mut Machine<'_, 'p>,
        entry: usize,
        facts: &Facts,
    ) -> Rc<Effects<'p>> {
        let (plain, ungated) = (&self.runs[entry], self.ungated[entry]);
        machine.spend(6 + facts.len());
        let reentered = (Cell { slot: SlotId::REENTERED, key: 0 }, Fact { value: 1, set: false });
        let facts = facts.iter().map(|(&cell, &fact)| (cell, fact)).chain([reentered]);
        let facts: Facts = facts.filter(|(cell, _)| plain.loaded.contains(&cell.slot)).collect();
        let effects = self.known.entry((entry, facts)).or_insert_with_key(|(_, facts)| {
            machine.spend(RECORD);
            let mut again = (!facts.is_empty()).then(|| machine.run(plain.entry(), facts.clone()));
            again.iter_mut().filter(|_| ungated).for_each(Run::open_gates);
            Effects::new(again.as_ref().unwrap_or(plain), &machine.slots, self.trust, ungated)
                .into()
        });
        effects.clone()
    }
}
