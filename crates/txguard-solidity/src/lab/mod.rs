//! Training and leak-free evaluation on labelled source.
//!
//! ```no_run
//! use txguard_solidity::{Settings, lab::Corpus};
//!
//! let mut corpus = Corpus::default();
//! let records = std::io::BufReader::new(std::fs::File::open("labelled.jsonl")?);
//! assert!(corpus.read("labelled", records).is_empty());
//! std::fs::write("model.json", corpus.train(&Settings::default())?.to_bytes()?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod corpus;
mod eval;
mod record;

pub use corpus::Corpus;
pub use eval::{Baseline, Evaluation, Plan, Row};
