//! `pretrain`, and what uses its weights.

use std::{fs, process::Stdio, time::Duration};

use serde_json::json;

use crate::{
    Scratch, command,
    research::{ATTACK_AND_SWAP, own_data},
    run,
};

/// The command, with a tiny encoder and Sourcify's kind of metadata.
fn pretrain(scratch: &Scratch, out: &str) -> String {
    let metadata = json!({"metadata": {"output": {"devdoc": {"methods": {"attack()": {"details": "Moves tokens."}}}}}});
    let (comments, out) = (scratch.write("metadata.json", metadata.to_string()), scratch.path(out));
    format!(
        "pretrain examples/traces --comments {comments} --encoder crates/txguard-model/tests/reference/bert --out {out}"
    )
}

#[test]
fn a_killed_run_resumes_to_the_same_weights() {
    let scratch = Scratch::new();
    let [whole, killed] = ["whole", "killed"]
        .map(|out| pretrain(&scratch, out) + " --epochs 12 --checkpoint-every 0");
    run(&whole).ok();
    let mut child = command(&killed).stderr(Stdio::null()).spawn().unwrap();
    let has_checkpoint = || {
        let runs = fs::read_dir(scratch.path("killed.work")).into_iter().flatten().flatten();
        runs.into_iter().any(|run| run.path().join("checkpoint.safetensors").exists())
    };
    while !has_checkpoint() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    run(&killed).ok();
    assert!(fs::read(scratch.path("whole")).unwrap() == fs::read(scratch.path("killed")).unwrap());
}

#[test]
fn own_weights_serve_few_shot_training_and_the_experiments() {
    let scratch = Scratch::new();
    let (data, weights, model) =
        (own_data(&scratch), scratch.path("weights"), scratch.path("model.json"));
    run(&(pretrain(&scratch, "weights") + " --epochs 2")).ok();
    let options =
        format!("--weights {weights} --ablate {weights}.work --least-attacks 4 --repeats 5");
    let tables = run(&format!("eval prets {data} {options} --json")).ok().lines();
    let rows = tables[0]["bands"][0]["supervised"].as_array().unwrap();
    assert_eq!(rows.len(), 3 * 7);
    // Each of the four reentrancy incidents is tested once.
    assert_eq!(
        [&rows[0]["auc"][0], &rows[0]["categories"][1]["true_positives"]],
        [&json!(1.0), &json!(4)]
    );

    let recipe = "--features transformer --classifier forest --by-category --plain --folds 2";
    run(&format!("train {data} {recipe} --weights {weights} --out {model}")).ok();
    fs::remove_file(weights).unwrap();
    let reports = run(&format!("scan --json --model {model} {ATTACK_AND_SWAP}")).ok().lines();
    assert_eq!(
        [&reports[0]["findings"][0]["kind"], &reports[1]["verdict"]],
        ["reentrancy", "benign"]
    );
}

#[test]
fn an_anomaly_is_suspicious_and_no_more() {
    let scratch = Scratch::new();
    let made = |n: usize| {
        json!({
            "type": "CREATE",
            "to": format!("0x{n:040x}"),
            "value": "0xffffffffffffffffff",
            "calls": [{"type": "SELFDESTRUCT", "to": format!("0x{:040x}", 999), "value": "0xffffffffffffffffff"}],
        })
    };
    let odd = json!({
        "type": "CREATE",
        "from": format!("0x{:040x}", 999),
        "to": format!("0x{:040x}", 998),
        "calls": (300..600).map(made).collect::<Vec<_>>(),
    });
    let odd = scratch.write("odd.json", odd.to_string());
    let reports =
        run(&format!("scan --json --detector anomaly {odd} examples/traces/ordinary/payment.json"))
            .ok()
            .lines();
    assert_eq!(
        [&reports[0]["verdict"], &reports[0]["findings"][0]["kind"], &reports[1]["verdict"]],
        ["suspicious", "anomaly", "benign"]
    );
}

#[test]
fn a_missing_device_or_encoder_stops_it_before_any_work() {
    let scratch = Scratch::new();
    let no_gpu = run(&(pretrain(&scratch, "out") + " --device cuda:99"));
    assert!(
        no_gpu.status == 2 && no_gpu.err.contains("cannot use the device cuda:99"),
        "{}",
        no_gpu.err
    );
    let no_encoder = run(&pretrain(&scratch, "out").replace("reference/bert", "nothing"));
    assert!(no_encoder.err.contains("neither a folder nor a name"), "{}", no_encoder.err);
    assert!(!fs::exists(scratch.path("out.work")).unwrap());
}

#[test]
fn graphs_take_names_from_a_file() {
    let scratch = Scratch::new();
    let names = scratch.write("names.txt", "0x82661dc4\tsplitDAO(uint256,address)\r\n");
    let call = scratch.write("call.json", r#"{"type": "CALL", "input": "0x82661dc4"}"#);
    let graph = &run(&format!("graphs {call} --names {names}")).ok().lines()[0];
    assert_eq!(
        [&graph["edge_name"], &graph["edge_index"]],
        [&json!(["split dao"]), &json!([[0], [1]])]
    );
}
