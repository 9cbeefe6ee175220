//! `scan` and `explain` on files.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use serde_json::json;

use crate::{Run, Scratch, command, run, run_unread, sample};

#[test]
fn each_simulated_attack_is_flagged_with_its_kind_and_nothing_ordinary_is() {
    let attacks = run("scan --json examples/traces/attacks").ok().lines();
    let found: Vec<_> = attacks
        .iter()
        .map(|report| {
            format!(
                "{} {}",
                report["verdict"].as_str().unwrap(),
                report["findings"][0]["kind"].as_str().unwrap()
            )
        })
        .collect();
    let expected = [
        "malicious fake-lock",
        "malicious fake-lock",
        "malicious unverified-withdrawal",
        "malicious arbitrary-call",
        "suspicious honeypot",
        "malicious price-manipulation",
        "malicious reentrancy",
        "suspicious rug-pull",
    ];
    assert_eq!(found, expected);
    assert_eq!(attacks[0]["findings"][1]["kind"], "fake-deposit");
    let ordinary = run("scan --json examples/traces/ordinary --fail-on unchecked").ok().lines();
    assert!(ordinary.len() == 11 && ordinary.iter().all(|report| report["verdict"] == "benign"));
    assert_eq!(run("scan examples/traces --fail-on malicious").status, 1);
}

#[test]
fn bad_records_get_their_lines_and_order_is_kept() {
    let (scratch, record) = (Scratch::new(), |id: usize| {
        json!({"id": id.to_string(), "trace": {"type": "CALL"}}).to_string()
    });
    let lines: Vec<_> = (0..30_000)
        .map(|id| if id == 20_000 { record(id)[..20].into() } else { record(id) })
        .collect();
    let file = scratch.write("many.jsonl", lines.join("\n"));
    let result = run(&format!("scan --json --threads 4 {file} nowhere.json"));
    let reports = result.lines();
    assert_eq!((result.status, reports.len()), (2, 30_001));
    assert!((0..30_000).all(|id| id == 20_000 || reports[id]["id"] == id.to_string().as_str()));
    assert_eq!(reports[20_000]["verdict"], "unchecked");
    assert_eq!(
        reports[20_000]["error"],
        format!("{file}: line 20001, column 21: the JSON is cut short")
    );
    assert!(
        result.err.contains("line 20001") && result.err.contains("nowhere.json"),
        "{}",
        result.err
    );
}

#[test]
fn what_has_no_calls_is_never_benign() {
    let scratch = Scratch::new();
    let receipt = scratch.write("receipt.json", json!({"status": "0x1", "logs": []}).to_string());
    let steps = scratch.write(
        "steps.json",
        json!({"failed": false, "structLogs": [{"pc": 0, "op": "STOP", "depth": 1}]}).to_string(),
    );
    let reports = run(&format!("scan --json {receipt} {steps}")).ok().lines();
    let seen: Vec<_> =
        reports.iter().map(|report| json!([report["verdict"], report["missing"][0]])).collect();
    assert_eq!(seen, [json!(["unchecked", "calls"]), json!(["unchecked", "call-data"])]);
}

#[test]
fn the_deepest_trace_is_scanned() {
    let call = |to: u8| {
        format!(
            r#"{{"type":"CALL","to":"0x{to:040x}","value":"0x1","input":"0x12345678","calls":["#
        )
    };
    let text = (0..=1024).map(|depth| call(0xa0 + depth as u8 % 2)).collect::<String>()
        + &"]}".repeat(1025);
    let scan = move || txguard::Scanner::default().scan(&txguard::Trace::from_json(text).unwrap());
    assert_eq!(
        std::thread::Builder::new().stack_size(2 << 20).spawn(scan).unwrap().join().unwrap().frames,
        1025
    );
}

#[test]
fn a_live_pipe_gets_its_answers_at_once_and_a_closed_one_ends_quietly() {
    let mut child = command("scan --json -")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output, mut line) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()), String::new());
    input.write_all(sample("attacks/reentrancy").as_bytes()).unwrap();
    output.read_line(&mut line).unwrap();
    assert!(line.contains("malicious"));
    drop(output);
    input.write_all(sample("ordinary/swap").as_bytes()).unwrap();
    drop(input);
    assert_eq!(Run::from(child.wait_with_output().unwrap()).ok().err, "");
}

#[test]
fn a_configuration_sets_thresholds_trust_and_bridges() {
    let scratch = Scratch::new();
    let verdict = |config: &str, name: &str| {
        let result = run(&format!(
            "scan --json --config {} examples/traces/{name}.json",
            scratch.write("txguard.toml", config)
        ));
        result
            .lines()
            .first()
            .map_or(result.err.clone(), |report| report["verdict"].as_str().unwrap().into())
    };
    assert_eq!(verdict("thresholds = { malicious = 1.0 }", "attacks/reentrancy"), "suspicious");
    assert_eq!(verdict("detectors = ['bridge']", "attacks/reentrancy"), "benign");
    assert_eq!(
        verdict("trusted = ['0x90F79bf6EB2c4f870365E785982E1f101E93b906']", "attacks/reentrancy"),
        "benign"
    );
    assert_eq!(verdict("limits = { frames = 3 }", "attacks/reentrancy"), "unchecked");
    let bridge = "[[bridge-events]]\nbridge = 'Ours'\nkind = 'lock'\nemitters = ['0x1111111111111111111111111111111111111111']\n\
        declaration = 'event Locked(address indexed token, address indexed sender, uint256 amount, address to);'";
    assert_eq!(verdict(bridge, "ordinary/bridge-deposit"), "suspicious");
    assert!(verdict("treshold = 1", "ordinary/swap").contains("unknown field `treshold`"));
}

#[test]
fn explain_writes_a_page_whose_links_all_lead_somewhere() {
    let scratch = Scratch::new();
    let (page, graph, names) = (
        scratch.path("page.html"),
        scratch.path("flow.dot"),
        scratch.write("names.txt", "run(address,address)"),
    );
    let explain = "explain examples/traces/attacks/price-manipulation.json";
    let text = run(&format!("{explain} --html {page} --dot {graph} --names {names}")).ok().out;
    assert!(run(&format!("{explain} --html -")).ok().out.starts_with("<!doctype html>"));
    assert!(text.contains("[1] price-manipulation") && text.contains(".run(0x"), "{text}");
    let page = std::fs::read_to_string(page).unwrap();
    let links: Vec<_> =
        page.split("href=\"#").skip(1).map(|rest| rest.split_once('"').unwrap().0).collect();
    assert!(links.len() > 20 && links.iter().all(|id| page.contains(&format!("id=\"{id}\""))));
    assert!(run("explain examples/traces").err.contains("choose one with --tx"));
}

fn piped(arguments: &str, input: &str) -> Run {
    let mut command = command(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn an_empty_input_is_unchecked_unless_it_is_in_a_folder() {
    let scratch = Scratch::new();
    let file = scratch.write("empty.json", " \n");
    for result in [run(&format!("scan --json {file}")), piped("scan --json -", "")] {
        assert_eq!((result.status, &result.lines()[0]["verdict"]), (2, &json!("unchecked")));
    }
    assert_eq!(run(&format!("scan --json {}", scratch.path(""))).ok().out, "");
}

#[test]
fn a_closed_output_does_not_pass_fail_on() {
    for format in ["", " --json"] {
        let scan = format!("scan examples/traces/ordinary examples/traces/attacks{format}");
        assert_eq!([run_unread(&scan), run_unread(&(scan + " --fail-on malicious"))], [0, 2]);
    }
}

#[test]
fn indented_struct_logs_are_read_from_a_pipe() {
    let steps = json!({"result": {"structLogs": [{"pc": 0, "op": "STOP", "depth": 1}]}});
    assert_eq!(piped("scan --json -", &format!("{steps:#}")).ok().lines()[0]["frames"], 1);
}

#[test]
fn a_lone_receipt_needs_no_hash_and_one_that_fits_nothing_is_reported() {
    let (scratch, hash) = (Scratch::new(), format!("0x{:064x}", 7));
    let receipt = json!({"transactionHash": hash, "status": "0x1", "logs": []});
    let receipt = scratch.write("receipt.json", receipt.to_string());
    let trace = scratch.write("trace.json", json!({"type": "CALL"}).to_string());
    let report = run(&format!("scan --json {trace} --receipts {receipt}")).ok().lines().remove(0);
    assert!(report["hash"] == hash && !report["missing"].to_string().contains("logs"), "{report}");
    assert!(run(&format!("explain {trace} --receipts {receipt}")).ok().out.contains(&hash));

    let two = run(&format!("scan --json {trace} {trace} --receipts {receipt}"));
    assert!(two.status == 2 && two.err.contains("no receipt matches"), "{}", two.err);
    assert!(two.lines().iter().all(|report| report["hash"].is_null()));
}
