#![doc = include_str!("../README.md")]

mod auditor;
mod findings;
mod flow;
mod hazards;
pub mod lab;
mod limits;
mod model;
mod output;
mod program;
mod project;
mod report;
mod snippet;
mod stack;
mod syntax;

pub use auditor::Auditor;
pub use limits::Limits;
pub use model::{Model, Settings};
pub use output::sarif;
pub use project::Remapping;
pub use report::{Attention, Cause, Finding, Kind, Location, Problem, Report};

/// Why a model or a data set is unusable. What is wrong with a source file is a [`Problem`] in its
/// [`Report`] instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A model file is not the JSON that it should be.
    #[error("not a readable model")]
    Model(#[source] serde_json::Error),
    /// It is some other JSON.
    #[error("not a model from `txguard train solidity`")]
    NotAModel,
    /// It is of another release.
    #[error("the model's format is version {0}, and this txguard reads version {known}", known = model::VERSION)]
    Version(u32),
    /// It contradicts itself.
    #[error("the model is damaged: its weights do not fit its settings")]
    Damaged,
    /// A setting is out of its range.
    #[error(
        "sizes and epochs must be 1 to 1,024, the dropout in [0, 1), and the learning rate in (0, 1]"
    )]
    Settings,
    /// There is nothing to learn from.
    #[error(
        "too little data: training needs external calls of both labels, and a split two folds or more"
    )]
    TooLittle,
    /// word2vec could not be fitted.
    #[error(transparent)]
    Embedding(#[from] txguard_graph2vec::Error),
    /// A labelled record could not be read.
    #[error("line {line}")]
    Record {
        /// Counted from 1.
        line: usize,
        /// What is wrong with it.
        #[source]
        source: std::io::Error,
    },
    /// A remapping lacks its `=`.
    #[error("`{}` is not a remapping: write prefix=folder", .0.escape_debug())]
    Remapping(String),
}
