use serde::{Deserialize, Serialize};
use smartcore::{
    ensemble::random_forest_regressor::{RandomForestRegressor, RandomForestRegressorParameters},
    linalg::basic::matrix::DenseMatrix,
};

use super::{classes, failed, require};
use crate::{
    Dataset, Error, Learner, Model,
    forest::{Forest, Part, flatten},
    model::Kind,
};

/// A random forest, grown by smartcore. Its classifier takes no weights and gives no scores, so
/// each class is a regression on 0 and 1, which splits as Gini impurity does.
#[derive(Clone, Debug, Serialize)]
pub struct RandomForest {
    /// Trees for each class.
    pub trees: usize,
    /// The most splits on a path.
    pub depth: u16,
    /// Fixes the samples of rows and columns.
    pub seed: u64,
}

impl Default for RandomForest {
    fn default() -> Self {
        Self { trees: 100, depth: 24, seed: 0 }
    }
}

/// smartcore keeps its trees private, but serialises them.
#[derive(Deserialize)]
struct SavedTree {
    nodes: Vec<SavedNode>,
}

#[derive(Deserialize)]
struct SavedNode {
    output: f64,
    split_feature: u32,
    split_value: Option<f64>,
    true_child: Option<usize>,
    false_child: Option<usize>,
}

impl Learner for RandomForest {
    type Fitted = Model;

    fn fit(&self, data: &Dataset) -> Result<Model, Error> {
        let classes = classes(data, 2)?;
        require(self.trees > 0, "a forest needs a tree")?;
        // smartcore draws as many rows as it is given, by weight. Merging equal rows would shrink
        // each tree's sample, and starve it of the rare ones.
        let grow = |class| self.grow(data, class);
        let mut forests: Vec<_> = (1..classes).map(grow).collect::<Result<_, _>>()?;
        // Of two classes, one is the other's complement.
        let first = match &forests[..] {
            [second] => {
                let flip = |part: &Part| match *part {
                    Part::Leaf(share) => Part::Leaf(1.0 / self.trees as f32 - share),
                    split => split,
                };
                second.iter().map(|tree| tree.iter().map(flip).collect()).collect()
            }
            _ => grow(0)?,
        };
        forests.insert(0, first);
        Ok(Model(Kind::Voting(
            forests.into_iter().map(Forest::try_from).collect::<Result<_, _>>()?,
        )))
    }
}

impl RandomForest {
    fn grow(&self, data: &Dataset, class: usize) -> Result<Vec<Vec<Part>>, Error> {
        let width = data.names().len();
        let values = DenseMatrix::new(
            data.len(),
            width,
            data.rows().flatten().map(|&v| f64::from(v)).collect(),
            false,
        )
        .map_err(failed)?;
        let targets: Vec<f64> = data.classes().iter().map(|&of| f64::from(of == class)).collect();
        let params = RandomForestRegressorParameters::default()
            .with_n_trees(self.trees)
            .with_max_depth(self.depth);
        let params = params.with_m(width.isqrt()).with_seed(self.seed);
        let forest =
            RandomForestRegressor::fit_with_weights(&values, &targets, data.weights(), params)
                .map_err(failed)?;

        let saved = serde_json::to_value(&forest).map_err(failed)?;
        let trees =
            Vec::<SavedTree>::deserialize(&saved["forest_regressor"]["trees"]).map_err(failed)?;
        let convert = |tree: &SavedTree| {
            flatten(0, |index: usize| match tree.nodes[index] {
                SavedNode {
                    split_feature,
                    split_value: Some(at_most),
                    true_child: Some(left),
                    false_child: Some(right),
                    ..
                } => {
                    // The least f32 above it, as smartcore goes left on equality.
                    let near = at_most as f32;
                    let threshold = if f64::from(near) > at_most { near } else { near.next_up() };
                    (Part::Split(split_feature, threshold), Some([left, right]))
                }
                SavedNode { output, .. } => (Part::Leaf((output / self.trees as f64) as f32), None),
            })
        };
        Ok(trees.iter().map(convert).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Classifier;

    #[test]
    fn copies_of_other_rows_do_not_hide_a_rare_one() {
        let mut data = Dataset::new(["a"]);
        (0..1000).for_each(|_| data.push(&[0.0], 0, 1.0).unwrap());
        data.push(&[1.0], 1, 1.0).unwrap();
        // A bootstrap sample holds a given row 63% of the time.
        let score = RandomForest::default().fit(&data).unwrap().score(&[1.0]);
        assert!((0.5..0.75).contains(&score), "{score}");
    }

    #[test]
    fn the_flat_forest_scores_as_smartcore_does() {
        let rows: Vec<Vec<f64>> =
            (0..200).map(|i| vec![f64::from(i), f64::from(i * 37 % 23)]).collect();
        let targets: Vec<f64> = (0..200).map(|i| f64::from(i * 7 % 5 == 0 || i > 150)).collect();
        let mut data = Dataset::new(["a", "b"]);
        for (row, target) in rows.iter().zip(&targets) {
            data.push(&[row[0] as f32, row[1] as f32], *target as usize, 1.0).unwrap();
        }
        let ours = RandomForest { trees: 9, depth: 6, seed: 3 }.fit(&data).unwrap();
        let params = RandomForestRegressorParameters::default()
            .with_n_trees(9)
            .with_max_depth(6)
            .with_m(1)
            .with_seed(3);
        let matrix = DenseMatrix::from_2d_vec(&rows).unwrap();
        let theirs =
            RandomForestRegressor::fit_with_weights(&matrix, &targets, &[1.0; 200], params)
                .unwrap();
        for (row, expected) in data.rows().zip(theirs.predict(&matrix).unwrap()) {
            assert!((ours.score(row) - expected).abs() < 1e-5);
        }
    }
}
