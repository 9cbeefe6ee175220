//! The graph as PyTorch Geometric takes it.

use serde_json::{Value, json};

use super::{EdgeKind, Hetero, NodeKind, Table};

impl Hetero {
    /// The fields of a PyTorch Geometric `Data`, as JSON. `x` and `edge_attr` are the arguments
    /// of `torch.sparse_coo_tensor`, and `node_type` and `edge_type` follow the order of
    /// [`NodeKind`] and [`EdgeKind`].
    pub fn to_pyg(&self) -> Value {
        let node_kind =
            |column| NodeKind::ALL.iter().rposition(|kind| kind.first_column() <= column);
        let edge_kind = |column| Some(column / EdgeKind::Call.first_column());
        let side = |side: usize| self.ends.iter().map(|ends| ends[side]).collect::<Value>();
        json!({
            "x": sparse(&self.nodes, NodeKind::COLUMNS),
            "node_type": kinds(&self.nodes, node_kind),
            "node_name": self.nodes.rows().map(|row| row.name).collect::<Value>(),
            "edge_index": [side(0), side(1)],
            "edge_attr": sparse(&self.edges, EdgeKind::COLUMNS),
            "edge_type": kinds(&self.edges, edge_kind),
            "edge_name": self.edges.rows().map(|row| row.name).collect::<Value>(),
        })
    }
}

fn kinds(table: &Table, of_column: impl Fn(usize) -> Option<usize>) -> Value {
    table.rows().map(|row| of_column(row.cells.first()?.column())).collect()
}

fn sparse(table: &Table, width: usize) -> Value {
    let (rows, columns, values): (Vec<_>, Vec<_>, Vec<_>) = (table.rows().enumerate())
        .flat_map(|(place, row)| {
            row.cells.iter().map(move |cell| (place, cell.column(), cell.value()))
        })
        .collect();
    json!({"indices": [rows, columns], "values": values, "size": [table.len(), width]})
}
