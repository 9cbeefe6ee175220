//! Graphs as tensors, laid out so that the network does no work twice and none in vain.

use burn::tensor::{Device, Int, Tensor};
use foldhash::{HashMap, HashMapExt};
use txguard_graph::hetero::{EdgeKind, Hetero, NodeKind, Row, Table};

use crate::{
    device::{indices, matrix},
    summary,
    vocabulary::Vocabulary,
};

/// Several graphs as one, in which they do not touch.
#[derive(Debug)]
pub(crate) struct Batch {
    pub(crate) nodes: Distinct,
    /// Each node's place among those.
    pub(crate) node_rows: Tensor<1, Int>,
    /// Each node's graph.
    pub(crate) owners: Tensor<1, Int>,
    /// `[graphs, 1]`: each graph's number of nodes.
    pub(crate) sizes: Tensor<2>,
    /// `[graphs, summary::WIDTH]`
    pub(crate) summaries: Tensor<2>,
    pub(crate) edges: Option<Distinct>,
    /// The edges that are their target's only one. Their attention is 1, whatever the weights.
    pub(crate) lone: Option<Edges>,
    pub(crate) rivals: Option<Rivals>,
}

/// The distinct rows of features, in the columns that any of them uses.
#[derive(Debug)]
pub(crate) struct Distinct {
    /// `[rows, columns]`
    pub(crate) features: Tensor<2>,
    pub(crate) columns: Tensor<1, Int>,
    /// `[names, text]`, starting with zeros for no name; and each row's place among these.
    pub(crate) names: Option<(Tensor<2>, Tensor<1, Int>)>,
}

#[derive(Debug)]
pub(crate) struct Edges {
    pub(crate) sources: Tensor<1, Int>,
    pub(crate) targets: Tensor<1, Int>,
    /// Places among the distinct rows.
    pub(crate) rows: Tensor<1, Int>,
}

/// The edges that share their target with another. Only their ends need queries and keys.
#[derive(Debug)]
pub(crate) struct Rivals {
    pub(crate) edges: Edges,
    pub(crate) queries: Ends,
    pub(crate) keys: Ends,
}

/// One end of each edge: the distinct nodes, and each edge's place among them.
#[derive(Debug)]
pub(crate) struct Ends {
    pub(crate) nodes: Tensor<1, Int>,
    pub(crate) places: Tensor<1, Int>,
}

impl Batch {
    /// There must be a graph.
    pub(crate) fn new(graphs: &[&Hetero], vocabulary: &Vocabulary, device: &Device) -> Self {
        let (nodes, node_rows) = distinct(graphs.iter().map(|graph| graph.nodes()));
        let (edges, edge_rows) = distinct(graphs.iter().map(|graph| graph.edges()));

        let (mut owners, mut ends) = (Vec::new(), Vec::with_capacity(edge_rows.len()));
        for (graph, place) in graphs.iter().zip(0..) {
            let first = owners.len() as u32;
            ends.extend(graph.ends().iter().map(|ends| ends.map(|end| first + end)));
            owners.resize(owners.len() + graph.nodes().len(), place);
        }
        let mut arrivals = vec![0_u32; owners.len()];
        ends.iter().for_each(|&[_, target]| arrivals[target as usize] += 1);
        let (lone, rivals): (Vec<_>, Vec<_>) = ends
            .into_iter()
            .zip(edge_rows)
            .partition(|([_, target], _)| arrivals[*target as usize] == 1);

        let end = |side: usize| {
            let mut nodes = Renumbering::new(owners.len());
            let places = indices(rivals.iter().map(|(ends, _)| nodes.place(ends[side])), device);
            Ends { nodes: indices(nodes.used, device), places }
        };
        let sizes = graphs.iter().map(|graph| graph.nodes().len() as f32).collect();
        Self {
            nodes: Distinct::new(&nodes, NodeKind::COLUMNS, vocabulary, device),
            node_rows: indices(node_rows, device),
            sizes: matrix(sizes, 1, device),
            summaries: matrix(summary::of(graphs), summary::WIDTH, device),
            edges: (!edges.is_empty())
                .then(|| Distinct::new(&edges, EdgeKind::COLUMNS, vocabulary, device)),
            lone: Edges::new(&lone, device),
            rivals: Edges::new(&rivals, device).map(|edges| Rivals {
                edges,
                queries: end(1),
                keys: end(0),
            }),
            owners: indices(owners, device),
        }
    }
}

impl Edges {
    fn new(edges: &[([u32; 2], u32)], device: &Device) -> Option<Self> {
        (!edges.is_empty()).then(|| Self {
            sources: indices(edges.iter().map(|([source, _], _)| *source), device),
            targets: indices(edges.iter().map(|([_, target], _)| *target), device),
            rows: indices(edges.iter().map(|(_, row)| *row), device),
        })
    }
}

impl Distinct {
    fn new(rows: &[Row<'_>], columns: usize, vocabulary: &Vocabulary, device: &Device) -> Self {
        let mut columns = Renumbering::new(columns);
        rows.iter()
            .flat_map(|row| row.cells)
            .for_each(|cell| _ = columns.place(cell.column() as u32));
        let width = columns.used.len();
        let mut features = vec![0.0; rows.len() * width];
        for (row, values) in rows.iter().zip(features.chunks_mut(width)) {
            for cell in row.cells {
                values[columns.place(cell.column() as u32) as usize] = cell.value();
            }
        }

        let (mut places, mut vectors) = (HashMap::default(), vec![0.0; vocabulary.width]);
        let mut place = |name| {
            *places.entry(name).or_insert_with(|| {
                vocabulary.embed(name, &mut vectors);
                (vectors.len() / vocabulary.width) as u32 - 1
            })
        };
        let named: Vec<_> = rows.iter().map(|row| row.name.map_or(0, &mut place)).collect();
        Self {
            features: matrix(features, width, device),
            columns: indices(columns.used, device),
            names: (!places.is_empty())
                .then(|| (matrix(vectors, vocabulary.width, device), indices(named, device))),
        }
    }
}

/// The distinct rows, and each row's place among them.
fn distinct<'g>(tables: impl Iterator<Item = &'g Table> + Clone) -> (Vec<Row<'g>>, Vec<u32>) {
    let count = tables.clone().map(Table::len).sum();
    let (mut rows, mut places) = (Vec::new(), Vec::with_capacity(count));
    let mut known = HashMap::with_capacity(count.min(1024));
    for table in tables {
        places.extend(table.rows().map(|row| {
            *known.entry(row).or_insert_with(|| {
                rows.push(row);
                rows.len() as u32 - 1
            })
        }));
    }
    (rows, places)
}

/// Numbers some of `0..size` anew, in the order in which they are met.
struct Renumbering {
    places: Vec<Option<u32>>,
    used: Vec<u32>,
}

impl Renumbering {
    fn new(size: usize) -> Self {
        Self { places: vec![None; size], used: Vec::new() }
    }

    fn place(&mut self, old: u32) -> u32 {
        *self.places[old as usize].get_or_insert_with(|| {
            self.used.push(old);
            self.used.len() as u32 - 1
        })
    }
}
