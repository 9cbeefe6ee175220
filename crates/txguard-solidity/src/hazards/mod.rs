//! The structural analysis: calls that hand over control while the contract's state is unsettled.

mod reentry;
mod rules;
mod trust;

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};

use self::{
    reentry::Entries,
    rules::{Conflict, Window},
    trust::{Relays, Trust},
};
use crate::{
    Kind,
    flow::{CallKind, Machine, RECORD, Run, Site},
    program::{Callable, ContractId, FileId, Position, Program},
    snippet::Snippet,
    syntax::{ContractKind, FunctionKind},
};

/// A way to re-enter, before the model has had its say.
#[derive(Debug)]
pub(crate) struct Hazard<'p> {
    pub(crate) kind: Kind,
    /// Log-odds that it can be exploited.
    pub(crate) evidence: f64,
    /// The innermost function that leads to both the call and the write, and its way to the call.
    pub(crate) function: Callable<'p>,
    pub(crate) position: Position,
    /// The contract in which it was found, which may only inherit the function.
    pub(crate) contract: ContractId,
    pub(crate) call: Position,
    pub(crate) write: Position,
    /// What is unsettled, in words.
    pub(crate) state: String,
    pub(crate) reentered: Callable<'p>,
    pub(crate) snippet: Snippet<'p>,
}

/// By function, and whether it is silenced.
type Strongest<'p> = HashMap<(Position, bool), Hazard<'p>>;

/// The contracts of the audited file that can be deployed or that nothing in it extends.
pub(crate) fn subjects(program: &Program<'_>) -> Vec<ContractId> {
    let count = program.unit(FileId::ROOT).contracts.len();
    let all = (1..count).map(|index| ContractId { file: FileId::ROOT, index });
    let heirs = all.clone().filter(|&id| !program.contract(id).bases.is_empty());
    let bases: HashSet<_> = heirs.flat_map(|id| program.lineage(id)[1..].to_vec()).collect();
    all.filter(|id| match program.contract(*id).kind {
        ContractKind::Concrete | ContractKind::Abstract => !bases.contains(id),
        ContractKind::Interface | ContractKind::Library => false,
    })
    .collect()
}

/// The strongest hazard of each function, and beside it the strongest that is `silenced`, so that
/// silencing one call hides no other. If the fuel runs out, there may be more.
pub(crate) fn find<'p>(
    program: &Program<'p>,
    silenced: impl Fn(ContractId, Position) -> bool,
) -> Vec<Hazard<'p>> {
    let mut strongest = Strongest::default();
    let examine = |contract, relays: &mut Relays<'p>, strongest: &mut Strongest<'p>| {
        let mut machine = Machine::new(program, contract);
        let mut runs = machine.run_all();
        relays.add(contract, &runs);
        let ungated = relays.open(program, contract, &mut runs);
        each_conflict(
            &mut machine,
            &runs,
            &ungated,
            |Window { machine, run, call, .. }, conflict| {
                let site = owner(program, run, call.site, conflict.site);
                let function = run.activations[site.activation].callable;
                let key = (function.position(), silenced(contract, site.position));
                if strongest.get(&key).is_some_and(|known| known.evidence >= conflict.evidence) {
                    return;
                }
                let snippet = Snippet::around(program, run, site.activation, call);
                let hazard = Hazard {
                    kind: conflict.kind,
                    evidence: conflict.evidence,
                    function,
                    position: site.position,
                    contract,
                    call: call.site.position,
                    write: conflict.site.position,
                    state: machine.slots.describe(conflict.slot),
                    reentered: conflict.reentered,
                    snippet,
                };
                program.spend(RECORD + hazard.state.len() / 8);
                strongest.insert(key, hazard);
            },
        );
    };
    // Only one contract's runs are held at a time, so those that a later one calls are run again.
    let (subjects, mut relays) = (subjects(program), Relays::default());
    let affordable = || subjects.iter().copied().take_while(|_| program.spend(4));
    affordable().for_each(|contract| examine(contract, &mut relays, &mut strongest));
    let again: BTreeSet<_> = affordable().filter(|&id| relays.come_later(program, id)).collect();
    strongest.retain(|_, hazard| !again.contains(&hazard.contract));
    again.into_iter().for_each(|contract| examine(contract, &mut relays, &mut strongest));
    let mut hazards: Vec<_> = strongest.into_values().collect();
    hazards.sort_by_key(|hazard| (hazard.position, hazard.function.position()));
    hazards
}

fn each_conflict<'p>(
    machine: &mut Machine<'_, 'p>,
    runs: &[Run<'p>],
    ungated: &[bool],
    mut found: impl FnMut(&Window<'_, 'p>, Conflict<'p>),
) {
    let trust = Trust::new(&machine.slots, runs);
    let mut entries = Entries::new(runs, ungated, &trust);
    for (entry, run) in runs.iter().enumerate() {
        let unsettled = run.kept_writes().fold(FixedBitSet::new(), |mut calls, write| {
            calls.union_with(&write.earlier_calls);
            calls
        });
        for (index, call) in run.kept_calls() {
            let matters = unsettled.contains(index)
                || !run.measurements.is_empty()
                || call.pulls_tokens()
                || call.kind == CallKind::Delegate;
            let Some(reach) = trust.reach(&machine.slots, call).filter(|_| matters) else {
                continue;
            };
            if !machine.spend(1 + (run.writes.len() + run.calls.len()) / 8 + run.measurements.len())
            {
                return;
            }
            let open = trust.is_open(&machine.slots, &call.gate);
            let reentries = entries.during(machine, entry, call);
            let window = Window { machine, run, index, call, reach, open, reentries: &reentries };
            window.conflicts().into_iter().for_each(|conflict| found(&window, conflict));
        }
    }
}

/// The way to `call` in the innermost function that also leads to `write`. One of the audited file
/// comes first, and one of a contract before one of a library.
fn owner(program: &Program<'_>, run: &Run<'_>, call: Site, write: Site) -> Site {
    let shared: HashSet<_> = run.stack(write).map(|site| site.activation).collect();
    program.spend(1 + (shared.len() + run.stack(call).count()) / 2);
    let rank = |site: &Site| {
        let Callable { owner, function } = run.activations[site.activation].callable;
        let library = program.contract(owner).kind == ContractKind::Library;
        (function.kind == FunctionKind::Modifier, owner.file != FileId::ROOT, library)
    };
    run.stack(call)
        .filter(|site| shared.contains(&site.activation))
        .min_by_key(rank)
        .unwrap_or(call)
}
