//! The structural analysis: calls that hand over control while the contract's state is unsettled.

mod reentry;
mod rules;
mod trust;

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};

use self::{
    reentry::Entries,
    rules::{Conflict, Window},
    trust::{Relays, Trust},
};
use crate::{
    Kind,
    flow::{CallKind, Machine, Run, Site, Slots},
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

/// The contracts of the audited file that can be deployed or that nothing in it extends.
pub(crate) fn subjects(program: &Program<'_>) -> Vec<ContractId> {
    let count = program.unit(FileId::ROOT).contracts.len();
    let all = (1..count).map(|index| ContractId { file: FileId::ROOT, index });
    let bases: HashSet<_> = all.clone().flat_map(|id| program.lineage(id)[1..].to_vec()).collect();
    all.filter(|id| match program.contract(*id).kind {
        ContractKind::Concrete | ContractKind::Abstract => !bases.contains(id),
        ContractKind::Interface | ContractKind::Library => false,
    })
    .collect()
}

/// The strongest hazard of each function, and beside it the strongest that is `silenced`, so that
/// silencing one call hides no other. If `fuel` runs out, there may be more.
pub(crate) fn find<'p>(
    program: &Program<'p>,
    fuel: &mut usize,
    silenced: impl Fn(ContractId, Position) -> bool,
) -> Vec<Hazard<'p>> {
    let (mut subjects_run, mut relays) = (Vec::new(), Relays::default());
    for contract in subjects(program) {
        let mut machine = Machine::new(program, contract, *fuel);
        let runs = machine.run_all();
        relays.add(contract, &runs);
        *fuel = machine.fuel;
        subjects_run.push((contract, machine, runs));
    }
    let mut strongest = HashMap::<(Position, bool), Hazard<'p>>::default();
    for (contract, mut machine, mut runs) in subjects_run {
        machine.fuel = *fuel;
        let ungated = relays.open(&program.lineage(contract), &mut runs);
        each_conflict(
            &mut machine,
            &runs,
            &ungated,
            |slots, Window { run, call, .. }, conflict| {
                let site = owner(program, run, call.site, conflict.site);
                let function = run.activations[site.activation].callable;
                let key = (function.position(), silenced(contract, site.position));
                if strongest.get(&key).is_some_and(|known| known.evidence >= conflict.evidence) {
                    return;
                }
                let hazard = Hazard {
                    kind: conflict.kind,
                    evidence: conflict.evidence,
                    function,
                    position: site.position,
                    contract,
                    call: call.site.position,
                    write: conflict.site.position,
                    state: slots.describe(conflict.slot),
                    reentered: conflict.reentered,
                    snippet: Snippet::around(program, run, site.activation, call),
                };
                strongest.insert(key, hazard);
            },
        );
        *fuel = machine.fuel;
    }
    let mut hazards: Vec<_> = strongest.into_values().collect();
    hazards.sort_by_key(|hazard| (hazard.position, hazard.function.position()));
    hazards
}

fn each_conflict<'p>(
    machine: &mut Machine<'_, 'p>,
    runs: &[Run<'p>],
    ungated: &[bool],
    mut found: impl FnMut(&Slots<'p>, &Window<'_, 'p>, Conflict<'p>),
) {
    let trust = Trust::new(&machine.slots, runs);
    let mut entries = Entries { runs, ungated, trust: &trust, known: HashMap::default() };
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
            let window = Window { run, index, call, reach, open, reentries: &reentries };
            for conflict in window.conflicts(machine) {
                found(&machine.slots, &window, conflict);
            }
        }
    }
}

/// The way to `call` in the innermost function that also leads to `write`. One of the audited file
/// comes first, and one of a contract before one of a library.
fn owner(program: &Program<'_>, run: &Run<'_>, call: Site, write: Site) -> Site {
    let shared: HashSet<_> = run.stack(write).map(|site| site.activation).collect();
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
