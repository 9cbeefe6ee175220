//! Real blocks and attacks, from the reference data beside the checkout.

use std::{
    collections::HashMap,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use alloy_consensus::{TxEnvelope, transaction::SignerRecoverable};
use alloy_eips::Decodable2718;
use alloy_primitives::{B256, Bytes, U64};
use serde_json::{Value, from_value};
use txguard_evm::{Executor, Gaps, Prestate, Replayable, revm::primitives::hardfork::SpecId};
use txguard_trace::{CallKind, Frame, Limits, Trace};

fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(path)
}

fn unpack(path: impl AsRef<Path>) -> String {
    let mut text = String::new();
    txguard_trace::files::open(path).unwrap().read_to_string(&mut text).unwrap();
    text
}

fn files(folders: &[&str]) -> Vec<PathBuf> {
    folders
        .iter()
        .flat_map(|folder| fs::read_dir(data(folder)).unwrap())
        .map(|entry| entry.unwrap().path())
        .collect()
}

fn recorded(file: &str) -> HashMap<B256, Trace> {
    txguard_trace::read(unpack(data(file)).as_bytes())
        .map(Result::unwrap)
        .map(|trace| (trace.tx().hash.unwrap(), trace))
        .collect()
}

fn assert_same<T: PartialEq + std::fmt::Debug>(
    ours: impl Iterator<Item = T>,
    theirs: impl Iterator<Item = T>,
    name: impl std::fmt::Debug,
) {
    let (ours, theirs): (Vec<_>, Vec<_>) = (ours.collect(), theirs.collect());
    let first = (0..=ours.len()).find(|&index| ours.get(index) != theirs.get(index));
    let Some(at) = first else { return };
    let short = |item| {
        format!("{item:?}").split(' ').map(|word| format!("{word:.70} ")).collect::<String>()
    };
    panic!("{name:?} at {at}:\n{}\n{}", short(ours.get(at)), short(theirs.get(at)));
}

#[test]
#[ignore = "needs ../shared"]
fn blocks_replay_to_their_headers_and_to_the_recorded_traces() {
    let (mut expected, files) = (
        recorded("transactions/benign-replayed.jsonl.zst"),
        files(&["replayable/blocks", "replayable/blocks-unsigned"]),
    );
    assert_eq!((files.len(), expected.len()), (287, 33_969));
    for file in files {
        let mut block: Replayable = serde_json::from_str(&unpack(&file)).unwrap();
        assert!(block.block.header.gas_used.is_some() && block.block.header.logs_bloom.is_some());
        for trace in
            block.run(true, Limits::default()).unwrap_or_else(|error| panic!("{file:?}: {error}"))
        {
            if let Some(expected) = expected.remove(&trace.tx().hash.unwrap()) {
                assert_same(trace.frames(), expected.frames(), trace.tx());
                assert_same(trace.logs(), expected.logs(), trace.tx());
            }
        }
    }
    assert!(expected.is_empty());
}

#[test]
#[ignore = "needs ../shared"]
fn attacks_reproduce_their_calls_and_logs() {
    let (recordings, text) =
        (recorded("transactions/attacks.jsonl.zst"), unpack(data("replayable/attacks.jsonl.zst")));
    assert_eq!(text.lines().count(), 59);
    for line in text.lines() {
        let ours = serde_json::from_str::<Replayable>(line)
            .unwrap()
            .run(true, Limits::default())
            .unwrap()
            .remove(0);
        let theirs = &recordings[&ours.tx().hash.unwrap()];
        // Every recording has at least who was called how deep, and whether the call held.
        let calls = |trace| -> Vec<_> {
            let kept = Trace::frames(trace)
                .filter(|frame| !frame.is_precompile() && frame.kind() != CallKind::SelfDestruct);
            kept.map(|frame| (frame.depth(), frame.to())).collect()
        };
        assert_same(calls(&ours).into_iter(), calls(theirs).into_iter(), ours.tx().hash);
        let same_call =
            |(a, b): (Frame<'_>, Frame<'_>)| b.input().is_empty() || a.selector() == b.selector();
        let plain = |trace| {
            Trace::frames(trace)
                .filter(|frame| !frame.is_precompile() && frame.kind() != CallKind::SelfDestruct)
        };
        assert!(plain(&ours).zip(plain(theirs)).all(same_call), "{:?}", ours.tx().hash);
        // One source drops the logs that it could not decode, and another misplaces some.
        let mut logs: Vec<_> =
            ours.logs().map(|log| (log.address(), log.topics(), log.data())).collect();
        for log in theirs.logs() {
            let place =
                logs.iter().position(|ours| *ours == (log.address(), log.topics(), log.data()));
            logs.swap_remove(place.unwrap_or_else(|| panic!("{:?} lacks {log:?}", ours.tx().hash)));
        }
    }
}

/// The latest fork that a genesis configuration has reached.
fn fork(config: &Value, number: U64, time: U64) -> SpecId {
    use SpecId::*;
    let forks = [
        ("homesteadBlock", HOMESTEAD),
        ("eip150Block", TANGERINE),
        ("eip158Block", SPURIOUS_DRAGON),
        ("byzantiumBlock", BYZANTIUM),
        ("constantinopleBlock", PETERSBURG),
        ("istanbulBlock", ISTANBUL),
        ("berlinBlock", BERLIN),
        ("londonBlock", LONDON),
        ("shanghaiTime", SHANGHAI),
        ("cancunTime", CANCUN),
        ("pragueTime", PRAGUE),
    ];
    let reached = |(key, _): &(&str, SpecId)| {
        config[key].as_u64().is_some_and(|from| {
            from <= if key.ends_with("Time") { time } else { number }.to::<u64>()
        })
    };
    forks.into_iter().rfind(reached).map_or(FRONTIER, |(_, fork)| fork)
}

#[test]
#[ignore = "needs ../shared"]
fn geths_own_cases_give_their_expected_frames() {
    let mut cases = files(&[
        "node-replies/call-tracer",
        "node-replies/call-tracer-logs",
        "node-replies/flat-call-tracer",
    ]);
    cases.retain(|file| file.file_name().unwrap().to_string_lossy().starts_with("geth-"));
    assert_eq!(cases.len(), 36);
    for file in cases {
        let case: Value = serde_json::from_str(&unpack(&file)).unwrap();
        let signed =
            TxEnvelope::decode_2718(&mut &from_value::<Bytes>(case["input"].clone()).unwrap()[..])
                .unwrap();
        let mut transaction: txguard_evm::Transaction =
            from_value(serde_json::to_value(&signed).unwrap()).unwrap();
        transaction.from = signed.recover_signer_unchecked().unwrap();
        let mut state: Prestate = from_value(case["genesis"]["alloc"].clone()).unwrap();
        state.gaps = Gaps::Empty;
        let mut executor = Executor::new(0, from_value(case["context"].clone()).unwrap());
        executor.rules.fork =
            fork(&case["genesis"]["config"], executor.header.number, executor.header.timestamp);
        let ours = executor
            .replay(&state, &[transaction])
            .unwrap_or_else(|error| panic!("{file:?}: {error}"))
            .remove(0);

        let (theirs, options) =
            (Trace::from_json(case["result"].to_string()).unwrap(), &case["tracerConfig"]);
        let drops_precompiles = case["result"].is_array() && options["includePrecompiles"] != true;
        let shown = |frame: &Frame<'_>| {
            !(drops_precompiles && frame.is_precompile())
                && (options["onlyTopCall"] != true || frame.depth() == 0)
        };
        // Under Frontier, geth shows as output the code that there was no gas left to store.
        let stores_code = !file.ends_with("geth-frontier_create_outofstorage.json");
        let facts = |frame: Frame<'_>| {
            let result = (frame.failure().is_none()).then(|| {
                (
                    Bytes::copy_from_slice(if stores_code { frame.output() } else { &[] }),
                    frame.gas_used().filter(|_| frame.kind() != CallKind::SelfDestruct),
                )
            });
            (
                frame.depth(),
                frame.kind(),
                frame.from(),
                frame.to(),
                frame.value(),
                Bytes::copy_from_slice(frame.input()),
                result,
            )
        };
        assert_same(ours.frames().filter(shown).map(facts), theirs.frames().map(facts), &file);
        if options["withLog"] == true && options["onlyTopCall"] != true {
            assert_same(ours.logs(), theirs.logs(), &file);
        }
    }
}
