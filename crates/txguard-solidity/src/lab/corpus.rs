//! Labelled source, from several sets.

use std::io::{self, BufRead};

use rayon::prelude::*;

use super::record::{Digest, Record};
use crate::{Error, Limits, Model, Settings, stack::with_deep_stack};

/// Labelled Solidity files and snippets.
///
/// A record is a line of JSON: `source`, `label` (0 or 1), and optionally `id`, `group`, which
/// near copies share, and `functions`, each a `name` and a `label` with `spans` of first and last lines.
#[derive(Debug, Default)]
pub struct Corpus {
    pub(super) samples: Vec<Sample>,
}

#[derive(Debug)]
pub(super) struct Sample {
    pub(super) set: String,
    pub(super) group: String,
    pub(super) record: Record,
}

impl Sample {
    /// Whether it is in the fifth of the groups that was locked away while the rules were written.
    pub(super) fn is_locked(&self) -> bool {
        crc32fast::hash(self.group.as_bytes()).is_multiple_of(5)
    }
}

impl Corpus {
    /// Adds the records of the set named `set`, and returns the errors of those that it cannot.
    #[must_use]
    pub fn read(&mut self, set: &str, records: impl BufRead) -> Vec<Error> {
        let mut errors = Vec::new();
        for (line, text) in (1..).zip(records.split(b'\n')) {
            let broken = text.is_err();
            let mut add = |text: Vec<u8>| {
                if !text.trim_ascii().is_empty() {
                    let record: Record = serde_json::from_slice(&text)?;
                    Limits::default().check(record.source.len()).map_err(io::Error::other)?;
                    let group = record.group.clone().unwrap_or_else(|| record.source.clone());
                    self.samples.push(Sample { set: set.into(), group, record });
                }
                Ok(())
            };
            errors
                .extend(text.and_then(&mut add).err().map(|source| Error::Record { line, source }));
            if broken {
                break;
            }
        }
        errors
    }

    /// Fits a model to all the records.
    pub fn train(&self, settings: &Settings) -> Result<Model, Error> {
        fit(settings, &self.digests(settings))
    }

    pub(super) fn digests(&self, settings: &Settings) -> Vec<Digest> {
        let digest = |sample: &Sample| with_deep_stack(|| sample.record.digest(settings.length));
        self.samples.par_iter().map(|sample| digest(sample).unwrap_or_default()).collect()
    }
}

pub(super) fn fit<'d>(
    settings: &Settings,
    digests: impl IntoIterator<Item = &'d Digest>,
) -> Result<Model, Error> {
    let examples = digests.into_iter().flat_map(|digest| &digest.examples);
    settings.fit_snippets(examples.map(|(tokens, label)| (&tokens[..], *label)))
}
