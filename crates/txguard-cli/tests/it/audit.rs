//! `audit`, `train solidity` and `eval solidity`.

use std::{fs, process::Stdio};

use serde_json::{Value, json};

use crate::{Run, Scratch, command, root, run};

const VAULT: &str = "examples/audit/Vault.sol";

#[test]
fn a_finding_names_the_call_the_write_and_the_way_in() {
    let line = &run(&format!("audit --json {VAULT}")).ok().lines()[0];
    assert_eq!((&line["file"], &line["reentrant"]), (&json!(VAULT), &json!(true)));
    let finding = &line["findings"][0];
    assert_eq!(
        json!([
            finding["contract"],
            finding["function"],
            finding["line"],
            finding["write"]["line"],
            finding["reentered"]
        ]),
        json!(["Vault", "withdraw", 21, 23, "give"])
    );
    let text = run(&format!("audit {VAULT} --fail-on malicious"));
    assert_eq!(text.status, 1);
    assert!(
        text.out.starts_with("warning[cross-function]")
            && text.out.contains("--> examples/audit/Vault.sol:21:25")
    );
}

#[test]
fn what_cannot_be_checked_is_not_safe_and_loses_nothing_else() {
    let scratch = Scratch::new();
    let (broken, log) =
        (scratch.write("Broken.sol", "contract A is Gone {}"), scratch.path("log.sarif"));
    let result = run(&format!("audit --json {broken} nowhere.sol {VAULT} --sarif {log}"));
    let verdicts: Vec<_> = result.lines().iter().map(|line| line["reentrant"].clone()).collect();
    assert_eq!((result.status, json!(verdicts)), (2, json!([null, null, true])));
    assert!(
        result.err.contains("Broken.sol:1:15: the base contract `Gone` is missing"),
        "{}",
        result.err
    );
    let log: Value = serde_json::from_slice(&fs::read(log).unwrap()).unwrap();
    assert_eq!(log["runs"][0]["invocations"][0]["executionSuccessful"], false);
    assert_eq!(log["runs"][0]["results"][0]["ruleId"], "reentrancy/cross-function");
}

#[test]
fn a_closed_pipe_keeps_the_exit_status() {
    let mut audit = command(&format!("audit {VAULT} --fail-on malicious"));
    let mut child = audit.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let result = Run::from(child.wait_with_output().unwrap());
    assert_eq!((result.status, result.err.contains("error")), (1, false));
}

#[test]
fn a_trained_model_is_evaluated_and_used() {
    let (scratch, source) = (Scratch::new(), fs::read_to_string(root().join(VAULT)).unwrap());
    let record = |n: usize| {
        let source = source.replace("call{", ["call{gas: 2300, ", "call{"][n % 2]);
        format!("{}\n", json!({"source": source, "label": n % 2, "group": n.to_string()}))
    };
    let (records, model) = (
        scratch.write("made.jsonl", (0..4).map(record).collect::<String>()),
        scratch.path("model"),
    );
    run(&format!("train solidity {records} --epochs 1 --no-attention --out {model}")).ok();
    let finding =
        &run(&format!("audit --json {VAULT} --model {model}")).ok().lines()[0]["findings"][0];
    assert_eq!((&finding["line"], &finding["attention"]), (&json!(21), &json!([])));
    let result =
        &run(&format!("eval solidity {records} --epochs 1 --folds 2 --json")).ok().lines()[0];
    assert_eq!(result["network"].as_array().unwrap().len(), 4);
    assert_eq!(result["audit"][0]["confusion"]["true_negatives"], 2);
}

#[test]
#[ignore = "needs ../shared"]
fn the_audit_beats_slither() {
    const DATA: &str = "../shared/data/solidity";
    let sets = ["aggregated", "exploited", "rsd", "scrubd_cd", "scrubd_sd", "smartbugs"];
    let sets = sets.map(|set| format!("{DATA}/{set}.jsonl.zst")).join(" ");
    let flags = "--by-function scrubd_cd --audit-only --folds 2 --epochs 1 --json";
    let result = &run(&format!("eval solidity {sets} --baseline {DATA}/slither.csv {flags}"))
        .ok()
        .lines()[0];
    let f1 = |on: &str, detector: &str| {
        let mut rows = result["audit"].as_array().unwrap().iter();
        let counts =
            &rows.find(|row| row["on"] == on && row["detector"] == detector).unwrap()["confusion"];
        let [hits, alarms, misses] = ["true_positives", "false_positives", "false_negatives"]
            .map(|key| counts[key].as_f64().unwrap());
        2.0 * hits / (2.0 * hits + alarms + misses)
    };
    assert!((f1("all", "baseline") - 0.77).abs() < 0.005);
    assert!(
        ["all", "rsd", "scrubd_cd"].into_iter().all(|set| f1(set, "audit") > f1(set, "baseline"))
    );
}

#[test]
fn a_limit_names_itself_and_can_be_set() {
    for (flag, words) in [("--max-tokens 9", "9 tokens"), ("--max-findings 0", "0 findings")] {
        let result = run(&format!("audit --json {VAULT} {flag}"));
        assert_eq!((result.status, &result.lines()[0]["reentrant"]), (2, &Value::Null));
        assert!(result.err.contains(&format!("the limit of {words}")), "{}", result.err);
    }
}
