//! Training and evaluation.

use serde_json::json;
use txguard_solidity::{
    Auditor, Error, Model, Settings,
    lab::{Baseline, Corpus, Plan},
};

use crate::BANK;

/// Contracts that differ in their checks, and whose label is whether the write follows the call.
fn corpus() -> Corpus {
    let record = |n: usize| {
        let checks = ["require(now > 5);", "require(owed[tx.origin] < 9);", "count++;"];
        let checks: String = (0..3).map(|digit| checks[n / 2 / 3_usize.pow(digit) % 3]).collect();
        let mut steps = ["owed[msg.sender] = 0;", "msg.sender.call.value(due)();"];
        steps.rotate_left(n % 2);
        let source = format!(
            "contract C {{ uint count; mapping(address => uint) owed;
            function f() {{ uint due = owed[msg.sender]; {checks} {} }} }}",
            steps.concat()
        );
        format!(
            "{}\n",
            json!({"id": n.to_string(), "source": source, "label": n % 2, "group": (n / 2).to_string()})
        )
    };
    let mut corpus = Corpus::default();
    assert!(corpus.read("made", (0..54).map(record).collect::<String>().as_bytes()).is_empty());
    corpus
}

fn small() -> Settings {
    Settings {
        dimensions: 8,
        hidden: 8,
        batch: 16,
        epochs: 12,
        learning_rate: 0.03,
        ..Settings::default()
    }
}

#[test]
fn the_network_learns_the_order_of_call_and_write() {
    let baseline = (0..10)
        .map(|id| (id.to_string(), Baseline { reentrant: true, ..Baseline::default() }))
        .collect();
    let evaluation = corpus()
        .evaluate(&Plan { settings: small(), folds: 2, baseline, ..Plan::default() })
        .unwrap();
    assert_eq!(evaluation.network.len(), 4);
    assert!(evaluation.network.iter().all(|row| row.auc.unwrap() > 0.95), "{evaluation}");
    let all =
        |detector| evaluation.audit.iter().find(|row| row.detector == detector).unwrap().confusion;
    assert_eq!((all("audit").true_positives, all("audit").true_negatives), (5, 5));
    assert_eq!((all("baseline").true_positives, all("baseline").false_positives), (5, 5));
}

#[test]
fn a_seed_fixes_the_model_and_it_survives_saving() {
    let train = |seed| corpus().train(&Settings { epochs: 1, seed, ..small() }).unwrap();
    let (model, bytes) = (train(1), train(1).to_bytes().unwrap());
    assert_eq!(model.to_bytes().unwrap(), bytes);
    assert_ne!(train(2).to_bytes().unwrap(), bytes);
    let [before, after] = [model, Model::from_bytes(&bytes).unwrap()]
        .map(|model| Auditor::new(model).audit_source("", BANK));
    assert_eq!(before, after);
}

#[test]
fn a_bad_record_is_named_and_one_label_is_too_little() {
    let (mut corpus, good) = (Corpus::default(), json!({"source": BANK, "label": true}));
    let errors =
        corpus.read("", format!("{good}\r\n\n{{\"source\": \"\", \"label\": 7}}").as_bytes());
    assert!(matches!(errors[..], [Error::Record { line: 3, .. }]));
    assert!(matches!(corpus.train(&small()), Err(Error::TooLittle)));
}
