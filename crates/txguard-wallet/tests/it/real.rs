//! The reference data beside the checkout.

use std::{collections::BTreeMap, io::Read, path::PathBuf, time::Instant};

use alloy_primitives::{Address, keccak256};
use serde_json::Value;
use txguard_detect::{Config, Scanner, poisoning::looks_like};
use txguard_evm::{Block, Executor, Overlay, Snapshot};
use txguard_trace::files::{Table, open};
use txguard_wallet::{Environment, Verdict, check};

use crate::{outcome, request};

fn data(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(path)
}

fn unpack(path: PathBuf) -> String {
    let mut text = String::new();
    open(path).unwrap().read_to_string(&mut text).map(|_| text).unwrap()
}

#[test]
#[ignore = "needs ../shared"]
fn mined_transactions_are_quiet_as_their_senders_requests() {
    let (mut outcomes, mut verdicts, mut times) = (BTreeMap::<_, usize>::new(), [0; 4], Vec::new());
    for file in data("replayable/blocks").read_dir().unwrap() {
        let file: Value = serde_json::from_str(&unpack(file.unwrap().path())).unwrap();
        let (snapshot, block): (Snapshot, Block) = (
            serde_json::from_value(file.clone()).unwrap(),
            serde_json::from_value(file["block"].clone()).unwrap(),
        );
        let (mut state, executor) =
            (Overlay::new(&snapshot.state), Executor::new(snapshot.chain_id, block.header));
        for (fields, mined) in
            file["block"]["transactions"].as_array().unwrap().iter().zip(block.transactions)
        {
            let (request, start) =
                (request("eth_sendTransaction", [fields.clone()].into()), Instant::now());
            let result =
                check(&request, &Environment::new(snapshot.chain_id, &snapshot.header, &state));
            times.push(start.elapsed());
            verdicts[result.verdict as usize] += 1;
            *outcomes.entry(outcome(&result)).or_default() += 1;
            executor.simulate_on(&mut state, &[mined]).ok();
        }
    }
    times.sort();
    outcomes.iter().for_each(|(outcome, count)| println!("{count:6} {outcome}"));
    println!("{verdicts:?}; 99% in {:?}", times[times.len() * 99 / 100]);
    let [_, unchecked, suspicious, malicious] = verdicts;
    assert_eq!(times.len(), 26_639);
    assert!(malicious <= 5 && suspicious <= 266 && unchecked <= 266, "{verdicts:?}");
}

#[test]
#[ignore = "needs ../shared"]
fn real_look_alikes_match_and_random_addresses_do_not() {
    let (mut table, mut pairs) = (
        Table::open(data("poisoning/transfers.csv.zst"), &["lookalike", "imitated"]).unwrap(),
        std::collections::BTreeSet::new(),
    );
    while let Some(row) = table.next_row().unwrap() {
        pairs.extend(
            row.text("lookalike")
                .parse::<Address>()
                .ok()
                .zip(row.text("imitated").parse::<Address>().ok()),
        );
    }
    let caught = pairs.iter().filter(|(fake, real)| looks_like(*fake, *real)).count();

    let random = |seed: u32| Address::from_word(keccak256(seed.to_be_bytes()));
    let paid = |seed| txguard_wallet::Entry {
        sender: Address::ZERO,
        from: Address::ZERO,
        to: random(seed),
        token: None,
        amount: 1.try_into().unwrap(),
    };
    let history = txguard_wallet::History::new(
        Address::ZERO,
        &(0..1000).map(paid).collect::<Vec<_>>(),
        None,
        txguard_detect::Prices::builtin(),
    );
    let false_matches =
        (1000..1_001_000).filter(|&seed| history.imitated_by(random(seed)).is_some()).count();
    println!(
        "{caught} of {} pairs; {false_matches} false matches in a million checks",
        pairs.len()
    );
    assert!(pairs.len() == 5013 && caught * 100 >= 99 * 5013 && false_matches < 100);
}

#[test]
#[ignore = "needs ../shared"]
fn the_poisoning_fixtures_are_flagged() {
    let scanner =
        Scanner::new(Config { detectors: vec!["poisoning".into()], ..Config::default() }).unwrap();
    let flagged = |file| {
        txguard_trace::read(unpack(data(file)).as_bytes())
            .filter(|trace| scanner.scan(trace.as_ref().unwrap()).verdict >= Verdict::Suspicious)
            .count()
    };
    assert_eq!(
        [flagged("poisoning/attack.jsonl.zst"), flagged("poisoning/benign.jsonl.zst")],
        [70, 0]
    );
}
