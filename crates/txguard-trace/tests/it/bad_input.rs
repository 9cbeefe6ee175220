//! Bad input names its place and cause, and costs nothing else.

use std::io::{BufReader, Read};

use serde_json::json;
use txguard_trace::{B256, Batches, Error, Limit, Limits, Reader, Trace};

use crate::read_all;

const GOOD: &str = r#"{"type":"CALL"}"#;

fn messages(results: impl IntoIterator<Item = Result<Trace, Error>>) -> Vec<String> {
    results
        .into_iter()
        .map(|result| result.map_or_else(|error| error.to_string(), |_| "ok".into()))
        .collect()
}

fn streamed(reader: impl Read, limits: Limits) -> Vec<String> {
    let traces = |batch: Result<txguard_trace::Batch, _>| {
        batch.map_or_else(|error| vec![Err(error)], |batch| batch.traces().collect())
    };
    messages(
        Batches::new(BufReader::new(reader), Reader { limits, foreign: None }).flat_map(traces),
    )
}

fn nested(depth: usize) -> String {
    format!("{}{GOOD}{}", r#"{"type":"CALL","calls":["#.repeat(depth), "]}".repeat(depth))
}

#[test]
fn each_fault_has_its_message() {
    for (bad, message) in [
        (r#"{"type":"CALL","calls":["#, "column 25: the JSON is cut short"),
        (r#"{"type":"CALL","input":"0xzz"}"#, "column 24: `input` is not hex data"),
        (r#"{"type":"CALL","input":"0x123"}"#, "column 24: `input` is not hex data"),
        (r#"{"type":"CALL","to":"0x12"}"#, "column 21: `to` is not an address of 40 hex digits"),
        (r#"{"type":"CALL","value":-1}"#, "column 24: `value` is not a number of at most 256 bits"),
        (
            r#"{"type":"CALL","calls":[{}]}"#,
            "column 27: the calls do not form a tree: a frame has no `type`",
        ),
        (r#"{"name":"package"}"#, "column 1: not a call trace, a receipt or a txguard record"),
        ("Exported traces", "column 1: invalid JSON: expected a value"),
        (
            r#"{"id":1,"result":null}"#,
            "column 23: the node answered null: it does not have this transaction or block",
        ),
        (
            r#"{"error":{"code":-3,"message":"no\u001b"}}"#,
            r#"column 10: the node answered with error -3: "no\u{1b}""#,
        ),
        (
            r#"[{"type":"call","action":{},"traceAddress":[0]}]"#,
            "column 2: the calls do not form a tree: a `traceAddress` is repeated or has no parent",
        ),
    ] {
        let text = format!("{GOOD}\n{bad}\n{GOOD}\n");
        let expected = ["ok", &format!("line 2, {message}"), "ok"];
        assert_eq!(messages(read_all(&text)), expected);
        assert_eq!(streamed(text.as_bytes(), Limits::default()), expected);
    }
}

#[test]
fn one_bad_transaction_leaves_its_block() {
    let [a, b, c] = [1, 2, 3].map(B256::repeat_byte);
    let flat = |hash, input| json!({"type": "call", "action": {"input": input}, "traceAddress": [], "transactionHash": hash});
    let entry = |hash, input| json!({"txHash": hash, "result": {"type": "CALL", "input": input}});
    for block in [
        json!([flat(a, "0x"), flat(b, "0xq"), flat(c, "0x")]),
        json!([entry(a, "0x"), entry(b, "0xq"), entry(c, "0x")]),
        json!([entry(a, "0x"), {"txHash": b, "error": "execution timeout"}, entry(c, "0x")]),
    ] {
        let hashes: Vec<_> = read_all(block.to_string())
            .into_iter()
            .map(|r| r.map(|t| t.tx().hash).map_err(|e| e.hash()))
            .collect();
        assert_eq!(hashes, [Ok(Some(a)), Err(Some(b)), Ok(Some(c))]);
    }
}

#[test]
fn the_deepest_trace_fits_a_small_stack_and_a_deeper_one_is_refused() {
    let work = || {
        let trace = Trace::from_json(nested(1024)).unwrap();
        assert_eq!(trace.frames().last().unwrap().depth(), 1024);
        trace.write_record(std::io::sink()).unwrap();
        assert!(format!("{trace:?}").len() > 1024);
        for depth in [1025, 500_000] {
            let error = Trace::from_json(nested(depth)).unwrap_err();
            assert!(
                matches!(error.cause(), Error::Limit { limit: Limit::Depth, max: 1024 }),
                "{error}"
            );
        }
        assert!(Trace::from_json("[".repeat(500_000) + &"]".repeat(500_000)).is_err());
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_record_past_the_size_limit_is_skipped_in_a_stream() {
    let limits = Limits { record_bytes: 1000, ..Limits::default() };
    for size in [1000, 1_000_000] {
        let large = json!({"type": "CALL", "input": "00".repeat(size)});
        for (large, lines) in [(large.to_string(), 1), (format!("{large:#}"), 4)] {
            let text = format!("{GOOD}\n{large}\n{GOOD}\nx\n");
            let after = format!("line {}, column 1: invalid JSON: expected a value", 3 + lines);
            let expected = [
                "ok",
                "line 2, column 1: past the limit of 1000 bytes in a record (record-bytes)",
                "ok",
                &after,
            ];
            assert_eq!(streamed(text.as_bytes(), limits), expected);
            assert_eq!(messages(Reader { limits, foreign: None }.read(text.as_bytes())), expected);
        }
    }
}

#[test]
fn an_endless_record_is_given_up() {
    let errors =
        streamed(std::io::repeat(b'0'), Limits { record_bytes: 1000, ..Limits::default() });
    assert!(errors.len() == 2 && errors[1].contains("does not end"), "{errors:?}");
}

#[test]
fn lines_are_counted_across_batches() {
    let text = format!("{}oops\n", format!("{GOOD}\n").repeat(100_000));
    let results = streamed(text.as_bytes(), Limits::default());
    assert_eq!(results.len(), 100_001);
    assert!(results[100_000].starts_with("line 100001,"));
}

#[test]
fn broken_struct_logs_cost_no_other_line() {
    let steps = json!({"structLogs": [{"pc": 0, "op": "STOP", "depth": 1}]});
    let good = json!({"error": null, "result": steps});
    let read = |text: String| {
        messages(txguard_trace::read_struct_logs(text.as_bytes(), &[], Limits::default()))
    };
    for (bad, message) in [
        (r#"{"structLogs":[{"pc":0,"op":"ST"#, "column 31: the JSON is cut short"),
        (r#"{"structLogs":["#, "column 15: the JSON is cut short"),
        (r#"{"structLogs":[{"pc":0}]}"#, "missing field `op`"),
        (r#"{"result":null,"error":"no"}"#, r#"column 1: the node answered with an error: "no""#),
    ] {
        let results = read(format!("\n{good}\r\n{bad}\n{good:#}\n\n{good}"));
        assert_eq!([&results[..1], &results[2..]].concat(), ["ok"; 3], "{results:?}");
        assert!(results[1].starts_with("line 3,") && results[1].ends_with(message), "{results:?}");
    }
    let line = good.to_string();
    for cut in 1..line.len() {
        let results = read(format!("{line}\n{}\n{line}\n", &line[..cut]));
        let [.., error, last] = &results[..] else { panic!("{results:?}") };
        assert!(error.starts_with("line 2,") && last == "ok", "{results:?}");
    }
}
