//! Who may call, and who gets control.

use foldhash::HashMap;

use crate::{
    flow::{Call, CallKind, Gate, Marks, Party, Run, SlotSet, Slots, Write},
    program::{Callable, ContractId, Program},
};

/// How an external call comes to run an attacker's code, the least likely first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// A function of a contract that the deployer chose.
    Fixed,
    /// The same, given an address of the attacker's.
    Relayed,
    /// A token's transfer to or from the attacker, which ERC-777 and its like report to them.
    Hook,
    /// A low-level call to an account that the deployer chose, whose code is not declared.
    Unknown,
    /// The attacker names the callee.
    Direct,
}

/// The functions that strangers can have a contract of the file call.
#[derive(Debug, Default)]
pub(super) struct Relays<'p> {
    /// Two callers of each are enough to tell whether another than its own contract is one.
    callers: HashMap<(ContractId, &'p str), [ContractId; 2]>,
    /// For each contract that is called, the last caller's place in the file.
    last: HashMap<ContractId, usize>,
}

impl<'p> Relays<'p> {
    pub(super) fn add(&mut self, caller: ContractId, runs: &[Run<'p>]) {
        for Callable { owner, function } in runs.iter().flat_map(|run| &run.callees) {
            let [first, second] =
                self.callers.entry((*owner, &function.name)).or_insert([caller; 2]);
            if caller != *first {
                *second = caller;
            }
            let last = self.last.entry(*owner).or_default();
            *last = caller.index.max(*last);
        }
    }

    /// Whether a contract is called by one that follows it in the file.
    pub(super) fn come_later(&self, program: &Program<'_>, contract: ContractId) -> bool {
        let later = |base| self.last.get(base).is_some_and(|&last| last > contract.index);
        program.lineage(contract).iter().any(later)
    }

    /// Opens the gates of a contract's functions that keep no stranger out, and says which.
    pub(super) fn open(
        &self,
        program: &Program<'_>,
        contract: ContractId,
        runs: &mut [Run<'p>],
    ) -> Vec<bool> {
        let lineage = program.lineage(contract);
        program.spend(runs.len() * lineage.len() / 4);
        let open = |run: &mut Run<'p>| {
            let name = &*run.entry().function.name;
            let callers = lineage.iter().filter_map(|&base| self.callers.get(&(base, name)));
            let ungated =
                callers.flatten().any(|&caller| caller != contract) || is_for_members(run);
            ungated.then(|| run.open_gates()).is_some()
        };
        runs.iter_mut().map(open).collect()
    }
}

/// Whether a function that tests its caller against a list is for users, such as those of a sale
/// with an allow list: it keeps books for each caller.
fn is_for_members(run: &Run<'_>) -> bool {
    let listed = |write: &Write| {
        let lists = || write.gate.iter().flatten().filter(|cell| cell.key != 0);
        lists().next().is_some() && lists().all(|list| list.slot != write.cell.slot)
    };
    run.kept_writes().any(|write| write.keyed_by_sender && listed(write))
}

/// Each write, and whether its function may run only once, as an initialiser does: it tests a flag
/// or an address that it then sets.
fn writes<'r>(run: &'r Run<'_>) -> impl Iterator<Item = (&'r Write, bool)> {
    let once = run.kept_writes().any(|write| {
        let latches = write.constant.is_some() || write.value.marks.has(Marks::CHOSEN);
        latches && write.cell.key == 0 && write.checked.time_of(write.cell.slot).is_some()
    });
    run.kept_writes().map(move |write| (write, once))
}

/// What strangers can put in a contract's state.
#[derive(Debug, Default)]
pub(super) struct Trust {
    written: SlotSet,
    /// The slots that can hold a stranger's address.
    tainted: SlotSet,
}

impl Trust {
    pub(super) fn new(slots: &Slots<'_>, runs: &[Run<'_>]) -> Self {
        let mut trust = Self::default();
        // A slot that strangers write opens the gates that rest on it, and so on.
        for _ in 0..3 {
            for (write, once) in runs.iter().flat_map(writes) {
                if write.constant != Some(0) && trust.is_open(slots, &write.gate) {
                    let tainted = trust.is_strangers(slots, &write.value, true);
                    trust.tainted.add(slots, tainted.then_some(write.cell.slot));
                    // An owner is one that anyone can become only if strangers can name it again.
                    let opens = write.cell.key != 0 || (tainted && !once);
                    trust.written.add(slots, opens.then_some(write.cell.slot));
                }
            }
        }
        trust
    }

    pub(super) fn is_open(&self, slots: &Slots<'_>, gate: &Gate) -> bool {
        gate.as_ref().is_none_or(|rests_on| {
            rests_on.iter().any(|cell| self.written.overlaps(slots, cell.slot))
        })
    }

    /// `open` says whether the caller may be a stranger.
    fn is_strangers(&self, slots: &Slots<'_>, party: &Party, open: bool) -> bool {
        (open && party.marks.has(Marks::CHOSEN))
            || party.stored.iter().any(|&slot| self.tainted.overlaps(slots, slot))
    }

    /// `None` if the call cannot hand over control.
    pub(super) fn reach(&self, slots: &Slots<'_>, call: &Call) -> Option<Reach> {
        let open = self.is_open(slots, &call.gate);
        let [target, passed] =
            [&call.target, &call.passed].map(|party| self.is_strangers(slots, party, open));
        let transfers = call.moves_tokens();
        Some(match call.kind {
            CallKind::Stipend => return None,
            _ if call.target.marks == Marks::THIS && call.target.stored.is_empty() => return None,
            _ if target => Reach::Direct,
            _ if call.target.marks.has(Marks::CREATED) => return None,
            _ if transfers && passed => Reach::Hook,
            CallKind::Raw | CallKind::Delegate if !transfers => Reach::Unknown,
            _ if passed => Reach::Relayed,
            _ => Reach::Fixed,
        })
    }
}
