//! `txguard audit`, and the training and evaluation of its model.

mod research;

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use clap::Args;
use txguard::{
    Verdict,
    solidity::{Auditor, Limits, Model, Remapping, sarif},
};

pub(crate) use self::research::{Eval, Train};
use crate::{
    Counts, Status,
    io::{SHORT, complain, progress, read_text, say, write_whole},
    output,
};

#[derive(Args)]
pub(crate) struct Audit {
    /// Solidity files, folders, Foundry or Hardhat projects, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print a line of JSON for each file
    #[arg(long)]
    json: bool,
    /// Also write the findings as SARIF, for code scanning; - prints them instead of the rest
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Exit with status 1 if any file is this or worse; one with a finding is malicious
    #[arg(long, value_name = "VERDICT")]
    fail_on: Option<Verdict>,
    /// Send imports to a folder, before the project's own remappings
    #[arg(long = "remap", value_name = "PREFIX=FOLDER")]
    remappings: Vec<Remapping>,
    /// A model from `txguard train solidity`
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Refuse longer files
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().file_bytes)]
    max_file_bytes: usize,
    /// Refuse a file that has more tokens, with its imports
    #[arg(long, value_name = "N", default_value_t = Limits::default().tokens)]
    max_tokens: usize,
    /// List only so many findings of a file, the strongest
    #[arg(long, value_name = "N", default_value_t = Limits::default().findings)]
    max_findings: usize,
    /// Stop the analysis of a file after this many steps for each of its bytes, up to 5 MiB
    #[arg(long, value_name = "N", default_value_t = Limits::default().steps_per_byte)]
    steps_per_byte: usize,
}

impl Audit {
    fn auditor(&self) -> Result<Auditor> {
        let mut auditor = match &self.model {
            Some(path) => Auditor::new(
                Model::from_bytes(read_text(path)?.as_bytes())
                    .with_context(|| path.display().to_string())?,
            ),
            None => Auditor::shipped()?,
        };
        auditor.limits = Limits {
            file_bytes: self.max_file_bytes,
            tokens: self.max_tokens,
            steps_per_byte: self.steps_per_byte,
            findings: self.max_findings,
        };
        auditor.remappings.clone_from(&self.remappings);
        Ok(auditor)
    }

    pub(crate) fn run(self) -> Result<Status> {
        output::check(&self.sarif, self.paths.iter().chain(&self.model).cloned())?;
        let (auditor, bar) = (self.auditor()?, progress(None));
        let (mut reports, sarif_alone) =
            (Vec::new(), self.sarif.as_ref().is_some_and(|path| path == "-"));
        for report in auditor.audit_paths(&self.paths) {
            let text =
                if self.json { serde_json::to_string(&report)? + "\n" } else { report.to_string() };
            bar.suspend(|| {
                report.problems.iter().for_each(complain);
                print(if sarif_alone { "" } else { &text })
            })?;
            reports.push(report);
            if bar.elapsed() > SHORT {
                bar.set_message(format!("{} files", reports.len()));
            }
        }
        bar.finish_and_clear();
        match &self.sarif {
            Some(_) if sarif_alone => print(&format!("{:#}\n", sarif(&reports)))?,
            Some(path) => write_whole(path, format!("{:#}\n", sarif(&reports)))?,
            None => {}
        }

        let mut counts = Counts::default();
        for report in &reports {
            let verdict = match report.reentrant() {
                Some(true) => Verdict::Malicious,
                Some(false) => Verdict::Benign,
                None => Verdict::Unchecked,
            };
            counts[verdict as usize] += 1;
        }
        let incomplete = reports.iter().filter(|report| !report.problems.is_empty()).count();
        if !self.json {
            let silenced: usize = reports.iter().map(|report| report.silenced.len()).sum();
            let found = counts[Verdict::Malicious as usize];
            say(format_args!(
                "{} in all: {found} with findings, {incomplete} not fully checked; findings silenced: {silenced}",
                reports.len()
            ));
        }
        Ok(Status::of(incomplete > 0, self.fail_on, counts))
    }
}

/// A reader may leave early, and the exit status and the SARIF file still cover every file.
fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write the results"),
    }
}
