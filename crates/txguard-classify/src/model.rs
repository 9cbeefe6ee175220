use serde::{Deserialize, Serialize};

use crate::{Classifier, forest::Forest, network::Network};

/// A fitted classifier of any built-in kind. Save and load it with serde; a damaged one is
/// refused when it is loaded.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Model(pub(crate) Kind);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    /// For each class but the first, trees that sum to its log-odds against the first.
    Boosted(Vec<Forest>),
    /// For each class, trees that sum to its share.
    Voting(Vec<Forest>),
    /// Trees that sum to the mean length of a path over the expected one.
    Isolation(Forest),
    Network(Network),
    #[cfg(feature = "train")]
    Neighbours(crate::neighbours::Neighbours),
}

impl Model {
    /// How many leading columns of a row it reads.
    pub fn width(&self) -> usize {
        match &self.0 {
            Kind::Boosted(forests) | Kind::Voting(forests) => {
                forests.iter().map(Forest::width).max().unwrap_or(0)
            }
            Kind::Isolation(forest) => forest.width(),
            Kind::Network(network) => network.scaler.width(),
            #[cfg(feature = "train")]
            Kind::Neighbours(neighbours) => neighbours.points.scaler.width(),
        }
    }
}

impl Classifier for Model {
    fn scores(&self, row: &[f32]) -> Vec<f64> {
        let mut scores = match &self.0 {
            Kind::Boosted(forests) => {
                let margins = [0.0].into_iter().chain(forests.iter().map(|forest| forest.sum(row)));
                margins.map(|margin| margin.clamp(-700.0, 700.0).exp()).collect()
            }
            Kind::Voting(forests) => forests.iter().map(|forest| forest.sum(row)).collect(),
            Kind::Isolation(forest) => {
                let anomaly = (-forest.sum(row)).exp2();
                vec![1.0 - anomaly, anomaly]
            }
            Kind::Network(network) => network.scores(row),
            #[cfg(feature = "train")]
            Kind::Neighbours(neighbours) => neighbours.scores(row),
        };
        // No weights, however damaged, may give a score that is not a number.
        scores
            .iter_mut()
            .for_each(|score| *score = if *score > 0.0 { score.min(1e305) } else { 0.0 });
        let (total, even) = (scores.iter().sum::<f64>(), 1.0 / scores.len() as f64);
        scores
            .iter_mut()
            .for_each(|score| *score = if total > 0.0 { *score / total } else { even });
        scores
    }
}
