//! The fitted network, scored in plain loops: for one short sequence, a tensor library's
//! bookkeeping costs more than the arithmetic.

use serde::{Deserialize, Serialize};

use super::{Opinion, Settings};

/// Matrices have a row for each input, and a last one for the bias.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Network {
    /// The input, forget and output gates and the candidate. Each is the forward direction's
    /// matrix, then the backward one's, over the state and the token's vector.
    pub(super) gates: [Vec<f32>; 4],
    /// `W` and `b` of equation 6, and the context vector of equation 7.
    pub(super) attention: Vec<f32>,
    pub(super) context: Vec<f32>,
    pub(super) output: Vec<f32>,
}

/// Whether there are `length` values, all too small to overflow a sum.
pub(super) fn is_sound(values: &[f32], length: usize) -> bool {
    values.len() == length && values.iter().all(|value| value.abs() < 1e6)
}

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

/// `inputs` may stop short: the rest are zeros.
fn affine<'i>(matrix: &[f32], width: usize, inputs: impl IntoIterator<Item = &'i f32>) -> Vec<f32> {
    let mut sums = matrix[matrix.len() - width..].to_vec();
    for (row, input) in matrix.chunks_exact(width).zip(inputs) {
        sums.iter_mut().zip(row).for_each(|(sum, weight)| *sum += input * weight);
    }
    sums
}

impl Network {
    pub(super) fn fits(&self, &Settings { dimensions, hidden, .. }: &Settings) -> bool {
        self.gates.iter().all(|gate| is_sound(gate, 2 * (hidden + dimensions + 1) * hidden))
            && is_sound(&self.attention, (2 * hidden + 1) * hidden)
            && is_sound(&self.context, hidden)
            && is_sound(&self.output, 2 * hidden + 1)
    }

    /// Equations 1 to 5, in one direction.
    fn states<'i>(
        &self,
        direction: usize,
        hidden: usize,
        inputs: impl Iterator<Item = &'i &'i [f32]>,
    ) -> Vec<Vec<f32>> {
        let (mut state, mut cell) = (vec![0.0; hidden], vec![0.0; hidden]);
        let step = |input: &&[f32]| {
            let [admit, keep, show, candidate] = self.gates.each_ref().map(|both| {
                let matrix = &both[direction * both.len() / 2..][..both.len() / 2];
                affine(matrix, hidden, state.iter().chain(*input))
            });
            for unit in 0..hidden {
                cell[unit] = sigmoid(keep[unit]) * cell[unit]
                    + sigmoid(admit[unit]) * candidate[unit].tanh();
                state[unit] = sigmoid(show[unit]) * cell[unit].tanh();
            }
            state.clone()
        };
        inputs.map(step).collect()
    }

    pub(super) fn judge(
        &self,
        inputs: &[&[f32]],
        &Settings { hidden, attention, .. }: &Settings,
    ) -> Opinion {
        let forward = self.states(0, hidden, inputs.iter());
        let backward = self.states(1, hidden, inputs.iter().rev());
        let (mut summary, mut weights) = (vec![0.0; 2 * hidden], Vec::new());
        if attention {
            let states =
                || forward.iter().zip(backward.iter().rev()).map(|(a, b)| a.iter().chain(b));
            let relevance = |state| {
                affine(&self.attention, hidden, state)
                    .iter()
                    .zip(&self.context)
                    .map(|(u, c)| u.tanh() * c)
                    .sum()
            };
            weights = states().map(relevance).collect();
            let highest = weights.iter().copied().fold(f32::MIN, f32::max);
            weights.iter_mut().for_each(|weight| *weight = (*weight - highest).exp());
            let total: f32 = weights.iter().sum();
            for (weight, state) in weights.iter_mut().zip(states()) {
                *weight /= total;
                summary.iter_mut().zip(state).for_each(|(sum, value)| *sum += *weight * value);
            }
        } else {
            summary =
                forward.last().into_iter().chain(backward.last()).flatten().copied().collect();
        }
        Opinion { probability: sigmoid(affine(&self.output, 1, &summary)[0]).into(), weights }
    }
}
