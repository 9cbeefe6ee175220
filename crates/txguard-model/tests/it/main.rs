//! The transformer on the project's simulated transactions.
#![allow(clippy::unwrap_used)]

mod files;
mod reference;
mod training;

use std::path::{Path, PathBuf};

use txguard_graph::hetero::{Detail, Hetero};
use txguard_model::{
    Device, Settings, Shape,
    pretrain::{EncoderSource, Example, Examples, TextEncoder, Writer},
};
use txguard_trace::{CallKind, Flows, Names, Trace, TraceBuilder};

const TINY: Settings = Settings {
    shape: Shape { blocks: 2, width: 8, heads: 2, hidden: 8, embedding: 4 },
    batch: 4,
    epochs: 3,
    learning_rate: 1e-2,
    ..Settings::SMALL
};

fn path(within: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(within)
}

fn graph(trace: &Trace) -> Hetero {
    Hetero::new(trace, &Flows::of(trace), &Names::default(), Detail::BasicBlocks)
}

/// Five samples, and a loop of basic blocks.
fn graphs() -> Vec<Hetero> {
    let names = [
        "attacks/reentrancy",
        "attacks/price-manipulation",
        "attacks/call-injection",
        "ordinary/swap",
        "ordinary/payment",
    ];
    let read = |name| std::fs::read(path(&format!("../../examples/traces/{name}.json"))).unwrap();
    let mut traces = names.map(|name| Trace::from_json(read(name)).unwrap()).to_vec();
    let mut builder = TraceBuilder::default();
    builder.enter(CallKind::Call).unwrap().input(&[0xa9, 0x05, 0x9c, 0xbb]);
    builder.start_code();
    for (code, next) in
        [(&[0x60, 3, 0x56][..], 3), (&[0x5b, 0x01, 0x57], 3), (&[0x5b, 0x01, 0x57], 6)]
    {
        builder.end_block(code);
        builder.jump(next);
    }
    builder.end_block(&[0x00]);
    builder.exit().unwrap();
    traces.push(builder.finish().unwrap());
    traces.iter().map(graph).collect()
}

fn encoder(name: &str, device: Device) -> TextEncoder {
    let folder = path("tests/reference").join(name);
    TextEncoder::load(&EncoderSource::new(folder.to_str().unwrap()), device).unwrap()
}

/// Each graph ten times, all but one with a comment of its own.
fn examples(folder: &Path) -> Examples {
    let mut writer = Writer::new(folder, encoder("bert", Device::Cpu), "tests".into()).unwrap();
    let comments = [
        Some("transfer"),
        Some("swap tokens"),
        Some("moves"),
        Some("exact"),
        None,
        Some("to a recipient"),
    ];
    for (graph, comment) in graphs().into_iter().zip(comments).cycle().take(60) {
        let comment = comment.map(Into::into);
        writer
            .add(Example { graph, variants: Vec::new(), detailed: None, function: None, comment })
            .unwrap();
    }
    writer.finish().unwrap()
}

#[track_caller]
fn assert_close(ours: &[f32], theirs: &[f32], what: &str) {
    let error = ours.iter().zip(theirs).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
    let size = theirs.iter().map(|value| value.abs()).fold(0.1, f32::max);
    assert!(
        ours.len() == theirs.len() && error < 1e-4 * size,
        "{what} is off by {error} in {size}"
    );
}
