//! Shuffled batches in which no comment repeats (section 4.1.2).

use std::collections::VecDeque;

use rand::{
    RngExt, SeedableRng,
    seq::{IndexedRandom, SliceRandom},
};
use rand_chacha::ChaCha8Rng;

use super::{
    Examples, Pair,
    examples::{Subject, decode},
};
use crate::{Error, Settings};

/// Shards that are shuffled together.
const SHARDS_AT_ONCE: usize = 4;

/// Batches that are filled at once. An example whose comment is in all of them sits the epoch out,
/// so the commonest functions are seen once a batch and the rare ones always.
const OPEN_BATCHES: usize = 8;

type Drawn = (Subject, Vec<u8>);

/// One epoch's batches, which depend only on the examples, the settings and the epoch.
#[derive(Debug)]
pub(super) struct Sampler<'e> {
    examples: &'e Examples,
    settings: Settings,
    rng: ChaCha8Rng,
    shards: Vec<usize>,
    waiting: Vec<Drawn>,
    open: VecDeque<Vec<Drawn>>,
    seen: usize,
}

impl<'e> Sampler<'e> {
    pub(super) fn new(examples: &'e Examples, settings: Settings, epoch: usize) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(settings.seed);
        rng.set_stream(1 + epoch as u64);
        let mut shards: Vec<_> = (0..examples.shards()).collect();
        shards.shuffle(&mut rng);
        Self {
            examples,
            settings,
            rng,
            shards,
            waiting: Vec::new(),
            open: VecDeque::new(),
            seen: 0,
        }
    }

    /// The share of the epoch that is done.
    pub(super) fn done(&self) -> f64 {
        self.seen as f64 / self.examples.len().max(1) as f64
    }

    fn refill(&mut self) -> Result<(), Error> {
        for shard in self.shards.split_off(self.shards.len().saturating_sub(SHARDS_AT_ONCE)) {
            self.examples.read(shard, |mut stored| {
                let detailed =
                    stored.detailed.filter(|_| self.rng.random_bool(self.settings.basic_blocks));
                stored.variants.push(stored.graph);
                let graph = detailed.or_else(|| stored.variants.choose(&mut self.rng).copied());
                self.waiting.extend(graph.map(|graph| (stored.subject, graph.into())));
            })?;
        }
        self.waiting.shuffle(&mut self.rng);
        Ok(())
    }

    fn draw(&mut self) -> Result<Option<Vec<Drawn>>, Error> {
        while !(self.waiting.is_empty() && self.shards.is_empty()) {
            let Some(example) = self.waiting.pop() else {
                self.refill()?;
                continue;
            };
            self.seen += 1;
            self.open.resize(OPEN_BATCHES, Vec::new());
            let lacks = |batch: &Vec<Drawn>| batch.iter().all(|(subject, _)| *subject != example.0);
            let Some(place) = self.open.iter().position(lacks) else { continue };
            self.open[place].push(example);
            if self.open[place].len() == self.settings.batch {
                return Ok(self.open.remove(place));
            }
        }
        // The later ones hold only the commonest functions. And a batch norm needs two.
        Ok(std::mem::take(&mut self.open).pop_front().filter(|batch| batch.len() > 1))
    }
}

impl<'e> Iterator for Sampler<'e> {
    type Item = Result<Vec<Pair<'e>>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let examples = self.examples;
        let pair = |(subject, graph): Drawn| {
            Ok(Pair { graph: decode(&graph)?, comment: examples.comment(subject) })
        };
        Some(self.draw().transpose()?.and_then(|batch| batch.into_iter().map(pair).collect()))
    }
}

impl Examples {
    /// The batches of an epoch, counted from 0.
    pub fn batches(
        &self,
        settings: Settings,
        epoch: usize,
    ) -> Result<impl Iterator<Item = Result<Vec<Pair<'_>>, Error>>, Error> {
        Ok(Sampler::new(self, settings.check()?, epoch))
    }
}
