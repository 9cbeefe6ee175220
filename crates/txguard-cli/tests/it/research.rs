//! `features`, `train`, `eval` and `reconcile` on a user's own files.

use crate::{Scratch, run, sample};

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
        let reports = run(&format!("scan --json --model {model} examples/traces/attacks/reentrancy.json examples/traces/ordinary/swap.json")).ok().lines();
        assert_eq!(
            [&reports[0]["verdict"], &reports[0]["findings"][0]["kind"], &reports[1]["verdict"]],
            ["malicious", "reentrancy", "benign"],
            "{choice}"
        );
    }
    let renamed = scratch.write(
        "model.json",
        std::fs::read_to_string(&model).unwrap().replacen(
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
    assert!(std::fs::read_to_string(scratch.path("curves.svg")).unwrap().starts_with("<svg"));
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
    scratch.write("TransactionItem.csv", format!("address_from,address_to,gas,input,transaction_hash,value\n{a},{b},-1,0x12345678,{one},5\n{a},{b},9,0x,{two},0"));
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
    let rows = "request,1,0xAB,5\nrequest,2,0xab,5\nrelease,0x1,0xab,6\nrelease,1,0xab,5\nrelease,1,0xab,5\nrelease,2,0xcd,5\nrelease,3,0xab,5\n";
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
