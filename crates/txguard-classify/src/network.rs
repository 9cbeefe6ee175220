//! A fitted multilayer perceptron.

use serde::{Deserialize, Serialize};

use crate::Scaler;

/// Dense layers with ReLU between them and a softmax after.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Network {
    pub(crate) scaler: Scaler,
    pub(crate) layers: Vec<Layer>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Layer {
    /// For each input, its weight on each output.
    pub(crate) weights: Vec<Vec<f32>>,
    pub(crate) biases: Vec<f32>,
}

impl Network {
    pub(crate) fn scores(&self, row: &[f32]) -> Vec<f64> {
        let mut values = self.scaler.apply(row);
        for (index, layer) in self.layers.iter().enumerate() {
            let mut outputs = layer.biases.clone();
            for (&value, weights) in values.iter().zip(&layer.weights) {
                let value = if index == 0 { value } else { value.max(0.0) };
                outputs
                    .iter_mut()
                    .zip(weights)
                    .for_each(|(output, weight)| *output += value * weight);
            }
            values = outputs;
        }
        let highest = values.iter().copied().fold(f32::MIN, f32::max);
        values.iter().map(|value| f64::from(value - highest).exp()).collect()
    }
}
