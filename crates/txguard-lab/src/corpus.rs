use std::convert::Infallible;

use foldhash::{HashMap, HashSet};
use txguard_trace::{Error, Trace, files::Inputs};

use crate::{Label, Labels, Usage, labels};

/// A labelled transaction.
#[derive(Clone, Debug)]
pub struct Sample {
    /// Its first recording.
    pub trace: Trace,
    /// Later recordings of it. They are no more samples, but test that the format does not decide.
    pub twins: Vec<Trace>,
    /// What it is.
    pub label: Label,
    /// Its incident, or else its block. No split parts a group.
    pub group: String,
}

/// Ethereum's first block of 2024. Benign rows seldom carry a date.
const FIRST_RECENT_BLOCK: u64 = 18_908_895;

impl Sample {
    /// Whether it is in the fifth of all groups that is kept for one last test.
    pub fn is_locked(&self) -> bool {
        labels::is_locked(&self.group)
    }

    /// Whether it is in the two fifths of all groups that pre-training with labels leaves out.
    pub(crate) fn is_held_out(&self) -> bool {
        labels::is_held_out(&self.group)
    }

    /// Whether it is from 2024 or later, if that is known.
    pub fn is_recent(&self) -> Option<bool> {
        let tx = self.trace.tx();
        let by_block = tx
            .block_number
            .filter(|_| tx.chain_id == Some(1) && !self.label.attack)
            .map(|number| number >= FIRST_RECENT_BLOCK);
        self.label.year.map(|year| year >= 2024).or(by_block)
    }
}

/// Labelled transactions, all in memory.
#[derive(Debug, Default)]
pub struct Corpus {
    /// In the order read.
    pub samples: Vec<Sample>,
    /// How many transactions had no label, and were left out.
    pub unlabelled: usize,
    /// How many labels named no transaction that was read.
    pub unmatched: usize,
    /// What could not be read.
    pub errors: Vec<Error>,
    places: HashMap<String, usize>,
}

impl Corpus {
    /// Reads the transactions that have labels.
    pub fn load(inputs: &Inputs, labels: &Labels) -> Self {
        let (mut corpus, mut matched) = (Self::default(), HashSet::default());
        let Ok(()) = inputs.process(Vec::push, |traces| {
            for trace in traces {
                match trace.map(|trace| labels.find(trace.tx()).map(|found| (found, trace))) {
                    Ok(Some(((name, label), trace))) => {
                        matched.insert(name);
                        corpus.add(trace, label.clone());
                    }
                    Ok(None) => corpus.unlabelled += 1,
                    Err(error) => corpus.errors.push(error),
                }
            }
            Ok::<_, Infallible>(())
        });
        corpus.unmatched = labels.in_use().filter(|name| !matched.contains(name)).count();
        corpus
    }

    /// Adds a transaction, or another recording of one that is here.
    pub fn add(&mut self, trace: Trace, label: Label) {
        if label.usage == Usage::Ignore {
            return;
        }
        let next = self.samples.len();
        let place =
            labels::key(trace.tx()).map_or(next, |key| *self.places.entry(key).or_insert(next));
        match self.samples.get_mut(place) {
            Some(sample) => sample.twins.push(trace),
            None => self.samples.push(Sample {
                group: label.group(trace.tx()),
                trace,
                twins: Vec::new(),
                label,
            }),
        }
    }

    /// Keeps the ordinary transactions that pre-training may have seen for training alone.
    pub fn test_only_held_out(&mut self) {
        let seen = |sample: &&mut Sample| {
            !sample.label.attack && sample.label.usage == Usage::Any && !sample.is_held_out()
        };
        self.samples.iter_mut().filter(seen).for_each(|sample| sample.label.usage = Usage::Train);
    }

    /// Keeps only some samples.
    pub fn retain(&mut self, keep: impl FnMut(&Sample) -> bool) {
        self.samples.retain(keep);
        self.places = self
            .samples
            .iter()
            .enumerate()
            .filter_map(|(place, sample)| Some((labels::key(sample.trace.tx())?, place)))
            .collect();
    }
}
