//! The reference data beside the checkout.

use std::collections::HashMap;

use txguard::trace::files::Table;

use crate::{root, run};

const DATA: &str = "../shared/data";

/// The cells of one column, in the rows where another holds `value`.
fn column(file: &str, wanted: &str, (other, value): (&str, &str)) -> Vec<String> {
    let (mut table, mut cells) =
        (Table::open(root().join(DATA).join(file), &[wanted, other]).unwrap(), Vec::new());
    while let Some(row) = table.next_row().unwrap() {
        cells.extend((row.text(other) == value).then(|| row.text(wanted).into_owned()));
    }
    cells
}

#[test]
#[ignore = "needs ../shared"]
fn every_record_gets_a_verdict() {
    let reports = run(&format!("scan --json {DATA}/transactions")).ok().lines();
    assert_eq!(reports.len(), 62_420);
    assert!(reports.iter().all(|report| report["verdict"] != "unchecked"
        && (0.0..=1.0).contains(&report["score"].as_f64().unwrap())));
    assert_eq!(
        run(&format!("scan --json {DATA}/replayable")).ok().lines().len(),
        26_639 + 7_381 + 59 + 114
    );
}

#[test]
#[ignore = "needs ../shared"]
fn the_default_recipe_beats_the_baseline() {
    let result = run(&format!(
        "eval {DATA}/transactions --labels {DATA}/transactions/labels.csv.zst --json"
    ))
    .ok()
    .lines();
    for (level, baseline) in [0.81, 0.64].into_iter().enumerate() {
        let incidents = &result[0]["summary"]["slices"][0]["incidents"][level];
        assert!(
            incidents["hits"].as_f64().unwrap() > baseline * incidents["total"].as_f64().unwrap(),
            "{incidents}"
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn no_honest_use_of_a_bridge_is_malicious_and_a_real_fake_lock_is() {
    let honest = run(&format!("scan --json {DATA}/bridges/benign.jsonl.zst --fail-on malicious"))
        .ok()
        .lines();
    assert_eq!(honest.len(), 517);
    let attacks =
        run(&format!("scan --json --detector bridge {DATA}/bridges/attack.jsonl.zst")).ok().lines();
    let source_chain = column("bridges/labels.csv", "hash", ("category", "source-chain"));
    assert!(attacks.iter().any(|report| report["findings"][0]["kind"] == "fake-lock"
        && source_chain.iter().any(|hash| report["hash"] == *hash)));
}

#[test]
#[ignore = "needs ../shared"]
fn nomads_forgeries_are_found_and_its_honest_releases_are_not() {
    const FILE: &str = "bridges/nomad_withdrawal_events.csv.zst";
    let (lines, mut counts) =
        (run(&format!("reconcile --json {DATA}/{FILE}")).ok().lines(), HashMap::new());
    for (label, line) in column(FILE, "label", ("side", "release"))
        .iter()
        .zip(&lines)
        .filter(|(label, _)| !label.is_empty())
    {
        *counts.entry(format!("{label} {}", line["verdict"].as_str().unwrap())).or_insert(0) += 1;
    }
    assert_eq!(counts, [("attack malicious".into(), 382), ("benign benign".into(), 4482)].into());
}
