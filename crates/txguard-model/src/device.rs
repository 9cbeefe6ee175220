//! Where tensors live. Nothing else knows burn's backends.

use std::{fmt, str::FromStr};

use burn::tensor::{Int, Tensor, TensorData};

use crate::Error;

/// Where a network runs. It parses from `cpu`, `libtorch`, `cuda` and `cuda:N`.
///
/// One that is not there is an error, and never a silent run on another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The processor, in pure Rust and on one thread.
    #[default]
    Cpu,
    /// The processor, through libtorch. It needs the `tch` feature.
    LibTorch,
    /// The NVIDIA GPU with this number, through libtorch. It needs the `tch` feature.
    Cuda(usize),
}

impl Device {
    /// Checks that it can be used.
    pub fn check(self) -> Result<Self, Error> {
        self.open().map(|_| self)
    }

    #[allow(deprecated)]
    pub(crate) fn open(self) -> Result<burn::tensor::Device, Error> {
        let problem = match self {
            Self::Cpu => return Ok(burn::tensor::Device::flex()),
            #[cfg(feature = "tch")]
            Self::LibTorch => return Ok(burn::tensor::Device::libtorch()),
            #[cfg(feature = "tch")]
            Self::Cuda(index) if (index as u64) < tch::Cuda::device_count() as u64 => {
                return Ok(burn::tensor::Device::libtorch_cuda(index));
            }
            #[cfg(feature = "tch")]
            Self::Cuda(_) => "libtorch sees no such GPU, or was built without CUDA",
            #[cfg(not(feature = "tch"))]
            _ => "this build lacks the `tch` feature",
        };
        Err(Error::Device { device: self, problem })
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let device = match name.to_lowercase().as_str() {
            "cpu" => Some(Self::Cpu),
            "libtorch" => Some(Self::LibTorch),
            "cuda" => Some(Self::Cuda(0)),
            other => {
                other.strip_prefix("cuda:").and_then(|index| index.parse().ok()).map(Self::Cuda)
            }
        };
        device.ok_or(Error::Setting("a device is cpu, libtorch, cuda or cuda:N"))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::LibTorch => f.write_str("libtorch"),
            Self::Cuda(index) => write!(f, "cuda:{index}"),
        }
    }
}

/// There, arithmetic costs more than starting an operation does.
pub(crate) fn infers_on_cpu(device: &burn::tensor::Device) -> bool {
    !device.is_autodiff() && *device == burn::tensor::Device::flex()
}

/// A matrix from its rows, one after the other.
pub(crate) fn matrix(values: Vec<f32>, width: usize, device: &burn::tensor::Device) -> Tensor<2> {
    let shape = [values.len() / width, width];
    Tensor::from_data(TensorData::new(values, shape), device)
}

pub(crate) fn indices(
    values: impl IntoIterator<Item = u32>,
    device: &burn::tensor::Device,
) -> Tensor<1, Int> {
    let values: Vec<i64> = values.into_iter().map(Into::into).collect();
    let shape = [values.len()];
    Tensor::from_data(TensorData::new(values, shape), (device, burn::tensor::DType::I64))
}

pub(crate) fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.into_data().iter().collect()
}
