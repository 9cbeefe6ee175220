//! `features`, `train`, `eval` and `reconcile` on a user's own files.

use std::fs;

use crate::{Scratch, run, sample};

pub(crate) const ATTACK_AND_SWAP: &str =
    "examples/traces/attacks/reentrancy.json examples/traces/ordinary/swap.json";

/// Eight incidents of two kinds, and eighty ordinary transactions, with labels as a spreadsheet
/// saves them.
pub(crate) fn own_data(scratch: &Scratch) -> String {
    let names = ["attacks/reentrancy", "attacks/price-manipulation"]
        .repeat(4)
        .into_iter()
        .chain(["ordinary/swap", "ordinary/payment"].repeat(40));
    let (mut records, mut labels) =
        (String::new(), "\u{feff}My labels\r\n\r\nHash;Label;Category\r\n".to_owned());
    for (index, name) in names.enumerate() {
        records += &sample(name).replace(&format!("simulated/{name}"), &format!("tx{index}"));
        labels += &name.strip_prefix("attacks/").map_or(format!("TX{index};Benign;\r\n"), |kind| {
            format!("TX{index};Attack;{kind}\r\n")
        });
    }
    format!(
        "{} --labels {}",
        scratch.write("records.jsonl", records),
        scratch.write("labels.csv", labels)
    )
}

#[test]
fn every_classifier_trains_a_model_that_scan_takes() {
    let scratch = Scratch::new();
    let (data, model) = (own_data(&scratch), scratch.path("model.json"));
    for choice in [
        "boosting",
        "tree",
        "forest --by-category",
        "knn --features bridgeguard --plain",
        #[cfg(feature = "mlp")]
        "mlp",
    ] {
        run(&format!("train {data} --folds 2 --out {model} --classifier {choice}")).ok();
        let reports = run(&format!("scan --json --model {model} {ATTACK_AND_SWAP}")).ok().lines();
        assert_eq!(
            [&reports[0]["verdict"], &reports[0]["findings"][0]["kind"], &reports[1]["verdict"]],
            ["malicious", "reentrancy", "benign"],
            "{choice}"
        );
    }
    let renamed = scratch.write(
        "model.json",
        fs::read_to_string(&model).unwrap().replacen(
            "\"features\":[\"",
            "\"features\":[\"lost_",
            1,
        ),
    );
    assert!(
        run(&format!("scan --model {renamed} examples/traces"))
            .err
            .contains("no feature set has the feature \"lost_")
    );
}

#[test]
fn eval_counts_every_row_once() {
    let scratch = Scratch::new();
    let result = run(&format!(
        "eval {} --folds 4 --json --robustness --svg {}",
        own_data(&scratch),
        scratch.path("curves.svg")
    ))
    .ok()
    .lines();
    let all = &result[0]["summary"]["slices"][0];
    assert_eq!(
        [
            &all["incidents"][0]["hits"],
            &all["incidents"][0]["total"],
            &all["false_alarms"][0]["total"]
        ],
        [8, 8, 80]
    );
    assert!(fs::read_to_string(scratch.path("curves.svg")).unwrap().starts_with("<svg"));
}

#[test]
fn the_shipped_model_unlearns_a_false_alarm_and_keeps_the_rest() {
    let scratch = Scratch::new();
    let (labels, model) = (
        scratch.write("labels.csv", "id,label\nsimulated/attacks/call-injection,benign"),
        scratch.path("model.json"),
    );
    run(&format!("train examples/traces --labels {labels} --base shipped --out {model}")).ok();
    let files = ["call-injection", "reentrancy", "price-manipulation"]
        .map(|name| format!("examples/traces/attacks/{name}.json"))
        .join(" ");
    let reports = run(&format!("scan --json --model {model} {files}")).ok().lines();
    assert_eq!(
        reports.iter().map(|report| &report["verdict"]).collect::<Vec<_>>(),
        ["benign", "malicious", "malicious"]
    );
}

#[test]
fn features_has_the_papers_37_columns_and_no_formula() {
    let scratch = Scratch::new();
    let file =
        scratch.write("one.json", sample("attacks/reentrancy").replace("simulated/", "=cmd/"));
    let csv = run(&format!("features {file} --features bridgeguard")).ok().out;
    let rows: Vec<Vec<_>> = csv.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!((rows[0].len(), rows[1].len(), rows[1][0]), (38, 38, "'=cmd/attacks/reentrancy"));
    assert_eq!([rows[0][2], rows[1][2]], ["xteg_edges", "21"]);
}

#[test]
fn a_blockchain_spider_folder_is_read() {
    let (scratch, [one, two]) =
        (Scratch::new(), ["1", "2"].map(|digit| format!("0x{}", digit.repeat(64))));
    let [a, b, c] = ["a", "b", "c"].map(|digit| format!("0x{}", digit.repeat(40)));
    scratch.write(
        "TransactionItem.csv",
        format!(
            "address_from,address_to,gas,input,transaction_hash,value\n\
             {a},{b},-1,0x12345678,{one},5\n{a},{b},9,0x,{two},0"
        ),
    );
    let call = |from: &str, id: &str, hash: &str, value: &str| {
        format!("{from},{c},{id},CALL,{hash},{value}\n")
    };
    let calls = [
        call(&b, "1_0", &one, "2"),
        call(&b, "1_0", &two, "x"),
        call(&c, "2_0", &one, "-1"),
        call(&b, "1_1", &one, "1"),
    ];
    scratch.write(
        "TraceItem.csv",
        format!(
            "address_from,address_to,trace_id,trace_type,transaction_hash,value\n{}",
            calls.concat()
        ),
    );
    let transfer = format!(
        "['0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef', '0x{:0>64}', '0x{:0>64}']",
        &b[2..],
        &a[2..]
    );
    scratch.write(
        "EventLogItem.csv",
        format!(
            "address,data,log_index,topics,transaction_hash\n{c},0x{:064x},0,\"{transfer}\",{one}",
            7
        ),
    );
    let reports = run(&format!("scan --json {}", scratch.path(""))).lines();
    let amounts: Vec<_> = reports[0]["assets"]
        .as_array()
        .unwrap()
        .iter()
        .map(|change| change["amount"].as_str().unwrap())
        .collect();
    assert_eq!((&reports[0]["frames"], amounts), (&4.into(), vec!["-5", "2", "3", "-7", "7"]));
    assert!(
        reports[1]["error"].as_str().unwrap().contains("TraceItem.csv: line 3"),
        "{}",
        reports[1]
    );
}

#[test]
fn a_cell_that_lacks_its_quotes_is_not_cut_short() {
    let scratch = Scratch::new();
    let file = scratch
        .write("events.csv", "side,id,recipient,amount\nrequest,1,0xab,5,\nrequest,2,0xab,5,000\n");
    let result = run(&format!("reconcile {file}"));
    assert!(
        result.status == 2 && result.err.contains("line 3: the row has more cells"),
        "{}",
        result.err
    );
}

#[test]
fn reconcile_names_each_kind_of_forgery() {
    let scratch = Scratch::new();
    let rows = "request,1,0xAB,5\nrequest,2,0xab,5\nrelease,0x1,0xab,6\nrelease,1,0xab,5\n\
        release,1,0xab,5\nrelease,2,0xcd,5\nrelease,3,0xab,5\n";
    let outcomes = |rows: &str, flag: &str| {
        let file = scratch.write("events.csv", format!("side,id,recipient,amount\n{rows}"));
        run(&format!("reconcile --json {file}{flag}"))
            .lines()
            .iter()
            .map(|line| line["outcome"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        outcomes(rows, ""),
        ["other-amount", "matched", "replayed", "other-recipient", "unknown-id"]
    );
    assert_eq!(outcomes(rows, " --requests-complete")[4], "no-request");
    assert_eq!(
        outcomes(&format!("{rows}request,3,0xab,5E+18"), " --requests-complete")[4],
        "unknown-id"
    );
}

#[test]
fn a_model_fires_though_a_benign_row_scores_as_high_as_any_attack() {
    let scratch = Scratch::new();
    let (data, model) = (own_data(&scratch), scratch.path("model.json"));
    let twin = sample("attacks/reentrancy").replace("simulated/attacks/reentrancy", "twin");
    let twin = scratch.write("twin.json", twin);
    let labels = fs::read_to_string(scratch.path("labels.csv")).unwrap();
    scratch.write("labels.csv", labels + "twin;benign\nlost;benign\n");
    let told = run(&format!("train {twin} {data} --classifier tree --plain --folds 4 -o {model}"));
    let told = told.ok().err;
    assert!(told.contains("1 labels match no") && told.contains("suspicious above 0."), "{told}");
    let attack = "examples/traces/attacks/price-manipulation.json";
    let files = format!("{attack} examples/traces/ordinary/swap.json");
    let reports = run(&format!("scan --json --model {model} {files}")).ok().lines();
    assert_eq!([&reports[0]["verdict"], &reports[1]["verdict"]], ["suspicious", "benign"]);
}

#[test]
fn the_time_split_sets_its_thresholds_on_the_old_rows() {
    let scratch = Scratch::new();
    let data = own_data(&scratch);
    // One recent attack is labelled benign. Thresholds from the test rows would hide it.
    let row = |index: usize| {
        let label = if index < 7 { "attack" } else { "benign" };
        format!("tx{index},{label},{}\n", if (6..40).contains(&index) { 2025 } else { 2020 })
    };
    scratch.write("labels.csv", format!("id,label,date\n{}", (0..88).map(row).collect::<String>()));
    let result = run(&format!("eval {data} --split time --folds 3 --json")).ok().lines();
    let slices = &result[0]["summary"]["slices"];
    assert_eq!([&slices[0]["attacks"][0]["hits"], &slices[0]["false_alarms"][0]["hits"]], [1, 1]);
    assert!(slices[4]["roc_auc"].is_null());
}

#[test]
fn refining_leaves_out_reproductions_if_asked() {
    let scratch = Scratch::new();
    let rows = "simulated/ordinary/swap,benign,any\nsimulated/attacks/honeypot,attack,synthetic";
    let labels = scratch.write("labels.csv", format!("id,label,use\n{rows}"));
    let train = format!("train examples/traces --labels {labels} --base shipped --out -");
    let rows =
        |flag| run(&(train.clone() + flag)).ok().lines()[0]["training"]["refined_on"].clone();
    assert_eq!([rows(""), rows(" --real-only")], [2, 1]);
}

#[test]
fn outputs_are_checked_before_the_work() {
    let scratch = Scratch::new();
    let (data, labels) = (own_data(&scratch), scratch.path("labels.csv"));
    let trace = scratch.write("trace.json", sample("ordinary/swap"));
    let dapps = scratch.write("dapps.csv", "");
    for (arguments, message) in [
        (format!("train {data} --out {labels}"), "is an input"),
        (format!("train {data} --out {}", scratch.path("no/model.json")), "cannot write"),
        (format!("eval {data} --scores {labels}"), "is an input"),
        (format!("audit {trace} --sarif {trace}"), "is an input"),
        (format!("train solidity {trace} --out {trace}"), "is an input"),
        (format!("explain {} --html {trace}", scratch.path("")), "is an input"),
        (format!("activity {trace} --dapps {dapps} --csv {dapps}"), "is an input"),
        (format!("activity {trace} --dapps {dapps} --csv - --svg -"), "two outputs"),
        (format!("eval {data} --bridgeguard=0"), "invalid value"),
        (format!("features {trace} --features local --model m.json"), "`global` features"),
    ] {
        let result = run(&arguments);
        let is_first = result.err.starts_with("error: ") && result.err.contains(message);
        assert!(result.status == 2 && is_first, "{arguments}: {}", result.err);
    }
}

#[test]
fn limits_and_the_chain_reach_the_research_commands() {
    let scratch = Scratch::new();
    let (data, config) = (own_data(&scratch), scratch.write("limits.toml", "limits.frames = 1"));
    let file = "examples/traces/attacks/reentrancy.json";
    let train = format!("train {data} --out -");
    for command in [format!("features {file}"), format!("graphs {file}"), train] {
        let result = run(&format!("{command} --config {config} --chain-id 56"));
        assert!(result.err.contains("past the limit of 1 frames"), "{}", result.err);
    }
}

#[test]
fn an_open_quote_hides_no_forgery() {
    let scratch = Scratch::new();
    let rows = "request,7,0x11,500,0xa\nrequest,8,0x11,5,\"0xb\nrelease,7,0x11,900,0xc\n";
    let file = scratch.write("events.csv", format!("side,id,recipient,amount,hash\n{rows}"));
    let result = run(&format!("reconcile --json {file}"));
    assert!(result.status == 2 && result.err.contains("line 3: a cell's opening quote"));
    assert_eq!(result.lines()[0]["outcome"], "other-amount");
}
