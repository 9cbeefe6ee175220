//! The text encoders beside transformers. Both sides download them from the Hugging Face hub.

use anyhow::{Result, ensure};
use serde_json::json;
use txguard::model::{
    Device,
    pretrain::{EncoderSource, TextEncoder},
};

use crate::{consume, data, python, race, text};

#[derive(serde::Deserialize)]
struct Peer {
    vectors: Vec<Vec<f32>>,
    seconds: f64,
}

pub(crate) fn run() -> Result<()> {
    let table = text(&data("text/comments.jsonl.zst"))?;
    let comment = |line| {
        Some(serde_json::from_str::<serde_json::Value>(line).ok()?["comment"].as_str()?.to_owned())
    };
    let texts: Vec<_> = table.lines().step_by(1000).filter_map(comment).collect();
    // CodeBERT is a RoBERTa.
    for name in [EncoderSource::SMALL, "FacebookAI/roberta-base"] {
        let peer: Peer =
            python("encoders.py", &[name.as_ref()], json!(texts).to_string().as_bytes())?;
        let encoder = TextEncoder::load(&EncoderSource::new(name), Device::Cpu)?;
        let ours =
            texts.iter().map(|text| encoder.embed(text)).collect::<Result<Vec<_>, _>>()?.concat();
        let theirs = peer.vectors.concat();
        let error = ours.iter().zip(&theirs).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        ensure!(ours.len() == theirs.len() && error < 1e-4, "{name} differs by {error}");
        let [seconds] = race(2, [&mut || consume(texts.iter().map(|text| encoder.embed(text)))]);
        let [ours, theirs] =
            [seconds, peer.seconds].map(|seconds| 1e3 * seconds / texts.len() as f64);
        println!(
            "{name}: {ours:.1} ms a comment against {theirs:.1}, {:.2}x; differs by {error:.0e} at most",
            theirs / ours
        );
    }
    Ok(())
}
