use std::fmt;

use rayon::prelude::*;
use serde::Serialize;
use txguard_classify::{Algorithm, metrics::Confusion, split};

use super::write_table;
use crate::{Corpus, Error, Recipe, Sample, Study};

/// BridgeGuard's Tables 1 and 2, with money-flow motifs beside them: attack against normal, on
/// the paper's random 7:3 splits and on 7:3 splits by incident and block.
#[derive(Clone, Debug, Serialize)]
pub struct BridgeGuardTables {
    /// The rows of both tables.
    pub rows: Vec<Row>,
}

/// One configuration, with all repeats' test rows counted together.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    table: &'static str,
    name: &'static str,
    random: Confusion,
    grouped: Confusion,
}

impl BridgeGuardTables {
    /// Runs each configuration on `repeats` splits of each kind. The paper uses ten.
    pub fn of(corpus: &Corpus, repeats: u64) -> Result<Self, Error> {
        let knn = || Algorithm::NearestNeighbours(Default::default());
        let boosting = || Algorithm::Boosting(Default::default());
        let configurations = [
            ("1", "decision tree", "bridgeguard", Algorithm::DecisionTree(Default::default())),
            ("1", "boosted trees", "bridgeguard", boosting()),
            #[cfg(feature = "mlp")]
            ("1", "MLP", "bridgeguard", Algorithm::Perceptron(Default::default())),
            ("1, 2", "kNN", "bridgeguard", knn()),
            ("2", "kNN without global features", "local", knn()),
            ("2", "kNN without local features", "global", knn()),
            ("", "kNN with money-flow motifs", "bridgeguard,money-motifs", knn()),
            ("", "boosted trees with money-flow motifs", "bridgeguard,money-motifs", boosting()),
        ];
        let rows = configurations.into_iter().map(|(table, name, features, learner)| {
            let recipe = Recipe::plain(features.parse()?, learner);
            let study = Study::new(corpus, &recipe)?;
            let run = |grouped: bool| -> Result<Confusion, Error> {
                let folds = (0..repeats).into_par_iter().map(|seed| {
                    let group = |(index, sample): (usize, &&'_ Sample)| {
                        (
                            (sample.group.clone(), if grouped { 0 } else { index }),
                            usize::from(sample.label.attack),
                        )
                    };
                    let tenths =
                        split::by_group(study.samples().iter().enumerate().map(group), 10, seed);
                    study.hold_out(|index, _| Some(tenths[index] % 3 == 1)).map(|fold| fold.scored)
                });
                let scored = folds.collect::<Result<Vec<_>, _>>()?;
                // The paper's method takes traces, so a receipt alone is no sample for it.
                Ok(scored
                    .iter()
                    .flatten()
                    .filter(|row| row.score.is_some())
                    .map(|row| (row.class > 0, row.sample.label.attack))
                    .collect())
            };
            Ok(Row { table, name, random: run(false)?, grouped: run(true)? })
        });
        Ok(Self { rows: rows.collect::<Result<_, Error>>()? })
    }
}

impl fmt::Display for BridgeGuardTables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (title, grouped) in [
            ("Random 7:3 splits, as in the paper", false),
            ("\nSplits by incident and block", true),
        ] {
            writeln!(f, "{title}:\n")?;
            let row = |row: &Row| {
                let counts = if grouped { row.grouped } else { row.random };
                // Repeats share rows, so an interval from these counts would be too narrow.
                let [precision, recall] = [counts.precision(), counts.recall()].map(|rate| {
                    format!("{:.1}% ({}/{})", 100.0 * rate.value(), rate.hits, rate.total)
                });
                vec![
                    row.table.into(),
                    row.name.into(),
                    precision,
                    recall,
                    format!("{:.1}%", 100.0 * counts.f1()),
                ]
            };
            write_table(
                f,
                &["table", "method", "precision", "recall", "F1"],
                self.rows.iter().map(row),
            )?;
        }
        Ok(())
    }
}
