//! Both graphs of one small transaction.
#![allow(clippy::unwrap_used)]

use serde_json::{Value, json};
use txguard_graph::{money, to_json, xteg};
use txguard_trace::{Address, B256, Flows, Trace, U256};

/// A user has a router pull a token twice, and gets a refund.
fn swap(logs_in_receipt: bool) -> Trace {
    let [user, router, token] = [1, 2, 3].map(Address::repeat_byte);
    let transfer = "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef";
    let log = json!({"address": token, "topics": [transfer, user.into_word(), router.into_word()], "data": B256::from(U256::from(5))});
    let pull = json!({"type": "CALL", "to": token, "input": "0x23b872dd", "logs": (!logs_in_receipt).then_some([&log])});
    let refund = json!({"type": "CALL", "to": user, "value": 1});
    let root = json!({"type": "CALL", "from": user, "to": router, "input": "0x11223344", "calls": [pull, pull, refund]});
    Trace::from_json(json!({"trace": root, "receipt": {"logs": [log, log]}}).to_string()).unwrap()
}

fn edges(graph: &Value) -> Vec<String> {
    graph["edges"]
        .as_array()
        .unwrap()
        .iter()
        .map(|edge| format!("{}>{}", edge["source"], edge["target"]))
        .collect()
}

#[test]
fn an_xteg_has_a_node_for_each_account_function_and_event() {
    let graph = to_json(&xteg::build(&swap(false))).unwrap();
    let types: Vec<_> =
        graph["nodes"].as_array().unwrap().iter().map(|node| &node["data"]["type"]).collect();
    assert_eq!(types, ["account", "function", "function", "event"]);
    assert_eq!(edges(&graph), ["0>1", "1>2", "1>2", "1>0", "2>3", "2>3"]);
    assert_eq!([&graph["edges"][0]["data"], &graph["edges"][5]["data"]], ["CALL", "EMIT"]);
    assert_eq!(to_json(&xteg::build(&swap(true))).unwrap(), graph);
}

#[test]
fn the_money_flow_joins_addresses() {
    let trace = swap(false);
    let graph = to_json(&money::build(&trace, &Flows::of(&trace))).unwrap();
    assert_eq!(edges(&graph), ["0>1", "1>2", "1>2", "1>0", "0>1", "0>1"]);
    assert_eq!(graph["edges"][5]["data"]["amount"], "0x5");
}
