//! BridgeGuard's stages, and its two algorithms beside igraph and karateclub.

use anyhow::Result;
use serde_json::json;
use txguard::{
    Trace,
    classify::{Boosting, Classifier, Dataset, Learner, NearestNeighbours, metrics::Ranking},
    detect::{
        Context, FeatureSet,
        features::{Embedding, Motifs, Statistics},
    },
    graph::{
        petgraph::graph::DiGraph,
        xteg::{self, Xteg},
    },
    graph2vec::Document,
    lab::{Corpus, Features, Labels},
    motif::{Weighting, count},
    trace::files::Inputs,
};

use crate::{consume, data, python, race, traces};

/// The paper's Table 3: kNN on the 37 features, fitted to every other transaction and timed on the rest.
pub(crate) fn pipeline() -> Result<()> {
    for (name, attacks, benign) in [
        ("bridge", "bridges/attack", "bridges/benign"),
        ("ordinary", "transactions/attacks", "transactions/benign-replayed"),
    ] {
        let labelled = |file, class| {
            traces(&format!("{file}.jsonl.zst"))
                .map(|traces| traces.into_iter().map(move |trace| (trace, class)))
        };
        let rows: Vec<_> = labelled(attacks, 1)?
            .chain(labelled(benign, 0)?)
            .filter(|(trace, _)| trace.coverage().calls)
            .collect();
        let documents: Vec<_> = rows
            .iter()
            .step_by(2)
            .map(|(trace, _)| Embedding::document(&Context::new(trace)))
            .collect();
        let embedding = Embedding(Embedding::settings().fit(&documents)?);
        let extractor = "bridgeguard".parse::<Features>()?.extractor(Some(embedding.0.clone()))?;
        let mut train = Dataset::new(extractor.names());
        rows.iter().step_by(2).try_for_each(|(trace, class)| {
            train.push(&extractor.row(&Context::new(trace)), *class, 1.0)
        })?;
        let model = NearestNeighbours::default().fit(&train)?;

        let test: Vec<_> = rows.iter().skip(1).step_by(2).map(|(trace, _)| trace).collect();
        let contexts: Vec<_> = test.iter().map(|trace| Context::new(trace)).collect();
        let features: Vec<_> = contexts.iter().map(|context| extractor.row(context)).collect();
        let mine = |sets: &[&dyn FeatureSet]| {
            let mut row = Vec::new();
            contexts
                .iter()
                .for_each(|context| sets.iter().for_each(|set| set.extract(context, &mut row)));
            consume([row]);
        };
        let times = race(
            5,
            [
                &mut || consume(test.iter().map(|trace| xteg::build(trace))),
                &mut || mine(&[&embedding, &Statistics::default()]),
                &mut || mine(&[&Motifs::Xteg]),
                &mut || consume(features.iter().map(|row| model.predict(row))),
                &mut || {
                    consume(
                        test.iter()
                            .map(|trace| model.predict(&extractor.row(&Context::new(trace)))),
                    )
                },
            ],
        );
        let [graph, global, local, classifier, whole] =
            times.map(|seconds| 1e6 * seconds / test.len() as f64);
        println!("{name} traffic, {} transactions, µs each:", test.len());
        println!(
            "  xTEG {graph:.1}, global {global:.1}, local {local:.1}, kNN {classifier:.1}, whole {whole:.1}: {:.0} tx/s",
            1e6 / whole
        );
    }
    Ok(())
}

/// What `peers.py` measured.
#[derive(serde::Deserialize)]
struct Peers {
    triad_census: f64,
    fit: f64,
    infer: f64,
    /// Of every graph, in order.
    vectors: Vec<Vec<f32>>,
}

fn ask_peers(graphs: &[Xteg], is_test: &[bool]) -> Result<Peers> {
    let edges = |graph: &Xteg| {
        graph
            .raw_edges()
            .iter()
            .map(|edge| [edge.source().index(), edge.target().index()])
            .collect::<Vec<_>>()
    };
    let export = |(graph, test): (&Xteg, _)| json!({"nodes": graph.node_count(), "edges": edges(graph), "test": test});
    let graphs: Vec<_> = graphs.iter().zip(is_test).map(export).collect();
    python("peers.py", &[], json!(graphs).to_string().as_bytes())
}

pub(crate) fn peers() -> Result<()> {
    let corpus = Corpus::load(
        &Inputs::new([data("transactions")]),
        &Labels::open(data("transactions/labels.csv.zst"))?,
    );
    let real =
        || corpus.samples.iter().filter(|sample| sample.label.usage == txguard::lab::Usage::Any);
    let bridges = [traces("bridges/attack.jsonl.zst")?, traces("bridges/benign.jsonl.zst")?];
    let sets = [
        ("attacks", traces_of(real().filter(|sample| sample.label.attack))),
        (
            "transactions of 20 frames or more",
            traces_of(real().filter(|sample| sample.trace.frames().len() >= 20)),
        ),
        (
            "bridge transactions",
            bridges
                .iter()
                .flatten()
                .filter(|trace| trace.coverage().calls)
                .enumerate()
                .map(|(n, trace)| (trace, false, n % 3 == 0))
                .collect(),
        ),
    ];
    for (name, rows) in sets {
        let (graphs, is_test): (Vec<_>, Vec<_>) =
            rows.iter().map(|&(trace, _, test)| (xteg::build(trace), test)).unzip();
        let peers = ask_peers(&graphs, &is_test)?;
        // karateclub takes graphs without parallel edges, made beforehand.
        let simple: Vec<_> = graphs.iter().map(simplify).collect();
        let side = |test| {
            simple
                .iter()
                .zip(&is_test)
                .filter(move |(_, is)| **is == test)
                .map(|(graph, _)| Document::unlabelled(graph, 2))
        };
        let fit = || Embedding::settings().fit(&side(false).collect::<Vec<_>>());
        let model = fit()?;
        let [motifs, fitting, inferring] = race(
            5,
            [
                &mut || consume(graphs.iter().map(|graph| count(graph, Weighting::Multiplicity))),
                &mut || consume([fit()]),
                &mut || consume(side(true).map(|document| model.infer(&document))),
            ],
        );
        println!("{name}: {} xTEGs, µs each", graphs.len());
        let tested = is_test.iter().filter(|&&test| test).count();
        let jobs = [
            ("motifs (igraph)", motifs, peers.triad_census, graphs.len()),
            ("graph2vec fit (karateclub)", fitting, peers.fit, graphs.len() - tested),
            ("graph2vec infer (karateclub)", inferring, peers.infer, tested),
        ];
        for (job, ours, theirs, count) in jobs {
            println!(
                "  {job:29} {:7.1} against {:7.1}  {:.1}x",
                1e6 * ours / count as f64,
                1e6 * theirs / count as f64,
                theirs / ours
            );
        }
        if [true, false].iter().all(|&attack| rows.iter().any(|row| row.1 == attack)) {
            let ours: Vec<_> =
                simple.iter().map(|graph| model.infer(&Document::unlabelled(graph, 2))).collect();
            println!(
                "  ROC AUC of boosted trees on the vectors: {:.3} against {:.3}",
                downstream(&ours, &rows)?,
                downstream(&peers.vectors, &rows)?
            );
        }
    }
    Ok(())
}

/// Each trace, whether it is an attack, and whether it is tested on.
fn traces_of<'s>(
    samples: impl Iterator<Item = &'s txguard::lab::Sample> + Clone,
) -> Vec<(&'s Trace, bool, bool)> {
    let folds = txguard::classify::split::by_group(
        samples.clone().map(|sample| (&sample.group, usize::from(sample.label.attack))),
        3,
        0,
    );
    samples
        .zip(folds)
        .map(|(sample, fold)| (&sample.trace, sample.label.attack, fold == 0))
        .collect()
}

fn simplify(graph: &Xteg) -> DiGraph<(), ()> {
    DiGraph::from_edges(
        graph
            .raw_edges()
            .iter()
            .map(|edge| (edge.source(), edge.target()))
            .collect::<std::collections::BTreeSet<_>>(),
    )
}

fn downstream(vectors: &[Vec<f32>], rows: &[(&Trace, bool, bool)]) -> Result<f64> {
    let mut train = Dataset::new((0..16).map(|column| column.to_string()));
    let side = |test| vectors.iter().zip(rows).filter(move |(_, row)| row.2 == test);
    side(false).try_for_each(|(vector, row)| train.push(vector, usize::from(row.1), 1.0))?;
    let model = Boosting::default().fit(&train)?;
    let scores = |attack| {
        side(true).filter(move |(_, row)| row.1 == attack).map(|(vector, _)| model.score(vector))
    };
    Ok(Ranking::new(scores(true), scores(false)).roc_auc())
}
