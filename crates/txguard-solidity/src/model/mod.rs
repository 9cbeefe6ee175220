//! BLSTM-ATT (section 3.4.2): word2vec, a bidirectional LSTM, attention, and a logistic output.

mod network;
mod train;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::network::Network;
use crate::Error;

/// How to fit a [`Model`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The length of a token's vector.
    pub dimensions: usize,
    /// The width of each direction's state.
    pub hidden: usize,
    /// The most tokens of a snippet.
    pub length: usize,
    /// Without it, the last state of each direction is classified.
    pub attention: bool,
    /// Adam's step size.
    pub learning_rate: f64,
    /// The share of the summary's values that each step of training drops.
    pub dropout: f64,
    /// Snippets in a step.
    pub batch: usize,
    /// Passes over the distinct snippets.
    pub epochs: usize,
    /// Fixes everything random.
    pub seed: u64,
}

impl Default for Settings {
    /// The shipped model's.
    fn default() -> Self {
        Self { dimensions: 32, hidden: 24, learning_rate: 0.01, ..Self::PAPER }
    }
}

impl Settings {
    /// The paper's (section 3.4.3). It gives no width, length or number of epochs.
    pub const PAPER: Self = Self {
        dimensions: 300,
        hidden: 64,
        length: 100,
        attention: true,
        learning_rate: 0.02,
        dropout: 0.2,
        batch: 64,
        epochs: 8,
        seed: 0,
    };

    fn check(&self) -> Result<(), Error> {
        let sizes = [self.dimensions, self.hidden, self.length, self.batch, self.epochs];
        let holds = sizes.iter().all(|size| (1..=1024).contains(size))
            && (0.0..1.0).contains(&self.dropout)
            && self.learning_rate > 0.0
            && self.learning_rate <= 1.0;
        holds.then_some(()).ok_or(Error::Settings)
    }
}

/// A fitted BLSTM-ATT.
///
/// ```
/// use txguard_solidity::Model;
///
/// let model = Model::from_bytes(Model::SHIPPED)?;
/// assert!(model.settings().attention);
/// # Ok::<(), txguard_solidity::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Model(Saved);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Saved {
    format: String,
    version: u32,
    settings: Settings,
    /// How many distinct snippets of each class it was fitted to.
    trained_on: [usize; 2],
    /// A token that is not here is all zeros.
    vectors: BTreeMap<String, Vec<f32>>,
    network: Network,
}

const FORMAT: &str = "txguard-blstm-att";
pub(crate) const VERSION: u32 = 1;

/// What a model makes of a snippet.
#[derive(Debug)]
pub(crate) struct Opinion {
    pub(crate) probability: f64,
    /// Each token's share of the attention; empty without attention.
    pub(crate) weights: Vec<f32>,
}

impl Model {
    /// The file of the model that ships with txguard.
    pub const SHIPPED: &[u8] = include_bytes!("../../models/blstm-att.json");

    /// Loads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: Option<String>,
            version: Option<u32>,
        }
        match serde_json::from_slice(bytes).map_err(Error::Model)? {
            Header { format: Some(format), version: Some(version) } if format == FORMAT => {
                (version == VERSION).then_some(()).ok_or(Error::Version(version))?
            }
            _ => return Err(Error::NotAModel),
        }
        let saved: Saved = serde_json::from_slice(bytes).map_err(Error::Model)?;
        saved.settings.check()?;
        let whole = saved.network.fits(&saved.settings)
            && saved
                .vectors
                .values()
                .all(|vector| network::is_sound(vector, saved.settings.dimensions));
        whole.then_some(Self(saved)).ok_or(Error::Damaged)
    }

    /// JSON, with a format version and the settings.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        serde_json::to_vec(&self.0).map_err(Error::Model)
    }

    /// How it was fitted.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(crate) fn judge(&self, tokens: &[String]) -> Opinion {
        let inputs: Vec<_> = tokens
            .iter()
            .map(|token| self.0.vectors.get(token).map_or(&[][..], Vec::as_slice))
            .collect();
        self.0.network.judge(&inputs, &self.0.settings)
    }
}
