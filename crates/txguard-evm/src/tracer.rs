use alloy_primitives::{Address, Log, U256};
use revm::{
    Inspector,
    bytecode::opcode::{JUMP, JUMPI, SLOAD, SSTORE},
    context::ContextTr,
    interpreter::{
        CallInputs, CallOutcome, CallScheme, CreateInputs, CreateOutcome, CreateScheme, Gas,
        InstructionResult, Interpreter, InterpreterResult, interpreter_types::Jumps,
    },
    primitives::Bytes,
};
use txguard_trace::{CallKind, Error, Failure, Limits, Trace, TraceBuilder};

/// A revm inspector that builds a [`Trace`].
///
/// ```
/// use txguard_evm::{Tracer, revm::{Context, InspectEvm, MainBuilder, MainContext, context::TxEnv}};
///
/// let mut evm = Context::mainnet().build_mainnet_with_inspector(Tracer::new(true, Default::default()));
/// let result = evm.inspect_one_tx(TxEnv::default())?;
/// let trace = evm.inspector.finish(TxEnv::default().gas_limit, result.tx_gas_used())?;
/// assert!(trace.execution().is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Tracer {
    builder: TraceBuilder,
    /// The first limit that was passed. Nothing more is recorded after it.
    error: Option<Error>,
    /// Whether basic blocks and storage are recorded.
    detail: bool,
    /// For each opcode, whether a step with it needs a look. All do while `pending` holds something.
    watched: &'static [bool; 256],
    pending: Pending,
    pc: usize,
    /// The open frames.
    open: Vec<Open>,
    /// Whether any frame so far has halted on an opcode of a later fork, and on one of none.
    pub(crate) met_later_opcode: bool,
    pub(crate) met_undefined_opcode: bool,
}

#[derive(Debug)]
struct Open {
    context: Address,
    /// Its code, once that runs; the start of its current block; and its caller's `pc`.
    code: Option<Bytes>,
    start: usize,
    resume: usize,
    destroyed: bool,
}

/// What the last step did, if it completed, which only the next step tells.
#[derive(Clone, Copy, Debug)]
enum Pending {
    Nothing,
    Start,
    Jump,
    Load(U256),
    Store(U256, U256),
}

const NONE: &[bool; 256] = &[false; 256];
const ALL: &[bool; 256] = &[true; 256];
const BRANCHES_AND_STORAGE: &[bool; 256] = &{
    let mut table = [false; 256];
    (table[JUMP as usize], table[JUMPI as usize], table[SLOAD as usize], table[SSTORE as usize]) =
        (true, true, true, true);
    table
};

impl Tracer {
    /// A tracer of calls and logs, and with `detail` of basic blocks and storage too.
    pub fn new(detail: bool, limits: Limits) -> Self {
        Self {
            builder: TraceBuilder::new(limits),
            error: None,
            detail,
            watched: NONE,
            pending: Pending::Nothing,
            pc: 0,
            open: Vec::new(),
            met_later_opcode: false,
            met_undefined_opcode: false,
        }
    }

    /// The trace of the transaction that just ran, with its gas limit and the gas in its receipt
    /// at the root, as geth has them. The tracer is then ready for the next.
    pub fn finish(&mut self, gas_limit: u64, gas_used: u64) -> Result<Trace, Error> {
        self.open.clear();
        self.builder.records_logs();
        if self.detail {
            self.builder.records_execution();
        }
        if let Ok(mut root) = self.builder.frame() {
            root.gas(gas_limit).gas_used(gas_used);
        }
        let trace = self.builder.finish();
        self.error.take().map_or(trace, Err)
    }

    fn record(&mut self, add: impl FnOnce(&mut TraceBuilder) -> Result<(), Error>) {
        if self.error.is_none() {
            self.error = add(&mut self.builder).err();
        }
    }

    fn begin(&mut self, context: Address) {
        self.open.push(Open { context, code: None, start: 0, resume: self.pc, destroyed: false });
    }

    fn end(&mut self, result: &InterpreterResult, created: Option<Address>) {
        let Some(open) = self.open.pop() else { return };
        if let Some(code) = open.code.as_ref().filter(|_| self.error.is_none()) {
            self.builder.end_block(code.get(open.start..=self.pc).unwrap_or_default());
        }
        (self.pc, self.pending) = (open.resume, Pending::Nothing);
        self.met_later_opcode |= result.result == InstructionResult::NotActivated;
        self.met_undefined_opcode |= result.result == InstructionResult::OpcodeNotFound;
        // Since Cancun a self-destruct to oneself changes nothing, and revm does not report it.
        if result.result == InstructionResult::SelfDestruct && !open.destroyed {
            self.destruct(open.context, open.context, U256::ZERO);
        }
        let is_root = self.open.is_empty();
        self.record(|builder| {
            // The root stays open for `finish`.
            let mut frame = if is_root { builder.frame() } else { builder.exit() }?;
            frame
                .output(&result.output)
                .gas_used(gas_used(result.result, result.gas.limit(), result.gas.total_gas_spent()))
                .fail(failure(result.result));
            if created.is_some() {
                frame.to(created);
            }
            Ok(())
        });
    }

    fn destruct(&mut self, contract: Address, target: Address, value: U256) {
        self.record(|builder| add_self_destruct(builder, contract, target, value));
    }

    #[inline(never)]
    fn look(&mut self, interpreter: &Interpreter, opcode: u8, last_pc: usize) {
        let (stack, builder) = (&interpreter.stack, &mut self.builder);
        let Some(open) = self.open.last_mut().filter(|_| self.error.is_none()) else { return };
        match self.pending {
            Pending::Nothing => {}
            Pending::Start => builder.start_code(),
            Pending::Jump => {
                builder.end_block(
                    open.code
                        .as_ref()
                        .and_then(|code| code.get(open.start..=last_pc))
                        .unwrap_or_default(),
                );
                builder.jump(self.pc as u32);
                open.start = self.pc;
            }
            Pending::Load(slot) => builder.access(slot, stack.peek(0).unwrap_or_default(), false),
            Pending::Store(slot, value) => builder.access(slot, value, true),
        }
        let word = |index| stack.peek(index).unwrap_or_default();
        (self.pending, self.watched) = match opcode {
            JUMP | JUMPI => (Pending::Jump, ALL),
            SLOAD => (Pending::Load(word(0)), ALL),
            SSTORE => (Pending::Store(word(0), word(1)), ALL),
            _ => (Pending::Nothing, BRANCHES_AND_STORAGE),
        };
    }
}

pub(crate) fn add_self_destruct(
    builder: &mut TraceBuilder,
    contract: Address,
    target: Address,
    value: U256,
) -> Result<(), Error> {
    builder
        .enter(CallKind::SelfDestruct)?
        .from(contract)
        .to(target)
        .value(value)
        .gas(0)
        .gas_used(0);
    builder.exit().map(drop)
}

pub(crate) fn failure(result: InstructionResult) -> Option<Failure> {
    use InstructionResult::*;
    match result {
        _ if result.is_ok() => None,
        Revert => Some(Failure::Reverted),
        OutOfGas | MemoryOOG | MemoryLimitOOG | PrecompileOOG | InvalidOperandOOG
        | ReentrancySentryOOG => Some(Failure::OutOfGas),
        _ => Some(Failure::Halted),
    }
}

/// A frame that halts loses all its gas.
pub(crate) fn gas_used(result: InstructionResult, limit: u64, spent: u64) -> u64 {
    if result.is_ok_or_revert() { spent } else { limit }
}

impl<C: ContextTr> Inspector<C> for Tracer {
    fn initialize_interp(&mut self, interpreter: &mut Interpreter, _: &mut C) {
        if let Some(open) = self.open.last_mut().filter(|_| self.detail) {
            // With its padding, so that running off the end reads as STOP.
            open.code = Some(interpreter.bytecode.bytes());
            (self.pending, self.watched) = (Pending::Start, ALL);
        }
    }

    #[inline]
    fn step(&mut self, interpreter: &mut Interpreter, _: &mut C) {
        let (opcode, last_pc) = (
            interpreter.bytecode.opcode(),
            std::mem::replace(&mut self.pc, interpreter.bytecode.pc()),
        );
        if self.watched[usize::from(opcode)] {
            self.look(interpreter, opcode, last_pc);
        }
    }

    fn log(&mut self, _: &mut C, log: Log) {
        self.record(|builder| builder.log(log.address, log.topics(), &log.data.data));
    }

    fn call(&mut self, context: &mut C, inputs: &mut CallInputs) -> Option<CallOutcome> {
        let (kind, from) = match inputs.scheme {
            CallScheme::Call => (CallKind::Call, inputs.caller),
            CallScheme::StaticCall => (CallKind::StaticCall, inputs.caller),
            CallScheme::CallCode => (CallKind::CallCode, inputs.target_address),
            CallScheme::DelegateCall => (CallKind::DelegateCall, inputs.target_address),
        };
        self.record(|builder| {
            let input = inputs.input.as_bytes(context);
            builder
                .enter(kind)?
                .from(from)
                .to(inputs.bytecode_address)
                .value(inputs.call_value())
                .gas(inputs.gas_limit)
                .input(&input);
            builder.check_size()
        });
        self.begin(inputs.target_address);
        // Past a limit there will be no trace, so the run is ended by burning its gas.
        self.error.is_some().then(|| {
            let burnt =
                InterpreterResult::new(InstructionResult::OutOfGas, Bytes::new(), Gas::new(0));
            CallOutcome::new(burnt, inputs.return_memory_offset.clone())
        })
    }

    fn call_end(&mut self, _: &mut C, _: &CallInputs, outcome: &mut CallOutcome) {
        self.end(&outcome.result, None);
    }

    fn create(&mut self, _: &mut C, inputs: &mut CreateInputs) -> Option<CreateOutcome> {
        let kind = if matches!(inputs.scheme(), CreateScheme::Create2 { .. }) {
            CallKind::Create2
        } else {
            CallKind::Create
        };
        self.record(|builder| {
            builder
                .enter(kind)?
                .from(inputs.caller())
                .value(inputs.value())
                .gas(inputs.gas_limit())
                .input(inputs.init_code());
            builder.check_size()
        });
        // A new contract's self-destruct is always reported, so its address is not needed.
        self.begin(Address::ZERO);
        None
    }

    fn create_end(&mut self, _: &mut C, _: &CreateInputs, outcome: &mut CreateOutcome) {
        self.end(&outcome.result, outcome.address);
    }

    fn selfdestruct(&mut self, contract: Address, target: Address, value: U256) {
        if let Some(open) = self.open.last_mut() {
            open.destroyed = true;
        }
        self.destruct(contract, target, value);
    }
}
