//! `txguard scan`.

use std::io::{self, Write};

use anyhow::{Context, Result};
use clap::Args;
use txguard::{Report, Verdict};

use crate::{
    Counts, Status,
    io::{SHORT, complain, progress, say},
    receipts::{ReceiptFiles, report_joined},
    settings::{Detection, Sources},
};

#[derive(Args)]
#[cfg_attr(feature = "rpc", command(mut_arg("paths", crate::node::or_from_a_node)))]
#[cfg_attr(feature = "rpc", command(mut_arg("receipts", crate::node::not_from_a_node)))]
pub(crate) struct Scan {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    pub(crate) detection: Detection,
    #[command(flatten)]
    receipts: ReceiptFiles,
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
    pub(crate) cursor: Option<std::path::PathBuf>,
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
        let mut inputs = self.sources.inputs(limits);
        let mut unreadable = !self.receipts.add_to(&mut inputs);
        let (bar, mut out, mut counts) =
            (progress(inputs.size()), io::stdout().lock(), Counts::default());
        let header =
            if self.json { Ok(()) } else { writeln!(out, "{}", txguard::explain::TABLE_HEADER) };
        let scanned = header.and_then(|()| {
            inputs.process(
                |printed: &mut Printed, trace| {
                    let report = trace.map_or_else(
                        |error| Report::unreadable(error.hash(), error),
                        |trace| scanner.scan(&trace),
                    );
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
                    counts =
                        std::array::from_fn(|verdict| counts[verdict] + printed.counts[verdict]);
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
            )
        });
        bar.finish_and_clear();
        if scanned.is_ok() {
            unreadable |= !report_joined(&inputs);
            if !self.json {
                say(summary(counts));
            }
        }
        Status::of(unreadable, self.fail_on, counts)
            .after(scanned.context("cannot write the results"), self.fail_on)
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
