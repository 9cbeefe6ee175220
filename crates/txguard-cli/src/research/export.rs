//! `txguard features`.

use std::{io, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use txguard::lab::Labels;

use super::FeatureSets;
use crate::{
    Status,
    io::{complain, say},
    settings::{LimitsFile, Sources, read_model},
};

#[derive(Args)]
pub(crate) struct Export {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    limits: LimitsFile,
    #[command(flatten)]
    features: FeatureSets,
    /// Add each transaction's label, category and group from this CSV
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Take graph2vec from this model, instead of fitting it to the input
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
}

impl Export {
    pub(crate) fn run(self) -> Result<Status> {
        let (inputs, labels) =
            (self.sources.inputs(self.limits.read()?), self.labels.map(Labels::open).transpose()?);
        let features = self.features.load()?;
        let graph2vec = match (&features.graph2vec, &self.model) {
            (None, None) => None,
            (None, Some(_)) => {
                bail!("--model is for the `global` features, which are not among those chosen")
            }
            (Some(_), Some(path)) => Some(
                read_model(path)?.graph2vec.context("the model was trained without graph2vec")?,
            ),
            (Some(settings), None) => {
                ensure!(
                    inputs.size().is_some(),
                    "fitting graph2vec reads the input twice, so it must be files; or give --model"
                );
                say(
                    "note: graph2vec is fitted to all these rows. For a test without that leak, use `eval`.",
                );
                Some(txguard::lab::fit_graph2vec(&inputs, settings)?)
            }
        };
        let extractor = features.extractor(graph2vec)?;
        let mut status = Status::Done;
        txguard::lab::export_features(
            &inputs,
            &extractor,
            labels.as_ref(),
            io::stdout().lock(),
            |error| {
                complain(error);
                status = Status::Unreadable;
            },
        )?;
        Ok(status)
    }
}
