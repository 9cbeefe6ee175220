//! `txguard train solidity` and `txguard eval solidity`.

use std::{
    collections::HashMap,
    io::{self, Write},
    num::NonZero,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::Args;
use txguard::{
    solidity::{
        Settings,
        lab::{Baseline, Corpus, Plan},
    },
    trace::files::{self, Table},
};

use crate::{
    Status,
    io::{complain, while_showing},
    output,
};

#[derive(Args)]
struct Study {
    /// JSON Lines of source, label and group, plain, .zst or .gz, or folders of them; a file is a set
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Use the paper's settings: vectors of 300 and a step of 0.02. It is much slower
    #[arg(long)]
    paper: bool,
    /// Classify the last states instead of attending to all
    #[arg(long)]
    no_attention: bool,
    /// Passes over the distinct snippets
    #[arg(long, value_name = "N", default_value_t = Settings::default().epochs)]
    epochs: usize,
    /// Fixes everything random
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
}

impl Study {
    fn settings(&self) -> Settings {
        let preset = if self.paper { Settings::PAPER } else { Settings::default() };
        Settings { attention: !self.no_attention, epochs: self.epochs, seed: self.seed, ..preset }
    }

    fn corpus(&self) -> Result<(Corpus, Status)> {
        rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads.map_or(0, usize::from))
            .build_global()
            .ok();
        let (mut corpus, mut status) = (Corpus::default(), Status::Done);
        for given in &self.paths {
            for path in sets(given).with_context(|| given.display().to_string())? {
                let name = path.file_prefix().unwrap_or_default().to_string_lossy();
                let records = files::open(&path).with_context(|| path.display().to_string())?;
                for error in corpus.read(&name, records) {
                    complain(format_args!("{}: {:#}", path.display(), anyhow::Error::new(error)));
                    status = Status::Unreadable;
                }
            }
        }
        Ok((corpus, status))
    }
}

/// The file, or a folder's JSON Lines files in the order of their names.
fn sets(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut paths =
        path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.file_name().unwrap_or_default().to_string_lossy().to_lowercase().contains(".jsonl")
    });
    paths.sort();
    Ok(paths)
}

#[derive(Args)]
#[group(id = "train-solidity")]
pub(crate) struct Train {
    #[command(flatten)]
    study: Study,
    /// Where to write the model
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
}

impl Train {
    pub(crate) fn run(self) -> Result<Status> {
        let inputs = self.study.paths.iter().flat_map(|path| sets(path).unwrap_or_default());
        output::check([&self.out], inputs)?;
        let (corpus, status) = self.study.corpus()?;
        let model = while_showing("training", || corpus.train(&self.study.settings()))?;
        output::write(Some(&self.out), || Ok(model.to_bytes()?)).map(|()| status)
    }
}

#[derive(Args)]
#[group(id = "eval-solidity")]
pub(crate) struct Eval {
    #[command(flatten)]
    study: Study,
    /// How many folds
    #[arg(long, value_name = "N", default_value_t = Plan::default().folds)]
    folds: usize,
    /// Another tool's verdicts, as a CSV of id, verdict and optionally functions; `audit` is measured on those ids, beside it
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Sets in which only findings in labelled functions count
    #[arg(long, value_name = "SET", value_delimiter = ',')]
    by_function: Vec<String>,
    /// Fit only the models that `audit` needs, a quarter of them
    #[arg(long)]
    audit_only: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Eval {
    pub(crate) fn run(self) -> Result<Status> {
        let baseline = self
            .baseline
            .as_ref()
            .map(|path| read_verdicts(path).with_context(|| path.display().to_string()));
        let plan = Plan {
            settings: self.study.settings(),
            folds: self.folds,
            audit_only: self.audit_only,
            baseline: baseline.transpose()?.unwrap_or_default(),
            by_function: self.by_function,
        };
        let (corpus, status) = self.study.corpus()?;
        let evaluation = while_showing("cross-validating", || corpus.evaluate(&plan))?;
        let text = if self.json {
            serde_json::to_string(&evaluation)? + "\n"
        } else {
            evaluation.to_string()
        };
        io::stdout().write_all(text.as_bytes())?;
        Ok(status)
    }
}

/// An empty verdict is a tool's failure, which finds nothing.
fn read_verdicts(path: &Path) -> Result<HashMap<String, Baseline>> {
    let (mut table, mut verdicts) = (Table::open(path, &["id", "verdict"])?, HashMap::new());
    while let Some(row) = table.next_row()? {
        let reentrant =
            row.parse("verdict", "0 or 1", |text| match text.to_lowercase().as_str() {
                "1" | "true" => Some(true),
                "0" | "false" | "" => Some(false),
                _ => None,
            })?;
        let functions = row.text("functions").split_whitespace().map(Into::into).collect();
        verdicts.insert(row.text("id").into(), Baseline { reentrant, functions });
    }
    Ok(verdicts)
}
