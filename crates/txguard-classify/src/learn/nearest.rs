use foldhash::HashMap;
use serde::Serialize;

use super::{classes, require};
use crate::{Dataset, Error, Learner, Model, Scaler, model::Kind, neighbours::Points};

/// k-nearest neighbours by Euclidean distance on standardised columns, in smartcore's cover tree.
/// Each neighbour votes with its weight.
#[derive(Clone, Debug, Serialize)]
pub struct NearestNeighbours {
    /// How many rows vote.
    pub k: usize,
}

impl Default for NearestNeighbours {
    /// scikit-learn's default.
    fn default() -> Self {
        Self { k: 5 }
    }
}

impl Learner for NearestNeighbours {
    type Fitted = Model;

    fn fit(&self, data: &Dataset) -> Result<Model, Error> {
        let classes = classes(data, 2)?;
        require(self.k > 0, "k must be positive")?;
        let (rows, copies, votes) = Default::default();
        let mut points = Points { k: self.k, scaler: Scaler::fit(data), rows, copies, votes };
        let mut places = HashMap::default();
        for ((row, &class), weight) in data.rows().zip(data.classes()).zip(data.weights()) {
            let row = points.scaler.apply(row);
            // Adding zero makes -0 and 0 one point.
            let bits: Vec<u32> = row.iter().map(|value| (value + 0.0).to_bits()).collect();
            let place = *places.entry(bits).or_insert(points.rows.len());
            if place == points.rows.len() {
                points.rows.push(row);
                points.copies.push(0);
                points.votes.push(vec![0.0; classes]);
            }
            points.copies[place] += 1;
            points.votes[place][class] += weight;
        }
        Ok(Model(Kind::Neighbours(points.try_into()?)))
    }
}
