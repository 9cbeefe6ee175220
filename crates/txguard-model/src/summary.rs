//! A fixed description of a graph, for the network to reconstruct.
//!
//! The paper's autoencoder reconstructs features that the network itself chose, so it can win by
//! forgetting whatever is rare, which is what attacks are made of. It cannot forget a summary.

use txguard_graph::hetero::{EdgeKind, Hetero, NodeKind};

/// All but the opcodes.
const NODE_COLUMNS: usize = NodeKind::COLUMNS - 256;

pub(crate) const WIDTH: usize = 2 * (NODE_COLUMNS + EdgeKind::COLUMNS);

/// For each graph a row: each feature's maximum over the graph, and the logarithm of its sum.
pub(crate) fn of(graphs: &[&Hetero]) -> Vec<f32> {
    let mut rows = vec![0.0_f32; graphs.len() * WIDTH];
    for (graph, row) in graphs.iter().zip(rows.chunks_mut(WIDTH)) {
        let columns = row.as_chunks_mut().0;
        let (nodes, edges) = columns.split_at_mut(NODE_COLUMNS);
        for (table, columns) in [(graph.nodes(), nodes), (graph.edges(), edges)] {
            for cell in table.cells() {
                if let Some([most, sum]) = columns.get_mut(cell.column()) {
                    (*most, *sum) = (most.max(cell.value()), *sum + cell.value());
                }
            }
        }
        columns
            .iter_mut()
            .filter(|[_, sum]| *sum > 0.0)
            .for_each(|[_, sum]| *sum = (1.0 + *sum).ln());
    }
    rows
}
