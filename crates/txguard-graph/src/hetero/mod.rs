//! The heterogeneous transaction graph of PreTS, appendix A.1.
//!
//! Each kind of node and edge has feature columns of its own, so one matrix over all the columns
//! is a projection by type. Parallel edges that differ only in amount and order are one edge with
//! a count, which keeps a loop's graph as small as its body's.

mod accounts;
mod build;
mod export;
mod table;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use txguard_trace::{Flows, Names, Trace};

pub use self::{
    build::words,
    table::{Cell, EdgeKind, NodeKind, Row, Table},
};

/// How far down a graph goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Accounts, contracts and logs, which every trace has.
    Calls,
    /// Basic blocks too, where the trace has its [`execution`](Trace::execution).
    BasicBlocks,
}

/// One transaction's graph, with its features.
///
/// ```
/// use txguard_graph::hetero::{Detail, Hetero};
/// use txguard_trace::{Flows, Names, Trace};
///
/// let trace = Trace::from_json(r#"{"type": "CALL", "input": "0x70a08231"}"#)?;
/// let graph = Hetero::new(&trace, &Flows::of(&trace), &Names::default(), Detail::Calls);
/// assert_eq!(graph.ends(), [[0, 1]]);
/// assert_eq!(graph.edges().rows().next().and_then(|row| row.name), Some("balance of"));
/// # Ok::<(), txguard_trace::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Hetero {
    nodes: Table,
    edges: Table,
    ends: Vec<[u32; 2]>,
}

impl Hetero {
    /// Builds a trace's graph, in linear time. Gas, block numbers and addresses are no features.
    pub fn new(trace: &Trace, flows: &Flows, names: &Names, detail: Detail) -> Self {
        build::graph(trace, flows, names, detail)
    }

    /// The nodes' features. The first is the sender, so there always is one.
    pub fn nodes(&self) -> &Table {
        &self.nodes
    }

    /// The edges' features.
    pub fn edges(&self) -> &Table {
        &self.edges
    }

    /// Each edge's source and target, as places among the nodes.
    pub fn ends(&self) -> &[[u32; 2]] {
        &self.ends
    }

    /// Its nodes and edges together.
    pub fn size(&self) -> usize {
        self.nodes.len() + self.edges.len()
    }
}

impl Serialize for Hetero {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Hetero {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let graph = Self::deserialize(deserializer)?;
        let Self { nodes, edges, ends } = &graph;
        let sound = !nodes.is_empty()
            && nodes.fits(NodeKind::COLUMNS)
            && edges.fits(EdgeKind::COLUMNS)
            && ends.len() == edges.len()
            && ends.as_flattened().iter().all(|&end| (end as usize) < nodes.len());
        sound.then_some(graph).ok_or_else(|| D::Error::custom("the graph contradicts itself"))
    }
}
