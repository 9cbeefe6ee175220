//! `audit` beside Slither, on the same files.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use txguard::{solidity::Auditor, trace::files::Table};

use crate::{consume, data, python, race, text};

const SETS: [&str; 6] = ["aggregated", "exploited", "rsd", "scrubd_cd", "scrubd_sd", "smartbugs"];
/// Slither compiles each file first, which is slow, so it gets one in so many.
const SAMPLE: usize = 10;

#[derive(Deserialize, Serialize)]
struct Record {
    id: String,
    source: String,
    /// The compiler that Slither was run with.
    #[serde(skip_deserializing)]
    solc: String,
}

pub(crate) fn run() -> Result<()> {
    let mut records = Vec::<Record>::new();
    for set in SETS {
        for line in text(&data(&format!("solidity/{set}.jsonl.zst")))?.lines() {
            records.push(serde_json::from_str(line)?);
        }
    }
    let mut table = Table::open(data("solidity/slither.csv"), &["id", "solc"])?;
    while let Some(row) = table.next_row()? {
        let record = records.iter_mut().find(|record| record.id == row.text("id"));
        record.into_iter().for_each(|record| record.solc = row.text("solc").into());
    }

    let auditor = Auditor::shipped()?;
    let milliseconds = |records: &[&Record]| {
        let mut audit =
            || consume(records.iter().map(|record| auditor.audit_source("", &record.source)));
        1e3 * race(3, [&mut audit])[0] / records.len() as f64
    };
    let all: Vec<_> = records.iter().collect();
    println!("txguard, all {} files: {:.2} ms a file", all.len(), milliseconds(&all));

    let sample: Vec<_> = records.iter().step_by(SAMPLE).collect();
    let seconds: Vec<Option<f64>> = python("audit_peer.py", &[], &serde_json::to_vec(&sample)?)?;
    let (timed, seconds): (Vec<_>, Vec<_>) =
        sample.into_iter().zip(seconds).filter_map(|(record, time)| Some((record, time?))).unzip();
    let (ours, theirs) =
        (milliseconds(&timed), 1e3 * seconds.iter().sum::<f64>() / timed.len() as f64);
    println!(
        "on {} of them: txguard {ours:.2} ms, Slither {theirs:.1} ms after compiling: {:.1}x",
        timed.len(),
        theirs / ours
    );
    Ok(())
}
