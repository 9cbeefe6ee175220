#![doc = include_str!("../README.md")]

mod bifan;
mod links;
mod triads;

use std::ops::Index;

use petgraph::visit::{GraphProp, IntoEdgeReferences, NodeIndexable};

use crate::links::{Link, Links};

/// A motif, in the order M1 to M16 of the MoTS code. `ab` is an edge from a to b.
///
/// The MoTS paper's figure swaps M13 and M14.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Motif {
    /// M1: `ab`.
    OneWay,
    /// M2: `ab ba`.
    Mutual,
    /// M3: `ab bc ca`.
    Cycle,
    /// M4: `ab ba bc ca`.
    MutualCycle,
    /// M5: `ab ba bc cb ac`.
    TwoMutualClosed,
    /// M6: `ab ba bc cb ac ca`.
    AllMutual,
    /// M7: `ab bc ac`.
    FeedForward,
    /// M8: `ab ac bc cb`.
    IntoMutual,
    /// M9: `ba ca bc cb`.
    OutOfMutual,
    /// M10: `ab ac`.
    FanOut,
    /// M11: `ab bc`.
    Path,
    /// M12: `ba ca`.
    FanIn,
    /// M13: `ab ba ac`.
    MutualOut,
    /// M14: `ab ba ca`.
    MutualIn,
    /// M15: `ab ba ac ca`.
    TwoMutualOpen,
    /// M16: `ac ad bc bd`.
    BiFan,
}

/// The number of edges in each motif.
const EDGES: [u8; 16] = [1, 2, 3, 4, 5, 6, 3, 4, 4, 2, 2, 2, 3, 3, 4, 4];

/// What parallel edges count for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weighting {
    /// Nothing: each instance adds 1.
    Plain,
    /// Each instance adds the mean multiplicity of its edges, as in MoTS.
    Multiplicity,
}

/// The count of each [`Motif`], M1 first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts(pub [f64; 16]);

impl Index<Motif> for Counts {
    type Output = f64;

    fn index(&self, motif: Motif) -> &f64 {
        &self.0[motif as usize]
    }
}

/// For each motif, the multiplicities of all its instances' edges. Whole numbers keep the
/// subtractions exact.
#[derive(Default)]
struct Totals([i128; 16]);

impl Totals {
    fn add(&mut self, motif: Motif, weight: impl Into<i128>) {
        self.0[motif as usize] += weight.into();
    }
}

/// Counts the motifs of `graph`. An undirected edge is a mutual pair.
///
/// With *m* edges and arboricity *a*, which is small for sparse graphs whatever their hubs, it
/// takes O(*am*) time, and O(*a²m*) where the graph is rich in 4-cliques.
pub fn count<G: IntoEdgeReferences + NodeIndexable + GraphProp>(
    graph: G,
    weighting: Weighting,
) -> Counts {
    let links = Links::of(graph, weighting);
    let mut totals = Totals::default();
    for Link { out, back, .. } in links.pairs() {
        totals.add(if out.min(back) == 0 { Motif::OneWay } else { Motif::Mutual }, out + back);
    }
    let fans = triads::count(&links, &mut totals);
    bifan::count(&links, fans, &mut totals);
    Counts(std::array::from_fn(|motif| totals.0[motif] as f64 / f64::from(EDGES[motif])))
}
