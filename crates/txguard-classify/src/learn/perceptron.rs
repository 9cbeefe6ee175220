use burn::{
    module::Param,
    nn::Linear,
    optim::{AdamConfig, GradientsParams},
    prelude::*,
    tensor::activation::{log_softmax, relu},
};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use super::{classes, require};
use crate::{
    Dataset, Error, Learner, Model, Scaler,
    model::Kind,
    network::{Layer, Network},
};

/// A multilayer perceptron on standardised columns, trained by burn with Adam and weighted
/// cross-entropy.
#[derive(Clone, Debug, Serialize)]
pub struct Perceptron {
    /// The widths of the hidden layers.
    pub hidden: Vec<usize>,
    /// Passes over the distinct rows.
    pub epochs: usize,
    /// Rows in a step.
    pub batch: usize,
    /// Adam's step size.
    pub learning_rate: f64,
    /// Fixes the first weights and the order of the rows.
    pub seed: u64,
}

impl Default for Perceptron {
    /// scikit-learn's defaults.
    fn default() -> Self {
        Self { hidden: vec![100], epochs: 200, batch: 200, learning_rate: 1e-3, seed: 0 }
    }
}

#[derive(Module, Debug)]
struct Layers {
    linear: Vec<Linear>,
}

impl Learner for Perceptron {
    type Fitted = Model;

    fn fit(&self, data: &Dataset) -> Result<Model, Error> {
        let classes = classes(data, 2)?;
        require(
            self.batch > 0 && !self.hidden.contains(&0),
            "a batch and a layer cannot be empty",
        )?;
        let (scaler, data, width) = (Scaler::fit(data), data.merged(), data.names().len());
        let rows: Vec<_> = data.rows().map(|row| scaler.apply(row)).collect();
        let mean_weight = data.weights().iter().sum::<f64>() / data.len() as f64;

        // burn's generator is global, so the weights come from ours.
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        let device = Device::flex().autodiff();
        let matrix = |values: Vec<f32>, columns: usize| {
            let shape = [values.len() / columns, columns];
            Tensor::<2>::from_data(TensorData::new(values, shape), &device)
        };
        let widths = [&[width], &self.hidden[..], &[classes]].concat();
        let glorot = |&[inputs, outputs]: &[usize; 2]| {
            let bound = (6.0 / (inputs + outputs) as f32).sqrt();
            let weights = (0..inputs * outputs).map(|_| rng.random_range(-bound..bound)).collect();
            let bias = Param::from_tensor(Tensor::zeros([outputs], &device));
            Linear { weight: Param::from_tensor(matrix(weights, outputs)), bias: Some(bias) }
        };
        let mut layers = Layers { linear: widths.array_windows().map(glorot).collect() };

        let mut optimiser = AdamConfig::new().init();
        let mut order: Vec<usize> = (0..rows.len()).collect();
        for _ in 0..self.epochs {
            order.shuffle(&mut rng);
            for batch in order.chunks(self.batch) {
                let mut targets = vec![0.0; batch.len() * classes];
                for (target, &row) in targets.chunks_mut(classes).zip(batch) {
                    target[data.classes()[row]] =
                        (data.weights()[row] / mean_weight / self.batch as f64) as f32;
                }
                let inputs =
                    matrix(batch.iter().flat_map(|&row| &rows[row]).copied().collect(), width);
                let logits = layers.linear.iter().enumerate().fold(inputs, |x, (index, layer)| {
                    layer.forward(if index == 0 { x } else { relu(x) })
                });
                let loss = -(log_softmax(logits, 1) * matrix(targets, classes)).sum();
                let gradients = GradientsParams::from_grads(loss.backward(), &layers);
                layers = optimiser.step(self.learning_rate, layers, gradients);
            }
        }
        Ok(Model(Kind::Network(Network {
            scaler,
            layers: layers.linear.iter().map(export).collect(),
        })))
    }
}

fn export(layer: &Linear) -> Layer {
    let [_, outputs] = layer.weight.val().dims();
    let weights: Vec<f32> = layer.weight.val().into_data().iter().collect();
    let biases = layer
        .bias
        .iter()
        .flat_map(|bias| bias.val().into_data().iter::<f32>().collect::<Vec<_>>())
        .collect();
    Layer { weights: weights.chunks(outputs).map(<[f32]>::to_vec).collect(), biases }
}
