//! `txguard eval`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;
use txguard::lab::{
    Sample, Study, Trial,
    eval::{BridgeGuardTables, Robustness, Summary, curves_svg, scores_csv},
};

use super::Experiment;
use crate::{Status, io::while_showing, output};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Split {
    /// Folds by incident and block
    Folds,
    /// Those folds without the locked fifth, for studying errors
    Unlocked,
    /// The locked fifth, with a model and thresholds from the rest
    Locked,
    /// From 2024 on, with a model and thresholds from before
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
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    bridgeguard: Option<u64>,
    /// Draw the curves into this file; - prints them instead of the rest
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Write each test row's score into this CSV; - prints it instead of the rest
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
        let outputs = self.svg.iter().chain(&self.scores);
        output::check(outputs.clone(), self.experiment.files())?;
        let (recipe, (mut corpus, status)) =
            (self.experiment.recipe()?, self.experiment.data.corpus()?);
        if let Some(repeats) = self.bridgeguard {
            let tables = while_showing("training", || BridgeGuardTables::of(&corpus, repeats))?;
            let text = if self.json { format!("{}\n", json!(tables)) } else { tables.to_string() };
            return output::print_unless(outputs, text).map(|()| status);
        }
        corpus.retain(|sample| self.split != Split::Unlocked || !sample.is_locked());
        if self.held_out {
            corpus.test_only_held_out();
        }
        let (trial, preset) = while_showing("training", || -> Result<_> {
            let (study, folds) = (Study::new(&corpus, &recipe)?, self.experiment.folds);
            let is_test: fn(&Sample) -> Option<bool> = match self.split {
                Split::Folds | Split::Unlocked => return Ok((study.cross_validate(folds)?, None)),
                Split::Time => Sample::is_recent,
                Split::Locked => |sample| Some(sample.is_locked()),
            };
            let rest =
                study.cross_validate_among(folds, |sample| is_test(sample) == Some(false))?;
            Ok((Trial(vec![study.hold_out(|_, sample| is_test(sample))?]), Some(rest.thresholds())))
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

        output::write(self.svg.as_ref(), || Ok(curves_svg(&scored)))?;
        output::write(self.scores.as_ref(), || Ok(scores_csv(&scored)?))?;
        let text = match (self.json, &robustness) {
            (true, _) => format!("{}\n", json!({"summary": summary, "robustness": robustness})),
            (false, Some(robustness)) => format!("{summary}\n{robustness}"),
            (false, None) => summary.to_string(),
        };
        output::print_unless(outputs, text).map(|()| status)
    }
}
