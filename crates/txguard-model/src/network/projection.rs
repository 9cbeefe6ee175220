use std::cell::OnceCell;

use burn::{nn::Linear, prelude::*};

use super::linear;
use crate::batch::Distinct;

/// The projections by type (equation 3). Each kind has rows of its own in `features`, its bias
/// among them.
#[derive(Module, Debug)]
pub(super) struct Projection {
    features: Linear,
    text: Linear,
}

/// Projected rows, kept as their factors.
pub(super) struct Projected<'b> {
    rows: &'b Distinct,
    /// `[columns, width]`
    columns: Tensor<2>,
    /// `[names, width]`
    names: Option<Tensor<2>>,
    product: OnceCell<Tensor<2>>,
}

impl Projection {
    pub(super) fn new(columns: usize, text: usize, width: usize, device: &Device) -> Self {
        Self {
            features: linear(columns, width, false, device),
            text: linear(text, width, false, device),
        }
    }

    pub(super) fn forward<'b>(&self, rows: &'b Distinct) -> Projected<'b> {
        Projected {
            rows,
            columns: self.features.weight.val().select(0, rows.columns.clone()),
            names: rows.names.as_ref().map(|(vectors, _)| self.text.forward(vectors.clone())),
            product: OnceCell::new(),
        }
    }
}

impl Projected<'_> {
    /// `[rows, width]`
    pub(super) fn product(&self) -> Tensor<2> {
        self.product.get_or_init(|| self.combine(self.columns.clone(), self.names.clone())).clone()
    }

    /// The rows after a layer without a bias. Where they outnumber their factors, it is cheaper
    /// to put those through it.
    pub(super) fn through(&self, layer: &Linear) -> Tensor<2> {
        let ([rows, columns], [_, width]) = (self.rows.features.dims(), self.columns.dims());
        let names = self.names.as_ref().map_or(0, |names| names.dims()[0]);
        if (columns + names) * width + rows * columns >= rows * width {
            return layer.forward(self.product());
        }
        let names = self.names.clone().map(|names| layer.forward(names));
        self.combine(layer.forward(self.columns.clone()), names)
    }

    fn combine(&self, columns: Tensor<2>, names: Option<Tensor<2>>) -> Tensor<2> {
        let numbers = self.rows.features.clone().matmul(columns);
        match names.zip(self.rows.names.as_ref()) {
            Some((names, (_, places))) => numbers + names.select(0, places.clone()),
            None => numbers,
        }
    }
}
