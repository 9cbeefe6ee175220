//! `txguard train`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Subcommand};
use txguard::{
    detect::Model,
    lab::{Study, eval::Summary},
};

use super::Experiment;
use crate::{
    Status,
    io::{say, while_showing},
    output,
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
    #[arg(long, value_name = "FILE", conflicts_with_all = ["features", "classifier", "by_category", "plain", "folds", "seed"])]
    base: Option<PathBuf>,
}

impl Train {
    pub(crate) fn run(self) -> Result<Status> {
        match self.other {
            #[cfg(feature = "solidity")]
            Some(TrainOther::Solidity(command)) => return command.run(),
            None => {}
        }
        output::check(&self.out, self.experiment.files())?;
        let read = |path: &Path| {
            if path == "shipped" { Ok(Model::from_json(Model::SHIPPED)?) } else { read_model(path) }
        };
        let base = self.base.as_deref().map(read).transpose()?;
        let (recipe, (corpus, status)) =
            (self.experiment.recipe()?, self.experiment.data.corpus()?);
        let (model, tested) = while_showing("training", || match &base {
            Some(base) => txguard::lab::refine(base, &corpus, recipe.synthetic_weight)
                .map(|model| (model, None)),
            None => Study::new(&corpus, &recipe)?
                .train(self.experiment.folds)
                .map(|(model, tested)| (model, Some(tested))),
        })?;
        if let Some(tested) = tested {
            tell_thresholds(&model, &tested);
        }
        output::write(self.out.as_ref(), || Ok(model.to_json()?)).map(|()| status)
    }
}

fn tell_thresholds(model: &Model, tested: &Summary) {
    let Some(all) = tested.slices.first() else { return };
    let levels =
        [("suspicious", model.thresholds.suspicious), ("malicious", model.thresholds.malicious)];
    for (level, (verdict, threshold)) in levels.into_iter().enumerate() {
        say(format_args!(
            "{verdict} above {threshold:.4}; out of fold, attacks found {}, false alarms {}",
            all.attacks[level], all.false_alarms[level]
        ));
    }
}
