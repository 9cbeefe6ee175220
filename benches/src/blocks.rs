//! The graph transformer on whole blocks, and on the largest graph that the data gives.

use std::fs;

use anyhow::{Context, Result};
use txguard::{
    Trace,
    evm::{Replayable, read_replayable_in_detail},
    graph::hetero::{Detail, Hetero},
    model::{Device, Settings, Transformer, pretrain::Trainer},
    trace::{Flows, Names, files::Inputs},
};

use crate::{consume, data, prets::examples, race, text};

fn graph(trace: &Trace) -> Hetero {
    Hetero::new(trace, &Flows::of(trace), &Names::default(), Detail::BasicBlocks)
}

pub(crate) fn run() -> Result<()> {
    let paper = Trainer::new(&examples()?, Settings::PAPER, Device::Cpu)?.transformer()?;
    let presets = [("small", Transformer::shipped()?), ("paper", paper)];

    let (mut inputs, mut all) = (Inputs::new([data("transactions"), data("replayable")]), None);
    inputs.reader.foreign = Some(read_replayable_in_detail);
    let keep = |largest: &mut Option<Hetero>, next| {
        *largest = largest.take().into_iter().chain(next).max_by_key(Hetero::size);
    };
    inputs.process(
        |largest, trace| keep(largest, trace.ok().as_ref().map(graph)),
        |largest| {
            keep(&mut all, largest);
            anyhow::Ok(())
        },
    )?;
    let largest = all.context("no graph")?;
    println!(
        "the largest graph: {} nodes and {} edges",
        largest.nodes().len(),
        largest.edges().len()
    );
    for (name, transformer) in &presets {
        // Linux's way to reset the peak.
        fs::write("/proc/self/clear_refs", "5")?;
        transformer.embed([&largest])?;
        let status = fs::read_to_string("/proc/self/status")?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default();
        println!("  {name}: the process peaks at {}", peak.trim());
    }

    // The paper's blocks are Ethereum's of 2024.
    let mut blocks = Vec::new();
    for entry in data("replayable/blocks").read_dir()? {
        let file: Replayable = serde_json::from_str(&text(&entry?.path())?)?;
        if file.chain_id.to::<u64>() == 1 && file.block.header.number.to::<u64>() > 18_908_895 {
            blocks.push(file);
        }
    }
    blocks.sort_by_key(|file| file.block.header.number);
    blocks.truncate(5);
    let transactions: usize = blocks.iter().map(|file| file.block.transactions.len()).sum();
    println!(
        "{} blocks of {} transactions on average, replayed with basic blocks:",
        blocks.len(),
        transactions / blocks.len()
    );
    for (name, transformer) in &presets {
        let mut whole = || {
            for file in &mut blocks {
                let traces = file.run(true, Default::default()).unwrap_or_default();
                consume([transformer.embed(&traces.iter().map(graph).collect::<Vec<_>>())]);
            }
        };
        let [seconds] = race(2, [&mut whole]);
        println!("  {name}: {:.3} s a block", seconds / blocks.len() as f64);
    }
    Ok(())
}
