//! Walks over a network's tensors by name, whatever their rank.

use burn::{
    module::{ModuleMapper, ModuleVisitor, Param},
    prelude::*,
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Network;
use crate::device::matrix;

/// What to do with each tensor. A closure could not be generic over the rank.
pub(crate) trait Read {
    fn read<const D: usize>(&mut self, path: &[String], tensor: Tensor<D>);
}

/// What to replace each tensor with, if anything.
pub(crate) trait Replace {
    fn replace<const D: usize>(&mut self, path: &[String], old: &Tensor<D>) -> Option<Tensor<D>>;
}

struct Walk<'j, J> {
    path: Vec<String>,
    job: &'j mut J,
}

impl<J: Read> ModuleVisitor for Walk<'_, J> {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.into());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.job.read(&self.path, param.val());
    }
}

impl<J: Replace> ModuleMapper for Walk<'_, J> {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.into());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        param.map(|old| match self.job.replace(&self.path, &old) {
            Some(new) => new.set_require_grad(old.is_require_grad()),
            None => old,
        })
    }
}

impl Network {
    pub(crate) fn read(&self, job: &mut impl Read) {
        self.visit(&mut Walk { path: Vec::new(), job });
    }

    pub(crate) fn replace(self, job: &mut impl Replace) -> Self {
        self.map(&mut Walk { path: Vec::new(), job })
    }

    /// Fills the matrices as PyTorch would. burn's generator is global, so this has its own.
    pub(crate) fn randomised(self, seed: u64) -> Self {
        struct Random(ChaCha8Rng);

        impl Replace for Random {
            fn replace<const D: usize>(
                &mut self,
                path: &[String],
                old: &Tensor<D>,
            ) -> Option<Tensor<D>> {
                let [rows, columns] = old.dims()[..] else { return None };
                // Only a dozen features of a node or an edge are not zero.
                let inputs = if path.iter().any(|name| name == "features") { 12 } else { rows };
                let bound = (inputs as f32).sqrt().recip();
                let values = (0..rows * columns).map(|_| self.0.random_range(-bound..bound));
                Some(matrix(values.collect(), columns, &old.device()).reshape(old.dims()))
            }
        }

        self.replace(&mut Random(ChaCha8Rng::seed_from_u64(seed)))
    }
}
