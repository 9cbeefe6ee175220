#![doc = include_str!("../README.md")]

mod document;
mod model;
mod sampling;
mod word2vec;

pub use document::Document;
pub use model::{Graph2Vec, Settings};

/// Why a model could not be fitted or loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of its range.
    #[error("{0}")]
    Setting(&'static str),
    /// There is nothing to learn from.
    #[error("there are no words to learn from")]
    NoWords,
    /// A saved model contradicts itself.
    #[error("the graph2vec model is damaged: its words and vectors do not agree")]
    Damaged,
}

/// SplitMix64's step. Saved models hold its results, so it can never change.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}
