use base64::prelude::*;
use txguard_model::{Device, Transformer};

use crate::{Context, Error, FeatureSet};

/// The graph transformer's embedding and reconstruction error: the features of PreTS's few-shot
/// training, section 4.2.1.
#[derive(Clone, Debug)]
pub struct Pretrained(pub Transformer);

impl FeatureSet for Pretrained {
    fn names(&self) -> Vec<String> {
        let vector = (1..=self.0.settings().shape.embedding).map(|n| format!("transformer_{n}"));
        vector.chain(["transformer_error".into()]).collect()
    }

    fn extract(&self, context: &Context<'_>, row: &mut Vec<f32>) {
        for embedding in self.0.embed([context.hetero()]).into_iter().flatten() {
            row.extend(embedding.vector.into_iter().chain([embedding.error]));
        }
    }
}

impl Pretrained {
    /// Its weights as [`Model::transformer`](crate::Model::transformer) holds them.
    pub fn encode(&self) -> Result<String, Error> {
        Ok(BASE64_STANDARD.encode(self.0.to_bytes()?))
    }

    pub(crate) fn decode(weights: &str) -> Result<Self, Error> {
        let bytes = BASE64_STANDARD
            .decode(weights)
            .or(Err(Error::Setting("the model's transformer is not base64")))?;
        Ok(Self(Transformer::from_bytes(&bytes, Device::Cpu)?))
    }
}
