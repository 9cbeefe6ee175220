//! `txguard scan --rpc` and `txguard watch`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use clap::Args;
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::json;
use txguard::{
    Report, Scanner, Trace, Verdict,
    explain::{TABLE_HEADER, table_row},
    rpc::{Error, Event, Follower, TracedBlock},
    trace::B256,
};

use super::{
    Connection,
    progress_file::{Printing, Progress},
    seconds,
};
use crate::{
    Counts, Status,
    io::{complain, counting, say},
    scan::{Scan, summary},
    settings::Detection,
};

#[derive(Args)]
pub(crate) struct Watch {
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    detection: Detection,
    /// Keep the place in this file, and go on from it after a restart
    #[arg(long, value_name = "FILE")]
    cursor: Option<PathBuf>,
    /// The first block, if there is no cursor yet [default: the latest]
    #[arg(long, value_name = "BLOCK")]
    from: Option<u64>,
    /// Simulate pending transactions too
    #[arg(long)]
    pending: bool,
    /// Print benign transactions too
    #[arg(long)]
    all: bool,
    /// How often to ask for news
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    poll: Duration,
    /// Print lines of JSON
    #[arg(long)]
    json: bool,
}

impl Watch {
    pub(crate) fn run(self) -> Result<Status> {
        let (scanner, limits) = self.detection.scanner()?;
        self.connection.run(limits, async |node| {
            let first =
                if let Some(first) = self.from { first } else { node.head().await?.number.to() };
            let progress = Progress::open(self.cursor.as_deref(), node.chain_id(), first)?;
            let mut follower = Follower::new(node, progress.cursor.clone());
            (follower.pending, follower.poll) = (self.pending, self.poll);
            let least = if self.all { Verdict::Benign } else { Verdict::Unchecked };
            let mut printer = Printer::new(scanner, self.json, least, ProgressBar::hidden())?;
            printer.follow(follower, progress, self.cursor.as_deref()).await.map(|()| Status::Done)
        })
    }
}

pub(crate) fn scan(command: &Scan) -> Result<Status> {
    let ((scanner, limits), cursor) = (command.detection.scanner()?, command.cursor.as_deref());
    command.connection.run(limits, async |node| {
        let (blocks, hashes) =
            (command.selection.mined_blocks(&node).await?, &command.selection.hashes);
        let bar = counting(command.selection.count());
        let mut printer = Printer::new(scanner, command.json, Verdict::Benign, bar)?;
        if let Some(blocks) = blocks {
            let progress = Progress::open(cursor, node.chain_id(), *blocks.start())?;
            let next = progress.cursor.next_block();
            ensure!(
                (*blocks.start()..=blocks.end() + 1).contains(&next),
                "the cursor is at block {next}, outside the range"
            );
            printer.bar.set_position(next - blocks.start());
            let mut follower = Follower::new(node.clone(), progress.cursor.clone());
            follower.until = Some(*blocks.end());
            printer.follow(follower, progress, cursor).await?;
        }
        let mut traces = stream::iter(hashes)
            .map(async |&hash| (hash, node.transaction(hash).await))
            .buffered(command.connection.concurrency.max(1));
        while let Some((hash, trace)) = traces.next().await {
            printer.report(hash, trace, Place::default());
            printer.flush()?;
            printer.bar.inc(1);
        }
        printer.bar.finish_and_clear();
        if !command.json {
            say(summary(printer.counts));
        }
        Ok(Status::of(printer.unreadable, command.fail_on, printer.counts))
    })
}

/// Where a transaction was seen, beside its report.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Place {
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

struct Printer {
    scanner: Scanner,
    json: bool,
    /// Better verdicts are not printed.
    least: Verdict,
    bar: ProgressBar,
    text: String,
    counts: Counts,
    unreadable: bool,
}

impl Printer {
    fn new(scanner: Scanner, json: bool, least: Verdict, bar: ProgressBar) -> Result<Self> {
        let text = if json { String::new() } else { format!("{TABLE_HEADER}\n") };
        let mut printer =
            Self { scanner, json, least, bar, text, counts: Counts::default(), unreadable: false };
        printer.flush().map(|()| printer)
    }

    async fn follow(
        &mut self,
        mut follower: Follower,
        mut progress: Progress,
        path: Option<&Path>,
    ) -> Result<()> {
        let watching = follower.until.is_none();
        progress.save(path)?;
        while let Some(event) = follower.next().await {
            match event {
                Event::Block(TracedBlock { number, hash, traces, .. }) => {
                    let (repeat, count) = (
                        progress.printing.take_if(|block| block.hash == hash).is_some(),
                        traces.len(),
                    );
                    if let Some(replaced) = progress.printing.take() {
                        self.dropped(replaced);
                        self.flush()?;
                    }
                    let mut flagged = Vec::new();
                    if repeat {
                        self.bar.suspend(|| say(format_args!("note: the last run was stopped while printing block {number}, so it is printed again")));
                    }
                    for (transaction, trace) in traces {
                        if self.report(
                            transaction,
                            trace,
                            Place {
                                block: Some(number),
                                block_hash: Some(hash),
                                pending: false,
                                repeat,
                            },
                        ) >= Verdict::Suspicious
                        {
                            follower.flag(transaction);
                            flagged.push(transaction);
                        }
                    }
                    if watching {
                        let line = json!({"event": "block", "block": number, "blockHash": hash, "transactions": count, "repeat": repeat});
                        self.line(line, format!("block {number}: {count} transactions checked"));
                    }
                    progress.printing = Some(Printing { number, hash, flagged });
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

    fn dropped(&mut self, Printing { number, hash, flagged }: Printing) {
        let withdrawn: String =
            flagged.iter().map(|hash| format!("\n    withdrawn: {hash}")).collect();
        let line =
            json!({"event": "dropped", "block": number, "blockHash": hash, "withdrawn": flagged});
        self.line(line, format!("block {number} has left the chain{withdrawn}"));
    }

    fn report(&mut self, hash: B256, trace: Result<Trace, Error>, place: Place) -> Verdict {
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

    fn flush(&mut self) -> Result<()> {
        let text = std::mem::take(&mut self.text);
        Ok(self.bar.suspend(|| {
            io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush())
        })?)
    }
}
