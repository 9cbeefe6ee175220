//! One random call tree gives one trace, from every format.

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use txguard_trace::{
    Address, B256, CallKind, Failure, Flows, Net, Step, Trace, TraceBuilder, U256,
};

use crate::{account, trace};

#[derive(Clone, Debug)]
enum Event {
    Call { kind: CallKind, to: u8, value: u8, input: Vec<u8>, fails: bool, inside: Vec<Event> },
    Transfer { from: u8, to: u8, amount: U256 },
}

fn call(
    inside: impl Strategy<Value = Vec<Event>>,
    kinds: &'static [CallKind],
) -> impl Strategy<Value = Event> {
    let parts = (
        prop::sample::select(kinds),
        0x20..0x26u8,
        0..3u8,
        vec(any::<u8>(), 0..40),
        prop::bool::weighted(0.15),
        inside,
    );
    parts.prop_map(|(kind, to, value, input, fails, inside)| Event::Call {
        kind,
        to,
        value,
        input,
        fails,
        inside,
    })
}

fn tree() -> impl Strategy<Value = Event> {
    use CallKind::*;
    let amount = prop_oneof![Just(U256::MAX), (0..9u8).prop_map(U256::from)];
    let leaf = (0x20..0x26u8, 0x20..0x26u8, amount)
        .prop_map(|(from, to, amount)| Event::Transfer { from, to, amount });
    let event = leaf.prop_recursive(5, 40, 4, |inner| {
        call(vec(inner, 0..4), &[Call, StaticCall, DelegateCall, CallCode])
    });
    call(vec(event, 0..5), &[Call])
}

fn transfer_log(from: u8, to: u8, amount: U256) -> ([B256; 3], B256) {
    let signature = alloy_primitives::keccak256("Transfer(address,address,uint256)");
    ([signature, account(from).into_word(), account(to).into_word()], amount.into())
}

/// What a node would say, in each of its formats.
#[derive(Default)]
struct Recordings {
    builder: TraceBuilder,
    flat: Vec<Value>,
    receipt: Vec<Value>,
}

impl Recordings {
    /// Returns callTracer's frame, or its log.
    fn record(&mut self, event: &Event, context: Address, path: &[usize], undone: bool) -> Value {
        let (kind, to, value, input, fails, inside) = match event {
            Event::Call { kind, to, value, input, fails, inside } => {
                (*kind, account(*to), U256::from(*value), input, *fails, inside)
            }
            Event::Transfer { from, to, amount } => {
                let (topics, data) = transfer_log(*from, *to, *amount);
                self.builder.log(context, &topics, &data.0).unwrap();
                let log = json!({"address": context, "topics": topics, "data": data});
                self.receipt.extend((!undone).then(|| log.clone()));
                return log;
            }
        };
        let failure = fails.then_some(Failure::Reverted);
        self.builder
            .enter(kind)
            .unwrap()
            .from(context)
            .to(to)
            .value(value)
            .gas(9)
            .gas_used(5)
            .input(input)
            .fail(failure);
        let input = alloy_primitives::hex::encode_prefixed(input);
        let action = json!({
            "callType": kind.name().to_lowercase(),
            "from": context,
            "to": to,
            "value": value,
            "gas": "0x9",
            "input": input,
        });
        self.flat.push(json!({
            "type": "call", "action": action, "result": {"gasUsed": "0x5", "output": "0x"},
            "traceAddress": path, "subtraces": 0, "error": fails.then_some("Reverted"),
        }));
        let (mut calls, mut logs) = (Vec::new(), Vec::new());
        for event in inside {
            let path = [path, &[calls.len()]].concat();
            let mut recorded = self.record(
                event,
                if kind.is_delegate() { context } else { to },
                &path,
                undone || fails,
            );
            if matches!(event, Event::Call { .. }) {
                calls.push(recorded);
            } else {
                recorded["position"] = format!("{:#x}", calls.len()).into();
                logs.push(recorded);
            }
        }
        self.builder.exit().unwrap();
        json!({
            "type": kind.name(), "from": context, "to": to, "value": value, "gas": "0x9", "gasUsed": "0x5", "input": input,
            "error": fails.then_some("execution reverted"), "calls": calls, "logs": logs,
        })
    }
}

fn contents(trace: &Trace) -> Vec<String> {
    trace.logs().map(|log| format!("{:?}", (log.address(), log.topics(), log.data()))).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_format_gives_the_same_trace(tree in tree()) {
        let mut node = Recordings::default();
        let nested = node.record(&tree, account(0x11), &[], false);
        node.builder.records_logs();
        let built = node.builder.finish().unwrap();
        prop_assert_eq!(&trace(nested.clone()), &built);
        prop_assert_eq!(&Trace::from_json(format!("{nested:#}")).unwrap(), &built);

        node.flat.reverse();
        let flat = trace(json!({"trace": node.flat, "receipt": {"logs": node.receipt}}));
        prop_assert!(flat.frames().eq(built.frames()));
        prop_assert_eq!(contents(&flat), contents(&built));
        let changes = |trace| {
            let mut changes: Vec<_> = Flows::of(trace).changes().iter().map(|c| (c.account, c.asset, c.amount)).collect();
            changes.sort();
            changes
        };
        prop_assert_eq!(changes(&flat), changes(&built));
        prop_assert_eq!(changes(&built).iter().map(|change| change.2).sum::<Net>(), Net::ZERO);

        let alloy: alloy_rpc_types_trace::geth::CallFrame = serde_json::from_value(nested.clone()).unwrap();
        let alloy = Trace::try_from(&alloy).unwrap();
        prop_assert!(alloy.frames().eq(built.frames()) && alloy.logs().eq(built.logs()));
        use alloy_rpc_types_trace::parity::TransactionTrace;
        let parity: Vec<TransactionTrace> = serde_json::from_value(node.flat.clone().into()).unwrap();
        prop_assert!(Trace::try_from(&parity[..]).unwrap().frames().eq(built.frames()));

        let ethers: ethers_core::types::CallFrame = serde_json::from_value(nested).unwrap();
        let ethers = Trace::try_from(&ethers).unwrap();
        prop_assert!(ethers.frames().eq(built.frames()));
        prop_assert_eq!(changes(&ethers), changes(&built));
        let parity: Vec<ethers_core::types::TransactionTrace> = serde_json::from_value(node.flat.into()).unwrap();
        prop_assert!(Trace::try_from(&parity[..]).unwrap().frames().eq(built.frames()));

        for trace in [&built, &flat] {
            let mut line = Vec::new();
            trace.write_record(&mut line).unwrap();
            prop_assert_eq!(&Trace::from_json(line).unwrap(), trace);
        }

        let mut open = Vec::new();
        for step in built.steps() {
            match step {
                Step::Enter(frame) => {
                    prop_assert_eq!(frame.parent(), open.last().copied());
                    open.push(frame);
                }
                Step::Log(log) => prop_assert_eq!(log.frame(), open.last().copied()),
                Step::Exit(frame) => prop_assert_eq!(Some(frame), open.pop()),
            }
        }
        prop_assert_eq!(built.steps().count(), 2 * built.frames().len() + built.logs().len());
    }

    #[test]
    fn a_cut_or_damaged_line_costs_no_other(tree in tree(), at in any::<prop::sample::Index>(), byte in 0x20..0x7fu8) {
        let line = Recordings::default().record(&tree, account(0x11), &[], false).to_string();
        let (whole, at) = (Trace::from_json(&line).unwrap(), 1 + at.index(line.len() - 1));
        let results = crate::read_all(format!("{line}\n{}\n{line}\n", &line[..at]));
        prop_assert_eq!(results.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, false, true]);

        let damaged = format!("{}{}{}", &line[..at], char::from(byte), &line[at + 1..]);
        let results = crate::read_all(format!("{line}\n{damaged}\n{line}\n"));
        prop_assert!(results.len() >= 3);
        prop_assert_eq!(results[0].as_ref().ok(), Some(&whole));
        prop_assert_eq!(results[results.len() - 1].as_ref().ok(), Some(&whole));
    }
}
