use petgraph::visit::{EdgeRef, GraphProp, IntoEdgeReferences, IntoNodeIdentifiers, NodeIndexable};

use crate::mix;

/// A graph as a bag of words: each node's label, and its rooted subtree to each depth.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Document {
    /// Each word once, in order, with its count.
    pub(crate) words: Vec<(u64, u32)>,
}

impl Document {
    /// The words of `rounds` rounds of Weisfeiler-Lehman relabelling, in time linear in the graph
    /// but for a sort. A node's next label covers its own, and its successors' with those of the
    /// edges to them; in an undirected graph, its neighbours'.
    pub fn labelled<G>(
        graph: G,
        rounds: usize,
        node_label: impl Fn(G::NodeId) -> u64,
        edge_label: impl Fn(G::EdgeRef) -> u64,
    ) -> Self
    where
        G: IntoEdgeReferences + IntoNodeIdentifiers + NodeIndexable + GraphProp,
    {
        let mut labels = vec![0; graph.node_bound()];
        graph
            .node_identifiers()
            .for_each(|node| labels[graph.to_index(node)] = mix(node_label(node)));
        let (mut around, mut words) =
            (vec![0_u64; labels.len()], Vec::with_capacity(labels.len() * 3));
        for round in 0..=rounds {
            if round > 0 {
                // A sum of hashes stands for the sorted list of neighbours.
                for edge in graph.edge_references() {
                    let [from, to] =
                        [edge.source(), edge.target()].map(|node| graph.to_index(node));
                    let label = mix(edge_label(edge));
                    around[from] = around[from].wrapping_add(mix(labels[to] ^ label));
                    if !graph.is_directed() {
                        around[to] = around[to].wrapping_add(mix(labels[from] ^ label));
                    }
                }
                for (label, around) in labels.iter_mut().zip(&mut around) {
                    *label = mix(label.rotate_left(17) ^ std::mem::take(around));
                }
            }
            words.extend(graph.node_identifiers().map(|node| labels[graph.to_index(node)]));
        }
        words.into_iter().collect()
    }

    /// The words of a graph whose nodes start with their degrees, as in the paper.
    pub fn unlabelled<G>(graph: G, rounds: usize) -> Self
    where
        G: IntoEdgeReferences + IntoNodeIdentifiers + NodeIndexable + GraphProp,
    {
        let mut degrees = vec![0; graph.node_bound()];
        let ends = graph.edge_references().flat_map(|edge| [edge.source(), edge.target()]);
        ends.for_each(|node| degrees[graph.to_index(node)] += 1);
        Self::labelled(graph, rounds, |node| degrees[graph.to_index(node)], |_| 0)
    }
}

/// A document of any words.
impl FromIterator<u64> for Document {
    fn from_iter<I: IntoIterator<Item = u64>>(words: I) -> Self {
        let mut words: Vec<_> = words.into_iter().collect();
        words.sort_unstable();
        Self { words: words.chunk_by(u64::eq).map(|run| (run[0], run.len() as u32)).collect() }
    }
}
