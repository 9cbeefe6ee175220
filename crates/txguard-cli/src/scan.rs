//! `txguard scan`.

use std::{
    collections::HashMap,
    io::{self, Write},
    path::PathBuf,
};

use anyhow::Result;
use clap::Args;
use txguard::{
    Report, Trace, Verdict,
    trace::{B256, Error, Limits, files::Inputs},
};

use crate::{
    Counts, Status,
    io::{SHORT, complain, progress, say},
    settings::{Detection, Sources},
};

#[derive(Args)]
#[cfg_attr(feature = "rpc", command(mut_arg("paths", crate::node::or_from_a_node)))]
pub(crate) struct Scan {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    pub(crate) detection: Detection,
    /// Receipts, to be joined to the traces by hash
    #[arg(long, value_name = "PATH")]
    receipts: Vec<PathBuf>,
    /// Print a line of JSON for each transaction
    #[arg(long)]
    pub(crate) json: bool,
    /// Exit with status 1 if any verdict is this or worse
    #[arg(long, value_name = "VERDICT")]
    pub(crate) fail_on: Option<Verdict>,
    #[cfg(feature = "rpc")]
    #[command(flatten, next_help_heading = "From a node")]
    pub(crate) selection: crate::node::Selection,
    #[cfg(feature = "rpc")]
    #[command(flatten)]
    pub(crate) connection: crate::node::Connection,
    /// Keep the place in the range in this file, and go on from it if it exists
    #[cfg(feature = "rpc")]
    #[arg(long, value_name = "FILE", requires = "blocks")]
    pub(crate) cursor: Option<PathBuf>,
}

/// What a worker makes of a run of transactions.
#[derive(Default)]
struct Printed {
    text: Vec<u8>,
    errors: Vec<String>,
    counts: Counts,
}

impl Scan {
    pub(crate) fn run(self) -> Result<Status> {
        #[cfg(feature = "rpc")]
        if !self.selection.is_empty() {
            return crate::node::scan(&self);
        }
        let (scanner, limits) = self.detection.scanner()?;
        let (receipts, mut unreadable) = read_receipts(&self.receipts, limits);
        let judge = |trace: Result<Trace, Error>| {
            let mut trace = trace?;
            trace.tx_mut().chain_id = trace.tx().chain_id.or(self.detection.chain_id);
            trace
                .tx()
                .hash
                .and_then(|hash| receipts.get(&hash))
                .map_or(Ok(()), |receipt| trace.join_receipt(receipt))?;
            Ok(scanner.scan(&trace))
        };

        let inputs = self.sources.inputs(limits);
        let (bar, mut out, mut counts) =
            (progress(inputs.size()), io::stdout().lock(), Counts::default());
        if !self.json {
            writeln!(out, "{}", txguard::explain::TABLE_HEADER)?;
        }
        let scanned = inputs.process(
            |printed: &mut Printed, trace| {
                let report = judge(trace)
                    .unwrap_or_else(|error: Error| Report::unreadable(error.hash(), error));
                printed.counts[report.verdict as usize] += 1;
                printed.errors.extend(report.error.clone());
                // Writing to memory cannot fail.
                if self.json {
                    serde_json::to_writer(&mut printed.text, &report).ok();
                    printed.text.push(b'\n');
                } else {
                    write!(printed.text, "{}", txguard::explain::table_row(&report)).ok();
                }
            },
            |printed| {
                counts = std::array::from_fn(|verdict| counts[verdict] + printed.counts[verdict]);
                unreadable |= !printed.errors.is_empty();
                let mut print = || {
                    printed.errors.iter().for_each(complain);
                    out.write_all(&printed.text).and_then(|()| out.flush())
                };
                if bar.elapsed() < SHORT {
                    return print();
                }
                bar.set_position(inputs.bytes_read());
                bar.set_message(format!("{} transactions", counts.iter().sum::<usize>()));
                bar.suspend(print)
            },
        );
        bar.finish_and_clear();
        match scanned {
            // What was seen before the reader left still counts.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            Err(error) => return Err(anyhow::Error::new(error).context("cannot write the results")),
            Ok(()) if !self.json => say(summary(counts)),
            Ok(()) => {}
        }
        Ok(Status::of(unreadable, self.fail_on, counts))
    }
}

pub(crate) fn summary(counts: Counts) -> String {
    let parts: Vec<_> = Verdict::ALL
        .iter()
        .zip(counts)
        .rev()
        .map(|(verdict, count)| format!("{count} {verdict}"))
        .collect();
    format!("{} in all: {}", counts.iter().sum::<usize>(), parts.join(", "))
}

/// Returns the receipts, and whether any was unreadable.
fn read_receipts(paths: &[PathBuf], limits: Limits) -> (HashMap<B256, Trace>, bool) {
    let (mut receipts, mut unreadable, mut inputs) = (HashMap::new(), false, Inputs::new(paths));
    inputs.reader.limits = limits;
    let Ok(()) = inputs.process(Vec::push, |read| {
        for receipt in read {
            match receipt {
                Ok(receipt) => receipts.extend(receipt.tx().hash.map(|hash| (hash, receipt))),
                Err(error) => {
                    complain(error);
                    unreadable = true;
                }
            }
        }
        Ok::<_, std::convert::Infallible>(())
    });
    (receipts, unreadable)
}
