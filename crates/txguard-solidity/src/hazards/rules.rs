//! What can go wrong during one call, and how sure each case is.
//!
//! Evidence is in log-odds: what the call hands over, plus what is unsettled meanwhile.

use std::rc::Rc;

use super::{
    reentry::{Effects, Reentries},
    trust::Reach,
};
use crate::{
    Kind,
    flow::{Call, CallKind, Machine, Marks, Reads, Run, Site, SlotId, Slots, Write},
    program::Callable,
    syntax::FunctionKind,
};

/// The time during which a call is under way.
pub(super) struct Window<'w, 'p> {
    pub(super) machine: &'w Machine<'w, 'p>,
    pub(super) run: &'w Run<'p>,
    pub(super) index: usize,
    pub(super) call: &'w Call,
    pub(super) reach: Reach,
    /// Whether a stranger can get as far as the call.
    pub(super) open: bool,
    pub(super) reentries: &'w Reentries<'p>,
}

pub(super) struct Conflict<'p> {
    pub(super) kind: Kind,
    pub(super) evidence: f64,
    /// Where the state is settled at last.
    pub(super) site: Site,
    pub(super) slot: SlotId,
    pub(super) reentered: Callable<'p>,
}

/// What has happened by the time of the call.
#[derive(Clone, Copy)]
struct Progress {
    ether_sent: bool,
    tokens_moved: bool,
    /// Whether a flag is set that is reset after the call.
    locked: bool,
}

impl<'p> Window<'_, 'p> {
    pub(super) fn conflicts(&self) -> Vec<Conflict<'p>> {
        let machine = self.machine;
        let later =
            || self.run.kept_writes().filter(|write| write.earlier_calls.contains(self.index));
        let made = || {
            self.call.earlier_calls.ones().map(|index| &self.run.calls[index]).chain([self.call])
        };
        let so_far = Progress {
            ether_sent: made().any(|call| call.sends_ether),
            tokens_moved: made().any(Call::moves_tokens),
            locked: later().any(|write| {
                write.cell.key == 0 && self.call.facts.get(&write.cell).is_some_and(|fact| fact.set)
            }),
        };
        let (mut conflicts, earlier) = (Vec::new(), self.call.earlier_writes.count_ones(..));
        for write in later().filter(|write| !self.releases(write)) {
            if !machine.spend(2 + (self.call.checked.len() + earlier) / 8) {
                break;
            }
            conflicts.extend(self.late_write(&machine.slots, write, so_far));
            conflicts.extend(self.read_only(&machine.slots, write, so_far));
        }
        conflicts.extend(self.measured_balance());
        conflicts.extend(self.early_credit(&machine.slots));
        conflicts.extend(self.delegation());
        conflicts
    }

    fn earlier_writes(&self) -> impl Iterator<Item = &Write> {
        self.call.earlier_writes.ones().map(|index| &self.run.writes[index])
    }

    /// Whether a write only releases a lock, or changes nothing.
    fn releases(&self, write: &Write) -> bool {
        let known = self.call.facts.get(&write.cell).zip(write.constant);
        write.restores || known.is_some_and(|(fact, value)| fact.set || fact.value == value)
    }

    fn reenter(&self, can: impl Fn(&Effects<'p>) -> bool) -> Option<Callable<'p>> {
        self.first_of(self.reentries.acting(), can)
    }

    fn first_of<'e>(
        &self,
        open: impl Iterator<Item = &'e Rc<Effects<'p>>>,
        can: impl Fn(&Effects<'p>) -> bool,
    ) -> Option<Callable<'p>>
    where
        'p: 'e,
    {
        let Run { unchanged, .. } = self.run;
        // A guard that counts entries reverts the outer call once an inner one has counted.
        let counted = |effects: &Effects<'_>| {
            unchanged.iter().any(|&slot| effects.writes.overlaps(&self.machine.slots, slot))
        };
        let mut open = open.take_while(|_| self.machine.spend(1 + unchanged.len()));
        open.find(|effects| can(effects) && !counted(effects)).map(|effects| effects.callable)
    }

    fn conflict(
        &self,
        kind: Kind,
        (reach, strength): (Reach, f64),
        site: Site,
        slot: SlotId,
        reentered: Callable<'p>,
    ) -> Conflict<'p> {
        let control = match reach {
            Reach::Direct => 3.25,
            Reach::Unknown | Reach::Hook => 1.5,
            Reach::Relayed => 0.75,
            Reach::Fixed => -0.75,
        };
        let evidence = strength + control - if self.open { 0.0 } else { 4.25 };
        Conflict { kind, evidence, site, slot, reentered }
    }

    /// State that is written after the call, and that a function which is open meanwhile acts on.
    fn late_write(
        &self,
        slots: &Slots<'_>,
        write: &Write,
        so_far: Progress,
    ) -> Option<Conflict<'p>> {
        let slot = write.cell.slot;
        let times = |reads: &Reads| {
            let same = || reads.iter().filter(|read| slots.overlap(read.slot, slot));
            (
                same().any(|read| read.time <= self.index),
                same().any(|read| read.latest > self.index),
            )
        };
        let ((checked, _), (passed, _)) = (times(&self.call.checked), times(&self.call.inputs));
        let ((stale, relative), (_, rechecked)) = (times(&write.inputs), times(&write.checked));
        let booked = || self.earlier_writes().filter(|earlier| earlier.cell == write.cell);
        let opposite = |earlier: &Write| {
            earlier.marks.has(Marks::LESSENED) != write.marks.has(Marks::LESSENED)
        };
        // It takes back what was booked for a call that failed, or for a loan.
        let undoes = booked().any(|earlier| write.on_result || (relative && opposite(earlier)));
        // A status is looked at again before it moves on.
        let confirmed = rechecked && write.constant.is_some() && !passed;
        // The sender's hook runs before the tokens move, when nothing is half done yet.
        let deposit = self.reach == Reach::Hook
            && self.call.pulls_tokens()
            && relative
            && !checked
            && self.call.earlier_calls.is_clear();
        // A token looks after its own books while it moves.
        let foreign = slots.is_foreign(slot);
        if undoes || confirmed || deposit || (foreign && self.call.moves_tokens()) {
            return None;
        }
        let strength = match booked().next() {
            // The other contract may check for itself.
            None if foreign && (checked || passed) => -2.0,
            _ if foreign => return None,
            None if checked || passed || stale => 0.0,
            Some(_) if checked || passed || stale => -1.0,
            // The function does not rely on it, but its books lag behind its funds.
            _ if so_far.ether_sent || so_far.tokens_moved || write.marks.has(Marks::PAYMENT) => {
                -2.5
            }
            _ => return None,
        };
        let resets = (checked || passed) && write.constant.is_some();
        let reentered = self.reenter(|effects| {
            effects.uses.overlaps(slots, slot)
                || (stale && effects.writes.overlaps(slots, slot))
                || (resets && effects.adjusts.overlaps(slots, slot))
        })?;
        let reach = match self.reach {
            // Another contract is likely to call back only the caller, about the caller's own affairs.
            Reach::Relayed
                if !write.keyed_by_sender && !self.call.passed.marks.has(Marks::SENDER) =>
            {
                Reach::Fixed
            }
            // Whoever locks a call to their own wallet has chosen what stays open.
            Reach::Unknown if so_far.locked => Reach::Fixed,
            reach => reach,
        };
        let strength = match reach {
            Reach::Fixed if so_far.locked => strength - 1.0,
            // The write is all that keeps the call from being made twice.
            Reach::Fixed
                if (resets || write.keyed_by_sender)
                    && self.call.facts.values().all(|fact| !fact.set) =>
            {
                strength + 1.25
            }
            _ => strength,
        };
        let same = std::ptr::eq(reentered.function, self.run.entry().function);
        let kind = if same { Kind::SameFunction } else { Kind::CrossFunction };
        Some(self.conflict(kind, (reach, strength), write.site, slot, reentered))
    }

    /// A view that divides what has changed already by what has not, or that gives another contract
    /// of the file an answer which is out of date.
    fn read_only(
        &self,
        slots: &Slots<'_>,
        write: &Write,
        so_far: Progress,
    ) -> Option<Conflict<'p>> {
        let slot = write.cell.slot;
        let changed = || {
            self.machine.spend(self.call.earlier_writes.len() / 8);
            self.earlier_writes()
                .filter(|earlier| earlier.cell.slot != slot && earlier.constant.is_none())
        };
        let tokens_left = so_far.tokens_moved && !self.call.pulls_tokens();
        let reentered = self.first_of(self.reentries.views(), |effects| {
            let shows = |slot| effects.ratio.overlaps(slots, slot);
            let skewed = || {
                (so_far.ether_sent && shows(SlotId::ETHER))
                    || (tokens_left && shows(SlotId::TOKENS))
                    || changed().any(|earlier| shows(earlier.cell.slot))
            };
            let half_done = || so_far.ether_sent || tokens_left || changed().next().is_some();
            (shows(slot) && skewed()) || (effects.told.overlaps(slots, slot) && half_done())
        })?;
        // With a lock in place, the view is the one way in that its author overlooked.
        let strength = if so_far.locked && self.reach == Reach::Hook { -0.75 } else { -2.0 };
        Some(self.conflict(Kind::ReadOnly, (self.reach, strength), write.site, slot, reentered))
    }

    /// A balance that is compared with itself across the call, while a deposit can raise it and be
    /// credited too.
    fn measured_balance(&self) -> Option<Conflict<'p>> {
        let mut across =
            self.run.measurements.iter().filter(|measured| measured.calls.contains(&self.index));
        across.find_map(|measured| {
            let reentered = self
                .reenter(|effects| effects.deposits.overlaps(&self.machine.slots, measured.slot))?;
            let strength = if self.call.pulls_tokens() { 0.0 } else { -1.5 };
            Some(self.conflict(
                Kind::Balance,
                (self.reach, strength),
                measured.site,
                measured.slot,
                reentered,
            ))
        })
    }

    /// Shares that are priced by the token balance and issued before the tokens are pulled in. The
    /// sender's hook runs before they arrive.
    fn early_credit(&self, slots: &Slots<'_>) -> Option<Conflict<'p>> {
        let priced = |write: &&Write| {
            write.inputs.time_of(SlotId::TOKENS).is_some() && write.marks.has(Marks::RATIO)
        };
        let write = self.earlier_writes().find(priced).filter(|_| self.call.pulls_tokens())?;
        let reentered = self.reenter(|effects| effects.uses.overlaps(slots, SlotId::TOKENS))?;
        Some(self.conflict(
            Kind::EarlyCredit,
            (self.reach, -0.25),
            write.site,
            write.cell.slot,
            reentered,
        ))
    }

    /// Code that is not at hand runs on this contract's storage, locks included. A proxy's
    /// fallback has no state of its own to lose.
    fn delegation(&self) -> Option<Conflict<'p>> {
        let (entry, slot) = (self.run.entry(), *self.call.target.stored.first()?);
        let delegates =
            self.call.kind == CallKind::Delegate && entry.function.kind != FunctionKind::Fallback;
        let reentered = self.reenter(|effects| delegates && effects.writes_any)?;
        Some(self.conflict(
            Kind::Delegatecall,
            (self.reach, -0.25),
            self.call.site,
            slot,
            reentered,
        ))
    }
}
