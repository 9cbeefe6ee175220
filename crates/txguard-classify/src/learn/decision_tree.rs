use linfa::traits::Fit;
use ndarray::{Array1, Array2};
use serde::Serialize;

use super::{classes, failed};
use crate::{
    Dataset, Error, Learner, Model,
    forest::{Forest, Part, flatten},
    model::Kind,
};

/// One CART tree, grown by linfa-trees. A leaf scores the classes by their shares in it.
///
/// linfa breaks ties in hash order, so two fits to the same data can differ.
#[derive(Clone, Debug, Serialize)]
pub struct DecisionTree {
    /// The most splits on a path.
    pub depth: usize,
}

impl Default for DecisionTree {
    fn default() -> Self {
        Self { depth: 20 }
    }
}

impl Learner for DecisionTree {
    type Fitted = Model;

    fn fit(&self, data: &Dataset) -> Result<Model, Error> {
        let classes = classes(data, 2)?;
        let data = data.merged();
        let rows: Vec<_> = data.rows().collect();
        let records = Array2::from_shape_vec((data.len(), data.names().len()), rows.concat())
            .map_err(failed)?;
        // linfa subtracts weights in f32 and panics on what rounding leaves, so they are made whole numbers.
        let unit = data.weights().iter().sum::<f64>() / 4e6;
        let weights = data
            .weights()
            .iter()
            .map(|weight| (weight / unit).ceil() as f32)
            .collect::<Array1<_>>();
        let set = linfa::Dataset::new(records, Array1::from(data.classes().to_vec()))
            .with_weights(weights);
        let params = linfa_trees::DecisionTree::params().max_depth(Some(self.depth));
        let tree = params.fit(&set).map_err(failed)?;

        // linfa's leaves hold only a class, so the rows are sent down again to count the shares.
        let for_class = |class: usize| {
            flatten(
                (tree.root_node(), (0..rows.len()).collect()),
                |(node, members): (_, Vec<usize>)| {
                    if let (false, [Some(left), Some(right)]) =
                        (node.is_leaf(), &node.children()[..])
                    {
                        let (column, threshold, _) = node.split();
                        let (below, above) =
                            members.iter().partition(|&&row| rows[row][column] < threshold);
                        return (
                            Part::Split(column as u32, threshold),
                            Some([(&**left, below), (&**right, above)]),
                        );
                    }
                    let weight = |only: Option<usize>| -> f64 {
                        let counted = members
                            .iter()
                            .filter(|&&row| only.is_none_or(|class| data.classes()[row] == class));
                        counted.map(|&row| data.weights()[row]).sum()
                    };
                    (
                        Part::Leaf(
                            (weight(Some(class)) / weight(None).max(f64::MIN_POSITIVE)) as f32,
                        ),
                        None,
                    )
                },
            )
        };
        let forests = (0..classes).map(|class| Forest::try_from(vec![for_class(class)]));
        Ok(Model(Kind::Voting(forests.collect::<Result<_, _>>()?)))
    }
}
