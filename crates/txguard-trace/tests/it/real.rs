//! Real nodes' replies, from the reference data beside the checkout.

use std::{collections::HashMap, fs, io::Read, path::PathBuf};

use serde_json::Value;
use txguard_trace::{Error, Trace};

fn data(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(path)
}

fn unpack(path: &str) -> Vec<u8> {
    let mut text = Vec::new();
    txguard_trace::files::open(data(path)).unwrap().read_to_end(&mut text).unwrap();
    text
}

fn read(text: &[u8], name: &str) -> Vec<Trace> {
    txguard_trace::read(text)
        .map(|trace| trace.unwrap_or_else(|error| panic!("{name}: {error}")))
        .collect()
}

#[test]
#[ignore = "needs ../shared"]
fn counts_match_the_index() {
    let mut checked = 0;
    for row in csv::Reader::from_path(data("node-replies/index.csv")).unwrap().deserialize() {
        let row: HashMap<String, String> = row.unwrap();
        let (file, pointer) = (&row["file"], &row["payload_pointer"]);
        if ["prestate", "prestate-diff", "simulate-v1"].contains(&row["format"].as_str()) {
            continue;
        }
        let text = fs::read_to_string(data("node-replies").join(file)).unwrap();
        let (text, pointer) = match pointer.strip_prefix("<< ") {
            Some(pointer) => {
                (text.lines().find_map(|line| line.strip_prefix("<< ")).unwrap(), pointer)
            }
            None => (text.as_str(), pointer.as_str()),
        };
        let whole: Value = serde_json::from_str(text).unwrap();
        checked += 1;
        if row["shape"] == "error" {
            let error = Trace::from_json(whole[0]["response"].to_string()).unwrap_err();
            assert!(
                matches!(error.cause(), Error::Node { code: Some(-32000), .. }),
                "{file}: {error}"
            );
            continue;
        }
        let text = whole.pointer(pointer).unwrap().to_string();
        let traces = match row["format"].as_str() {
            "struct-logs" => {
                txguard_trace::read_struct_logs(text.as_bytes(), &[], Default::default())
                    .into_iter()
                    .map(Result::unwrap)
                    .collect()
            }
            _ => read(text.as_bytes(), file),
        };
        // The index counts a LOG step that ran out of gas.
        let unemitted = usize::from(file.ends_with("debug_traceTransaction_120.json"));
        // In struct logs it counts only the frames that ran code.
        let frames = |trace: &Trace| {
            trace
                .execution()
                .map_or(trace.frames().len(), |execution| execution.entries().len().max(1))
        };
        let sum = |count: fn(&Trace) -> usize| traces.iter().map(count).sum::<usize>();
        let counts = [sum(|_| 1), sum(frames), sum(|t| t.logs().len()) + unemitted]
            .map(|count| count.to_string());
        assert_eq!(
            counts,
            ["transactions", "call_frames", "logs"].map(|column| row[column].clone()),
            "{file}"
        );
    }
    assert_eq!(checked, 87);
}

#[test]
#[ignore = "needs ../shared"]
fn whole_blocks_are_joined_with_their_receipts() {
    let manifest: Vec<Value> =
        serde_json::from_slice(&unpack("node-replies/blocks/manifest.json")).unwrap();
    for block in manifest.iter().filter(|block| block["txsByPart"].get("structLogs").is_none()) {
        let file = block["file"].as_str().unwrap();
        let text = unpack(&format!("node-replies/blocks/{file}"));
        let traces = read(&text, file);
        assert_eq!(traces.len(), block["txs"], "{file}");
        assert!(
            traces.iter().all(|trace| trace.tx().hash.is_some()
                && trace.tx().block_number == block["number"].as_u64()),
            "{file}"
        );
        let whole: Value = serde_json::from_slice(&text).unwrap();
        for (trace, receipt) in
            traces.iter().zip(whole["receipts"].as_array().into_iter().flatten())
        {
            assert_eq!(trace.tx().hash.unwrap().to_string(), receipt["transactionHash"], "{file}");
            assert_eq!(trace.logs().len(), receipt["logs"].as_array().unwrap().len(), "{file}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn records_have_their_labelled_frame_counts_and_write_back() {
    let labels = unpack("transactions/labels.csv.zst");
    let rows = csv::Reader::from_reader(&labels[..])
        .into_deserialize::<HashMap<String, String>>()
        .map(Result::unwrap);
    let mut frames: HashMap<_, usize> =
        rows.map(|row| (row["hash"].clone(), row["frames"].parse().unwrap())).collect();
    for file in [
        "attacks",
        "reproductions",
        "benign-replayed",
        "benign-traced",
        "benign-random",
        "benign-victims",
        "scam-examples",
    ] {
        for trace in read(&unpack(&format!("transactions/{file}.jsonl.zst")), file) {
            let name = trace
                .tx()
                .hash
                .map(|hash| hash.to_string())
                .or(trace.tx().id.clone().map(Into::into))
                .unwrap();
            assert_eq!(frames.remove(&name), Some(trace.frames().len()), "{name}");
            let mut line = Vec::new();
            trace.write_record(&mut line).unwrap();
            let again = Trace::from_json(line).unwrap();
            assert!(
                again.frames().eq(trace.frames()) && again.logs().len() == trace.logs().len(),
                "{name}"
            );
        }
    }
    assert!(frames.is_empty());
}
