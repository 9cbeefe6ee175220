use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::Error;

/// Rows of named, finite features, each with a class and a weight.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dataset {
    names: Vec<String>,
    values: Vec<f32>,
    classes: Vec<usize>,
    weights: Vec<f64>,
}

/// Each class costs a set of trees, so a stray id must not count as one.
const MAX_CLASSES: usize = 1024;

impl Dataset {
    /// An empty set with these columns.
    pub fn new(names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { names: names.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Adds a row. Classes count from 0, the ordinary one.
    pub fn push(&mut self, row: &[f32], class: usize, weight: f64) -> Result<(), Error> {
        if row.len() != self.names.len() {
            return Err(Error::Width { expected: self.names.len(), found: row.len() });
        }
        if let Some(column) = row.iter().position(|value| !value.is_finite()) {
            return Err(Error::NotFinite { column: self.names[column].clone(), row: self.len() });
        }
        if !(weight > 0.0 && weight.is_finite()) || class >= MAX_CLASSES {
            return Err(Error::Setting("a weight must be positive, and a class under 1,024"));
        }
        self.values.extend_from_slice(row);
        self.classes.push(class);
        self.weights.push(weight);
        Ok(())
    }

    /// The columns' names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.classes.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.classes.is_empty()
    }

    /// The rows' features.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f32]> + Clone {
        let width = self.names.len();
        (0..self.len()).map(move |row| &self.values[row * width..][..width])
    }

    /// The rows' classes.
    pub fn classes(&self) -> &[usize] {
        &self.classes
    }

    /// The rows' weights.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The total weight of each class, up to the highest one present.
    pub fn class_weights(&self) -> Vec<f64> {
        let mut totals = vec![0.0; self.classes.iter().max().map_or(0, |last| last + 1)];
        self.classes.iter().zip(&self.weights).for_each(|(&class, weight)| totals[class] += weight);
        totals
    }

    /// Multiplies the weight of every row of `class` by `factor`.
    pub fn weigh_class(&mut self, class: usize, factor: f64) -> Result<(), Error> {
        if !(1e-9..=1e9).contains(&factor) {
            return Err(Error::Setting("a class weight must lie between 1e-9 and 1e9"));
        }
        let rows = self.weights.iter_mut().zip(&self.classes);
        rows.filter(|(_, of)| **of == class).for_each(|(weight, _)| *weight *= factor);
        Ok(())
    }

    /// The same data with equal rows of a class merged and their weights summed. Most
    /// transactions are alike, so this makes fitting several times faster.
    pub fn merged(&self) -> Self {
        let mut merged = Self::new(&self.names);
        let mut places = HashMap::default();
        for ((row, &class), &weight) in self.rows().zip(&self.classes).zip(&self.weights) {
            let bits: Vec<u32> = row.iter().map(|value| value.to_bits()).collect();
            let place = *places.entry((bits, class)).or_insert(merged.len());
            if place == merged.len() {
                merged.values.extend_from_slice(row);
                merged.classes.push(class);
                merged.weights.push(0.0);
            }
            merged.weights[place] += weight;
        }
        merged
    }
}

/// Shifts and scales each column to mean 0 and deviation 1. The learners that need it fit their
/// own, on their training rows alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaler {
    means: Vec<f32>,
    scales: Vec<f32>,
}

impl Scaler {
    /// Measures the weighted columns of `data`. A constant column becomes 0.
    pub fn fit(data: &Dataset) -> Self {
        let total: f64 = data.weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let (means, scales) = (0..data.names.len())
            .map(|column| {
                let mean_of = |f: &dyn Fn(f64) -> f64| {
                    data.rows()
                        .zip(&data.weights)
                        .map(|(row, weight)| f(row[column].into()) * weight)
                        .sum::<f64>()
                        / total
                };
                let mean = mean_of(&|value| value);
                let deviation = mean_of(&|value| (value - mean).powi(2)).sqrt();
                let varies = deviation > 1e-9 * mean.abs().max(1e-20);
                (mean as f32, if varies { deviation.recip() as f32 } else { 0.0 })
            })
            .unzip();
        Self { means, scales }
    }

    /// The scaled row. Values that it lacks, or that are not numbers, count as the mean.
    pub fn apply(&self, row: &[f32]) -> Vec<f32> {
        let scale = |(column, (mean, scale)): (usize, (&f32, &f32))| {
            let scaled = row.get(column).map_or(0.0, |value| (value - mean) * scale);
            if scaled.is_nan() { 0.0 } else { scaled.clamp(-1e6, 1e6) }
        };
        self.means.iter().zip(&self.scales).enumerate().map(scale).collect()
    }

    pub(crate) fn width(&self) -> usize {
        self.means.len().min(self.scales.len())
    }
}
