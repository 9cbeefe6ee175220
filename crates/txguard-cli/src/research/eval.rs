//! `txguard eval`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;
use txguard::lab::{
    Study, Trial,
    eval::{BridgeGuardTables, Robustness, Summary, curves_svg, scores_csv},
};

use super::Experiment;
use crate::{
    Status,
    io::{while_showing, write_whole},
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Split {
    /// Folds by incident and block
    Folds,
    /// Those folds without the locked fifth, for studying errors
    Unlocked,
    /// The locked fifth, with a model and thresholds from the rest
    Locked,
    /// From 2024 on, with a model from before
    Time,
}

#[derive(Subcommand)]
enum EvalOther {
    /// Run the experiments of the PreTS paper on the graph transformer
    #[cfg(feature = "pretrain")]
    Prets(crate::pretrain::Eval),
    /// Measure BLSTM-ATT and `audit` on labelled Solidity source
    #[cfg(feature = "solidity")]
    Solidity(crate::audit::Eval),
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub(crate) struct Eval {
    #[command(subcommand)]
    other: Option<EvalOther>,
    #[command(flatten)]
    experiment: Experiment,
    /// Which rows to test on
    #[arg(long, default_value = "folds")]
    split: Split,
    /// Test no ordinary transaction that `pretrain --labels` may have seen
    #[arg(long)]
    held_out: bool,
    /// Also check the findings, twins, padded calls and renamed accounts
    #[arg(long)]
    robustness: bool,
    /// Print BridgeGuard's Tables 1 and 2 instead, over this many repeats
    #[arg(long, value_name = "REPEATS", num_args = 0..=1, default_missing_value = "10", require_equals = true)]
    #[arg(conflicts_with_all = ["features", "classifier", "split", "robustness", "svg", "scores"])]
    bridgeguard: Option<u64>,
    /// Draw the curves into this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Write each test row's score into this CSV
    #[arg(long, value_name = "FILE")]
    scores: Option<PathBuf>,
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
}

impl Eval {
    pub(crate) fn run(self) -> Result<Status> {
        match self.other {
            #[cfg(feature = "pretrain")]
            Some(EvalOther::Prets(command)) => return command.run(),
            #[cfg(feature = "solidity")]
            Some(EvalOther::Solidity(command)) => return command.run(),
            None => {}
        }
        let (recipe, (mut corpus, status)) =
            (self.experiment.recipe()?, self.experiment.data.corpus()?);
        let mut out = io::stdout();
        if let Some(repeats) = self.bridgeguard {
            let tables = while_showing("training", || BridgeGuardTables::of(&corpus, repeats))?;
            if self.json { writeln!(out, "{}", json!(tables)) } else { write!(out, "{tables}") }?;
            return Ok(status);
        }
        corpus.retain(|sample| self.split != Split::Unlocked || !sample.is_locked());
        if self.held_out {
            corpus.test_only_held_out();
        }
        let (trial, preset) = while_showing("training", || -> Result<_> {
            let (study, folds) = (Study::new(&corpus, &recipe)?, self.experiment.folds);
            Ok(match self.split {
                Split::Folds | Split::Unlocked => (study.cross_validate(folds)?, None),
                Split::Time => (Trial(vec![study.hold_out(|_, sample| sample.is_recent())?]), None),
                Split::Locked => {
                    let thresholds = study
                        .cross_validate_among(folds, |sample| !sample.is_locked())?
                        .thresholds();
                    (
                        Trial(vec![study.hold_out(|_, sample| Some(sample.is_locked()))?]),
                        Some(thresholds),
                    )
                }
            })
        })?;
        let scored = trial.scored();
        ensure!(
            [true, false]
                .iter()
                .all(|&attack| scored.iter().any(|row| row.sample.label.attack == attack)),
            "the split leaves no attack or no benign row to test on"
        );
        let summary = preset
            .map_or_else(|| Summary::of(&scored), |thresholds| Summary::at(&scored, thresholds));
        let check = || {
            Robustness::of(&trial, &recipe.features, preset.unwrap_or_else(|| trial.thresholds()))
        };
        let robustness = self.robustness.then(|| while_showing("checking", check)).transpose()?;

        self.svg.map_or(Ok(()), |path| write_whole(&path, curves_svg(&scored)))?;
        self.scores.map_or(Ok(()), |path| write_whole(&path, scores_csv(&scored)?))?;
        if self.json {
            writeln!(out, "{}", json!({"summary": summary, "robustness": robustness}))?;
        } else {
            write!(out, "{summary}")?;
            robustness.map_or(Ok(()), |robustness| write!(out, "\n{robustness}"))?;
        }
        Ok(status)
    }
}
