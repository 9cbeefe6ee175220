//! The ways in which nodes and chains differ.

use serde_json::json;
use txguard_trace::{Address, Asset, B256, CallKind, Failure, Flows, Trace, U256};

use crate::{account, read_all, trace};

#[test]
fn the_old_tracer_omits_a_self_destructs_fields() {
    let trace = trace(
        json!({"type": "CALL", "to": account(2), "time": "1.2ms", "calls": [{"type": "SELFDESTRUCT"}]}),
    );
    let last = trace.frames().last().unwrap();
    assert_eq!(
        (last.kind(), last.from(), last.to()),
        (CallKind::SelfDestruct, Some(account(2)), None)
    );
    assert!(!trace.coverage().values && !trace.coverage().logs);
}

#[test]
fn no_logs_recorded_is_not_no_logs_emitted() {
    assert!(!trace(json!({"type": "CALL", "input": "0x01"})).coverage().logs);
    assert!(trace(json!({"type": "CALL", "logs": []})).coverage().logs);
    assert!(trace(json!({"type": "CALL", "gasUsed": "0x5208"})).coverage().logs);
    assert!(trace(json!({"trace": {"type": "CALL"}, "receipt": {"logs": []}})).coverage().logs);
}

#[test]
fn delegate_calls_written_as_calls_are_recognised_and_move_nothing() {
    let [user, proxy, code, payee] = [1, 2, 3, 4].map(account);
    let inner = json!({"type": "CALL", "from": proxy, "to": payee, "value": "0x0"});
    let delegate =
        json!({"type": "CALL", "from": proxy, "to": code, "value": "0x7", "calls": [inner]});
    let trace = trace(
        json!({"type": "CALL", "from": user, "to": proxy, "value": "0x7", "calls": [delegate]}),
    );
    assert_eq!(
        trace.frames().map(|f| f.kind()).collect::<Vec<_>>(),
        [CallKind::Call, CallKind::DelegateCall, CallKind::Call]
    );
    assert!(!trace.coverage().call_kinds);
    assert_eq!(Flows::of(&trace).transfers().len(), 1);
}

#[test]
fn a_flat_calls_result_does_not_name_its_callee() {
    let call = json!({"type": "call", "action": {"to": account(2)}, "result": {"address": Address::ZERO}, "traceAddress": []});
    assert_eq!(trace(json!([call])).root().unwrap().to(), Some(account(2)));
}

#[test]
fn a_revert_reason_is_decoded() {
    let output = format!("0x08c379a0{:064x}{:064x}{:0<64}", 32, 2, "6e6f");
    let trace = trace(json!({"type": "CALL", "error": "Revert", "output": output}));
    let root = trace.root().unwrap();
    assert_eq!((root.failure(), root.revert_reason()), (Some(Failure::Reverted), Some("no")));
}

#[test]
fn a_receipts_status_fails_a_trace_without_errors() {
    let call = json!({"type": "CALL", "from": account(1), "to": account(2), "value": "0x1"});
    let trace = trace(json!({"trace": call, "receipt": {"status": "0x0", "logs": []}}));
    assert!(trace.reverted() && Flows::of(&trace).transfers().is_empty());
}

#[test]
fn arbitrum_moves_value_outside_the_evm() {
    let trace = trace(json!({
        "type": "CALL", "from": account(1), "to": account(2), "value": "0x0",
        "beforeEVMTransfers": [
            {"purpose": "deposit", "from": null, "to": account(0xab).to_checksum(None), "value": "0x9"},
            {"purpose": "feePayment", "from": account(1), "to": null, "value": "0x1"},
        ],
        "calls": [{"type": "INVALID", "from": account(3), "to": account(4), "value": "0x5"}],
    }));
    let moved: Vec<_> =
        Flows::of(&trace).transfers().iter().map(|t| (t.from, t.to, t.amount.to::<u8>())).collect();
    assert_eq!(moved, [(Address::ZERO, account(0xab), 9), (account(3), account(4), 5)]);
}

#[test]
fn an_op_stack_mint_survives_failure() {
    let deposit =
        json!({"hash": B256::repeat_byte(7), "from": account(1), "type": "0x7e", "mint": "0x64"});
    let call = json!({"type": "CALL", "from": account(1), "to": account(2), "value": "0x64", "error": "execution reverted"});
    let trace = trace(
        json!({"chainId": 10, "block": {"transactions": [deposit]}, "callTracer": [{"result": call}]}),
    );
    let flows = Flows::of(&trace);
    let [mint] = flows.transfers() else { panic!("{flows:?}") };
    assert_eq!((mint.asset, mint.to, mint.amount), (Asset::Native, account(1), U256::from(100)));
    assert_eq!((trace.tx().chain_id, trace.tx().hash), (Some(10), Some(B256::repeat_byte(7))));
}

#[test]
fn polygon_adds_logs_and_a_transaction_that_it_does_not_trace() {
    let log = |emitter| json!({"address": account(emitter), "topics": [], "data": "0x"});
    let receipt = |hash, from: Address, logs| json!({"transactionHash": B256::repeat_byte(hash), "from": from, "logs": logs});
    let block = json!({
        "callTracer": [{"result": {"type": "CALL", "from": account(1), "to": account(2), "logs": [log(2)]}}],
        "receipts": [receipt(1, account(1), vec![log(2), log(0x10)]), receipt(2, Address::ZERO, vec![log(3)])],
    });
    let traces: Vec<_> = read_all(block.to_string()).into_iter().map(Result::unwrap).collect();
    assert_eq!(
        traces[0].logs().map(|log| log.frame().is_some()).collect::<Vec<_>>(),
        [true, false]
    );
    assert_eq!((traces.len(), traces[1].coverage().calls, traces[1].logs().len()), (2, false, 1));
}

#[test]
fn a_batch_of_replies_joins_a_trace_to_its_receipt() {
    let hash = B256::repeat_byte(9);
    let receipt = json!({
        "transactionHash": hash,
        "from": account(1),
        "logs": [{"address": account(2), "topics": [], "data": "0x"}],
    });
    let trace = trace(json!([
        {"jsonrpc": "2.0", "id": 2, "result": receipt},
        {"jsonrpc": "2.0", "id": 1, "result": {"type": "CALL", "from": account(1), "to": account(2)}},
    ]));
    assert_eq!((trace.tx().hash, trace.frames().len(), trace.logs().len()), (Some(hash), 1, 1));
}

#[test]
fn files_as_people_save_them_read_the_same() {
    use std::io::{Read, Write};
    let call =
        json!({"type": "CALL", "from": account(0xab), "input": "0xabcdef01", "value": "0xff"});
    let (clean, expected) = (format!("{call}\n{call}\n"), trace(call.clone()));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(clean.as_bytes()).unwrap();
    let files = [
        format!("\u{feff}{call}\r\n\r\n{call}").into_bytes(),
        format!("{call:#}\n{call:#}\n").into_bytes(),
        format!("[\n{call},\n{call}\n]").into_bytes(),
        format!("{{\"result\":[\n{call},\n{call}]}}").into_bytes(),
        format!("{call} {call}").into_bytes(),
        clean.replace("0x", "0X").replace("ab", "AB").replace("CALL", "Call").into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        zstd::encode_all(clean.as_bytes(), 1).unwrap(),
        gzip.finish().unwrap(),
    ];
    for (index, file) in files.into_iter().enumerate() {
        let mut text = Vec::new();
        txguard_trace::files::decode(std::io::Cursor::new(file))
            .unwrap()
            .read_to_end(&mut text)
            .unwrap();
        let traces: Vec<Trace> = read_all(text).into_iter().map(Result::unwrap).collect();
        assert_eq!(traces, [expected.clone(), expected.clone()], "file {index}");
    }
}
