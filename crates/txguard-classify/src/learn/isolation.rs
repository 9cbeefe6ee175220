use rand::{
    RngExt, SeedableRng,
    seq::{IndexedRandom, index},
};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use super::{classes, require};
use crate::{
    Dataset, Error, Learner, Model,
    forest::{Forest, Part, flatten},
    model::Kind,
};

/// An isolation forest (Liu, Ting and Zhou, 2008). It ignores classes and weights. Its score is
/// the paper's: about 0.5 or less for an ordinary row, and towards 1 for one unlike the others.
#[derive(Clone, Debug, Serialize)]
pub struct IsolationForest {
    /// How many trees.
    pub trees: usize,
    /// Rows for each tree.
    pub sample: usize,
    /// Fixes the samples and the splits.
    pub seed: u64,
}

impl Default for IsolationForest {
    /// The paper's settings.
    fn default() -> Self {
        Self { trees: 100, sample: 256, seed: 0 }
    }
}

/// The mean length of a failed search in a binary tree of `rows` rows.
fn expected_path(rows: usize) -> f64 {
    let harmonic: f64 = (1..rows).map(|term| 1.0 / term as f64).sum();
    2.0 * harmonic - 2.0 * rows.saturating_sub(1) as f64 / rows.max(1) as f64
}

impl Learner for IsolationForest {
    type Fitted = Model;

    fn fit(&self, data: &Dataset) -> Result<Model, Error> {
        classes(data, 1)?;
        let sample = self.sample.min(data.len());
        require(self.trees > 0 && sample > 1, "an isolation forest needs a tree and two rows")?;
        let rows: Vec<_> = data.rows().collect();
        let (height, scale) =
            (sample.next_power_of_two().ilog2(), self.trees as f64 * expected_path(sample));
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        let mut forest = Forest::default();
        for _ in 0..self.trees {
            let members: Vec<_> =
                index::sample(&mut rng, rows.len(), sample).iter().map(|row| rows[row]).collect();
            forest.push(&flatten((members, 0), |(members, depth)| {
                let range = |column: usize| {
                    let values = members.iter().map(|row| row[column]);
                    let (low, high) = (values.clone().reduce(f32::min)?, values.reduce(f32::max)?);
                    (low < high && depth < height).then_some((column, low, high))
                };
                let ranges: Vec<_> = (0..data.names().len()).filter_map(range).collect();
                let Some(&(column, low, high)) = ranges.choose(&mut rng) else {
                    return (
                        Part::Leaf(
                            ((f64::from(depth) + expected_path(members.len())) / scale) as f32,
                        ),
                        None,
                    );
                };
                let share: f32 = rng.random();
                let threshold = (low * (1.0 - share) + high * share).clamp(low.next_up(), high);
                let (below, above) = members.iter().partition(|row| row[column] < threshold);
                (
                    Part::Split(column as u32, threshold),
                    Some([(below, depth + 1), (above, depth + 1)]),
                )
            }))?;
        }
        Ok(Model(Kind::Isolation(forest)))
    }
}
