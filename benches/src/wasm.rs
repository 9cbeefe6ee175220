//! The JavaScript package in Node, beside the same work done natively.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use txguard::{
    Scanner,
    evm::{Snapshot, State},
    trace::{B256, U256, read},
    wallet::{Call, Options, Request, Session},
};

use crate::{consume, data, race, text};

/// What a node would say, with zero for what the block's state lacks.
fn answer(snapshot: &Snapshot, block: &Value, Call { method, params }: &Call) -> Value {
    let address = serde_json::from_value(params[0].clone()).unwrap_or_default();
    let account = snapshot.state.account(address).unwrap_or_default();
    let info = account.clone().into_revm(Default::default()).unwrap_or_default();
    match *method {
        "eth_chainId" => json!(U256::from(snapshot.chain_id)),
        "eth_getBalance" => json!(info.balance),
        "eth_getTransactionCount" => json!(U256::from(info.nonce)),
        "eth_getCode" => json!(account.code()),
        "eth_getStorageAt" => {
            let slot = serde_json::from_value(params[1].clone()).unwrap_or_default();
            json!(B256::from(snapshot.state.storage(address, slot).unwrap_or_default()))
        }
        _ => block.clone(),
    }
}

/// Checks from cold, and returns the result as JSON.
fn check(request: &Value, mut ask: impl FnMut(&Call) -> Value) -> Result<String> {
    let request: Request = serde_json::from_value(request.clone())?;
    let mut session = Session::new(request, Options::default());
    while !session.calls().is_empty() {
        session.answer(session.calls().iter().map(|call| Some(ask(call))).collect());
    }
    Ok(serde_json::to_string(&session.finish())?)
}

pub(crate) fn run() -> Result<()> {
    // The first requests of each block, each with the replies that its check asks for.
    let mut checks = Vec::new();
    for entry in data("replayable/blocks").read_dir()? {
        let mut file: Value = serde_json::from_str(&text(&entry?.path())?)?;
        let snapshot: Snapshot = serde_json::from_value(file.clone())?;
        let transactions = file["block"]["transactions"].take();
        for transaction in transactions.as_array().into_iter().flatten().take(5) {
            let request = json!({"method": "eth_sendTransaction", "params": [transaction]});
            let mut replies = Vec::new();
            check(&request, |call| {
                let reply = answer(&snapshot, &file["block"], call);
                replies.push(reply.to_string());
                reply
            })?;
            checks.push((request, replies));
        }
    }
    let [benign, attacks] = ["benign-replayed", "attacks"]
        .map(|name| text(&data(&format!("transactions/{name}.jsonl.zst"))));

    let (benign, attacks, scanner) = (benign?, attacks?, Scanner::default());
    let scan = |text: &str| {
        let reports = read(text.as_bytes()).flatten().map(|trace| scanner.scan(&trace));
        consume(reports.map(|report| serde_json::to_string(&report)));
    };
    let check_all = &mut || {
        consume(checks.iter().map(|(request, replies)| {
            let mut replies = replies.iter().flat_map(|reply| serde_json::from_str(reply));
            check(request, |_| replies.next().unwrap_or_default())
        }));
    };
    let native = race(5, [&mut || scan(&benign), &mut || scan(&attacks), check_all]);

    let mut node = Command::new("node")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/txguard-wasm/test/bench.js"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let jobs = json!({"files": [benign, attacks], "checks": checks});
    node.stdin.take().context("no pipe")?.write_all(jobs.to_string().as_bytes())?;
    let output = node.wait_with_output()?;
    ensure!(output.status.success(), "bench.js failed: build crates/txguard-wasm first");
    let package: [f64; 3] = serde_json::from_slice(&output.stdout)?;

    let names = ["scan benign-replayed", "scan attacks", &format!("{} cold checks", checks.len())];
    for ((name, native), package) in names.into_iter().zip(native).zip(package) {
        println!(
            "  {name:22} {package:.3} s against {native:.3} s  {:.2}x the native time",
            package / native
        );
    }
    Ok(())
}
