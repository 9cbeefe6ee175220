//! What graph2vec promises.
#![allow(clippy::unwrap_used)]

use petgraph::graph::DiGraph;
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use txguard_graph2vec::{Document, Error, Graph2Vec, Settings};

/// A path, or with `bushy` a binary tree.
fn tree(nodes: u32, bushy: bool) -> Document {
    let edges = (1..nodes).map(|node| (if bushy { (node - 1) / 2 } else { node - 1 }, node));
    Document::unlabelled(&DiGraph::<(), ()>::from_edges(edges), 2)
}

fn fit(seed: u64) -> Graph2Vec {
    let documents: Vec<_> =
        (8..60).step_by(2).flat_map(|nodes| [tree(nodes, false), tree(nodes, true)]).collect();
    Settings { dimensions: 12, down_sampling: 0.01, seed, ..Settings::default() }
        .fit(&documents)
        .unwrap()
}

#[test]
fn unseen_graphs_land_beside_their_kind() {
    let model = fit(1);
    let distance = |a: &Document, b: &Document| {
        model.infer(a).iter().zip(model.infer(b)).map(|(a, b)| (a - b).powi(2)).sum::<f32>()
    };
    for (nodes, bushy) in (21..60).step_by(2).flat_map(|nodes| [(nodes, false), (nodes, true)]) {
        let unseen = tree(nodes, bushy);
        assert!(
            distance(&unseen, &tree(40, bushy)) < distance(&unseen, &tree(40, !bushy)),
            "{nodes} {bushy}"
        );
    }
}

#[test]
fn a_seed_fixes_every_bit_and_saving_keeps_them() {
    let bits = |model: &Graph2Vec| {
        model
            .infer(&tree(33, true))
            .iter()
            .map(|value| value.to_bits())
            .fold(0_u32, |sum, bits| sum.rotate_left(5) ^ bits)
    };
    // Saved models rely on this number staying the same, on every platform.
    assert_eq!(bits(&fit(1)), 2_835_071_998);
    assert_ne!(bits(&fit(2)), bits(&fit(1)));
    let saved = serde_json::to_string(&fit(1)).unwrap();
    assert_eq!(bits(&serde_json::from_str(&saved).unwrap()), bits(&fit(1)));
    assert!(
        serde_json::from_str::<Graph2Vec>(&saved.replace("\"dimensions\":12", "\"dimensions\":99"))
            .is_err()
    );
}

#[test]
fn labels_and_direction_change_the_words() {
    let graph = DiGraph::<(), u64>::from_edges([(0, 1, 7), (0, 2, 8)]);
    let words = |nodes: u64, edges: u64| {
        Document::labelled(
            &graph,
            1,
            |node| nodes * node.index() as u64,
            |edge| edges * edge.weight(),
        )
    };
    assert!(words(0, 0) != words(1, 0) && words(0, 0) != words(0, 1));
    assert_ne!(
        Document::unlabelled(&graph, 1),
        Document::unlabelled(petgraph::visit::Reversed(&graph), 1)
    );
    assert!(matches!(Settings::default().fit([&Document::default()]), Err(Error::NoWords)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn numbering_does_not_matter(edges in vec((0..9usize, 0..9usize, 0..3u64), 0..30), order in Just((0..9u32).collect::<Vec<_>>()).prop_shuffle()) {
        let document = |number: &dyn Fn(usize) -> u32, edges: &mut dyn Iterator<Item = &(usize, usize, u64)>| {
            let mut graph = DiGraph::<u64, u64>::new();
            (0..9).for_each(|_| _ = graph.add_node(0));
            (0..9).for_each(|node| graph[petgraph::graph::NodeIndex::from(number(node))] = node as u64 % 2);
            graph.extend_with_edges(edges.map(|&(a, b, label)| (number(a), number(b), label)));
            Document::labelled(&graph, 3, |node| graph[node], |edge| *edge.weight())
        };
        prop_assert_eq!(document(&|node| node as u32, &mut edges.iter()), document(&|node| order[node], &mut edges.iter().rev()));
    }
}

#[test]
fn word2vec_puts_words_of_like_company_together() {
    let sentences: Vec<_> = (0..400)
        .map(|n| match n % 4 {
            0 => ["feed", "cat", "daily"],
            1 => ["feed", "dog", "daily"],
            2 => ["drive", "car", "home"],
            _ => ["drive", "bus", "home"],
        })
        .collect();
    let settings = Settings { dimensions: 12, down_sampling: 1.0, ..Settings::default() };
    let vectors = settings.word2vec(&sentences, 1).unwrap();
    let distance =
        |a, b| vectors[a].iter().zip(&vectors[b]).map(|(a, b)| (a - b).powi(2)).sum::<f32>();
    assert!(distance("cat", "dog") * 10.0 < distance("cat", "car"));
    assert!(distance("car", "bus") * 10.0 < distance("dog", "bus"));
    assert_eq!(vectors, settings.word2vec(&sentences, 1).unwrap());
}
