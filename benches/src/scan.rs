//! Reading and scanning, beside serde_json into alloy's `CallFrame`.

use alloy_rpc_types_trace::geth::CallFrame;
use anyhow::Result;
use txguard::{Scanner, trace::read};

use crate::{consume, data, race, text, traces};

#[derive(serde::Deserialize)]
#[allow(dead_code)]
struct Record {
    trace: CallFrame,
}

pub(crate) fn run() -> Result<()> {
    let scanner = Scanner::default();
    for file in ["benign-replayed", "benign-traced", "reproductions"] {
        let whole = text(&data(&format!("transactions/{file}.jsonl.zst")))?;
        // alloy fails on deep traces and missing fields. Both sides get only the lines that it reads.
        let lines: Vec<_> =
            whole.lines().filter(|line| serde_json::from_str::<Record>(line).is_ok()).collect();
        let joined = lines.join("\n");
        let [alloy, reading, scanning] = race(
            15,
            [
                &mut || consume(lines.iter().map(|line| serde_json::from_str::<Record>(line))),
                &mut || consume(read(joined.as_bytes())),
                &mut || {
                    consume(read(joined.as_bytes()).flatten().map(|trace| scanner.scan(&trace)))
                },
            ],
        );
        let rate = |seconds: f64| lines.len() as f64 / seconds;
        println!(
            "{file}: {} of {} transactions, {} MB",
            lines.len(),
            whole.lines().count(),
            joined.len() / 1_000_000
        );
        println!("  alloy reads      {:8.0} tx/s", rate(alloy));
        println!(
            "  txguard reads    {:8.0} tx/s  {:.2}x alloy's speed",
            rate(reading),
            alloy / reading
        );
        println!(
            "  reads and scans  {:8.0} tx/s  {:.2}x alloy's time",
            rate(scanning),
            scanning / alloy
        );
    }

    let attacks = traces("transactions/attacks.jsonl.zst")?;
    let mut times: Vec<_> = attacks
        .iter()
        .map(|trace| 1e3 * race(3, [&mut || consume([scanner.scan(trace)])])[0])
        .collect();
    times.sort_by(f64::total_cmp);
    let at = |share: f64| times[((times.len() - 1) as f64 * share).ceil() as usize];
    println!(
        "scanning one of {} attacks: median {:.3} ms, 99% {:.2} ms, slowest {:.2} ms",
        times.len(),
        at(0.5),
        at(0.99),
        at(1.0)
    );
    Ok(())
}
