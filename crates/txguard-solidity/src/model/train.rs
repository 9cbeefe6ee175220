//! Fitting, on burn: Adam and binary cross-entropy (section 3.4.3).

use std::collections::BTreeMap;

use burn::{
    module::Param,
    optim::{AdamConfig, GradientsParams},
    prelude::*,
    tensor::activation::{log_sigmoid, sigmoid, softmax},
};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::{FORMAT, Model, Saved, Settings, VERSION, network::Network};
use crate::Error;

/// word2vec's window.
const WINDOW: usize = 5;
/// The length that each token's vector is brought to.
const LENGTH: f32 = 4.0;

/// The same weights as [`Network`]'s. Both directions go through each product together.
#[derive(Module, Debug)]
struct Layers {
    /// Each `[2, hidden + dimensions + 1, hidden]`.
    gates: Vec<Param<Tensor<3>>>,
    attention: Param<Tensor<2>>,
    context: Param<Tensor<2>>,
    output: Param<Tensor<2>>,
}

/// A snippet's vectors; that of an unknown token is empty.
type Sequence<'v> = Vec<&'v [f32]>;

fn tensor<const D: usize>(values: Vec<f32>, shape: [usize; D]) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values, shape), &Device::flex().autodiff())
}

/// Adds the column of ones that a bias multiplies.
fn with_ones(matrix: Tensor<2>) -> Tensor<2> {
    let [rows, _] = matrix.dims();
    Tensor::cat(vec![matrix, tensor(vec![1.0; rows], [rows, 1])], 1)
}

impl Layers {
    /// burn's generator is global, so the weights come from ours.
    fn new(&Settings { dimensions, hidden, .. }: &Settings, rng: &mut ChaCha8Rng) -> Self {
        let mut glorot = |inputs: usize, outputs: usize, bias: f32| {
            let bound = (6.0 / (inputs + outputs) as f32).sqrt();
            let weights = (0..inputs * outputs).map(|_| rng.random_range(-bound..bound));
            weights.chain(vec![bias; outputs]).collect::<Vec<_>>()
        };
        let inputs = hidden + dimensions;
        // The forget gate starts open.
        let gates = [0.0, 1.0, 0.0, 0.0].map(|bias| {
            let both = [glorot(inputs, hidden, bias), glorot(inputs, hidden, bias)].concat();
            Param::from_tensor(tensor(both, [2, inputs + 1, hidden]))
        });
        let mut matrix = |inputs, outputs| {
            Param::from_tensor(tensor(glorot(inputs, outputs, 0.0), [inputs + 1, outputs]))
        };
        Self {
            gates: gates.into(),
            attention: matrix(2 * hidden, hidden),
            context: matrix(hidden - 1, 1),
            output: matrix(2 * hidden, 1),
        }
    }

    /// The summary of each sequence, `[batch, 2 * hidden]`.
    fn summarise(
        &self,
        batch: &[&Sequence<'_>],
        &Settings { dimensions, hidden, attention, .. }: &Settings,
    ) -> Tensor<2> {
        let (rows, steps) = (batch.len(), batch.iter().map(|row| row.len()).max().unwrap_or(1));
        let zeros = || tensor(vec![0.0; 2 * rows * hidden], [2, rows, hidden]);
        let (mut state, mut cell, mut states) = (zeros(), zeros(), Vec::new());
        for step in 0..steps {
            // The backward direction meets the padding first. With no input and no bias there, its
            // state stays zero.
            let mut inputs = vec![0.0; 2 * rows * (dimensions + 1)];
            let tokens = [step, steps - 1 - step]
                .into_iter()
                .flat_map(|at| batch.iter().map(move |row| row.get(at)));
            for (input, token) in inputs.chunks_mut(dimensions + 1).zip(tokens) {
                if let Some(vector) = token {
                    input[..vector.len()].copy_from_slice(vector);
                    input[dimensions] = 1.0;
                }
            }
            let inputs = Tensor::cat(vec![state, tensor(inputs, [2, rows, dimensions + 1])], 2);
            let gate = |index: usize| inputs.clone().matmul(self.gates[index].val());
            cell = sigmoid(gate(1)) * cell + sigmoid(gate(0)) * gate(3).tanh();
            state = sigmoid(gate(2)) * cell.clone().tanh();
            states.push(state.clone());
        }
        let states: Tensor<4> = Tensor::stack(states, 2);
        let direction = |index| states.clone().narrow(0, index, 1).reshape([rows, steps, hidden]);
        let (forward, backward) = (direction(0), direction(1).flip([1]));
        let by_place = |value: &dyn Fn(usize, usize) -> f32| {
            let values = batch.iter().flat_map(|row| (0..steps).map(|at| value(at, row.len())));
            tensor(values.collect(), [rows, 1, steps])
        };
        let summary = if attention {
            let states = Tensor::cat(vec![forward, backward], 2);
            let flat = with_ones(states.clone().reshape([rows * steps, 2 * hidden]));
            let relevance = flat.matmul(self.attention.val()).tanh().matmul(self.context.val());
            let padding = by_place(&|at, length| if at < length { 0.0 } else { -1e9 });
            softmax(relevance.reshape([rows, 1, steps]) + padding, 2).matmul(states)
        } else {
            let last = by_place(&|at, length| f32::from(at + 1 == length)).matmul(forward);
            Tensor::cat(vec![last, backward.narrow(1, 0, 1)], 2)
        };
        summary.reshape([rows, 2 * hidden])
    }

    fn logits(&self, summary: Tensor<2>) -> Tensor<2> {
        with_ones(summary).matmul(self.output.val())
    }

    fn export(&self) -> Network {
        fn values<const D: usize>(weights: &Param<Tensor<D>>) -> Vec<f32> {
            weights.val().into_data().iter().collect()
        }
        Network {
            gates: std::array::from_fn(|index| values(&self.gates[index])),
            attention: values(&self.attention),
            context: values(&self.context),
            output: values(&self.output),
        }
    }
}

/// word2vec's vectors share a large common part, which hides their differences from the network.
fn standardise(vectors: &mut [&mut Vec<f32>], dimensions: usize) {
    for axis in 0..dimensions {
        let mean = vectors.iter().map(|vector| vector[axis]).sum::<f32>() / vectors.len() as f32;
        vectors.iter_mut().for_each(|vector| vector[axis] -= mean);
    }
    for vector in vectors {
        let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(1e-6);
        vector.iter_mut().for_each(|value| *value *= LENGTH / length);
    }
}

impl Settings {
    /// Fits word2vec and then the network. Equal snippets count once, with their mean label.
    pub(crate) fn fit_snippets<'s>(
        &self,
        examples: impl IntoIterator<Item = (&'s [String], bool)>,
    ) -> Result<Model, Error> {
        self.check()?;
        let mut distinct = BTreeMap::<_, [usize; 2]>::new();
        for (tokens, label) in examples.into_iter().filter(|(tokens, _)| !tokens.is_empty()) {
            distinct.entry(tokens).or_default()[usize::from(label)] += 1;
        }
        let trained_on =
            [0, 1].map(|class| distinct.values().filter(|counts| counts[class] > 0).count());
        if trained_on.contains(&0) {
            return Err(Error::TooLittle);
        }
        let embedding = txguard_graph2vec::Settings {
            dimensions: self.dimensions,
            epochs: 3,
            min_count: 2,
            down_sampling: 1e-3,
            seed: self.seed,
            ..Default::default()
        };
        let mut vectors = embedding.word2vec(&distinct.keys().collect::<Vec<_>>(), WINDOW)?;
        standardise(&mut vectors.values_mut().collect::<Vec<_>>(), self.dimensions);
        let embed = |token| vectors.get(token).map_or(&[][..], Vec::as_slice);
        let mut rows: Vec<(Sequence<'_>, f32)> = distinct
            .iter()
            .map(|(tokens, &[no, yes])| {
                (tokens.iter().map(embed).collect(), yes as f32 / (no + yes) as f32)
            })
            .collect();
        // Halfway, in log-odds, to classes of equal weight.
        let positive_weight = (trained_on[0] as f32 / trained_on[1] as f32).sqrt();

        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        let (mut layers, mut optimiser) = (Layers::new(self, &mut rng), AdamConfig::new().init());
        for epoch in 0..self.epochs {
            // Batches of like length waste little on padding.
            rows.shuffle(&mut rng);
            rows.sort_by_key(|(sequence, _)| sequence.len() / 25);
            let mut batches: Vec<_> = rows.chunks(self.batch).collect();
            batches.shuffle(&mut rng);
            for batch in batches {
                let sequences: Vec<_> = batch.iter().map(|(sequence, _)| sequence).collect();
                let summary = layers.summarise(&sequences, self);
                let [rows, width] = summary.dims();
                let kept = (0..rows * width).map(|_| {
                    f32::from(!rng.random_bool(self.dropout)) / (1.0 - self.dropout as f32)
                });
                let logits = layers.logits(summary * tensor(kept.collect(), [rows, width]));
                let column = |value: &dyn Fn(f32) -> f32| {
                    tensor(
                        batch.iter().map(|&(_, label)| value(label) / self.batch as f32).collect(),
                        [rows, 1],
                    )
                };
                let likelihood = log_sigmoid(logits.clone())
                    * column(&|label| label * positive_weight)
                    + log_sigmoid(-logits) * column(&|label| 1.0 - label);
                let gradients =
                    GradientsParams::from_grads((-likelihood.sum()).backward(), &layers);
                let rate = self.learning_rate * (1.0 - epoch as f64 / self.epochs as f64);
                layers = optimiser.step(rate, layers, gradients);
            }
        }
        let (format, settings, network) = (FORMAT.into(), self.clone(), layers.export());
        Ok(Model(Saved { format, version: VERSION, settings, trained_on, vectors, network }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_loops_score_as_burn_does_on_a_padded_batch() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let vectors: Vec<Vec<f32>> =
            (0..9).map(|_| (0..5).map(|_| rng.random_range(-2.0..2.0)).collect()).collect();
        let mut long: Sequence<'_> = vectors.iter().map(Vec::as_slice).collect();
        long[4] = &[];
        let batch = [&long, &long[2..6].to_vec(), &long[..1].to_vec()];
        for attention in [true, false] {
            let settings = Settings { dimensions: 5, hidden: 3, attention, ..Settings::default() };
            let layers = Layers::new(&settings, &mut rng);
            let expected = sigmoid(layers.logits(layers.summarise(&batch, &settings))).into_data();
            for (sequence, expected) in batch.iter().zip(expected.iter::<f32>()) {
                let found = layers.export().judge(sequence, &settings).probability;
                assert!((found - f64::from(expected)).abs() < 1e-5, "{found} against {expected}");
            }
        }
    }
}
