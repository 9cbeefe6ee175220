//! A real node: anvil on loopback, with a proxy in front of it for faults.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    sync::mpsc::{Receiver, channel},
    time::Duration,
};

use futures_util::StreamExt;
use serde_json::{Value, json};
use txguard::{
    Scanner, Trace,
    rpc::{Cursor, Event, Follower, Method, Node, Options},
    trace::{Address, CallKind, read_struct_logs},
};
use txguard_examples::{Chain, play};

use crate::{
    Run, Scratch, command,
    proxy::{self, Fault, KEY},
    run, run_unread,
};

/// A running command, which is killed when this is dropped.
struct Running(Child, Receiver<Value>);

impl Running {
    fn start(arguments: &str) -> Self {
        let (mut child, (sender, lines)) =
            (command(arguments).stdout(Stdio::piped()).spawn().unwrap(), channel());
        let output = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || {
            output
                .lines()
                .map_while(|line| serde_json::from_str(&line.ok()?).ok())
                .try_for_each(|line| sender.send(line))
        });
        Self(child, lines)
    }

    fn next(&self) -> Value {
        self.1.recv_timeout(Duration::from_secs(60)).unwrap()
    }

    fn wait_for(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        std::iter::repeat_with(|| self.next()).find(wanted).unwrap()
    }

    /// Sends SIGKILL, and returns what was still to be read.
    fn kill(&mut self) -> Vec<Value> {
        self.0.kill().and_then(|()| self.0.wait()).ok();
        self.1.iter().collect()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
    }
}

fn height(chain: &Chain) -> u64 {
    u64::from_str_radix(
        &chain.rpc("eth_blockNumber", json!([])).unwrap().as_str().unwrap()[2..],
        16,
    )
    .unwrap()
}

/// Mines blocks of `each` payments.
fn mine(chain: &Chain, blocks: usize, each: usize, amount: u128) {
    chain.rpc("evm_setAutomine", json!([false])).unwrap();
    for _ in 0..blocks {
        (0..each).for_each(|_| {
            _ = chain.submit(chain.accounts[5], chain.accounts[6], amount, "", &[]).unwrap()
        });
        chain.rpc("evm_mine", json!([])).unwrap();
    }
}

#[test]
#[ignore = "needs anvil"]
fn the_four_methods_and_struct_logs_agree() {
    let chain = Chain::start().unwrap();
    let (samples, runtime) = (play(&chain).unwrap(), tokio::runtime::Runtime::new().unwrap());
    let nodes =
        [Method::CallTracer, Method::Parity, Method::Prestate, Method::State].map(|method| {
            runtime
                .block_on(Node::connect(
                    &chain.url.replace("http", "ws"),
                    Options { methods: vec![method], detail: true, ..Options::default() },
                ))
                .unwrap()
        });
    let frames = |trace: &Trace| -> Vec<_> {
        let kind = |kind| if kind == CallKind::Create2 { CallKind::Create } else { kind };
        trace
            .frames()
            .map(|f| {
                (
                    f.depth(),
                    kind(f.kind()),
                    f.from(),
                    f.to(),
                    f.value(),
                    f.input().to_vec(),
                    f.failure(),
                )
            })
            .collect()
    };
    for sample in samples {
        let traces =
            nodes.each_ref().map(|node| runtime.block_on(node.transaction(sample.hash)).unwrap());
        let reports = traces.each_ref().map(|trace| Scanner::default().scan(trace));
        for (trace, report) in traces.iter().zip(&reports) {
            assert_eq!(frames(trace), frames(&traces[0]), "{}", sample.name);
            assert_eq!(report.verdict, reports[0].verdict, "{}", sample.name);
            assert_eq!(
                report.verdict > txguard::Verdict::Benign,
                sample.name.starts_with("attacks"),
                "{}",
                sample.name
            );
        }
        if sample.name == "attacks/reentrancy" {
            assert_eq!(
                reports.map(|report| report.findings[0].message.contains("storage confirms")),
                [false, false, true, true]
            );
        }

        let steps = chain
            .rpc("debug_traceTransaction", json!([sample.hash, {"enableMemory": true}]))
            .unwrap()
            .to_string();
        let stepped =
            read_struct_logs(steps.as_bytes(), &[traces[0].root().unwrap()], Default::default())
                .remove(0)
                .unwrap();
        assert_eq!(stepped.execution(), traces[3].execution(), "{}", sample.name);
        assert_eq!(frames(&stepped), frames(&traces[3]), "{}", sample.name);
        assert!(
            stepped
                .logs()
                .map(|log| (log, log.block()))
                .eq(traces[3].logs().map(|log| (log, log.block()))),
            "{}",
            sample.name
        );
    }
}

#[test]
#[ignore = "needs anvil"]
fn whole_blocks_are_the_same_from_any_endpoint_and_from_fetched_files() {
    let (chain, scratch) = (Chain::start().unwrap(), Scratch::new());
    play(&chain).unwrap();
    chain
        .deploy_build(chain.accounts[0], "@uniswap/v2-core/build/ERC20.json", &[&1000_u128])
        .unwrap();
    mine(&chain, 2, 5, 1);
    let blocks = format!("--blocks 0..{}", height(&chain));
    let verdicts = |result: Run| {
        result
            .ok()
            .lines()
            .iter()
            .map(|line| json!([line["hash"], line["verdict"], line["frames"]]))
            .collect::<Vec<_>>()
    };
    let expected = verdicts(run(&format!("scan --json --rpc {} {blocks}", chain.url)));
    assert!(expected.len() > 50);

    let too_big = |_, method: &str| {
        if method.contains("Block") && method.starts_with("debug") {
            Fault::Error(-32008, "Response is too big")
        } else {
            Fault::None
        }
    };
    let parity_only = |_, method: &str| {
        if method.starts_with("debug") {
            Fault::Error(-32601, "Method not found")
        } else {
            Fault::None
        }
    };
    let plain = |_, method: &str| {
        if method.starts_with("eth_") && method != "eth_getBlockReceipts" {
            Fault::None
        } else {
            Fault::Error(-32601, "no")
        }
    };
    for url in [
        proxy::start(&chain.url, too_big),
        proxy::start(&chain.url, parity_only),
        proxy::start(&chain.url, plain),
    ] {
        assert_eq!(verdicts(run(&format!("scan --json --rpc {url} {blocks}"))), expected);
    }

    let folder = scratch.path("records");
    run(&format!("fetch --rpc {} --blocks 0x0..0x9 --out {folder}", chain.url)).ok();
    let fetch = format!("fetch --rpc {} {blocks} --out {folder} --method state", chain.url);
    let [tokens, again] = ["tokens.csv", "again.csv"].map(|name| scratch.path(name));
    // The second run finds every block saved.
    let saved = [&tokens, &again].map(|file| {
        run(&format!("{fetch} --tokens {file}")).ok();
        std::fs::read_to_string(file).unwrap()
    });
    assert_eq!(saved[0], saved[1]);
    assert_eq!(verdicts(run(&format!("scan --json {folder}"))), expected);
    assert_eq!(run(&format!("scan --json {folder}/31337-0000000000.jsonl")).ok().out, "");
    assert_eq!(run_unread(&format!("scan --rpc {} {blocks} --fail-on malicious", chain.url)), 2);
    // Uniswap's token has a name, and the sample tokens have none.
    let graphs = run(&format!("graphs {folder} --tokens {tokens}")).ok().out;
    assert!(
        graphs.contains(r#""uniswap v2""#)
            && std::fs::read_to_string(tokens).unwrap().contains(",\n")
    );
}

#[test]
#[ignore = "needs anvil"]
fn watch_reports_an_attack_pending_and_mined_and_withdraws_it() {
    let chain = Chain::start().unwrap();
    let (maker, attacker, ether) = (chain.accounts[0], chain.accounts[3], 10_u128.pow(18));
    let [bank, robber]: [Address; 2] =
        ["Bank", "BankRobber"].map(|name| chain.deploy(maker, 0, name, &[]).unwrap().0);
    chain.send(maker, bank, 80 * ether, "deposit()", &[]).unwrap();
    chain.rpc("evm_setAutomine", json!([false])).unwrap();

    for url in [chain.url.clone(), chain.url.replace("http", "ws")] {
        let before = chain.rpc("evm_snapshot", json!([])).unwrap();
        let watch = Running::start(&format!("watch --json --pending --poll 0.05 --rpc {url}"));
        watch.wait_for(|line| line["event"] == "block");
        let hash = chain.submit(attacker, robber, 10 * ether, "run(address)", &[&bank]).unwrap();
        let pending = watch.next();
        assert_eq!(
            json!([pending["hash"], pending["verdict"], pending["pending"]]),
            json!([hash, "malicious", true])
        );

        chain.rpc("evm_mine", json!([])).unwrap();
        let mined = watch.next();
        assert_eq!(
            json!([mined["hash"], mined["verdict"], mined["block"]]),
            json!([hash, "malicious", height(&chain)])
        );

        chain.rpc("evm_revert", json!([before])).unwrap();
        mine(&chain, 1, 1, 1);
        assert_eq!(watch.wait_for(|line| line["event"] == "dropped")["withdrawn"], json!([hash]));
        assert_eq!(watch.next()["block"], height(&chain));
    }
}

#[test]
#[ignore = "needs anvil"]
fn a_range_survives_faults_kills_and_a_reorganisation() {
    let (chain, scratch) = (Chain::start().unwrap(), Scratch::new());
    mine(&chain, 10, 2, 1);
    let fork = chain.rpc("evm_snapshot", json!([])).unwrap();
    mine(&chain, 30, 2, 1);
    let url = proxy::start(&chain.url, |number, _| match number % 23 {
        3 => Fault::RateLimit,
        7 => Fault::Stall(Duration::from_secs(2)),
        11 => Fault::Cut,
        15 => Fault::Null,
        19 => Fault::Error(-32005, "daily request count exceeded"),
        _ => Fault::None,
    });
    let cursor = scratch.path("cursor.json");
    let arguments = format!(
        "scan --json --rpc {url} --blocks 1..40 --cursor {cursor} --timeout 1 --concurrency 3"
    );

    let mut lines = Vec::new();
    for block in [5, 14] {
        let mut scan = Running::start(&arguments);
        while lines.last().is_none_or(|line: &Value| line["block"].as_u64().unwrap() < block) {
            lines.push(scan.next());
        }
        lines.extend(scan.kill());
    }
    chain.rpc("evm_revert", json!([fork])).unwrap();
    mine(&chain, 30, 2, 2);
    let last = run(&arguments).ok();
    lines.extend(last.lines());

    // What a reader of these lines would hold in the end must be the chain.
    let mut held = BTreeMap::<u64, Vec<Value>>::new();
    for line in &lines {
        let (number, hashes) = (
            line["block"].as_u64().unwrap(),
            held.entry(line["block"].as_u64().unwrap()).or_default(),
        );
        match (line["event"] == "dropped", hashes.contains(&line["hash"])) {
            (true, _) => hashes.clear(),
            (_, true) => assert_eq!(line["repeat"], true, "block {number} is silently repeated"),
            _ => hashes.push(line["hash"].clone()),
        }
    }
    let canonical = |number: u64| {
        let block = chain.rpc("eth_getBlockByNumber", json!([format!("{number:#x}"), false]));
        block.unwrap()["transactions"].as_array().unwrap().clone()
    };
    (1..=40).for_each(|number| assert_eq!(held[&number], canonical(number), "block {number}"));
    assert!(lines.iter().any(|line| line["event"] == "dropped"));
    assert!(![last.err, last.out, std::fs::read_to_string(cursor).unwrap()].concat().contains(KEY));
}

#[test]
#[ignore = "needs anvil"]
fn a_half_printed_block_is_marked_or_withdrawn() {
    let (chain, scratch) = (Chain::start().unwrap(), Scratch::new());
    mine(&chain, 1, 1, 1);
    let first_line = |hash: &Value| {
        let cursor = json!({
            "format": 1,
            "chainId": 31337,
            "cursor": {"next": 1, "recent": []},
            "printing": {"number": 1, "hash": hash, "flagged": []},
        });
        run(&format!(
            "scan --json --rpc {} --blocks 1 --cursor {}",
            chain.url,
            scratch.write("cursor.json", cursor.to_string())
        ))
        .ok()
        .lines()
        .remove(0)
    };
    assert_eq!(
        first_line(&chain.rpc("eth_getBlockByNumber", json!(["0x1", false])).unwrap()["hash"])["repeat"],
        true
    );
    assert_eq!(first_line(&json!(txguard::trace::B256::ZERO))["event"], "dropped");
}

#[test]
#[ignore = "needs anvil"]
fn a_stream_names_what_was_flagged_in_a_dropped_block() {
    let (chain, runtime) = (Chain::start().unwrap(), tokio::runtime::Runtime::new().unwrap());
    let before = chain.rpc("evm_snapshot", json!([])).unwrap();
    mine(&chain, 1, 1, 1);
    let node = runtime.block_on(Node::connect(&chain.url, Options::default())).unwrap();
    let judge = |event, follower: &mut Follower| match event {
        Event::Block(block) => {
            follower.flag(block.traces[0].0);
            vec![block.traces[0].0]
        }
        Event::Dropped { flagged, .. } => flagged,
        other => panic!("{other:?}"),
    };
    let mut stream = Follower::new(node, Cursor::at(1)).into_stream(judge).boxed();
    let (flagged, cursor) = runtime.block_on(stream.next()).unwrap();
    chain.rpc("evm_revert", json!([before])).unwrap();
    mine(&chain, 1, 1, 2);
    let (withdrawn, rewound) = runtime.block_on(stream.next()).unwrap();
    assert_eq!((withdrawn, cursor.next_block(), rewound.next_block()), (flagged, 2, 1));
}

#[test]
fn flags_that_a_node_cannot_serve_are_refused() {
    assert!(run("scan --blocks 1..latest").err.contains(r#""latest" is not a block's number"#));
    assert!(run("scan --blocks 1 --receipts r.json").err.contains("cannot be used with"));
}

#[test]
fn no_error_shows_the_key() {
    let faults = [
        Fault::RateLimit,
        Fault::Stall(Duration::ZERO),
        Fault::Stall(Duration::from_secs(2)),
        Fault::Error(-32000, "s3cr3tK3y is not a valid key"),
    ];
    // None of these faults forwards, so the proxies have no node behind them.
    let urls = faults.map(|fault| proxy::start("", move |_, _| fault));
    let others =
        [urls[0].replace("http", "ws"), urls[0].replace("http", "ftp"), format!("http://[{KEY}")];
    for url in urls.iter().chain(&others) {
        let result = run(&format!("scan --rpc {url} --blocks 1 --retries 0 --timeout 0.5"));
        assert!(
            result.status == 2 && result.err.starts_with("error: ") && !result.err.contains(KEY),
            "{}",
            result.err
        );
    }
}
