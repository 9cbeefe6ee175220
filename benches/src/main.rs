//! txguard beside its peers: `cargo run --release -p txguard-benches -- [SECTION...]`, from the
//! repository's root. `docs/performance.md` says what each section needs.

mod audit;
mod blocks;
mod commands;
mod encoder;
mod graphs;
mod prets;
mod replay;
mod scan;
mod wasm;

use std::{
    ffi::OsStr,
    hint::black_box,
    io::{Read, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use txguard::Trace;

fn main() -> Result<()> {
    let chosen: Vec<_> = std::env::args().skip(1).collect();
    let sections = [
        ("scan", scan::run as fn() -> _),
        ("replay", replay::run),
        ("encoder", encoder::run),
        ("prets", prets::run),
        ("blocks", blocks::run),
        ("pipeline", graphs::pipeline),
        ("graphs", graphs::peers),
        ("audit", audit::run),
        ("wasm", wasm::run),
        ("commands", commands::sizes),
        ("limits", commands::limits),
    ];
    for (name, run) in sections
        .into_iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|one| one == name))
    {
        println!("\n# {name}");
        run()?;
    }
    Ok(())
}

fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data").join(path)
}

fn text(path: &Path) -> Result<String> {
    let mut text = String::new();
    let read =
        txguard::trace::files::open(path).and_then(|mut file| file.read_to_string(&mut text));
    read.with_context(|| path.display().to_string()).map(|_| text)
}

fn traces(path: &str) -> Result<Vec<Trace>> {
    Ok(txguard::trace::read(text(&data(path))?.as_bytes()).collect::<Result<_, _>>()?)
}

/// One of the scripts here, under `$PYTHON`.
fn script(name: &str) -> Command {
    let mut python = Command::new(std::env::var("PYTHON").unwrap_or("python3".into()));
    python.arg(Path::new("benches").join(name));
    python
}

/// Runs a peer's script, and reads the JSON that it prints.
fn python<T: serde::de::DeserializeOwned>(
    name: &str,
    arguments: &[&OsStr],
    input: &[u8],
) -> Result<T> {
    let mut peer =
        script(name).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    peer.stdin.take().context("no pipe")?.write_all(input)?;
    let output = peer.wait_with_output()?;
    ensure!(output.status.success(), "{name} failed: see docs/performance.md for what it needs");
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Runs the jobs in turn, several times over so that noise hits all alike, and returns each
/// one's best time in seconds.
fn race<const N: usize>(rounds: usize, mut jobs: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut best = [f64::MAX; N];
    for _ in 0..rounds {
        for (job, best) in jobs.iter_mut().zip(&mut best) {
            let start = Instant::now();
            job();
            *best = best.min(start.elapsed().as_secs_f64());
        }
    }
    best
}

/// Works out every result, and drops it.
fn consume<T>(results: impl IntoIterator<Item = T>) {
    results.into_iter().for_each(|result| drop(black_box(result)));
}
