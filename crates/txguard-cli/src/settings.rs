//! The flags that several commands share.

use std::{
    num::NonZero,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use txguard::{
    Config, Scanner,
    detect::Model,
    trace::{Limits, files::Inputs},
};

use crate::io::read_text;

#[derive(Args)]
pub(crate) struct Sources {
    /// Files, folders, or - for standard input: JSON or JSON Lines, plain, .zst or .gz
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub(crate) threads: Option<NonZero<usize>>,
}

impl Sources {
    pub(crate) fn inputs(&self, limits: Limits) -> Inputs {
        let mut inputs = Inputs::new(&self.paths);
        (inputs.reader.limits, inputs.threads) = (limits, self.threads.unwrap_or(inputs.threads));
        #[cfg(feature = "evm")]
        inputs.reader.foreign.replace(txguard::evm::read_replayable);
        inputs
    }
}

#[derive(Args)]
pub(crate) struct Detection {
    /// Run only these detectors [default: exploit,bridge,poisoning]
    #[arg(long = "detector", value_name = "NAME", value_delimiter = ',')]
    detectors: Vec<String>,
    /// A model from `txguard train`, for the exploit detector
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Thresholds, trusted senders, prices, bridge events and limits, in TOML
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The chain of transactions that do not name theirs
    #[arg(long, value_name = "ID")]
    pub(crate) chain_id: Option<u64>,
}

impl Detection {
    pub(crate) fn scanner(&self) -> Result<(Scanner, Limits)> {
        let mut config = match &self.config {
            Some(path) => {
                toml::from_str(&read_text(path)?).with_context(|| path.display().to_string())?
            }
            None => Config::default(),
        };
        if !self.detectors.is_empty() {
            config.detectors.clone_from(&self.detectors);
        }
        config.model = self.model.as_deref().map(read_model).transpose()?;
        ensure!(
            config.model.is_none() || config.detectors.iter().any(|name| name == "exploit"),
            "--model is for the exploit detector, which is not among those to run"
        );
        let limits = config.limits;
        Ok((Scanner::new(config)?, limits))
    }
}

pub(crate) fn read_model(path: &Path) -> Result<Model> {
    Model::from_json(&read_text(path)?).with_context(|| path.display().to_string())
}
