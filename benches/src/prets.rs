//! The graph transformer beside PyTorch Geometric, with the same weights and real graphs.

use std::{env, fs, path::Path, time::Instant};

use anyhow::{Context, Result, ensure};
use safetensors::SafeTensors;
use serde_json::json;
use txguard::model::{
    Device, Settings, Transformer,
    pretrain::{Examples, Pair, Trainer},
};

use crate::{consume, python};

/// The work folder of `txguard pretrain`, in `$EXAMPLES`.
pub(crate) fn examples() -> Result<Examples> {
    Ok(Examples::open(Path::new(&env::var("EXAMPLES").unwrap_or("target/pretrain".into())))?)
}

/// Both sides run on `$DEVICE`.
pub(crate) fn run() -> Result<()> {
    let examples = examples()?;
    let device = env::var("DEVICE").map_or(Ok(Device::Cpu), |name| name.parse())?;
    println!("on {device}; ms for 64 graphs, ours against PyTorch Geometric's");
    for (name, preset) in [("small", Settings::SMALL), ("paper", Settings::PAPER)] {
        for (detail, basic_blocks) in [("calls", 0.0), ("basic blocks", 1.0)] {
            let settings = Settings { basic_blocks, ..preset };
            let pairs = examples.batches(settings, 0)?.next().context("no batch")??;
            let count = |part: fn(&Pair<'_>) -> usize| pairs.iter().map(part).sum::<usize>();
            let (nodes, edges) =
                (count(|pair| pair.graph.nodes().len()), count(|pair| pair.graph.edges().len()));
            println!("{name} preset, {detail}: {nodes} nodes and {edges} edges");
            compare(Trainer::new(&examples, settings, device)?, &pairs, device)?;
        }
    }
    Ok(())
}

fn compare(mut trainer: Trainer, pairs: &[Pair<'_>], device: Device) -> Result<()> {
    // One step, so that the biases and the running averages are not trivial.
    let prepared = trainer.prepare(pairs)?;
    trainer.step(&prepared)?;
    let (transformer, folder) = (trainer.transformer()?, tempfile::tempdir()?);
    let export = |pair: &Pair<'_>| {
        let mut graph = pair.graph.to_pyg();
        graph["comment"] = json!(pair.comment);
        graph
    };
    fs::write(
        folder.path().join("batch.json"),
        json!(pairs.iter().map(export).collect::<Vec<_>>()).to_string(),
    )?;
    fs::write(folder.path().join("weights.safetensors"), transformer.to_bytes()?)?;
    let peer = if matches!(device, Device::Cuda(_)) { device } else { Device::Cpu };
    let theirs: [f64; 3] =
        python("prets.py", &[folder.path().as_os_str(), peer.to_string().as_ref()], &[])?;

    let ours = results(&transformer, pairs, device)?;
    let reference = fs::read(folder.path().join("reference.safetensors"))?;
    let reference = SafeTensors::deserialize(&reference)?;
    let tensor = |name: &str| -> Result<Vec<f32>> {
        Ok(reference
            .tensor(name)?
            .data()
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(f32::from_le_bytes)
            .collect())
    };
    let mut names: Vec<_> = reference
        .names()
        .into_iter()
        .filter(|name| name.contains('.') || *name == "sharpness")
        .collect();
    names.sort_unstable();
    let gradients = names.into_iter().map(tensor).collect::<Result<Vec<_>>>()?.concat();
    agree(
        "PyTorch Geometric",
        &ours,
        &[[tensor("embeddings")?, tensor("errors")?].concat(), tensor("losses")?, gradients],
    )?;
    if device != Device::Cpu {
        agree("the pure-Rust path", &ours, &results(&transformer, pairs, Device::Cpu)?)?;
    }

    let graphs = || pairs.iter().map(|pair| &pair.graph);
    let layout = best_time(|| consume([trainer.prepare(pairs)]));
    let times = [
        ("one at a time", best_time(|| consume(graphs().map(|graph| transformer.embed([graph]))))),
        ("together", best_time(|| consume([transformer.embed(graphs())]))),
        ("training step", layout + best_time(|| consume([trainer.step(&prepared)]))),
    ];
    for ((job, ours), theirs) in times.into_iter().zip(theirs) {
        println!(
            "  {job:14} {:8.2} against {:8.2}  {:.2}x",
            1e3 * ours,
            1e3 * theirs,
            theirs / ours
        );
    }
    println!("  ours include laying out the batch ({:.2}), and theirs do not", 1e3 * layout);
    Ok(())
}

/// The outputs, the losses and the gradients.
fn results(transformer: &Transformer, pairs: &[Pair<'_>], device: Device) -> Result<[Vec<f32>; 3]> {
    let graphs = pairs.iter().map(|pair| &pair.graph);
    let embeddings = Transformer::from_bytes(&transformer.to_bytes()?, device)?.embed(graphs)?;
    let vectors = embeddings.iter().flat_map(|one| &one.vector);
    let outputs = vectors.chain(embeddings.iter().map(|one| &one.error)).copied().collect();
    let trainer = Trainer::from_weights(transformer, device)?;
    let (losses, gradients) = trainer.gradients(&trainer.prepare(pairs)?)?;
    Ok([
        outputs,
        vec![losses.reconstruction, losses.summary, losses.contrast],
        gradients.into_values().flatten().collect(),
    ])
}

fn agree(with: &str, ours: &[Vec<f32>; 3], theirs: &[Vec<f32>; 3]) -> Result<()> {
    let [outputs, losses, gradients] = [0, 1, 2].map(|part| {
        let squares = ours[part]
            .iter()
            .zip(&theirs[part])
            .map(|(a, b)| [a - b, *b].map(|x| f64::from(x).powi(2)));
        let [error, size] =
            squares.fold([0.0; 2], |sum, next| [sum[0] + next[0], sum[1] + next[1]]);
        if ours[part].len() == theirs[part].len() { (error / size).sqrt() } else { f64::INFINITY }
    });
    println!(
        "  relative L2 error from {with}: outputs {outputs:.0e}, losses {losses:.0e}, gradients {gradients:.0e}"
    );
    // Rounding moves a few inputs of ReLUs and maximums across their corners, which gradients feel.
    ensure!(outputs < 1e-4 && losses < 1e-4 && gradients < 2e-2, "the results differ");
    Ok(())
}

/// The least of the runs that fit in a second, and of two at least, as `prets.py` takes it.
fn best_time(mut job: impl FnMut()) -> f64 {
    let mut times = Vec::new();
    while times.len() < 2 || times.iter().sum::<f64>() < 1.0 {
        let start = Instant::now();
        job();
        times.push(start.elapsed().as_secs_f64());
    }
    times.into_iter().fold(f64::MAX, f64::min)
}
