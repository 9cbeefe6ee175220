//! A local chain with the sample contracts on it, for recording the samples and for live tests.
//! It needs `npm ci` in this folder.

mod chain;
mod samples;

pub use chain::{Chain, Word};
pub use samples::{Sample, play};

// The manual's Rust is compiled with the tests.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/prets.md")]
struct Manual;
