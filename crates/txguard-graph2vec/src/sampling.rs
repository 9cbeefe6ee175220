//! Negative sampling (Mikolov et al., 2013): draw a vector towards a word, and away from a few
//! words picked at random.

use std::sync::LazyLock;

use crate::mix;

/// Vectors are padded to whole blocks, which the compiler turns into SIMD with the same result on
/// every platform.
pub(crate) const LANES: usize = 8;
pub(crate) type Block = [f32; LANES];

pub(crate) struct Rng(pub(crate) u64);

impl Rng {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mix(self.0)
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        (((self.next() >> 32) * bound as u64) >> 32) as usize
    }

    /// In `[0, 1)`.
    pub(crate) fn unit(&mut self) -> f32 {
        (self.next() >> 40) as f32 / (1 << 24) as f32
    }

    /// A small vector to start from.
    pub(crate) fn vector(&mut self, dimensions: usize) -> Vec<Block> {
        let mut vector = vec![[0.0; LANES]; dimensions.div_ceil(LANES)];
        vector.as_flattened_mut()[..dimensions]
            .fill_with(|| (self.unit() - 0.5) / dimensions as f32);
        vector
    }
}

/// Draws words in proportion to their counts to the power 3/4.
#[derive(Clone, Debug)]
pub(crate) struct Noise(Vec<u32>);

impl Noise {
    pub(crate) fn new(counts: &[u64]) -> Self {
        // Square roots are exact everywhere; `powf` is not.
        let weight = |&count: &u64| (count as f64).sqrt() * (count as f64).sqrt().sqrt();
        let slots = 16.0 * counts.len() as f64 / counts.iter().map(weight).sum::<f64>();
        let copies =
            |(word, count)| std::iter::repeat_n(word, (weight(count) * slots).ceil() as usize);
        Self((0..).zip(counts).flat_map(copies).collect())
    }

    /// The word with the label 1, then up to `negatives` others with the label 0.
    pub(crate) fn targets(
        &self,
        word: usize,
        negatives: usize,
        rng: &mut Rng,
    ) -> impl Iterator<Item = (usize, f32)> {
        let drawn = (0..negatives).map(|_| (self.0[rng.below(self.0.len())] as usize, 0.0));
        std::iter::once((word, 1.0)).chain(drawn.filter(move |&(other, _)| other != word))
    }
}

/// The share of a word's occurrences that down-sampling keeps, if `common` ones are kept whole.
pub(crate) fn kept_share(common: f64, count: u64) -> f32 {
    (common / count as f64 + (common / count as f64).sqrt()).min(1.0) as f32
}

/// Fits the vectors of the words that are predicted, and those that predict them.
pub(crate) struct Trainer<'t> {
    noise: &'t Noise,
    negatives: usize,
    words: &'t mut [Block],
    gradient: Vec<Block>,
    logistic: &'static Logistic,
}

impl<'t> Trainer<'t> {
    pub(crate) fn new(
        noise: &'t Noise,
        negatives: usize,
        words: &'t mut [Block],
        blocks: usize,
    ) -> Self {
        Self { noise, negatives, words, gradient: vec![[0.0; LANES]; blocks], logistic: &LOGISTIC }
    }

    /// Teaches `vector` to predict `word`.
    #[inline]
    pub(crate) fn step(&mut self, vector: &mut [Block], word: usize, rate: f32, rng: &mut Rng) {
        let blocks = self.gradient.len();
        for (target, label) in self.noise.targets(word, self.negatives, rng) {
            let target = &mut self.words[target * blocks..][..blocks];
            let step = rate * self.logistic.error(vector, target, label);
            add(&mut self.gradient, step, target);
            add(target, step, vector);
        }
        add(vector, 1.0, &self.gradient);
        self.gradient.fill([0.0; LANES]);
    }
}

const RANGE: f32 = 8.0;

/// The logistic function over `-RANGE..RANGE`.
pub(crate) struct Logistic([f32; 1024]);

pub(crate) static LOGISTIC: LazyLock<Logistic> = LazyLock::new(|| {
    Logistic(std::array::from_fn(|step| {
        1.0 / (1.0 + libm::expf(RANGE - (step as f32 + 0.5) * RANGE / 512.0))
    }))
});

impl Logistic {
    /// The label less the probability that the two vectors give it.
    #[inline]
    pub(crate) fn error(&self, a: &[Block], b: &[Block], label: f32) -> f32 {
        let mut sums = [0.0; LANES];
        for (a, b) in a.iter().zip(b) {
            sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
        }
        let halves: [f32; 4] = std::array::from_fn(|lane| sums[lane] + sums[lane + 4]);
        let dot = (halves[0] + halves[2]) + (halves[1] + halves[3]);
        label - self.0[(((dot + RANGE) * (512.0 / RANGE)) as usize).min(1023)]
    }
}

/// Adds `factor` times `other` to `vector`.
#[inline]
pub(crate) fn add(vector: &mut [Block], factor: f32, other: &[Block]) {
    for (block, other) in vector.iter_mut().zip(other) {
        *block = std::array::from_fn(|lane| block[lane] + factor * other[lane]);
    }
}
