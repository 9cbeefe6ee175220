//! The losses of section 4.1, and AdamW.

use std::{collections::BTreeMap, fmt, sync::Arc};

use burn::{
    optim::{AdamWConfig, AdamWState, AdaptiveMomentumState, Optimizer},
    prelude::*,
    tensor::{Gradients, activation::log_softmax},
};
use serde::{Deserialize, Serialize};
use txguard_graph::hetero::Hetero;

use super::Examples;
use crate::{
    Error, Settings, Transformer,
    batch::Batch,
    device::{indices, matrix, values},
    file::Tensors,
    network::parameters::{Read, Replace},
    transformer::{Header, Parts},
    vocabulary::Vocabulary,
};

/// A graph, and the text encoder's vector of its comment.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Pair<'e> {
    pub graph: Hetero,
    pub comment: Option<&'e [f32]>,
}

/// A batch of pairs on a trainer's device.
#[derive(Debug)]
pub struct Prepared {
    batch: Batch,
    /// The graphs that have comments, and `[those, text]`.
    comments: Option<(Tensor<1, Int>, Tensor<2>)>,
}

impl Prepared {
    pub(super) fn new(
        pairs: &[Pair<'_>],
        vocabulary: &Vocabulary,
        device: &Device,
    ) -> Result<Self, Error> {
        let commented =
            || pairs.iter().zip(0..).filter_map(|(pair, place)| Some((place, pair.comment?)));
        if pairs.len() < 2 || commented().any(|(_, comment)| comment.len() != vocabulary.width) {
            return Err(Error::Setting(
                "a batch needs two pairs, with comments from the network's encoder",
            ));
        }
        let vectors: Vec<_> = commented().flat_map(|(_, comment)| comment).copied().collect();
        let comments = (!vectors.is_empty()).then(|| {
            (
                indices(commented().map(|(place, _)| place), device),
                matrix(vectors, vocabulary.width, device),
            )
        });
        let graphs: Vec<_> = pairs.iter().map(|pair| &pair.graph).collect();
        Ok(Self { batch: Batch::new(&graphs, vocabulary, device), comments })
    }
}

/// One batch's losses, before they are weighted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Losses {
    /// TXR, equation 9, as a mean over the features.
    pub reconstruction: f32,
    /// The same for the graphs' summaries.
    pub summary: f32,
    /// TCC, equation 10.
    pub contrast: f32,
}

/// A network in training.
pub struct Trainer {
    pub(super) parts: Parts,
    /// AdamW sees all parameters as one vector, which on a GPU is a dozen kernels and not a thousand.
    state: Option<AdamWState<1>>,
}

impl Trainer {
    /// Starts from random weights.
    pub fn new(
        examples: &Examples,
        settings: Settings,
        device: crate::Device,
    ) -> Result<Self, Error> {
        let vocabulary = examples.vocabulary.clone();
        let mut parts = Parts::random(settings.check()?, vocabulary, device.open()?.autodiff());
        parts.card.data = examples.description();
        Ok(Self { parts, state: None })
    }

    /// Starts from a transformer's weights.
    pub fn from_weights(transformer: &Transformer, device: crate::Device) -> Result<Self, Error> {
        let (tensors, header) = transformer.0.disassemble();
        Self::restore(tensors, header, 0, device)
    }

    /// The network as it is now, for inference.
    pub fn transformer(&self) -> Result<Transformer, Error> {
        let (mut tensors, header) = self.parts.disassemble();
        let device = self.parts.device.clone().without_autodiff();
        Ok(Transformer(Arc::new(Parts::assemble(&mut tensors, header, device)?)))
    }

    /// Puts a batch on the device.
    pub fn prepare(&self, pairs: &[Pair<'_>]) -> Result<Prepared, Error> {
        Prepared::new(pairs, &self.parts.vocabulary, &self.parts.device)
    }

    /// Takes one step, and returns the losses before it.
    pub fn step(&mut self, batch: &Prepared) -> Result<Losses, Error> {
        let (losses, gradients) = self.backward(batch);
        let (_, (weights, gradients)): (Vec<_>, (Vec<_>, Vec<_>)) = gradients.into_iter().unzip();
        let Settings { learning_rate, weight_decay, .. } = self.parts.card.settings;
        let adamw = AdamWConfig::new().with_epsilon(1e-8).with_weight_decay(weight_decay).build();
        let [weights, gradients] = [weights, gradients].map(|all| Tensor::cat(all, 0));
        let (weights, state) = adamw.step(learning_rate, weights, gradients, self.state.take());
        self.parts.network =
            self.parts.network.clone().replace(&mut Unflatten { weights, start: 0 });
        self.state = state;
        finite(losses)
    }

    /// The losses, and their weighted sum's gradient for each tensor by name. The weights stay
    /// as they are, but the batch norms' running averages move.
    pub fn gradients(
        &self,
        batch: &Prepared,
    ) -> Result<(Losses, BTreeMap<String, Vec<f32>>), Error> {
        let (losses, gradients) = self.backward(batch);
        let named = gradients.into_iter().map(|(name, (_, gradient))| (name, values(gradient)));
        Ok((finite(losses)?, named.collect()))
    }

    fn backward(&self, Prepared { batch, comments }: &Prepared) -> (Tensor<1>, Vec<Flat>) {
        let Parts { network, card, device, .. } = &self.parts;
        let output = network.forward(batch);
        let errors = output.errors.mean_dim(0).flatten(0, 1);
        let contrast = comments.clone().map_or_else(
            || Tensor::zeros([1], device),
            |(places, comments)| {
                let (graphs, comments) =
                    (output.embeddings.select(0, places), network.comments.forward(comments));
                // As in CLIP, 1/τ stops at 100.
                contrast(graphs, comments, network.sharpness.val().exp().clamp_max(100.0))
            },
        );
        let (losses, settings) = (Tensor::cat(vec![errors, contrast], 0), card.settings);
        let weights = [settings.reconstruction, settings.summary, settings.contrast];
        let total = (losses.clone() * Tensor::from_floats(weights, device)).sum();
        let mut flatten = Flatten { gradients: total.backward(), flat: Vec::new() };
        network.read(&mut flatten);
        (losses, flatten.flat)
    }

    /// The weights with AdamW's moments.
    pub(super) fn store(&self) -> (Tensors, Header) {
        let (mut tensors, header) = self.parts.disassemble();
        if let Some(AdamWState { momentum }) = &self.state {
            for (name, moment) in MOMENTS.into_iter().zip([&momentum.moment_1, &momentum.moment_2])
            {
                tensors.put_matrix(name, values(moment.clone()), 1);
            }
        }
        (tensors, header)
    }

    /// The trainer that [`store`](Self::store) was called on after `steps` steps.
    pub(super) fn restore(
        mut tensors: Tensors,
        header: Header,
        steps: usize,
        device: crate::Device,
    ) -> Result<Self, Error> {
        let device = device.open()?;
        let parts = Parts::assemble(&mut tensors, header, device.clone().autodiff())?;
        let mut trained = Count(0);
        parts.network.read(&mut trained);
        let mut moment = |name| match tensors.take_matrix(name)? {
            (values, _) if values.len() == trained.0 => {
                Ok(matrix(values, 1, &device).flatten(0, 1))
            }
            _ => Err(Error::damaged("its optimiser's state is another network's")),
        };
        let state = (steps > 0).then(|| {
            let momentum =
                AdaptiveMomentumState::new(steps, moment(MOMENTS[0])?, moment(MOMENTS[1])?);
            Ok(AdamWState { momentum })
        });
        Ok(Self { state: state.transpose()?, parts })
    }
}

const MOMENTS: [&str; 2] = ["adamw.first", "adamw.second"];

/// Equations 10 to 12, for rows that pair up.
fn contrast(graphs: Tensor<2>, comments: Tensor<2>, sharpness: Tensor<1>) -> Tensor<1> {
    let unit = |rows: Tensor<2>| rows.clone() / (rows.square().sum_dim(1) + 1e-12).sqrt();
    let ([pairs, _], device) = (graphs.dims(), graphs.device());
    let logits = unit(graphs).matmul(unit(comments).transpose()) * sharpness.unsqueeze();
    let both = log_softmax(logits.clone(), 0) + log_softmax(logits, 1);
    (both * Tensor::eye(pairs, &device)).sum() / (-2.0 * pairs as f32)
}

fn finite(losses: Tensor<1>) -> Result<Losses, Error> {
    match values(losses)[..] {
        [reconstruction, summary, contrast]
            if (reconstruction + summary + contrast).is_finite() =>
        {
            Ok(Losses { reconstruction, summary, contrast })
        }
        _ => Err(Error::NotFinite),
    }
}

/// A trained tensor's name, values and gradient.
type Flat = (String, (Tensor<1>, Tensor<1>));

struct Flatten {
    gradients: Gradients,
    flat: Vec<Flat>,
}

impl Read for Flatten {
    fn read<const D: usize>(&mut self, path: &[String], tensor: Tensor<D>) {
        if tensor.is_require_grad() {
            let (gradient, weights) = (tensor.grad_remove(&mut self.gradients), tensor.inner());
            let gradient = gradient.unwrap_or_else(|| weights.zeros_like());
            self.flat
                .push((path.join("."), (weights.flatten(0, D - 1), gradient.flatten(0, D - 1))));
        }
    }
}

struct Unflatten {
    weights: Tensor<1>,
    start: usize,
}

impl Replace for Unflatten {
    fn replace<const D: usize>(&mut self, _: &[String], old: &Tensor<D>) -> Option<Tensor<D>> {
        let length = old.is_require_grad().then(|| old.shape().num_elements())?;
        self.start += length;
        Some(Tensor::from_inner(
            self.weights.clone().narrow(0, self.start - length, length).reshape(old.dims()),
        ))
    }
}

struct Count(usize);

impl Read for Count {
    fn read<const D: usize>(&mut self, _: &[String], tensor: Tensor<D>) {
        self.0 += if tensor.is_require_grad() { tensor.shape().num_elements() } else { 0 };
    }
}

impl fmt::Debug for Trainer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trainer")
            .field("settings", &self.parts.card.settings)
            .finish_non_exhaustive()
    }
}
