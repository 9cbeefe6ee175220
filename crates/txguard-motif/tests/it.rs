//! The counts, against brute force and the MoTS reference.
#![allow(clippy::unwrap_used)]

use petgraph::graph::{DiGraph, UnGraph};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use txguard_motif::{Motif, Weighting, count};

const SHAPES: [&str; 16] = [
    "ab",
    "ab ba",
    "ab bc ca",
    "ab ba bc ca",
    "ab ba bc cb ac",
    "ab ba bc cb ac ca",
    "ab bc ac",
    "ab ac bc cb",
    "ba ca bc cb",
    "ab ac",
    "ab bc",
    "ba ca",
    "ab ba ac",
    "ab ba ca",
    "ab ba ac ca",
    "ac ad bc bd",
];

/// Tries every assignment of nodes to each motif's letters.
fn brute_force(nodes: usize, edges: &[(u32, u32)], weighting: Weighting) -> [f64; 16] {
    let mut matrix = vec![vec![0_usize; nodes]; nodes];
    edges.iter().for_each(|&(from, to)| matrix[from as usize][to as usize] += 1);
    SHAPES.map(|shape| {
        let wanted: Vec<_> = shape
            .split(' ')
            .map(|edge| edge.bytes().map(|letter| usize::from(letter - b'a')).collect::<Vec<_>>())
            .collect();
        let size = wanted.iter().flatten().max().unwrap() + 1;
        let mut instances = std::collections::BTreeMap::new();
        for code in 0..nodes.pow(size as u32) {
            let mut chosen: Vec<_> =
                (0..size).map(|letter| code / nodes.pow(letter as u32) % nodes).collect();
            let agrees = |a: usize, b: usize| {
                chosen[a] != chosen[b]
                    && (matrix[chosen[a]][chosen[b]] > 0) == wanted.contains(&vec![a, b])
            };
            if (0..size).all(|a| (0..size).all(|b| a == b || agrees(a, b))) {
                let weight: usize =
                    wanted.iter().map(|edge| matrix[chosen[edge[0]]][chosen[edge[1]]]).sum();
                chosen.sort_unstable();
                instances.insert(
                    chosen,
                    if weighting == Weighting::Plain { wanted.len() } else { weight },
                );
            }
        }
        instances.values().sum::<usize>() as f64 / wanted.len() as f64
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn counts_equal_brute_force(mut edges in vec((0..8u32, 0..8u32), 0..45), acyclic: bool) {
        // Without cycles no edge is mutual, which makes bi-fans inside cliques common.
        edges.iter_mut().filter(|_| acyclic).for_each(|edge| *edge = (edge.0.min(edge.1), edge.0.max(edge.1)));
        for weighting in [Weighting::Plain, Weighting::Multiplicity] {
            prop_assert_eq!(count(&DiGraph::<(), ()>::from_edges(&edges), weighting).0, brute_force(8, &edges, weighting));
        }
        let both_ways: Vec<_> = edges.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).collect();
        prop_assert_eq!(count(&UnGraph::<(), ()>::from_edges(&edges), Weighting::Plain).0, brute_force(8, &both_ways, Weighting::Plain));
    }
}

#[test]
fn two_hubs_share_a_hundred_thousand_neighbours() {
    let graph = DiGraph::<(), ()>::from_edges((2..100_002).flat_map(|leaf| [(0, leaf), (1, leaf)]));
    let (counts, pairs) = (count(&graph, Weighting::Plain), 100_000.0 * 99_999.0 / 2.0);
    assert_eq!(
        [Motif::FanOut, Motif::FanIn, Motif::BiFan].map(|motif| counts[motif]),
        [2.0 * pairs, 100_000.0, pairs]
    );
}

#[test]
#[ignore = "needs ../shared"]
fn counts_equal_the_reference() {
    let text = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../../shared/data/motif-counts.jsonl"
    ))
    .unwrap();
    for (line, row) in text.lines().enumerate() {
        let row: serde_json::Value = serde_json::from_str(row).unwrap();
        let edges: Vec<(u32, u32)> = serde_json::from_value(row["edges"].clone()).unwrap();
        let expected: [f64; 16] = serde_json::from_value(row["reference"].clone()).unwrap();
        let counts = count(&DiGraph::<(), ()>::from_edges(edges), Weighting::Multiplicity).0;
        assert!(
            counts.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5),
            "line {line}: {counts:?}"
        );
    }
    assert_eq!(text.lines().count(), 827);
}
