use forust_ml::{
    Matrix, binning::bin_matrix, constraints::Constraint, gradientbooster::GrowPolicy,
    sampler::SampleMethod, splitter::MissingImputerSplitter, tree::Tree,
};
use rand::{
    RngExt, SeedableRng,
    seq::{IndexedRandom, index},
};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use super::{classes, failed, require};
use crate::{
    Classifier, Dataset, Error, Learner, Model,
    forest::{Forest, Part, flatten},
    model::Kind,
};

/// Gradient-boosted trees with logistic loss, as in XGBoost. forust grows the trees.
#[derive(Clone, Debug, Serialize)]
pub struct Boosting {
    /// Trees for each class but the first.
    pub rounds: usize,
    /// The most splits on a path.
    pub depth: usize,
    /// The share of each tree's correction that is applied.
    pub learning_rate: f32,
    /// The L2 penalty on leaves.
    pub l2: f32,
    /// The least sum of second derivatives in a leaf.
    pub min_leaf_weight: f32,
    /// The share of the columns that each tree sees.
    pub columns: f64,
    /// Columns whose rise may never lower the score.
    pub increasing: Vec<String>,
    /// Columns whose rise may never raise the score.
    pub decreasing: Vec<String>,
    /// Fixes the choice of columns.
    pub seed: u64,
}

impl Default for Boosting {
    /// XGBoost's defaults.
    fn default() -> Self {
        let (increasing, decreasing) = Default::default();
        Self {
            rounds: 100,
            depth: 6,
            learning_rate: 0.3,
            l2: 1.0,
            min_leaf_weight: 1.0,
            columns: 1.0,
            increasing,
            decreasing,
            seed: 0,
        }
    }
}

impl Learner for Boosting {
    type Fitted = Model;

    fn fit(&self, data: &Dataset) -> Result<Model, Error> {
        classes(data, 2)?;
        let weights = data.class_weights();
        let prior = |weight: &f64| {
            Forest::try_from(vec![vec![Part::Leaf(
                (weight.max(1e-9) / weights[0].max(1e-9)).ln() as f32
            )]])
        };
        self.boost(weights[1..].iter().map(prior).collect::<Result<_, _>>()?, data)
    }
}

impl Boosting {
    /// Adds trees to a boosted model, to correct it on `data`. The columns that it was fitted
    /// on must come first, in their order.
    ///
    /// Its own training rows are not needed. Made-up rows around the new ones, labelled with the
    /// model's present scores, hold it still elsewhere: without them, a few false alarms would
    /// lower every score.
    pub fn resume(&self, model: &Model, data: &Dataset) -> Result<Model, Error> {
        let Kind::Boosted(forests) = &model.0 else {
            return Err(Error::Setting("only boosted trees can be boosted further"));
        };
        require(
            classes(data, 1)? <= forests.len() + 1,
            "the data has a class that the model lacks",
        )?;
        require(model.width() <= data.names().len(), "the data lacks columns of the model")?;
        const ANCHORS: usize = 20_000;
        let mut thresholds = vec![Vec::new(); data.names().len()];
        forests
            .iter()
            .flat_map(Forest::splits)
            .for_each(|(column, at)| thresholds[column].push(at));
        let (mut rng, mut anchored) = (ChaCha8Rng::seed_from_u64(self.seed), data.clone());
        for row in data.rows().cycle().take(ANCHORS) {
            let (mut anchor, changed) = (row.to_vec(), rng.random_range(0.1..0.7));
            for (value, thresholds) in anchor.iter_mut().zip(&thresholds) {
                if let Some(&at) = thresholds.choose(&mut rng).filter(|_| rng.random_bool(changed))
                {
                    *value = if rng.random() { at } else { at.next_down() };
                }
            }
            for (class, share) in
                model.scores(&anchor).into_iter().enumerate().filter(|(_, share)| *share > 1e-4)
            {
                anchored.push(&anchor, class, share * 0.05)?;
            }
        }
        self.boost(forests.clone(), &anchored)
    }

    fn boost(&self, mut forests: Vec<Forest>, data: &Dataset) -> Result<Model, Error> {
        require(
            self.columns > 0.0 && self.columns <= 1.0,
            "the share of columns must lie in (0, 1]",
        )?;
        require(
            self.learning_rate > 0.0 && self.l2 > 0.0,
            "the learning rate and penalty must be positive",
        )?;
        let data = data.merged();
        let (rows, width) = (data.len(), data.names().len());
        let by_column: Vec<f64> =
            (0..width).flat_map(|column| data.rows().map(move |row| row[column].into())).collect();
        // Unweighted, or the few rows that most transactions share would take all the bins.
        let binned = bin_matrix(
            &Matrix::new(&by_column, rows, width),
            &vec![1.0; rows],
            255,
            f64::NAN,
            false,
        )
        .map_err(failed)?;
        let bins = Matrix::new(&binned.binned_data, rows, width);
        let splitter = self.splitter(data.names())?;

        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        let mut margins: Vec<Vec<f64>> =
            forests.iter().map(|forest| data.rows().map(|row| forest.sum(row)).collect()).collect();
        for _ in 0..self.rounds {
            for class in 0..forests.len() {
                let (gradients, hessians): (Vec<f32>, Vec<f32>) = (0..rows)
                    .map(|row| {
                        let odds = |margins: &Vec<f64>| margins[row].clamp(-30.0, 30.0).exp();
                        let share =
                            odds(&margins[class]) / (1.0 + margins.iter().map(odds).sum::<f64>());
                        let (truth, weight) =
                            (f64::from(data.classes()[row] == class + 1), data.weights()[row]);
                        (((share - truth) * weight) as f32, (share * (1.0 - share) * weight) as f32)
                    })
                    .unzip();
                let mut columns =
                    index::sample(&mut rng, width, (width as f64 * self.columns).ceil() as usize)
                        .into_vec();
                columns.sort_unstable();
                let mut tree = Tree::new();
                tree.fit(
                    &bins,
                    (0..rows).collect(),
                    &columns,
                    &binned.cuts,
                    &gradients,
                    &hessians,
                    &splitter,
                    usize::MAX,
                    self.depth,
                    false,
                    &SampleMethod::None,
                    &GrowPolicy::DepthWise,
                );

                let parts = convert(&tree);
                forests[class].push(&parts)?;
                let step = Forest::try_from(vec![parts])?;
                margins[class]
                    .iter_mut()
                    .zip(data.rows())
                    .for_each(|(margin, row)| *margin += step.sum(row));
            }
        }
        Ok(Model(Kind::Boosted(forests)))
    }

    fn splitter(&self, names: &[String]) -> Result<MissingImputerSplitter, Error> {
        let rules = self.increasing.iter().map(|name| (name, Constraint::Positive));
        let rules = rules.chain(self.decreasing.iter().map(|name| (name, Constraint::Negative)));
        let columns =
            rules.map(|(name, rule)| Some((names.iter().position(|known| known == name)?, rule)));
        Ok(MissingImputerSplitter {
            l1: 0.0,
            l2: self.l2,
            // With a rare class, the first steps would otherwise overshoot by orders of magnitude.
            max_delta_step: 4.0,
            gamma: 0.0,
            min_leaf_weight: self.min_leaf_weight,
            learning_rate: self.learning_rate,
            allow_missing_splits: false,
            constraints_map: columns
                .collect::<Option<_>>()
                .ok_or(Error::Setting("a constraint names no column"))?,
        })
    }
}

fn convert(tree: &Tree) -> Vec<Part> {
    flatten(0, |index: usize| match &tree.nodes[index] {
        // Four decimals of log-odds are plenty, and halve the saved model.
        node if node.is_leaf => (Part::Leaf((node.weight_value * 1e4).round() / 1e4), None),
        node => {
            let threshold = (node.split_value as f32).min(f32::MAX);
            (
                Part::Split(node.split_feature as u32, threshold),
                Some([node.left_child, node.right_child]),
            )
        }
    })
}
