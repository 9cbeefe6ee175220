//! txguard beside its peers, on one thread, from memory: `cargo run --release -p txguard-benches`.
//!
//! Arguments choose among `scan`, `replay`, `pipeline`, `graphs` and `wasm`. `graphs` needs the Python
//! packages in `requirements.txt`, and runs `$PYTHON` or `python3`. `wasm` needs the
//! JavaScript package to be built.

mod audit;
mod graphs;
mod replay;
mod scan;
mod wasm;

use std::{
    hint::black_box,
    io::Read,
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context, Result};
use txguard::Trace;

fn main() -> Result<()> {
    let chosen: Vec<_> = std::env::args().skip(1).collect();
    let sections = [
        ("scan", scan::run as fn() -> _),
        ("replay", replay::run),
        ("pipeline", graphs::pipeline),
        ("graphs", graphs::peers),
        ("audit", audit::run),
        ("wasm", wasm::run),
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
