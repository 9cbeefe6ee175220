use burn::{
    nn::{BatchNorm, Linear},
    prelude::*,
    tensor::{IndexingUpdateOp, activation::relu},
};

use super::{batch_norm, linear, normalise, projection::Projected};
use crate::batch::{Batch, Ends, Rivals};

/// A graph transformer block (equations 4 and 6), around the layer of Shi et al. (2021) that
/// PyTorch Geometric calls `TransformerConv`.
#[derive(Module, Debug)]
pub(super) struct Block {
    query: Linear,
    key: Linear,
    value: Linear,
    edge: Linear,
    skip: Linear,
    norm: BatchNorm,
    heads: usize,
}

impl Block {
    pub(super) fn new(width: usize, heads: usize, device: &Device) -> Self {
        // The norm would take away the skip's bias, and the softmax the key's.
        let layer = |bias| linear(width, width, bias, device);
        let (query, key, value) = (layer(true), layer(false), layer(true));
        let (edge, skip) = (layer(false), layer(false));
        Self { query, key, value, edge, skip, norm: batch_norm(width).init(device), heads }
    }

    /// `[nodes, width]` in and out.
    pub(super) fn forward(
        &self,
        nodes: Tensor<2>,
        edges: Option<&Projected<'_>>,
        batch: &Batch,
    ) -> Tensor<2> {
        let mut sums = self.skip.forward(nodes.clone());
        if let Some(edges) = edges {
            let (edges, values) = (edges.through(&self.edge), self.value.forward(nodes.clone()));
            if let Some(lone) = &batch.lone {
                let messages = values.clone().select(0, lone.sources.clone())
                    + edges.clone().select(0, lone.rows.clone());
                sums = sums.select_assign(0, lone.targets.clone(), messages, IndexingUpdateOp::Add);
            }
            if let Some(rivals) = &batch.rivals {
                let edges = edges.select(0, rivals.edges.rows.clone());
                let attention = self.attention(&nodes, edges.clone(), rivals);
                let messages = values.select(0, rivals.edges.sources.clone()) + edges;
                let [count, width] = messages.dims();
                let messages = messages.reshape([count * self.heads, width / self.heads])
                    * attention.reshape([count * self.heads, 1]);
                let (targets, messages) =
                    (rivals.edges.targets.clone(), messages.reshape([count, width]));
                sums = sums.select_assign(0, targets, messages, IndexingUpdateOp::Add);
            }
        }
        relu(normalise(&self.norm, sums)) + nodes
    }

    /// `[edges, heads]`: a softmax over the edges into each node.
    fn attention(&self, nodes: &Tensor<2>, edges: Tensor<2>, rivals: &Rivals) -> Tensor<2> {
        let [count, width] = edges.dims();
        let at = |ends: &Ends, layer: &Linear| {
            layer
                .forward(nodes.clone().select(0, ends.nodes.clone()))
                .select(0, ends.places.clone())
        };
        let products = at(&rivals.queries, &self.query) * (at(&rivals.keys, &self.key) + edges);
        let head = width / self.heads;
        let scores = products.reshape([count * self.heads, head]).sum_dim(1);
        let scores = scores.reshape([count, self.heads]) / (head as f32).sqrt();

        let Ends { nodes: targets, places } = &rivals.queries;
        let among_rivals = |values, start, operation| {
            Tensor::<2>::full([targets.dims()[0], self.heads], start, &nodes.device())
                .select_assign(0, places.clone(), values, operation)
                .select(0, places.clone())
        };
        let highest = among_rivals(scores.clone().detach(), f32::MIN, IndexingUpdateOp::Max);
        let weights = (scores - highest).exp();
        weights.clone() / among_rivals(weights, 0.0, IndexingUpdateOp::Add)
    }
}
