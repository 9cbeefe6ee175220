//! M16, by inclusion and exclusion: all bi-fans of one-way edges, less those whose sources are
//! linked, less those whose sinks are, plus those where both are.

use crate::{
    Motif, Totals,
    links::{Links, Way},
    triads::ClosedFan,
};

/// The weight of all pairs among `count` two-edge paths that weigh `weight` together.
fn pairs(count: usize, weight: i64) -> i128 {
    (count as i128 - 1) * i128::from(weight)
}

pub(crate) fn count(links: &Links, mut fans: Vec<ClosedFan>, totals: &mut Totals) {
    // Each bi-fan is found from its node of highest rank, as two paths to the opposite node.
    let (mut paths, mut reached) = (vec![(0, 0); links.nodes().len()], Vec::new());
    for node in links.nodes().filter(|&node| links.lower(node).len() > 1) {
        for (there, back) in [(Way::Out, Way::In), (Way::In, Way::Out)] {
            for first in links.lower(node).iter().filter(|link| link.way() == there) {
                for second in links.all(first.to as usize) {
                    let opposite = second.to as usize;
                    if second.way() == back && links.rank(opposite) < links.rank(node) {
                        let (count, weight) = &mut paths[opposite];
                        reached.extend((*count == 0).then_some(opposite));
                        (*count, *weight) =
                            (*count + 1, *weight + first.weight() + second.weight());
                    }
                }
            }
            for opposite in reached.drain(..) {
                let (count, weight) = std::mem::take(&mut paths[opposite]);
                totals.add(Motif::BiFan, pairs(count, weight));
            }
        }
    }

    fans.sort_unstable();
    for group in fans.chunk_by(|a, b| a.base == b.base).filter(|group| group.len() > 1) {
        totals.add(Motif::BiFan, -pairs(group.len(), group.iter().map(|fan| fan.weight).sum()));
        // A bi-fan with both links was taken off from either side. Give it back from one.
        if group[0].base.2 == Way::In {
            for fan in group {
                for link in links.higher(fan.node as usize) {
                    if let Ok(other) = group.binary_search_by_key(&link.to, |fan| fan.node) {
                        totals.add(Motif::BiFan, fan.weight + group[other].weight);
                    }
                }
            }
        }
    }
}
