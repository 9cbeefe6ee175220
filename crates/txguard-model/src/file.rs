//! What this crate stores: safetensors files of `f32`, with a JSON header under `txguard`.

use std::collections::BTreeMap;

use burn::tensor::{Tensor, TensorData};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Error,
    device::values,
    network::parameters::{Read, Replace},
};

/// The version of weights, checkpoints and examples. It covers the graph's features too.
pub(crate) const FORMAT: u64 = 1;

const KEY: &str = "txguard";

#[derive(Serialize, Deserialize)]
struct Versioned<H> {
    format: u64,
    header: H,
}

/// Tensors by name, each with its shape.
#[derive(Debug, Default)]
pub(crate) struct Tensors(pub(crate) BTreeMap<String, (Vec<usize>, Vec<f32>)>);

impl Tensors {
    pub(crate) fn load<H: DeserializeOwned>(bytes: &[u8]) -> Result<(Self, H), Error> {
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(Error::damaged)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(KEY));
        let header = header.ok_or_else(|| Error::damaged("it has no txguard header"))?;
        let Versioned::<serde_json::Value> { format, header } =
            serde_json::from_str(header).map_err(Error::damaged)?;
        if format > FORMAT {
            return Err(Error::Format { found: format });
        }
        let mut tensors = Self::default();
        for (name, view) in SafeTensors::deserialize(bytes).map_err(Error::damaged)?.iter() {
            let values: Vec<_> =
                view.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
            if view.dtype() != Dtype::F32 || !values.iter().all(|value| value.is_finite()) {
                return Err(Error::damaged(format!("{name:?} does not hold finite f32 values")));
            }
            tensors.0.insert(name.into(), (view.shape().into(), values));
        }
        Ok((tensors, serde_json::from_value(header).map_err(Error::damaged)?))
    }

    pub(crate) fn save(&self, header: &impl Serialize) -> Result<Vec<u8>, Error> {
        let header = Versioned { format: FORMAT, header };
        let header = serde_json::to_string(&header).map_err(Error::damaged)?;
        let bytes: Vec<Vec<u8>> = (self.0.values())
            .map(|(_, values)| values.iter().flat_map(|value| value.to_le_bytes()).collect())
            .collect();
        let views = self.0.iter().zip(&bytes).map(|((name, (shape, _)), bytes)| {
            Ok((name, TensorView::new(Dtype::F32, shape.clone(), bytes)?))
        });
        (views.collect::<Result<Vec<_>, _>>())
            .and_then(|views| safetensors::serialize(views, Some([(KEY.into(), header)].into())))
            .map_err(Error::damaged)
    }

    pub(crate) fn put_matrix(&mut self, name: &str, values: Vec<f32>, width: usize) {
        self.0.insert(name.into(), (vec![values.len() / width, width], values));
    }

    /// A matrix's values and width.
    pub(crate) fn take_matrix(&mut self, name: &str) -> Result<(Vec<f32>, usize), Error> {
        match self.0.remove(name) {
            Some((shape, values)) if matches!(shape[..], [_, width] if width > 0) => {
                Ok((values, shape[1]))
            }
            _ => Err(Error::damaged(format!("it has no matrix {name:?}"))),
        }
    }
}

impl Read for Tensors {
    fn read<const D: usize>(&mut self, path: &[String], tensor: Tensor<D>) {
        self.0.insert(path.join("."), (tensor.dims().into(), values(tensor)));
    }
}

/// Moves tensors into a network, and notes the first that is missing or has another shape.
pub(crate) struct Loading<'t> {
    pub(crate) tensors: &'t mut Tensors,
    pub(crate) unfit: Option<String>,
}

impl Replace for Loading<'_> {
    fn replace<const D: usize>(&mut self, path: &[String], old: &Tensor<D>) -> Option<Tensor<D>> {
        let name = path.join(".");
        let found = self.tensors.0.remove(&name).filter(|(shape, _)| *shape == old.dims());
        if found.is_none() {
            self.unfit.get_or_insert(name);
        }
        found
            .map(|(shape, values)| Tensor::from_data(TensorData::new(values, shape), &old.device()))
    }
}
