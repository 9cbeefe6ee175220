#![doc = include_str!("../README.md")]

mod dataset;
mod forest;
#[cfg(feature = "train")]
mod learn;
pub mod metrics;
mod model;
#[cfg(feature = "train")]
mod neighbours;
mod network;
pub mod split;

pub use dataset::{Dataset, Scaler};
#[cfg(feature = "mlp")]
pub use learn::Perceptron;
#[cfg(feature = "train")]
pub use learn::{
    Algorithm, Boosting, DecisionTree, IsolationForest, NearestNeighbours, RandomForest,
};
pub use model::Model;

/// Gives each class a score for a row of features. Class 0 is the ordinary one.
pub trait Classifier: Send + Sync {
    /// A score in `[0, 1]` for each class. They sum to 1.
    fn scores(&self, row: &[f32]) -> Vec<f64>;

    /// The score of all classes but the first together.
    fn score(&self, row: &[f32]) -> f64 {
        self.scores(row).iter().skip(1).sum::<f64>().min(1.0)
    }

    /// The class with the highest score; the lowest such on a tie.
    fn predict(&self, row: &[f32]) -> usize {
        let scores = self.scores(row);
        (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0)
    }
}

/// Settings that fit a [`Classifier`] to data.
pub trait Learner: Sync {
    /// What it fits.
    type Fitted: Classifier;

    /// Fits to `data`, which is all that it may learn from.
    fn fit(&self, data: &Dataset) -> Result<Self::Fitted, Error>;
}

/// Why data or a model was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A row does not have one value for each column.
    #[error("a row has {found} values for {expected} columns")]
    Width {
        /// The number of columns.
        expected: usize,
        /// The row's length.
        found: usize,
    },
    /// A value is infinite or not a number.
    #[error("`{column}` is not a finite number in row {row}")]
    NotFinite {
        /// The column's name.
        column: String,
        /// Counted from 0.
        row: usize,
    },
    /// There is nothing to learn from.
    #[error("training needs at least one column, and rows of {0} or more classes")]
    TooFewClasses(usize),
    /// A setting or weight is out of its range.
    #[error("{0}")]
    Setting(&'static str),
    /// A saved model contradicts itself.
    #[error("the model is damaged: {0}")]
    Damaged(&'static str),
    /// The library that fits the model failed.
    #[error("fitting failed: {0}")]
    Fit(#[source] Box<dyn std::error::Error + Send + Sync>),
}
