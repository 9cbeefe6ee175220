use serde::{Deserialize, Serialize};

use crate::Error;

/// The sizes of a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    /// Graph transformer blocks.
    pub blocks: usize,
    /// The width of nodes and edges.
    pub width: usize,
    /// Attention heads, which divide that width.
    pub heads: usize,
    /// The width of the autoencoder's hidden layers.
    pub hidden: usize,
    /// The width of a transaction's embedding.
    pub embedding: usize,
}

/// How to pre-train.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// The network.
    pub shape: Shape,
    /// Passes over the examples.
    pub epochs: usize,
    /// Transactions in a step.
    pub batch: usize,
    /// AdamW's step size.
    pub learning_rate: f64,
    /// AdamW's decay.
    pub weight_decay: f32,
    /// The weight of transaction reconstruction (TXR) in the loss.
    pub reconstruction: f32,
    /// The weight of reconstructing each input feature's sum and maximum too, which is not in the
    /// paper. It keeps what is rare in the embedding.
    pub summary: f32,
    /// The weight of the transaction-comment contrast (TCC) in the loss.
    pub contrast: f32,
    /// How often a transaction that has basic blocks is shown with them.
    pub basic_blocks: f64,
    /// Fixes the first weights and the batches.
    pub seed: u64,
}

impl Settings {
    /// The paper's, section 5.1.3, with what it leaves out from the authors' code.
    pub const PAPER: Self = Self {
        shape: Shape { blocks: 6, width: 384, heads: 6, hidden: 320, embedding: 256 },
        epochs: 10,
        batch: 64,
        learning_rate: 1e-4,
        weight_decay: 5e-4,
        reconstruction: 1.0,
        summary: 0.0,
        contrast: 1.0,
        basic_blocks: 0.5,
        seed: 43,
    };

    /// Those of the shipped weights.
    pub const SMALL: Self = Self {
        shape: Shape { blocks: 3, width: 64, heads: 4, hidden: 128, embedding: 64 },
        learning_rate: 1e-3,
        summary: 10.0,
        basic_blocks: 0.15,
        ..Self::PAPER
    };

    pub(crate) fn check(self) -> Result<Self, Error> {
        let Shape { blocks, width, heads, hidden, embedding } = self.shape;
        let sizes = [width, heads, hidden, embedding].iter().all(|size| (1..=2048).contains(size));
        let rates =
            [self.reconstruction, self.summary, self.contrast, self.weight_decay].map(f64::from);
        let problem = if !(sizes && (1..=32).contains(&blocks) && width % heads == 0) {
            "a network has 1 to 32 blocks and widths up to 2,048, and its heads divide its width"
        } else if self.batch < 2 {
            "a batch needs two transactions or more"
        } else if !(rates.iter().chain([&self.learning_rate]))
            .all(|rate| (0.0..=1e3).contains(rate))
        {
            "rates and weights must lie between 0 and 1,000"
        } else if !(0.0..=1.0).contains(&self.basic_blocks) {
            "the share of transactions with basic blocks must lie between 0 and 1"
        } else {
            return Ok(self);
        };
        Err(Error::Setting(problem))
    }
}
