//! What `txguard features`, `train` and `eval` share.

mod eval;
mod export;
mod train;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use txguard::{
    classify::Algorithm,
    lab::{Corpus, Features, Labels, Recipe},
};

pub(crate) use self::{eval::Eval, export::Export, train::Train};
use crate::{
    Status,
    io::{complain, say, while_showing},
    settings::{LimitsFile, Sources},
};

#[derive(Args)]
struct FeatureSets {
    /// Feature sets, joined by commas: evidence, global, local, bridgeguard (global,local), money-motifs, transformer
    #[arg(long, default_value = "evidence", value_name = "SETS", value_delimiter = ',')]
    features: Vec<String>,
    #[cfg(feature = "pretrain")]
    #[command(flatten)]
    weights: crate::settings::Weights,
}

impl FeatureSets {
    fn load(&self) -> Result<Features> {
        let parse = |names: Vec<String>| {
            if names.is_empty() { Ok(Features::default()) } else { names.join(",").parse() }
        };
        #[cfg(feature = "pretrain")]
        if self.weights.is_given() {
            let (chosen, others): (Vec<_>, _) =
                self.features.iter().cloned().partition(|name| name.trim() == "transformer");
            anyhow::ensure!(
                !chosen.is_empty(),
                "--weights and --device are for the `transformer` features, which are not among those chosen"
            );
            return Ok(parse(others)?.with_transformer(self.weights.load()?)?);
        }
        Ok(parse(self.features.clone())?)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Classifier {
    Boosting,
    Tree,
    Forest,
    Knn,
    Isolation,
    #[cfg(feature = "mlp")]
    Mlp,
}

#[derive(Args)]
pub(crate) struct Labelled {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    limits: LimitsFile,
    /// A CSV with the columns hash and label, and optionally category, incident, date and use
    #[arg(long, value_name = "FILE", required = true)]
    labels: Option<PathBuf>,
}

impl Labelled {
    pub(crate) fn corpus(&self) -> Result<(Corpus, Status)> {
        rayon::ThreadPoolBuilder::new()
            .num_threads(self.sources.threads.map_or(0, usize::from))
            .build_global()?;
        let labels = Labels::open(self.labels.as_ref().context("--labels is missing")?)?;
        let inputs = self.sources.inputs(self.limits.read()?);
        let corpus = while_showing("reading", || Corpus::load(&inputs, &labels));
        corpus.errors.iter().for_each(complain);
        let attacks = corpus.samples.iter().filter(|sample| sample.label.attack).count();
        say(format_args!(
            "{attacks} attack and {} benign rows; {} without a label are left out",
            corpus.samples.len() - attacks,
            corpus.unlabelled
        ));
        if corpus.unmatched > 0 {
            say(format_args!("warning: {} labels match no transaction", corpus.unmatched));
        }
        let status = if corpus.errors.is_empty() { Status::Done } else { Status::Unreadable };
        Ok((corpus, status))
    }
}

#[derive(Args)]
struct Experiment {
    #[command(flatten)]
    data: Labelled,
    #[command(flatten)]
    features: FeatureSets,
    #[arg(long, default_value = "boosting")]
    classifier: Classifier,
    /// Make each category of attack a class of its own
    #[arg(long)]
    by_category: bool,
    /// Leave out the reproductions
    #[arg(long)]
    real_only: bool,
    /// Train on the real rows as they are, unweighted and without poorer recordings, as the papers do
    #[arg(long)]
    plain: bool,
    #[arg(long, default_value_t = 5, value_name = "N")]
    folds: usize,
    /// Fixes the folds
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Experiment {
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let settings = self.data.labels.iter().chain(&self.data.limits.config);
        #[cfg(feature = "pretrain")]
        let settings = settings.chain(&self.features.weights.weights);
        self.data.sources.files().into_iter().chain(settings.cloned())
    }

    fn recipe(&self) -> Result<Recipe> {
        let mut recipe = Recipe::boosted(self.features.load()?);
        recipe.learner = match self.classifier {
            Classifier::Boosting => recipe.learner,
            Classifier::Tree => Algorithm::DecisionTree(Default::default()),
            Classifier::Forest => Algorithm::RandomForest(Default::default()),
            Classifier::Knn => Algorithm::NearestNeighbours(Default::default()),
            Classifier::Isolation => Algorithm::IsolationForest(Default::default()),
            #[cfg(feature = "mlp")]
            Classifier::Mlp => Algorithm::Perceptron(Default::default()),
        };
        if self.plain {
            recipe = Recipe::plain(recipe.features, recipe.learner);
        }
        let synthetic_weight = if self.real_only { 0.0 } else { recipe.synthetic_weight };
        Ok(Recipe { by_category: self.by_category, seed: self.seed, synthetic_weight, ..recipe })
    }
}
