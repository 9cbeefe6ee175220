//! `txguard features`, `train` and `eval`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;
use txguard::{
    classify::Algorithm,
    detect::Model,
    lab::{
        Corpus, Features, Labels, Recipe, Study, Trial,
        eval::{BridgeGuardTables, Robustness, Summary, curves_svg, scores_csv},
    },
};

use crate::{
    Status,
    io::{complain, say, while_showing, write_whole},
    settings::{Sources, read_model},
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
            ensure!(
                !chosen.is_empty(),
                "--weights and --device are for the `transformer` features, which are not among those chosen"
            );
            return Ok(parse(others)?.with_transformer(self.weights.load()?)?);
        }
        Ok(parse(self.features.clone())?)
    }
}

#[derive(Args)]
pub(crate) struct Export {
    #[command(flatten)]
    sources: Sources,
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
            (self.sources.inputs(Default::default()), self.labels.map(Labels::open).transpose()?);
        let features = self.features.load()?;
        let graph2vec = match (&features.graph2vec, &self.model) {
            (None, _) => None,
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
        let corpus = while_showing("reading", || {
            Corpus::load(&self.sources.inputs(Default::default()), &labels)
        });
        corpus.errors.iter().for_each(complain);
        let attacks = corpus.samples.iter().filter(|sample| sample.label.attack).count();
        say(format_args!(
            "{attacks} attack and {} benign rows; {} without a label are left out",
            corpus.samples.len() - attacks,
            corpus.unlabelled
        ));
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
    #[arg(long, value_name = "REPEATS", num_args = 0..=1, default_missing_value = "10", require_equals = true, conflicts_with_all = ["features", "classifier", "split", "robustness", "svg", "scores"])]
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
