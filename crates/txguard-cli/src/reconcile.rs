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
    detect::bridge::Crossing,
    explain::printable,
    lab::{Crossings, Release},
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

        let (mut out, mut counts) = (BufWriter::new(io::stdout().lock()), Counts::default());
        for (release, outcome) in
            crossings.releases.iter().zip(crossings.reconcile(self.requests_complete))
        {
            let (Release { hash, crossing: Crossing { id, recipient, amount } }, verdict) =
                (release, outcome.verdict());
            counts[verdict as usize] += 1;
            if self.json {
                let hash = Some(hash).filter(|hash| !hash.is_empty());
                writeln!(
                    out,
                    "{}",
                    json!({"hash": hash, "verdict": verdict, "outcome": outcome, "id": id, "recipient": recipient, "amount": amount.to_string()})
                )?;
            } else if verdict != Verdict::Benign {
                writeln!(
                    out,
                    "{verdict:10}  {}",
                    printable(&format!(
                        "release {id} of {amount} to {recipient}: {outcome}  {hash}"
                    ))
                )?;
            }
        }
        out.flush()?;
        if !self.json {
            say(crate::scan::summary(counts));
        }
        Ok(Status::of(!crossings.errors.is_empty(), self.fail_on, counts))
    }
}
