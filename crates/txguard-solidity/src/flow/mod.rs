//! Abstract execution of one entry point, with its modifiers and internal calls inlined.
//!
//! Both sides of every branch are taken, unless the condition is known, and each loop once. The
//! result is the order of external calls and writes, and what each rests on. Running a function
//! again from the facts that hold during a call tells whether it can be re-entered.

mod builtins;
mod calls;
mod expressions;
mod external;
mod operators;
mod slots;
mod state;
mod statements;
mod storage;
mod value;

use std::ops::Range;

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};

pub(crate) use self::{
    slots::{Cell, SlotId, SlotSet, Slots},
    state::{Fact, Facts},
    value::{Gate, Marks, Reads},
};
use self::{state::State, value::Value};
use crate::{
    program::{Callable, ContractId, Position, Program},
    syntax::{Span, hash},
};

/// How deep the machine may recurse, through nesting and internal calls together.
const MOST_DEPTH: usize = 2000;

/// The fuel for something that is kept, so that the fuel bounds memory too.
pub(crate) const RECORD: usize = 32;

/// What one call of an entry point may do.
#[derive(Debug, Default)]
pub(crate) struct Run<'p> {
    pub(crate) calls: Vec<Call>,
    pub(crate) writes: Vec<Write>,
    /// Those of them that lie on a path that does not revert.
    kept_calls: FixedBitSet,
    kept_writes: FixedBitSet,
    /// The functions of other contracts that it calls for any caller, views included.
    pub(crate) callees: Vec<Callable<'p>>,
    pub(crate) activations: Vec<Activation<'p>>,
    /// The statements and conditions that touch state or call out, in the order they ran.
    pub(crate) steps: Vec<Position>,
    pub(crate) loaded: HashSet<SlotId>,
    /// Slots that the function requires to be the same after a call as before.
    pub(crate) unchanged: Vec<SlotId>,
    pub(crate) measurements: Vec<Measurement>,
    /// What the result is computed from, and whether that takes a product or a quotient.
    pub(crate) result: Reads,
    pub(crate) is_ratio: bool,
}

impl<'p> Run<'p> {
    pub(crate) fn entry(&self) -> Callable<'p> {
        self.activations[0].callable
    }

    pub(crate) fn kept_calls(&self) -> impl Iterator<Item = (usize, &Call)> {
        self.kept_calls.ones().map(|index| (index, &self.calls[index]))
    }

    pub(crate) fn kept_writes(&self) -> impl Iterator<Item = &Write> {
        self.kept_writes.ones().map(|index| &self.writes[index])
    }

    /// Forgets the tests of the caller, for a function that strangers can reach in spite of them.
    pub(crate) fn open_gates(&mut self) {
        self.calls.iter_mut().for_each(|call| call.gate = None);
        self.writes.iter_mut().for_each(|write| write.gate = None);
    }

    /// The functions that were running at a site, innermost first, each with its own position.
    pub(crate) fn stack(&self, site: Site) -> impl Iterator<Item = Site> {
        std::iter::successors(Some(site), |site| self.activations[site.activation].caller)
    }
}

/// One inlined call of a function or modifier.
#[derive(Debug)]
pub(crate) struct Activation<'p> {
    pub(crate) callable: Callable<'p>,
    pub(crate) caller: Option<Site>,
    pub(crate) steps: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub(crate) activation: usize,
    pub(crate) position: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CallKind {
    /// `transfer`, `send`, or a call with too little gas to write storage.
    Stipend,
    /// A function of another contract.
    Function,
    Delegate,
    /// A low-level call.
    Raw,
}

/// Where an address came from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Party {
    pub(crate) marks: Marks,
    pub(crate) stored: Vec<SlotId>,
}

/// An external call that can change state.
#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) site: Site,
    pub(crate) step: usize,
    pub(crate) kind: CallKind,
    pub(crate) target: Party,
    /// The addresses among the arguments.
    pub(crate) passed: Party,
    pub(crate) sends_ether: bool,
    /// What its arguments are computed from, and the conditions on the way to it.
    pub(crate) inputs: Reads,
    pub(crate) checked: Reads,
    pub(crate) facts: Facts,
    pub(crate) gate: Gate,
    pub(crate) earlier_calls: FixedBitSet,
    pub(crate) earlier_writes: FixedBitSet,
}

impl Call {
    pub(crate) fn moves_tokens(&self) -> bool {
        self.passed.marks.has(Marks::TRANSFER | Marks::TRANSFER_FROM)
    }

    pub(crate) fn pulls_tokens(&self) -> bool {
        self.passed.marks.has(Marks::TRANSFER_FROM) && self.passed.marks.has(Marks::THIS)
    }
}

#[derive(Debug)]
pub(crate) struct Write {
    pub(crate) site: Site,
    pub(crate) cell: Cell,
    pub(crate) keyed_by_sender: bool,
    pub(crate) constant: Option<u128>,
    /// Whether it puts back a value that the cell had.
    pub(crate) restores: bool,
    /// The addresses in the value.
    pub(crate) value: Party,
    pub(crate) marks: Marks,
    pub(crate) inputs: Reads,
    pub(crate) checked: Reads,
    pub(crate) gate: Gate,
    /// Whether a branch on a call's result leads to it.
    pub(crate) on_result: bool,
    pub(crate) earlier_calls: FixedBitSet,
}

/// One of the contract's balances, set against what it was before some calls.
#[derive(Debug)]
pub(crate) struct Measurement {
    pub(crate) site: Site,
    pub(crate) slot: SlotId,
    pub(crate) calls: Range<usize>,
}

#[derive(Debug)]
struct Local<'p> {
    value: Value<'p>,
    /// How many branches and loops were open at its declaration.
    branches: usize,
    loops: usize,
    points_to_storage: bool,
}

#[derive(Debug, Default)]
struct Frame<'p> {
    scope: ContractId,
    activation: usize,
    locals: HashMap<&'p str, Local<'p>>,
    /// The paths that have returned, and those that have left the innermost loop's body.
    returned: State,
    jumped: State,
    result: Option<Value<'p>>,
    /// What assembly has put in memory.
    memory: Value<'p>,
    /// For a modifier: the frame of its function, and the next modifier.
    placeholder: Option<(usize, usize)>,
    /// What the conditions of the open branches were computed from.
    conditions: Value<'p>,
}

/// Runs the entry points of one contract.
pub(crate) struct Machine<'m, 'p> {
    pub(crate) program: &'m Program<'p>,
    pub(crate) slots: Slots<'p>,
    contract: ContractId,
    run: Run<'p>,
    state: State,
    /// The paths that have ended the whole call early.
    halted: State,
    frames: Vec<Frame<'p>>,
    current: usize,
    depth: usize,
    branches: usize,
    loops: usize,
    /// How many calls through `this` are open.
    self_calls: usize,
    /// Counts the reads and writes of state, and the calls.
    touches: usize,
    constants: HashMap<(ContractId, &'p str), Value<'p>>,
}

impl<'m, 'p> Machine<'m, 'p> {
    pub(crate) fn new(program: &'m Program<'p>, contract: ContractId) -> Self {
        Self {
            program,
            slots: Slots::new(),
            contract,
            run: Run::default(),
            state: State::default(),
            halted: State::default(),
            frames: Vec::new(),
            current: 0,
            depth: 0,
            branches: 0,
            loops: 0,
            self_calls: 0,
            touches: 0,
            constants: HashMap::default(),
        }
    }

    /// Runs every entry point, as far as the fuel goes.
    pub(crate) fn run_all(&mut self) -> Vec<Run<'p>> {
        let program = self.program;
        let entries = program.entries(self.contract).into_iter();
        entries
            .take_while(|_| program.spend(0))
            .map(|entry| self.run(entry, Facts::new()))
            .collect()
    }

    /// Calls `entry` with arguments of the caller's choice, in a state where `facts` hold.
    pub(crate) fn run(&mut self, entry: Callable<'p>, facts: Facts) -> Run<'p> {
        self.spend(3 * RECORD);
        self.state = State { live: true, facts, ..State::default() };
        // An attacker who re-enters passes the same things again, so the nth parameter of a type
        // is the same value in every function.
        let mut counts = HashMap::<_, usize>::default();
        let arguments = entry.function.parameters.iter().map(|parameter| {
            let ordinal = counts.entry(&parameter.ty).and_modify(|count| *count += 1).or_default();
            let identity = Some(hash((&parameter.ty, *ordinal)));
            Value { ty: &parameter.ty, identity, marks: Marks::CHOSEN, ..Value::default() }
        });
        let result = self.inline(entry, arguments.collect(), None);
        self.state.join(std::mem::take(&mut self.halted));
        let (end, mut run) = (std::mem::take(&mut self.state), std::mem::take(&mut self.run));
        run.activations.shrink_to_fit();
        run.steps.shrink_to_fit();
        if end.live {
            (run.kept_calls, run.kept_writes) = (end.calls, end.writes);
            (run.is_ratio, run.result) = (result.marks.has(Marks::RATIO), result.reads);
        }
        run
    }

    /// Spends fuel, and says whether any is left.
    pub(crate) fn spend(&self, amount: usize) -> bool {
        self.program.spend(amount)
    }

    /// Runs `work` one level down, if the point is reached and the limits allow.
    fn descend<T: Default>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MOST_DEPTH {
            self.spend(usize::MAX);
        }
        if !self.state.live || !self.spend(1) {
            return T::default();
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn frame(&mut self) -> &mut Frame<'p> {
        &mut self.frames[self.current]
    }

    fn scope(&self) -> ContractId {
        self.frames[self.current].scope
    }

    fn site(&self, span: Span) -> Site {
        let Frame { scope, activation, .. } = self.frames[self.current];
        Site { activation, position: Position { file: scope.file, span } }
    }

    fn fork(&mut self) -> State {
        self.spend(self.state.size());
        self.state.clone()
    }
}
