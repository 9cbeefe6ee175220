//! `txguard reconcile`.

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use anyhow::Result;
use clap::Args;
use serde_json::json;
use txguard::{
    Verdict,
    detect::bridge::{Crossing, Outcome},
    lab::{Crossings, Release},
    trace::text::printable,
};

use crate::{
    Counts, Status,
    io::{complain, say},
};

#[derive(Args)]
pub(crate) struct Reconcile {
    /// CSV files with the columns side (request or release), id, recipient and amount
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// The files hold every request, so a release with an unknown id is a forgery
    #[arg(long)]
    requests_complete: bool,
    /// Print a line of JSON for each release, the matched ones too
    #[arg(long)]
    json: bool,
    /// Exit with status 1 if any verdict is this or worse
    #[arg(long, value_name = "VERDICT")]
    fail_on: Option<Verdict>,
}

impl Reconcile {
    pub(crate) fn run(self) -> Result<Status> {
        let mut crossings = Crossings::default();
        self.paths.iter().try_for_each(|path| crossings.read(path))?;
        crossings.errors.iter().for_each(complain);

        let outcomes = crossings.reconcile(self.requests_complete);
        let mut counts = Counts::default();
        outcomes.iter().for_each(|outcome| counts[outcome.verdict() as usize] += 1);
        let printed = self.print(&crossings.releases, outcomes);
        if !self.json {
            say(crate::scan::summary(counts));
        }
        Status::of(!crossings.errors.is_empty(), self.fail_on, counts).after(printed, None)
    }

    fn print(&self, releases: &[Release], outcomes: Vec<Outcome>) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        for (Release { hash, crossing }, outcome) in releases.iter().zip(outcomes) {
            let (Crossing { id, recipient, amount }, verdict) = (crossing, outcome.verdict());
            if self.json {
                let line = json!({
                    "hash": Some(hash).filter(|hash| !hash.is_empty()),
                    "verdict": verdict,
                    "outcome": outcome,
                    "id": id,
                    "recipient": recipient,
                    "amount": amount.to_string(),
                });
                writeln!(out, "{line}")?;
            } else if verdict != Verdict::Benign {
                let text = format!("release {id} of {amount} to {recipient}: {outcome}  {hash}");
                writeln!(out, "{verdict:10}  {}", printable(&text))?;
            }
        }
        Ok(out.flush()?)
    }
}
