//! A graph reduced to its linked pairs.

use petgraph::visit::{EdgeRef, GraphProp, IntoEdgeReferences, NodeIndexable};

use crate::Weighting;

/// A node's edges to and from one neighbour.
#[derive(Clone, Copy, Default)]
pub(crate) struct Link {
    pub(crate) to: u32,
    pub(crate) out: u32,
    pub(crate) back: u32,
}

/// Which way a link runs, seen from its node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Way {
    Out,
    In,
    Both,
}

impl Link {
    pub(crate) fn way(self) -> Way {
        match (self.out, self.back) {
            (_, 0) => Way::Out,
            (0, _) => Way::In,
            _ => Way::Both,
        }
    }

    pub(crate) fn weight(self) -> i64 {
        i64::from(self.out) + i64::from(self.back)
    }

    /// The same link seen from its other end, `to` aside.
    pub(crate) fn reversed(self) -> Self {
        Self { out: self.back, back: self.out, ..self }
    }
}

/// Each node's links, those to nodes of higher rank first. Rank is by degree, so no node has many
/// of those, and walking only upwards never lists a hub's neighbours.
pub(crate) struct Links {
    links: Vec<Link>,
    /// For each node, where its links start, where the higher ones end, and where all end.
    bounds: Vec<[usize; 3]>,
}

impl Links {
    pub(crate) fn of<G: IntoEdgeReferences + NodeIndexable + GraphProp>(
        graph: G,
        weighting: Weighting,
    ) -> Self {
        let ends =
            |edge: G::EdgeRef| [edge.source(), edge.target()].map(|node| graph.to_index(node));
        let edges = || graph.edge_references().map(ends).filter(|[from, to]| from != to);

        // Bucket the edges by both their ends.
        let mut bounds = vec![[0; 3]; graph.node_bound()];
        edges().flatten().for_each(|node| bounds[node][2] += 1);
        let mut total = 0;
        for bound in &mut bounds {
            (*bound, total) = ([total; 3], total + bound[2]);
        }
        let (mut links, back) = (vec![Link::default(); total], u32::from(!graph.is_directed()));
        for [from, to] in edges() {
            for (node, link) in [
                (from, Link { to: to as u32, out: 1, back }),
                (to, Link { to: from as u32, out: back, back: 1 }),
            ] {
                links[bounds[node][2]] = link;
                bounds[node][2] += 1;
            }
        }

        // Merge parallel edges, packing the buckets together.
        let most = if weighting == Weighting::Plain { 1 } else { u32::MAX / 2 };
        let (mut places, mut kept) = (vec![usize::MAX; bounds.len()], 0);
        for bound in &mut bounds {
            let start = kept;
            for index in bound[0]..bound[2] {
                let link = links[index];
                let place = &mut places[link.to as usize];
                if (start..kept).contains(place) {
                    let merged = &mut links[*place];
                    (merged.out, merged.back) =
                        ((merged.out + link.out).min(most), (merged.back + link.back).min(most));
                } else {
                    (links[kept], *place) = (link, kept);
                    kept += 1;
                }
            }
            *bound = [start, start, kept];
        }

        let mut this = Self { links, bounds };
        for node in this.nodes() {
            let [start, _, end] = this.bounds[node];
            for index in start..end {
                if this.rank(this.links[index].to as usize) > this.rank(node) {
                    this.links.swap(index, this.bounds[node][1]);
                    this.bounds[node][1] += 1;
                }
            }
        }
        this
    }

    pub(crate) fn nodes(&self) -> std::ops::Range<usize> {
        0..self.bounds.len()
    }

    pub(crate) fn rank(&self, node: usize) -> (usize, usize) {
        (self.bounds[node][2] - self.bounds[node][0], node)
    }

    pub(crate) fn all(&self, node: usize) -> &[Link] {
        &self.links[self.bounds[node][0]..self.bounds[node][2]]
    }

    pub(crate) fn higher(&self, node: usize) -> &[Link] {
        &self.links[self.bounds[node][0]..self.bounds[node][1]]
    }

    pub(crate) fn lower(&self, node: usize) -> &[Link] {
        &self.links[self.bounds[node][1]..self.bounds[node][2]]
    }

    /// Every linked pair once.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = Link> {
        self.nodes().flat_map(|node| self.higher(node)).copied()
    }
}
