//! Scanning and printing what a node gives, for `scan --rpc` and `watch`.

use std::{
    io::{self, Write},
    path::Path,
};

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::json;
use txguard::{
    Report, Scanner, Trace, Verdict,
    explain::{TABLE_HEADER, table_row},
    rpc::{Error, Event, Follower, TracedBlock},
    trace::B256,
};

use super::progress_file::{Printing, Progress};
use crate::{
    Counts,
    io::{complain, say},
};

/// Where a transaction was seen, beside its report.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Place {
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    block_hash: Option<B256>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pending: bool,
    /// An earlier run may have printed this line.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    repeat: bool,
}

pub(super) struct Printer {
    scanner: Scanner,
    json: bool,
    /// Better verdicts are not printed.
    least: Verdict,
    pub(super) bar: ProgressBar,
    text: String,
    pub(super) counts: Counts,
    pub(super) unreadable: bool,
}

impl Printer {
    pub(super) fn new(scanner: Scanner, json: bool, least: Verdict, bar: ProgressBar) -> Self {
        let text = if json { String::new() } else { format!("{TABLE_HEADER}\n") };
        Self { scanner, json, least, bar, text, counts: Counts::default(), unreadable: false }
    }

    pub(super) async fn follow(
        &mut self,
        mut follower: Follower,
        mut progress: Progress,
        path: Option<&Path>,
    ) -> Result<()> {
        let watching = follower.until.is_none();
        self.flush()?;
        progress.save(path)?;
        while let Some(event) = follower.next().await {
            match event {
                Event::Block(block) => {
                    let repeat =
                        progress.printing.take_if(|begun| begun.hash == block.hash).is_some();
                    if let Some(replaced) = progress.printing.take() {
                        self.dropped(replaced);
                        self.flush()?;
                    }
                    let printing = self.block(block, repeat, watching);
                    printing.flagged.iter().for_each(|&transaction| follower.flag(transaction));
                    progress.printing = Some(printing);
                    progress.save(path)?;
                    self.bar.inc(1);
                }
                Event::Dropped { number, hash, flagged } => {
                    let blocks = progress.printing.take().into_iter().chain([Printing {
                        number,
                        hash,
                        flagged,
                    }]);
                    blocks.for_each(|block| self.dropped(block));
                    self.bar.dec(1);
                }
                Event::Pending(hash, trace) => {
                    self.report(hash, trace, Place { pending: true, ..Place::default() });
                    self.flush()?;
                    continue;
                }
                Event::Stalled(error) if watching => {
                    say(format_args!("warning: {error}; trying again"));
                    continue;
                }
                Event::Stalled(error) => bail!("block {}: {error}", follower.cursor().next_block()),
            }
            self.flush()?;
            (progress.cursor, progress.printing) = (follower.cursor().clone(), None);
            progress.save(path)?;
        }
        Ok(())
    }

    fn block(&mut self, block: TracedBlock, repeat: bool, watching: bool) -> Printing {
        let TracedBlock { number, hash, traces, .. } = block;
        if repeat {
            let note = format!("the last run was stopped while printing block {number}");
            self.bar.suspend(|| say(format_args!("note: {note}, so it is printed again")));
        }
        let place = Place { block: Some(number), block_hash: Some(hash), pending: false, repeat };
        let (count, mut flagged) = (traces.len(), Vec::new());
        for (transaction, trace) in traces {
            if self.report(transaction, trace, place) >= Verdict::Suspicious {
                flagged.push(transaction);
            }
        }
        if watching {
            let line = json!({
                "event": "block", "block": number, "blockHash": hash,
                "transactions": count, "repeat": repeat,
            });
            self.line(line, format!("block {number}: {count} transactions checked"));
        }
        Printing { number, hash, flagged }
    }

    fn dropped(&mut self, Printing { number, hash, flagged }: Printing) {
        let withdrawn: String =
            flagged.iter().map(|hash| format!("\n    withdrawn: {hash}")).collect();
        let line =
            json!({"event": "dropped", "block": number, "blockHash": hash, "withdrawn": flagged});
        self.line(line, format!("block {number} has left the chain{withdrawn}"));
    }

    pub(super) fn report(
        &mut self,
        hash: B256,
        trace: Result<Trace, Error>,
        place: Place,
    ) -> Verdict {
        #[derive(Serialize)]
        struct Line<'r> {
            #[serde(flatten)]
            report: &'r Report,
            #[serde(flatten)]
            place: Place,
        }
        let report = trace.map_or_else(
            |error| Report::unreadable(Some(hash), error),
            |trace| self.scanner.scan(&trace),
        );
        if let Some(error) = report.error.as_ref().filter(|_| !place.pending) {
            self.bar.suspend(|| complain(format_args!("{hash}: {error}")));
            self.unreadable = true;
        }
        self.counts[report.verdict as usize] += 1;
        if report.verdict >= self.least {
            let text = format!(
                "{}{}",
                table_row(&report),
                if place.pending { "    (pending)" } else { "" }
            );
            self.line(Line { report: &report, place }, text.trim_end().into());
        }
        report.verdict
    }

    fn line(&mut self, json: impl Serialize, text: String) {
        self.text +=
            &if self.json { serde_json::to_string(&json).unwrap_or_default() } else { text };
        self.text.push('\n');
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        let text = std::mem::take(&mut self.text);
        Ok(self.bar.suspend(|| {
            io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush())
        })?)
    }
}
