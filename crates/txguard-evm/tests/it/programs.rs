//! Programs short enough to follow by hand.

use alloy_primitives::{Address, U64, U256, hex};
use revm_inspectors::tracing::{TracingInspector, TracingInspectorConfig};
use txguard_evm::{
    Account, Error, Executor, Gaps, Header, Need, Prestate, Tracer, Transaction,
    revm::{self, InspectEvm, MainBuilder, MainContext},
};
use txguard_trace::{CallKind, Trace};

const CONTRACT: Address = Address::repeat_byte(0xc0);

fn world(code: &str, gaps: Gaps) -> (Executor, Prestate, Transaction) {
    let mut state = Prestate::default();
    state.gaps = gaps;
    state.insert_account(
        CONTRACT,
        Account::new(U256::from(9), 1, hex::decode(code.replace(' ', "")).unwrap().into()),
    );
    let header = Header { timestamp: U64::from(1_750_000_000), ..Header::default() };
    let call = Transaction {
        from: Address::repeat_byte(0xa1),
        to: Some(CONTRACT),
        ..Transaction::default()
    };
    (Executor { detail: true, ..Executor::new(1, header) }, state, call)
}

fn run(code: &str) -> Trace {
    let (executor, state, call) = world(code, Gaps::Empty);
    executor.simulate(&state, &[call]).unwrap().remove(0)
}

#[test]
fn a_million_steps_are_three_blocks() {
    // n = 100,000; do { sload(0); n -= 1 } while (n); log0
    let trace = run("620186a0 5b 5f5450 6001 90 03 80 6004 57 5f5fa0");
    let execution = trace.execution().unwrap();
    let blocks: Vec<_> = execution
        .blocks()
        .map(|block| (block.start, hex::encode(block.opcodes().collect::<Vec<_>>())))
        .collect();
    assert_eq!(
        blocks,
        [
            (0, "625b5f5450609003806057".into()),
            (4, "5b5f5450609003806057".into()),
            (16, "5f5fa000".into())
        ]
    );
    let jumps: Vec<_> = execution
        .jumps()
        .iter()
        .map(|jump| (jump.from.index(), jump.to.index(), jump.times))
        .collect();
    assert_eq!(jumps, [(0, 1, 1), (1, 1, 99_998), (1, 2, 1)]);
    assert_eq!(
        (execution.storage().len(), trace.logs().next().unwrap().block().unwrap().index()),
        (1, 2)
    );
}

#[test]
fn lacking_state_is_named_and_never_zero() {
    // sload(1); sload(2); balance(0xbb)
    let (executor, state, call) = world("600154 600254 60bb31", Gaps::Unknown);
    let Err(Error::Missing(needs)) = executor.simulate(&state, std::slice::from_ref(&call)) else {
        panic!()
    };
    let accounts = [Address::ZERO, Address::with_last_byte(0xbb), call.from].map(Need::Account);
    assert_eq!(
        needs,
        [&accounts[..], &[1, 2].map(|slot| Need::Storage(CONTRACT, U256::from(slot)))].concat()
    );
}

#[test]
fn each_call_sees_the_state_that_the_last_left() {
    // sstore(0, sload(0) + 1)
    let (executor, state, call) = world("5f54 600101 5f55", Gaps::Empty);
    let traces = executor.simulate(&state, &[call.clone(), call]).unwrap();
    let accesses = traces
        .iter()
        .flat_map(|trace| trace.execution().unwrap().storage())
        .map(|access| (access.write, access.value.to::<u8>()));
    assert_eq!(accesses.collect::<Vec<_>>(), [(false, 0), (true, 1), (false, 1), (true, 2)]);
}

#[test]
fn a_self_destruct_to_oneself_has_its_frame() {
    assert_eq!(
        run("30ff").frames().map(|frame| frame.kind()).collect::<Vec<_>>(),
        [CallKind::Call, CallKind::SelfDestruct]
    );
}

#[test]
fn the_evms_deepest_recursion_is_within_the_limit() {
    // Frontier passes on all the gas that a call asks for: call(gas - 100, address, ...).
    let (mut executor, state, mut call) = world("6000 80808080 30 6064 5a 03 f1", Gaps::Empty);
    (executor.rules.fork, call.gas) =
        (revm::primitives::hardfork::SpecId::FRONTIER, Some(U64::from(1_000_000)));
    let trace = executor.simulate(&state, &[call]).unwrap().remove(0);
    let last = trace.frames().last().unwrap();
    assert_eq!((last.depth(), last.failure().is_some()), (1025, true));
}

#[test]
fn the_arena_gives_the_tracers_frames_and_logs() {
    // Init code: log0; call the identity precompile; create an empty contract; log0; self-destruct.
    let code = hex!("5f5fa0 5f5f5f5f60045afa 5f5f5ff0 5f5fa0 33ff");
    let inspectors = (
        Tracer::new(false, Default::default()),
        TracingInspector::new(TracingInspectorConfig::all()),
    );
    let mut evm = revm::Context::mainnet().build_mainnet_with_inspector(inspectors);
    evm.inspect_one_tx(
        Transaction { input: code.into(), ..Transaction::default() }.to_env(1_000_000),
    )
    .unwrap();
    let (ours, theirs) = (
        evm.inspector.0.finish(0, 0).unwrap(),
        txguard_evm::from_arena(evm.inspector.1.traces()).unwrap(),
    );
    assert_eq!((ours.frames().len(), ours.logs().len()), (4, 2));
    assert!(ours.frames().skip(1).eq(theirs.frames().skip(1)) && ours.logs().eq(theirs.logs()));
}

#[test]
fn a_run_past_a_limit_is_an_error_and_not_a_revert() {
    let refusal = |code, calls| {
        let (mut executor, state, mut call) = world(code, Gaps::Empty);
        (executor.limits.gas, executor.limits.frames, call.gas) =
            (100_000, 10, Some(U64::from(1 << 24)));
        executor
            .simulate(&state, &vec![call; calls])
            .map(|traces| traces.len())
            .map_err(|error| error.to_string())
    };
    let past_gas = Err("past the limit of 100000 gas in a replay (gas)".into());
    assert_eq!(
        [refusal("5b 5f56", 1), refusal("00", 5), refusal("00", 4)],
        [past_gas.clone(), past_gas, Ok(4)]
    );
    assert!(refusal("5b 5f5f5f5f60045afa50 5f56", 1).unwrap_err().contains("10 frames"));
}
