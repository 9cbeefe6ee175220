use std::{fmt, str::FromStr, sync::Arc};

use txguard_classify::{Algorithm, Boosting};
use txguard_detect::{
    Extractor, FeatureSet,
    features::{Embedding, Evidence, Motifs, Statistics},
};
use txguard_graph2vec::{Graph2Vec, Settings};

/// The features of an experiment: fixed sets, and optionally a graph2vec vector of the xTEG, which
/// is fitted anew on each split's training rows.
///
/// It parses from names joined by commas: `evidence`, `global`, `local`, `money-motifs`,
/// `bridgeguard` for `global,local`, and `transformer` for the shipped one.
#[derive(Clone, Default)]
pub struct Features {
    /// The sets that need no fitting.
    pub sets: Vec<Arc<dyn FeatureSet>>,
    /// How to fit the embedding.
    pub graph2vec: Option<Settings>,
    /// The weights of a graph transformer among the sets, for the model file.
    pub(crate) transformer: Option<String>,
}

impl Features {
    /// Adds a set.
    pub fn with(mut self, set: impl FeatureSet + 'static) -> Self {
        self.sets.push(Arc::new(set));
        self
    }

    /// Adds a graph transformer's embedding and reconstruction error.
    #[cfg(feature = "pretrain")]
    pub fn with_transformer(
        self,
        transformer: txguard_model::Transformer,
    ) -> Result<Self, txguard_detect::Error> {
        let set = txguard_detect::features::Pretrained(transformer);
        Ok(Self { transformer: Some(set.encode()?), ..self }.with(set))
    }

    /// All the sets' features, and after them the vector of a fitted embedding.
    pub fn extractor(
        &self,
        graph2vec: Option<Graph2Vec>,
    ) -> Result<Extractor, txguard_detect::Error> {
        let embedding = graph2vec.map(|model| Arc::new(Embedding(model)) as _);
        Extractor::all(&self.sets.iter().cloned().chain(embedding).collect::<Vec<_>>())
    }
}

impl FromStr for Features {
    type Err = txguard_detect::Error;

    fn from_str(names: &str) -> Result<Self, Self::Err> {
        names.replace("bridgeguard", "global,local").split(',').try_fold(
            Self::default(),
            |features, name| match name.trim() {
                "evidence" => Ok(features.with(Evidence)),
                "global" => Ok(Self { graph2vec: Some(Embedding::settings()), ..features }
                    .with(Statistics::default())),
                "local" => Ok(features.with(Motifs::Xteg)),
                "money-motifs" => Ok(features.with(Motifs::MoneyFlow)),
                #[cfg(feature = "pretrain")]
                "transformer" => features.with_transformer(txguard_model::Transformer::shipped()?),
                _ => Err(Self::Err::Setting(
                    "the feature sets are evidence, global, local, bridgeguard, money-motifs and, \
                     with the `pretrain` feature, transformer",
                )),
            },
        )
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.sets.iter().flat_map(|set| set.names()).collect();
        f.debug_struct("Features")
            .field("names", &names)
            .field("graph2vec", &self.graph2vec)
            .finish()
    }
}

/// How to train. The default is the shipped model's.
#[derive(Clone, Debug)]
pub struct Recipe<L = Algorithm> {
    /// What the classifier sees.
    pub features: Features,
    /// What fits it.
    pub learner: L,
    /// Whether to train on each transaction's [poorer recordings](crate::Variation::RECORDINGS) too.
    pub degrade: bool,
    /// Whether each category of attack is a class of its own.
    pub by_category: bool,
    /// The weight of an incident of one transaction, a benign row's being 1. One of *n*
    /// transactions weighs √*n* times as much. With `None`, every row weighs 1.
    pub incident_weight: Option<f64>,
    /// The weight of a reproduction, beside a real attack's. At 0 they are left out.
    pub synthetic_weight: f64,
    /// Fixes the folds.
    pub seed: u64,
}

impl Default for Recipe {
    fn default() -> Self {
        Self::boosted(Features::default().with(Evidence))
    }
}

impl Recipe {
    /// The shipped model's recipe, with other features.
    pub fn boosted(features: Features) -> Self {
        // Many small trees on few columns each: with a few hundred incidents, variance is the enemy.
        let boosting = Boosting {
            rounds: 480,
            depth: 5,
            learning_rate: 0.05,
            l2: 5.0,
            min_leaf_weight: 0.5,
            columns: 0.1,
            increasing: features.sets.iter().flat_map(|set| set.increasing()).collect(),
            ..Boosting::default()
        };
        let plain = Self::plain(features, Algorithm::Boosting(boosting));
        Self { degrade: true, incident_weight: Some(2.0), synthetic_weight: 0.15, ..plain }
    }
}

impl<L> Recipe<L> {
    /// A recipe that trains on the real rows as they are, as the papers do.
    pub fn plain(features: Features, learner: L) -> Self {
        Self {
            features,
            learner,
            degrade: false,
            by_category: false,
            incident_weight: None,
            synthetic_weight: 0.0,
            seed: 0,
        }
    }

    /// The same recipe with another learner.
    pub fn with_learner<M>(self, learner: M) -> Recipe<M> {
        let Self {
            features, degrade, by_category, incident_weight, synthetic_weight, seed, ..
        } = self;
        Recipe { features, learner, degrade, by_category, incident_weight, synthetic_weight, seed }
    }
}
