#![doc = include_str!("../README.md")]

pub mod activity;
mod corpus;
mod crossings;
pub mod eval;
mod export;
mod labels;
#[cfg(feature = "pretrain")]
pub mod pretraining;
mod recipe;
mod study;
mod variation;

pub use corpus::{Corpus, Sample};
pub use crossings::{Crossings, Release};
pub use export::{export_features, fit_graph2vec};
pub use labels::{Label, Labels, Usage};
pub use recipe::{Features, Recipe};
pub use study::{Fitted, Fold, Study, Trial, refine};
pub use variation::Variation;

/// Why an experiment could not be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error(transparent)]
    Read(#[from] txguard_trace::Error),
    /// A result could not be written.
    #[error(transparent)]
    Write(#[from] std::io::Error),
    /// A classifier could not be fitted.
    #[error(transparent)]
    Classify(#[from] txguard_classify::Error),
    /// graph2vec could not be fitted.
    #[error(transparent)]
    Graph2Vec(#[from] txguard_graph2vec::Error),
    /// A model or its features are unusable.
    #[error(transparent)]
    Detect(#[from] txguard_detect::Error),
    /// The graph transformer could not be trained or run.
    #[cfg(feature = "pretrain")]
    #[error(transparent)]
    Transformer(#[from] txguard_model::Error),
    /// The labelled data does not allow the split.
    #[error("too little data: {0}")]
    TooLittle(&'static str),
}
