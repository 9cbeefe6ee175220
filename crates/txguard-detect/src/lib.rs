#![doc = include_str!("../README.md")]

#[cfg(feature = "transformer")]
mod anomaly;
pub mod bridge;
mod context;
mod evidence;
mod exploit;
pub mod features;
mod model;
pub mod poisoning;
mod prices;
mod report;
mod scanner;
mod scene;

#[cfg(feature = "transformer")]
pub use anomaly::Anomaly;
pub use context::Context;
pub use exploit::Exploit;
pub use features::FeatureSet;
pub use model::{Extractor, Model};
pub use prices::{Price, Prices};
pub use report::{Assessment, Finding, Report, Thresholds, Verdict};
pub use scanner::{Config, Scanner};

/// Judges transactions from one point of view.
pub trait Detector: Send + Sync {
    /// The name that its findings carry.
    fn name(&self) -> &str;

    /// Judges one transaction. It must not panic, whatever the trace holds.
    fn inspect(&self, context: &Context<'_>) -> Assessment;
}

/// Why a model or a configuration was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a model file, or a damaged one.
    #[error("not a usable txguard model: {0}")]
    Model(#[from] serde_json::Error),
    /// The model was saved by a later release.
    #[error("the model has format {found}, and this release reads up to {}", Model::FORMAT)]
    Format {
        /// The file's format version.
        found: u64,
    },
    /// The model uses a feature that none of the feature sets has.
    #[error("no feature set has the feature {0:?}")]
    MissingFeature(String),
    /// No built-in detector has this name.
    #[error("there is no detector {0:?}: choose among {known}", known = Config::DETECTORS.join(", "))]
    UnknownDetector(String),
    /// A bridge event's declaration cannot be used.
    #[error("bridge event {event:?}: {problem}")]
    BridgeEvent {
        /// The declaration.
        event: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// The graph transformer could not be loaded.
    #[cfg(feature = "transformer")]
    #[error(transparent)]
    Transformer(#[from] txguard_model::Error),
    /// A setting is out of its range.
    #[error("{0}")]
    Setting(&'static str),
}

#[cfg(not(feature = "transformer"))]
impl Error {
    const NO_TRANSFORMER: Self = Self::Setting(
        "this needs the graph transformer, and the build lacks the `transformer` feature",
    );
}
