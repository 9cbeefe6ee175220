//! A local chain with the sample contracts on it, for recording the samples and for live tests.
//! It needs `npm ci` in this folder.

mod chain;
mod samples;

pub use chain::{Chain, Word};
pub use samples::{Sample, play};
