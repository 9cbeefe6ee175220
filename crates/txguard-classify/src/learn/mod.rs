//! The learners.

mod boosting;
mod decision_tree;
mod isolation;
mod nearest;
#[cfg(feature = "mlp")]
mod perceptron;
mod random_forest;

use serde::Serialize;

#[cfg(feature = "mlp")]
pub use self::perceptron::Perceptron;
pub use self::{
    boosting::Boosting, decision_tree::DecisionTree, isolation::IsolationForest,
    nearest::NearestNeighbours, random_forest::RandomForest,
};
use crate::{Dataset, Error, Learner, Model};

/// Any built-in learner, for choosing one at run time.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Algorithm {
    Boosting(Boosting),
    DecisionTree(DecisionTree),
    RandomForest(RandomForest),
    NearestNeighbours(NearestNeighbours),
    IsolationForest(IsolationForest),
    #[cfg(feature = "mlp")]
    Perceptron(Perceptron),
}

impl Learner for Algorithm {
    type Fitted = Model;

    fn fit(&self, data: &Dataset) -> Result<Model, Error> {
        match self {
            Self::Boosting(learner) => learner.fit(data),
            Self::DecisionTree(learner) => learner.fit(data),
            Self::RandomForest(learner) => learner.fit(data),
            Self::NearestNeighbours(learner) => learner.fit(data),
            Self::IsolationForest(learner) => learner.fit(data),
            #[cfg(feature = "mlp")]
            Self::Perceptron(learner) => learner.fit(data),
        }
    }
}

/// The number of classes, if at least `needed` have rows.
fn classes(data: &Dataset, needed: usize) -> Result<usize, Error> {
    let weights = data.class_weights();
    let enough = weights.iter().filter(|&&weight| weight > 0.0).count() >= needed
        && !data.names().is_empty();
    if enough { Ok(weights.len()) } else { Err(Error::TooFewClasses(needed)) }
}

fn require(holds: bool, rule: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Setting(rule)) }
}

fn failed(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Fit(error.into())
}
