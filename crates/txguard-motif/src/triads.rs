//! M3 to M15. Every pair of links at a node is counted as an open triad, by formula; listing the
//! triangles then takes back the pairs that are closed.

use crate::{
    Motif, Totals,
    links::{Link, Links, Way},
};

/// A node whose one-way edges both lead to, or both come from, the two ends of a link.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ClosedFan {
    /// The link's ends, and which way the edges run from the node.
    pub(crate) base: (u32, u32, Way),
    pub(crate) node: u32,
    pub(crate) weight: i64,
}

fn open(a: Way, b: Way) -> Motif {
    match (a.min(b), a.max(b)) {
        (Way::Out, Way::Out) => Motif::FanOut,
        (Way::Out, Way::In) => Motif::Path,
        (Way::Out, Way::Both) => Motif::MutualOut,
        (Way::In, Way::Both) => Motif::MutualIn,
        (Way::In, _) => Motif::FanIn,
        (Way::Both, _) => Motif::TwoMutualOpen,
    }
}

/// A triangle's motif, from the open triads at its corners.
fn closed(corners: [Motif; 3]) -> Motif {
    let count = |motif| corners.iter().filter(|&&corner| corner == motif).count();
    match [Motif::TwoMutualOpen, Motif::FanOut, Motif::FanIn, Motif::Path].map(count) {
        [3, ..] => Motif::AllMutual,
        [1, ..] => Motif::TwoMutualClosed,
        [_, 1, 1, _] => Motif::FeedForward,
        [_, 1, ..] => Motif::IntoMutual,
        [_, _, 1, _] => Motif::OutOfMutual,
        [.., 3] => Motif::Cycle,
        _ => Motif::MutualCycle,
    }
}

/// Adds the triads, and returns the closed fans, which spoil bi-fans.
pub(crate) fn count(links: &Links, totals: &mut Totals) -> Vec<ClosedFan> {
    const WAYS: [Way; 3] = [Way::Out, Way::In, Way::Both];
    for node in links.nodes().filter(|&node| links.all(node).len() > 1) {
        let (mut counts, mut weights) = ([0_i128; 3], [0_i128; 3]);
        for link in links.all(node) {
            counts[link.way() as usize] += 1;
            weights[link.way() as usize] += i128::from(link.weight());
        }
        // Each link's weight counts once for each other link that it pairs with.
        for (a, b) in (0..3).flat_map(|a| (0..3).map(move |b| (a, b))) {
            totals.add(open(WAYS[a], WAYS[b]), weights[a] * (counts[b] - i128::from(a == b)));
        }
    }

    let (mut fans, mut from_a) = (Vec::new(), vec![None::<Link>; links.nodes().len()]);
    for a in links.nodes().filter(|&node| links.higher(node).len() > 1) {
        links.higher(a).iter().for_each(|&link| from_a[link.to as usize] = Some(link));
        for &ab in links.higher(a) {
            for &bc in links.higher(ab.to as usize) {
                let Some(ac) = from_a[bc.to as usize] else { continue };
                let [a, b, c] = [a as u32, ab.to, bc.to];
                let corners = [
                    (a, [ab, ac], (b, c)),
                    (b, [ab.reversed(), bc], (a, c)),
                    (c, [ac.reversed(), bc.reversed()], (a, b)),
                ];
                let corners = corners.map(|(node, [x, y], (low, high))| {
                    let (motif, weight) = (open(x.way(), y.way()), x.weight() + y.weight());
                    totals.add(motif, -weight);
                    if matches!(motif, Motif::FanOut | Motif::FanIn) {
                        fans.push(ClosedFan { base: (low, high, x.way()), node, weight });
                    }
                    motif
                });
                totals.add(closed(corners), ab.weight() + bc.weight() + ac.weight());
            }
        }
        links.higher(a).iter().for_each(|link| from_a[link.to as usize] = None);
    }
    fans
}
