//! Named numbers that describe a transaction.

mod bridgeguard;
#[cfg(feature = "transformer")]
mod prets;

pub use self::bridgeguard::{Embedding, Motifs, Statistics};
#[cfg(feature = "transformer")]
pub use self::prets::Pretrained;
use crate::Context;
pub use crate::evidence::Evidence;

/// Turns a transaction into named numbers. Models find their features by these names.
pub trait FeatureSet: Send + Sync {
    /// The features' names, in the order in which they are extracted.
    fn names(&self) -> Vec<String>;

    /// Appends one finite number for each name; or nothing if it cannot, which leaves the
    /// transaction `unchecked`.
    fn extract(&self, context: &Context<'_>, row: &mut Vec<f32>);

    /// The features of which more is never a sign of innocence. Boosted trees keep to this, so
    /// that an attacker cannot hide by doing more.
    fn increasing(&self) -> Vec<String> {
        Vec::new()
    }
}
