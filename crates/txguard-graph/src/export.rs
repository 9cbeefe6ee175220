use std::fmt::Display;

use petgraph::{dot::Dot, graph::DiGraph, visit::EdgeRef};
use serde::Serialize;
use serde_json::{Value, json};

/// The graph in Graphviz's language.
pub fn to_dot<N: Display, E: Display>(graph: &DiGraph<N, E>) -> String {
    Dot::new(graph).to_string()
}

/// The graph in the node-link JSON that NetworkX and D3 read, with each weight under `data`.
pub fn to_json<N: Serialize, E: Serialize>(graph: &DiGraph<N, E>) -> serde_json::Result<Value> {
    let nodes = graph
        .node_weights()
        .enumerate()
        .map(|(id, node)| Ok(json!({"id": id, "data": serde_json::to_value(node)?})));
    let edges = graph.edge_references().map(|edge| {
        let [source, target] = [edge.source(), edge.target()].map(|end| end.index());
        Ok(json!({"source": source, "target": target, "data": serde_json::to_value(edge.weight())?}))
    });
    let (nodes, edges) = (
        nodes.collect::<serde_json::Result<Value>>()?,
        edges.collect::<serde_json::Result<Value>>()?,
    );
    Ok(json!({"directed": true, "multigraph": true, "graph": {}, "nodes": nodes, "edges": edges}))
}
