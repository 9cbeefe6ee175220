//! A fixed description of a graph, for the network to reconstruct.
//!
//! The paper's autoencoder reconstructs features that the network itself chose, so it can win by
//! forgetting whatever is rare, which is what attacks are made of. It cannot forget a summary.

use txguard_graph::hetero::{EdgeKind, Hetero, NodeKind};

/// All but the opcodes.
const NODE_COLUMNS: usize = NodeKind::COLUMNS - 256;

pub(crate) const WIDTH: usize = 2 * (NODE_COLUMNS + EdgeKind::COLUMNS);

/// Each feature's maximum over the graph, and the logarithm of its sum.
pub(crate) fn of(graph: &Hetero) -> impl Iterator<Item = f32> + use<> {
    let mut columns = [[0.0_f32; 2]; WIDTH / 2];
    let (nodes, edges) = columns.split_at_mut(NODE_COLUMNS);
    for (table, columns) in [(graph.nodes(), nodes), (graph.edges(), edges)] {
        for cell in table.rows().flat_map(|row| row.cells) {
            if let Some([most, sum]) = columns.get_mut(cell.column()) {
                (*most, *sum) = (most.max(cell.value()), *sum + cell.value());
            }
        }
    }
    columns
        .into_iter()
        .flat_map(|[most, sum]| [most, if sum > 0.0 { (1.0 + sum).ln() } else { 0.0 }])
}
