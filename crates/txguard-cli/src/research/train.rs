//! `txguard train`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use txguard::{detect::Model, lab::Study};

use super::Experiment;
use crate::{
    Status,
    io::{while_showing, write_whole},
    settings::read_model,
};

#[derive(Subcommand)]
enum TrainOther {
    /// Fit BLSTM-ATT to labelled Solidity source
    #[cfg(feature = "solidity")]
    Solidity(crate::audit::Train),
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub(crate) struct Train {
    #[command(subcommand)]
    other: Option<TrainOther>,
    #[command(flatten)]
    experiment: Experiment,
    /// Where to write the model
    #[arg(long, short, value_name = "FILE", required = true)]
    out: Option<PathBuf>,
    /// Boost this model further instead of fitting a new one; `shipped` is the built-in one
    #[arg(long, value_name = "FILE", conflicts_with_all = ["features", "classifier", "by_category", "plain", "folds"])]
    base: Option<PathBuf>,
}

impl Train {
    pub(crate) fn run(self) -> Result<Status> {
        match self.other {
            #[cfg(feature = "solidity")]
            Some(TrainOther::Solidity(command)) => return command.run(),
            None => {}
        }
        let read = |path: &Path| {
            if path == "shipped" { Ok(Model::from_json(Model::SHIPPED)?) } else { read_model(path) }
        };
        let base = self.base.as_deref().map(read).transpose()?;
        let (recipe, (corpus, status)) =
            (self.experiment.recipe()?, self.experiment.data.corpus()?);
        let model = while_showing("training", || match &base {
            Some(base) => txguard::lab::refine(base, &corpus),
            None => Study::new(&corpus, &recipe)?.train(self.experiment.folds),
        })?;
        write_whole(&self.out.context("--out is missing")?, model.to_json()?)?;
        Ok(status)
    }
}
