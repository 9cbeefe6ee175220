//! Fitted k-nearest neighbours.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smartcore::{algorithm::neighbour::cover_tree::CoverTree, metrics::distance::Distance};

use crate::{Error, Scaler};

/// What is saved: each distinct scaled row once, with the weight that each class has there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Points {
    pub(crate) k: usize,
    pub(crate) scaler: Scaler,
    pub(crate) rows: Vec<Vec<f32>>,
    /// How many training rows each stands for.
    pub(crate) copies: Vec<usize>,
    pub(crate) votes: Vec<Vec<f64>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Points", into = "Points")]
pub(crate) struct Neighbours {
    pub(crate) points: Points,
    index: Arc<CoverTree<Vec<f32>, Euclidean>>,
}

/// smartcore's own goes through an iterator trait object for every coordinate.
#[derive(Clone, Debug)]
struct Euclidean;

impl Distance<Vec<f32>> for Euclidean {
    fn distance(&self, a: &Vec<f32>, b: &Vec<f32>) -> f64 {
        a.iter().zip(b).map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>().sqrt()
    }
}

impl Neighbours {
    pub(crate) fn scores(&self, row: &[f32]) -> Vec<f64> {
        let Points { k, scaler, rows, copies, votes } = &self.points;
        let mut nearest =
            self.index.find(&scaler.apply(row), rows.len().min(*k)).unwrap_or_default();
        nearest.sort_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
        let (mut scores, mut seats) = (vec![0.0; votes[0].len()], *k);
        for (point, ..) in nearest {
            // Copies that tie for the last seats share them.
            let taken = seats.min(copies[point]);
            let share = taken as f64 / copies[point] as f64;
            scores.iter_mut().zip(&votes[point]).for_each(|(score, vote)| *score += share * vote);
            seats -= taken;
        }
        scores
    }
}

impl TryFrom<Points> for Neighbours {
    type Error = Error;

    fn try_from(points: Points) -> Result<Self, Error> {
        let Points { k, scaler, rows, copies, votes } = &points;
        let fits = |row: &Vec<f32>| {
            row.len() == scaler.width() && row.iter().all(|value| value.abs() <= 1e6)
        };
        if *k == 0
            || rows.is_empty()
            || copies.len() != rows.len()
            || votes.len() != rows.len()
            || !rows.iter().all(fits)
        {
            return Err(Error::Damaged("the neighbours' tables do not agree"));
        }
        let index =
            CoverTree::new(rows.clone(), Euclidean).map_err(|error| Error::Fit(error.into()))?;
        Ok(Self { points, index: Arc::new(index) })
    }
}

impl From<Neighbours> for Points {
    fn from(neighbours: Neighbours) -> Self {
        neighbours.points
    }
}
