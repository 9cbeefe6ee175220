//! The flags that several commands share.

use std::{
    num::NonZero,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
#[cfg(feature = "pretrain")]
use txguard::model::{Device, Transformer};
use txguard::{
    Config, Scanner,
    detect::Model,
    trace::{Limits, Names, files::Inputs},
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
    /// The chain of transactions that do not name theirs
    #[arg(long, value_name = "ID")]
    chain_id: Option<u64>,
}

impl Sources {
    pub(crate) fn inputs(&self, limits: Limits) -> Inputs {
        let mut inputs = Inputs::new(&self.paths);
        (inputs.reader.limits, inputs.threads) = (limits, self.threads.unwrap_or(inputs.threads));
        inputs.chain_id = self.chain_id;
        #[cfg(feature = "evm")]
        inputs.reader.foreign.replace(txguard::evm::read_replayable);
        inputs
    }

    pub(crate) fn files(&self) -> Vec<PathBuf> {
        Inputs::new(&self.paths).files().collect()
    }
}

fn read_config(path: Option<&Path>) -> Result<Config> {
    let Some(path) = path else { return Ok(Config::default()) };
    toml::from_str(&read_text(path)?).with_context(|| path.display().to_string())
}

/// `--config`, for the commands that run no detector.
#[cfg(feature = "lab")]
#[derive(Args)]
pub(crate) struct LimitsFile {
    /// The configuration of `scan`, of which only the limits apply here
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
}

#[cfg(feature = "lab")]
impl LimitsFile {
    pub(crate) fn read(&self) -> Result<Limits> {
        Ok(read_config(self.config.as_deref())?.limits)
    }
}

/// Makes blocks that come with their pre-state give basic blocks too.
#[cfg(feature = "lab")]
#[cfg_attr(not(feature = "evm"), allow(unused_variables))]
pub(crate) fn replay_in_detail(inputs: &mut Inputs) {
    #[cfg(feature = "evm")]
    inputs.reader.foreign.replace(txguard::evm::read_replayable_in_detail);
}

#[derive(Args)]
pub(crate) struct MoreNames {
    /// More names of functions and events: a JSON ABI, a compiler's artifact, or a list of signatures
    #[arg(id = "names", long, value_name = "FILE")]
    pub(crate) signatures: Vec<PathBuf>,
}

impl MoreNames {
    pub(crate) fn read(&self) -> Result<Names> {
        let mut names = Names::default();
        for path in &self.signatures {
            ensure!(
                names.add(&read_text(path)?) > 0,
                "{}: found no signature in it",
                path.display()
            );
        }
        Ok(names)
    }
}

/// The names that go into graphs.
#[cfg(feature = "lab")]
#[derive(Args)]
pub(crate) struct GraphNames {
    #[command(flatten)]
    more: MoreNames,
    /// A CSV of tokens with the columns address and name, as `fetch --tokens` writes it
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
}

#[cfg(feature = "lab")]
impl GraphNames {
    pub(crate) fn read(&self) -> Result<Names> {
        let (mut names, tokens) =
            (self.more.read()?, self.tokens.as_deref().map(txguard::trace::files::read_tokens));
        for (token, name) in tokens.transpose()?.into_iter().flatten() {
            names.add_token(token, &name);
        }
        Ok(names)
    }

    #[cfg(feature = "pretrain")]
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        [&self.more.signatures, self.tokens.as_slice()].concat()
    }
}

#[cfg(feature = "pretrain")]
#[derive(Args)]
pub(crate) struct Weights {
    /// A graph transformer from `txguard pretrain`, in place of the shipped one
    #[arg(long, value_name = "FILE")]
    pub(crate) weights: Option<PathBuf>,
    /// Where it runs: cpu, or in a build with the `tch` feature libtorch, cuda or cuda:N
    #[arg(long, default_value = "cpu")]
    pub(crate) device: Device,
}

#[cfg(feature = "pretrain")]
impl Weights {
    pub(crate) fn is_given(&self) -> bool {
        self.weights.is_some() || self.device != Device::Cpu
    }

    pub(crate) fn load(&self) -> Result<Transformer> {
        let device = self.device.check()?;
        let Some(path) = &self.weights else {
            return Ok(Transformer::from_bytes(Transformer::SHIPPED, device)?);
        };
        let read =
            || Ok::<_, anyhow::Error>(Transformer::from_bytes(&std::fs::read(path)?, device)?);
        read().with_context(|| path.display().to_string())
    }
}

#[derive(Args)]
pub(crate) struct Detection {
    /// Run only these detectors [default: exploit,bridge,poisoning; there is also anomaly]
    #[arg(long = "detector", value_name = "NAME", value_delimiter = ',')]
    detectors: Vec<String>,
    /// A model from `txguard train`, for the exploit detector
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    #[cfg(feature = "pretrain")]
    #[command(flatten)]
    weights: Weights,
    /// Thresholds, trusted senders, prices, bridge events and limits, in TOML
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Detection {
    pub(crate) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let files = self.model.iter().chain(&self.config);
        #[cfg(feature = "pretrain")]
        let files = files.chain(&self.weights.weights);
        files.cloned()
    }

    pub(crate) fn scanner(&self) -> Result<(Scanner, Limits)> {
        let mut config = read_config(self.config.as_deref())?;
        if !self.detectors.is_empty() {
            config.detectors.clone_from(&self.detectors);
        }
        config.model = self.model.as_deref().map(read_model).transpose()?;
        ensure!(
            config.model.is_none() || config.detectors.iter().any(|name| name == "exploit"),
            "--model is for the exploit detector, which is not among those to run"
        );
        let limits = config.limits;
        #[cfg(feature = "pretrain")]
        if self.weights.is_given() {
            ensure!(
                config.detectors.extract_if(.., |name| name == "anomaly").count() > 0,
                "--weights and --device are for the anomaly detector, which is not among those to run"
            );
            let anomaly = txguard::detect::Anomaly(self.weights.load()?);
            return Ok((Scanner::new(config)?.with(anomaly), limits));
        }
        Ok((Scanner::new(config)?, limits))
    }
}

pub(crate) fn read_model(path: &Path) -> Result<Model> {
    Model::from_json(&read_text(path)?).with_context(|| path.display().to_string())
}
