//! A researcher's own feature and classifier, measured beside the built-in ones on the same folds:
//! `cargo run --release -p txguard-examples --example research -- RECORDS LABELS.csv`.

use anyhow::{Result, bail};
use txguard::{
    classify::{Classifier, Dataset, Error, Learner},
    detect::{Context, FeatureSet},
    graph::petgraph::algo::tarjan_scc,
    lab::{Corpus, Features, Labels, Recipe, Study, eval::Summary},
    trace::files::Inputs,
};

/// The size of the largest circle of accounts that call or pay each other.
struct LargestCircle;

impl FeatureSet for LargestCircle {
    fn names(&self) -> Vec<String> {
        vec!["largest_circle".into()]
    }

    fn extract(&self, context: &Context<'_>, row: &mut Vec<f32>) {
        row.push(tarjan_scc(context.money_flow()).iter().map(Vec::len).max().unwrap_or(0) as f32);
    }
}

/// Naive Bayes on whether each feature is above zero.
struct NaiveBayes;

/// The prior's log-odds, and for each feature the log-odds of its absence and of its presence.
struct Odds(f64, Vec<[f64; 2]>);

impl Learner for NaiveBayes {
    type Fitted = Odds;

    fn fit(&self, data: &Dataset) -> Result<Odds, Error> {
        let [benign, attacks] = data.class_weights()[..] else {
            return Err(Error::TooFewClasses(2));
        };
        let mut counts = vec![[[1.0; 2]; 2]; data.names().len()];
        for ((row, &class), weight) in data.rows().zip(data.classes()).zip(data.weights()) {
            row.iter()
                .zip(&mut counts)
                .for_each(|(&value, counts)| counts[usize::from(value > 0.0)][class] += weight);
        }
        let odds =
            |[in_benign, in_attacks]: [f64; 2]| (in_attacks / attacks * benign / in_benign).ln();
        Ok(Odds(
            (attacks / benign).ln(),
            counts.into_iter().map(|counts| counts.map(odds)).collect(),
        ))
    }
}

impl Classifier for Odds {
    fn scores(&self, row: &[f32]) -> Vec<f64> {
        let sum: f64 =
            row.iter().zip(&self.1).map(|(&value, odds)| odds[usize::from(value > 0.0)]).sum();
        // The features are far from independent, so the sum is tempered.
        let attack = 1.0 / (1.0 + (-(self.0 + sum) / 20.0).exp());
        vec![1.0 - attack, attack]
    }
}

fn measure<L: Learner>(name: &str, corpus: &Corpus, recipe: &Recipe<L>) -> Result<()> {
    let summary = Summary::of(&Study::new(corpus, recipe)?.cross_validate(5)?.scored());
    println!("{name}: incidents found at 0.1% false alarms: {}", summary.slices[0].incidents[0]);
    Ok(())
}

fn main() -> Result<()> {
    let [_, records, labels] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("give records and a label CSV")
    };
    let corpus = Corpus::load(&Inputs::new([records]), &Labels::open(labels)?);
    let features = "evidence".parse::<Features>()?.with(LargestCircle);
    measure("default", &corpus, &Recipe::default())?;
    measure("with the new feature", &corpus, &Recipe::boosted(features.clone()))?;
    measure("and the new classifier", &corpus, &Recipe::boosted(features).with_learner(NaiveBayes))
}
