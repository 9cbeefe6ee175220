#![doc = include_str!("../README.md")]

mod export;
pub mod hetero;
pub mod money;
pub mod xteg;

use std::hash::Hash;

pub use export::{to_dot, to_json};
pub use petgraph;
use petgraph::graph::{DiGraph, NodeIndex};

/// A graph under construction, in which equal nodes are one.
struct Growing<N, E> {
    graph: DiGraph<N, E>,
    indices: foldhash::HashMap<N, NodeIndex>,
}

impl<N: Copy + Eq + Hash, E> Growing<N, E> {
    fn new(edges: usize) -> Self {
        let nodes = edges.min(64) + 1;
        let indices = foldhash::HashMap::with_capacity_and_hasher(nodes, Default::default());
        Self { graph: DiGraph::with_capacity(nodes, edges), indices }
    }

    fn node(&mut self, node: N) -> NodeIndex {
        *self.indices.entry(node).or_insert_with(|| self.graph.add_node(node))
    }
}
