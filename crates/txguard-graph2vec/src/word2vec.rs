use std::collections::BTreeMap;

use crate::{
    Error, Settings,
    sampling::{LANES, Noise, Rng, Trainer, kept_share},
};

impl Settings {
    /// word2vec's skip-gram (Mikolov et al., 2013): a vector for each word, learnt by predicting
    /// those up to `window` places from it. Words seen less than `min_count` times get none.
    ///
    /// ```
    /// let sentences = [["the", "cat", "sat"], ["the", "dog", "sat"]];
    /// let settings = txguard_graph2vec::Settings { dimensions: 8, min_count: 1, ..Default::default() };
    /// assert_eq!(settings.word2vec(&sentences, 2)?[&"cat"].len(), 8);
    /// # Ok::<(), txguard_graph2vec::Error>(())
    /// ```
    pub fn word2vec<W: Ord + Clone>(
        &self,
        sentences: &[impl AsRef<[W]>],
        window: usize,
    ) -> Result<BTreeMap<W, Vec<f32>>, Error> {
        let (blocks, mut counts) = (self.check()?, BTreeMap::<&W, u64>::new());
        sentences
            .iter()
            .flat_map(AsRef::as_ref)
            .for_each(|word| *counts.entry(word).or_default() += 1);
        let (words, counts): (Vec<_>, Vec<_>) =
            counts.into_iter().filter(|&(_, count)| count >= self.min_count).unzip();
        if words.is_empty() {
            return Err(Error::NoWords);
        }
        let known = |sentence: &[W]| {
            sentence.iter().filter_map(|word| words.binary_search(&word).ok()).collect()
        };
        let sentences: Vec<Vec<_>> =
            sentences.iter().map(|sentence| known(sentence.as_ref())).collect();
        let common = self.down_sampling * counts.iter().sum::<u64>() as f64;

        let mut rng = Rng(self.seed);
        let mut vectors: Vec<_> = words.iter().map(|_| rng.vector(self.dimensions)).collect();
        let (noise, mut contexts) = (Noise::new(&counts), vec![[0.0; LANES]; words.len() * blocks]);
        let mut trainer = Trainer::new(&noise, self.negatives, &mut contexts, blocks);
        for epoch in 0..self.epochs {
            for sentence in &sentences {
                let kept = |&word: &usize| rng.unit() < kept_share(common, counts[word]);
                let sentence: Vec<_> = sentence.iter().copied().filter(kept).collect();
                for (at, &word) in sentence.iter().enumerate() {
                    // A window of random width weighs near words more.
                    let width = 1 + rng.below(window.min(sentence.len()));
                    let after = sentence[at + 1..].iter().take(width);
                    for &near in sentence[at.saturating_sub(width)..at].iter().chain(after) {
                        trainer.step(&mut vectors[word], near, self.rate(epoch), &mut rng);
                    }
                }
            }
        }
        let vectors =
            vectors.iter().map(|vector| vector.as_flattened()[..self.dimensions].to_vec());
        Ok(words.into_iter().cloned().zip(vectors).collect())
    }
}
