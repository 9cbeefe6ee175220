use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::{
    Document, Error,
    sampling::{Block, LANES, LOGISTIC, Noise, Rng, Trainer, add, kept_share},
};

/// How to fit a [`Graph2Vec`], or word2vec.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The length of a vector.
    pub dimensions: usize,
    /// Passes over the documents, in fitting and in inference.
    pub epochs: usize,
    /// The first step size. It falls to nothing over the passes.
    pub learning_rate: f32,
    /// Random words for each real one.
    pub negatives: usize,
    /// Words seen less often are ignored, unless that would leave none.
    pub min_count: u64,
    /// Words more frequent than this share are thinned out, as in word2vec.
    pub down_sampling: f64,
    /// Fixes everything random.
    pub seed: u64,
}

impl Default for Settings {
    /// karateclub's defaults.
    fn default() -> Self {
        Self {
            dimensions: 128,
            epochs: 10,
            learning_rate: 0.025,
            negatives: 5,
            min_count: 5,
            down_sampling: 1e-4,
            seed: 42,
        }
    }
}

/// A fitted graph2vec model: a vector for each word, from which any document's is inferred.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Saved", into = "Saved")]
pub struct Graph2Vec {
    saved: Saved,
    /// Each word's index, and the share of its occurrences that is kept.
    index: HashMap<u64, (usize, f32)>,
    noise: Noise,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Saved {
    settings: Settings,
    words: Vec<u64>,
    counts: Vec<u64>,
    vectors: Vec<Block>,
}

/// A word of a document, and how often it is expected to be met in one pass.
type Term = (usize, f32);

impl Settings {
    /// Returns the blocks that a vector takes.
    pub(crate) fn check(&self) -> Result<usize, Error> {
        let holds = (1..=4096).contains(&self.dimensions)
            && (1..=1000).contains(&self.epochs)
            && self.negatives <= 100;
        if !holds {
            return Err(Error::Setting(
                "graph2vec takes 1 to 4,096 dimensions, 1 to 1,000 epochs, and up to 100 negatives",
            ));
        }
        if !(self.learning_rate > 0.0 && self.learning_rate <= 1.0 && self.down_sampling > 0.0) {
            return Err(Error::Setting(
                "the learning rate must lie in (0, 1], and the down-sampling above 0",
            ));
        }
        Ok(self.dimensions.div_ceil(LANES))
    }

    /// Learns the words' vectors by PV-DBOW. Equal documents are trained on once, so that the
    /// commonest shape does not drown the others.
    pub fn fit<'d>(
        &self,
        documents: impl IntoIterator<Item = &'d Document>,
    ) -> Result<Graph2Vec, Error> {
        let blocks = self.check()?;
        let (mut seen, mut distinct, mut counts) =
            (HashSet::default(), Vec::new(), HashMap::<u64, u64>::default());
        for document in documents {
            distinct.extend(seen.insert(document).then_some(document));
            document
                .words
                .iter()
                .for_each(|&(word, count)| *counts.entry(word).or_default() += u64::from(count));
        }
        let least = self.min_count.min(counts.values().copied().max().unwrap_or(0));
        let frequent: BTreeMap<_, _> =
            counts.into_iter().filter(|&(_, count)| count >= least).collect();
        if frequent.is_empty() {
            return Err(Error::NoWords);
        }
        let vectors = vec![[0.0; LANES]; frequent.len() * blocks];
        let (words, counts) = frequent.into_iter().unzip();
        let mut model =
            Graph2Vec::try_from(Saved { settings: self.clone(), words, counts, vectors })?;

        let mut rng = Rng(self.seed);
        let mut documents: Vec<_> = distinct
            .iter()
            .map(|document| (model.terms(document), rng.vector(self.dimensions)))
            .collect();
        let mut trainer =
            Trainer::new(&model.noise, self.negatives, &mut model.saved.vectors, blocks);
        for epoch in 0..self.epochs {
            (1..documents.len()).rev().for_each(|last| documents.swap(last, rng.below(last + 1)));
            for (terms, vector) in &mut documents {
                self.pass(terms, epoch, &mut rng, |word, rate, rng| {
                    trainer.step(vector, word, rate, rng)
                });
            }
        }
        Ok(model)
    }

    pub(crate) fn rate(&self, epoch: usize) -> f32 {
        self.learning_rate * (1.0 - epoch as f32 / self.epochs as f32)
    }

    /// Calls `step` with each occurrence that down-sampling keeps, and the step size.
    #[inline]
    fn pass(
        &self,
        terms: &[Term],
        epoch: usize,
        rng: &mut Rng,
        mut step: impl FnMut(usize, f32, &mut Rng),
    ) {
        let rate = self.rate(epoch);
        // Systematic sampling: one draw decides for the whole document.
        let mut due = rng.unit();
        for &(word, expected) in terms {
            due += expected;
            let times = due as u32;
            due -= times as f32;
            (0..times).for_each(|_| step(word, rate, rng));
        }
    }
}

impl Graph2Vec {
    /// How it was fitted.
    pub fn settings(&self) -> &Settings {
        &self.saved.settings
    }

    /// A document's vector, found with the words' vectors held still. Equal documents get equal
    /// vectors, whether or not they were trained on; one with no known word gets zeros.
    pub fn infer(&self, document: &Document) -> Vec<f32> {
        let Saved { settings, vectors, .. } = &self.saved;
        let blocks = settings.dimensions.div_ceil(LANES);
        let (mut vector, mut gradient) = (vec![[0.0; LANES]; blocks], vec![[0.0; LANES]; blocks]);
        let (terms, mut rng, logistic) = (self.terms(document), Rng(settings.seed), &*LOGISTIC);
        for epoch in 0..settings.epochs {
            settings.pass(&terms, epoch, &mut rng, |word, rate, rng| {
                for (target, label) in self.noise.targets(word, settings.negatives, rng) {
                    let target = &vectors[target * blocks..][..blocks];
                    add(&mut gradient, rate * logistic.error(&vector, target, label), target);
                }
                add(&mut vector, 1.0, &gradient);
                gradient.fill([0.0; LANES]);
            });
        }
        let mut vector = vector.into_flattened();
        vector.truncate(settings.dimensions);
        vector
    }

    fn terms(&self, document: &Document) -> Vec<Term> {
        let term = |(word, count): &(u64, u32)| {
            self.index.get(word).map(|&(index, kept)| (index, kept * *count as f32))
        };
        document.words.iter().filter_map(term).collect()
    }
}

impl TryFrom<Saved> for Graph2Vec {
    type Error = Error;

    fn try_from(saved: Saved) -> Result<Self, Error> {
        let Saved { settings, words, counts, vectors } = &saved;
        let sizes_agree =
            counts.len() == words.len() && vectors.len() == words.len() * settings.check()?;
        if !sizes_agree || words.is_empty() || counts.contains(&0) {
            return Err(Error::Damaged);
        }
        let common = settings.down_sampling * counts.iter().map(|&count| count as f64).sum::<f64>();
        let index = words
            .iter()
            .zip(counts)
            .enumerate()
            .map(|(index, (&word, &count))| (word, (index, kept_share(common, count))));
        Ok(Self { index: index.collect(), noise: Noise::new(counts), saved })
    }
}

impl From<Graph2Vec> for Saved {
    fn from(model: Graph2Vec) -> Self {
        model.saved
    }
}
