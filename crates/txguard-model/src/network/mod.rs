//! The network of section 4.1.

mod block;
pub(crate) mod parameters;
mod projection;

use burn::{
    module::Param,
    nn::{BatchNorm, BatchNormConfig, Initializer, Linear, LinearConfig},
    prelude::*,
    tensor::{IndexingUpdateOp, activation::relu},
};
use txguard_graph::hetero::{EdgeKind, NodeKind};

use self::{block::Block, projection::Projection};
use crate::{Shape, batch::Batch, device::infers_on_cpu, summary};

#[derive(Module, Debug)]
pub(crate) struct Network {
    nodes: Projection,
    edges: Projection,
    blocks: Vec<Block>,
    /// Standardises the pooled features, with nothing to learn. Otherwise shrinking them would
    /// be the easiest way to reconstruct them.
    standard: BatchNorm,
    encoder: Perceptron,
    decoder: Perceptron,
    summary_standard: BatchNorm,
    summary_decoder: Linear,
    /// From the text encoder's space to the embeddings'.
    pub(crate) comments: Linear,
    /// The logarithm of 1/τ.
    pub(crate) sharpness: Param<Tensor<1>>,
}

pub(crate) struct Output {
    /// `[graphs, embedding]`
    pub(crate) embeddings: Tensor<2>,
    /// `[graphs, 2]`: the mean squared errors of the pooled features and of the summary.
    pub(crate) errors: Tensor<2>,
}

impl Network {
    /// A network whose matrices are yet to be filled. `text` is the text encoder's width.
    pub(crate) fn blank(shape: Shape, text: usize, device: &Device) -> Self {
        let Shape { blocks, width, heads, hidden, embedding } = shape;
        Self {
            nodes: Projection::new(NodeKind::COLUMNS, text, width, device),
            edges: Projection::new(EdgeKind::COLUMNS, text, width, device),
            blocks: (0..blocks).map(|_| Block::new(width, heads, device)).collect(),
            standard: batch_norm(3 * width).init(device).no_grad(),
            encoder: Perceptron::new([3 * width, hidden, embedding], device),
            decoder: Perceptron::new([embedding, hidden, 3 * width], device),
            // Many columns are nearly always zero, and must not be scaled up without bound.
            summary_standard: batch_norm(summary::WIDTH).with_epsilon(0.05).init(device).no_grad(),
            summary_decoder: linear(embedding, summary::WIDTH, true, device),
            comments: linear(text, embedding, true, device),
            sharpness: Initializer::Constant { value: -0.07_f64.ln() }.init([1], device),
        }
    }

    pub(crate) fn forward(&self, batch: &Batch) -> Output {
        let nodes = self.nodes.forward(&batch.nodes).product().select(0, batch.node_rows.clone());
        let edges = batch.edges.as_ref().map(|edges| self.edges.forward(edges));
        let nodes = self
            .blocks
            .iter()
            .fold(nodes, |nodes, block| block.forward(nodes, edges.as_ref(), batch));
        let features = normalise(&self.standard, pool(nodes, batch));
        let embeddings = self.encoder.forward(features.clone());
        let summaries = normalise(&self.summary_standard, batch.summaries.clone());
        let misses = [
            self.decoder.forward(embeddings.clone()) - features,
            self.summary_decoder.forward(embeddings.clone()) - summaries,
        ];
        let errors = Tensor::cat(misses.map(|miss| miss.square().mean_dim(1)).into(), 1);
        Output { embeddings, errors }
    }
}

/// Each graph's mean, sum and maximum (equation 7). Sums span four orders of magnitude, so they
/// are taken on a logarithmic scale.
fn pool(nodes: Tensor<2>, batch: &Batch) -> Tensor<2> {
    let ([graphs, _], [_, width], device) = (batch.sizes.dims(), nodes.dims(), nodes.device());
    let gather = |values, start, operation| {
        Tensor::<2>::full([graphs, width], start, &device).select_assign(
            0,
            batch.owners.clone(),
            values,
            operation,
        )
    };
    let sum = gather(nodes.clone(), 0.0, IndexingUpdateOp::Add);
    let mut max = gather(nodes.clone().detach(), f32::MIN, IndexingUpdateOp::Max);
    if device.is_autodiff() {
        // burn has no gradient for that, so the maximum is found again as the mean of its holders.
        let holders = nodes.clone().detach().equal(max.select(0, batch.owners.clone())).float();
        max = gather(nodes * holders.clone(), 0.0, IndexingUpdateOp::Add)
            / gather(holders, 0.0, IndexingUpdateOp::Add);
    }
    Tensor::cat(vec![sum.clone() / batch.sizes.clone(), asinh(sum), max], 1)
}

/// The standard library's takes four times as long as a logarithm.
fn asinh(x: Tensor<2>) -> Tensor<2> {
    if !infers_on_cpu(&x.device()) {
        return x.asinh();
    }
    let size = x.clone().abs();
    ((size.clone().square() + 1.0).sqrt() + size).log() * x.sign()
}

#[derive(Module, Debug)]
struct Perceptron {
    hidden: Linear,
    output: Linear,
}

impl Perceptron {
    fn new([input, hidden, output]: [usize; 3], device: &Device) -> Self {
        Self {
            hidden: linear(input, hidden, true, device),
            output: linear(hidden, output, true, device),
        }
    }

    fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        self.output.forward(relu(self.hidden.forward(input)))
    }
}

fn linear(input: usize, output: usize, bias: bool, device: &Device) -> Linear {
    LinearConfig::new(input, output)
        .with_bias(bias)
        .with_initializer(Initializer::Zeros)
        .init(device)
}

fn batch_norm(width: usize) -> BatchNormConfig {
    // One large graph can outweigh the rest of its batch, so the running averages are slow.
    BatchNormConfig::new(width).with_momentum(0.02)
}

/// Outside training a batch norm is a scale and a shift: two passes, where burn's takes four.
fn normalise(norm: &BatchNorm, rows: Tensor<2>) -> Tensor<2> {
    if !infers_on_cpu(&rows.device()) {
        return norm.forward(rows);
    }
    let scale = norm.gamma.val() / (norm.running_var.value() + norm.epsilon).sqrt();
    let shift = norm.beta.val() - norm.running_mean.value() * scale.clone();
    rows * scale.unsqueeze() + shift.unsqueeze()
}
