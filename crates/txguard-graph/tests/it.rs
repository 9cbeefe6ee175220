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

#[test]
fn the_heterogeneous_graph_is_as_counted_from_the_appendix() {
    use serde_json::json;
    use txguard_graph::hetero::{Detail, EdgeKind::*, Hetero, NodeKind};
    use txguard_trace::{Address, B256, CallKind, Flows, Names, TraceBuilder};

    // A token that loops once, logs a transfer twice, and calls a precompile.
    let [sender, token, payee] = [0xaa, 0xbb, 0xcc].map(Address::repeat_byte);
    let transfer =
        "ddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef".parse().unwrap();
    let mut builder = TraceBuilder::default();
    builder.enter(CallKind::Call).unwrap().from(sender).to(token).input(&[0xa9, 0x05, 0x9c, 0xbb]);
    builder.start_code();
    builder.end_block(&[0x60, 3, 0x56]);
    for _ in 0..2 {
        builder.jump(3);
        builder
            .log(
                token,
                &[transfer, sender.into_word(), payee.into_word()],
                &B256::with_last_byte(9)[..],
            )
            .unwrap();
        builder.end_block(&[0x5b, 0xa3, 0x57]);
    }
    builder.enter(CallKind::StaticCall).unwrap().to(Address::with_last_byte(1));
    builder.exit().unwrap();
    builder.exit().unwrap();
    let (trace, mut names) = (builder.finish().unwrap(), Names::default());
    names.add_token(token, "Coin (old)");
    let export = |detail| Hetero::new(&trace, &Flows::of(&trace), &names, detail).to_pyg();

    let graph = export(Detail::BasicBlocks);
    assert_eq!(graph["node_type"], json!([0, 1, 0, 2, 3, 3]));
    assert_eq!(
        graph["edge_type"],
        json!([Transaction, TokenTransfer, Emit, Select, Jump, Jump].map(|kind| kind as u8))
    );
    assert_eq!(graph["edge_index"], json!([[0, 0, 5, 1, 4, 5], [1, 2, 3, 4, 5, 5]]));
    assert_eq!(graph["edge_name"], json!(["transfer", "coin", null, "transfer", null, null]));
    let columns = graph["x"]["indices"][1].as_array().unwrap();
    let opcodes =
        [0x57, 0x5b, 0xa3].map(|opcode| json!(NodeKind::Block.first_column() + 3 + opcode));
    assert_eq!(columns[columns.len() - 3..], opcodes);
    assert_eq!(export(Detail::Calls)["edge_index"], json!([[0, 0, 1], [1, 2, 3]]));
}
