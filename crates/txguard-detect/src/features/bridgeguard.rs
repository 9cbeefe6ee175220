//! BridgeGuard's 37 features: sections 3.2.2 and 3.2.3 of the paper.

use txguard_graph::{petgraph::visit::EdgeRef, xteg};
use txguard_graph2vec::{Document, Graph2Vec, Settings};
use txguard_motif::Weighting;

use crate::{
    Context, FeatureSet,
    bridge::{Bridge, Side},
};

/// An xTEG's graph2vec vector, from a model fitted on [`Embedding::document`]s. With the
/// [`Statistics`] it makes the paper's global features.
#[derive(Clone, Debug)]
pub struct Embedding(pub Graph2Vec);

impl Embedding {
    /// The settings that give the paper's 21 features.
    pub fn settings() -> Settings {
        Settings { dimensions: 16, ..Settings::default() }
    }

    /// A transaction's words: two Weisfeiler-Lehman rounds over the kinds of nodes and edges.
    pub fn document(context: &Context<'_>) -> Document {
        let graph = context.xteg();
        let node_kind = |node| match graph[node] {
            xteg::Node::Account { .. } => 0,
            xteg::Node::Function { .. } => 1,
            xteg::Node::Event { .. } => 2,
        };
        Document::labelled(graph, 2, node_kind, |edge| match *EdgeRef::weight(&edge) {
            xteg::Edge::Emit => 0,
            xteg::Edge::Call(kind) => 1 + kind as u64,
        })
    }
}

impl FeatureSet for Embedding {
    fn names(&self) -> Vec<String> {
        (1..=self.0.settings().dimensions).map(|n| format!("graph2vec_{n}")).collect()
    }

    fn extract(&self, context: &Context<'_>, row: &mut Vec<f32>) {
        row.extend(self.0.infer(&Self::document(context)));
    }
}

/// An xTEG's nodes, edges, logs and density, and whether the transaction is a bridge deposit (1),
/// a withdrawal (-1) or neither (0).
#[derive(Clone, Debug, Default)]
pub struct Statistics(pub Bridge);

impl FeatureSet for Statistics {
    fn names(&self) -> Vec<String> {
        ["xteg_nodes", "xteg_edges", "xteg_logs", "xteg_density", "bridge_side"]
            .map(Into::into)
            .into()
    }

    fn extract(&self, context: &Context<'_>, row: &mut Vec<f32>) {
        let (nodes, edges) =
            (context.xteg().node_count() as f32, context.xteg().edge_count() as f32);
        let side = match self.0.side(context.trace()) {
            Some(Side::Deposit) => 1.0,
            Some(Side::Withdrawal) => -1.0,
            None => 0.0,
        };
        row.extend([
            nodes,
            edges,
            context.trace().logs().len() as f32,
            2.0 * edges / (nodes * (nodes - 1.0)).max(1.0),
            side,
        ]);
    }
}

/// The 16 motif counts of one of a transaction's graphs, weighted by multiplicity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motifs {
    /// BridgeGuard's local features.
    Xteg,
    /// The features of MoTS.
    MoneyFlow,
}

impl FeatureSet for Motifs {
    fn names(&self) -> Vec<String> {
        let graph = if *self == Self::Xteg { "xteg" } else { "money" };
        (1..=16).map(|n| format!("{graph}_m{n}")).collect()
    }

    fn extract(&self, context: &Context<'_>, row: &mut Vec<f32>) {
        let counts = match self {
            Self::Xteg => txguard_motif::count(context.xteg(), Weighting::Multiplicity),
            Self::MoneyFlow => txguard_motif::count(context.money_flow(), Weighting::Multiplicity),
        };
        row.extend(counts.0.map(|count| count as f32));
    }
}
