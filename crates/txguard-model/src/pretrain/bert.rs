//! BERT and RoBERTa, which differ here only in where their positions start.

use std::path::Path;

use burn::{
    nn::{Embedding, EmbeddingConfig, LayerNorm, LayerNormConfig, Linear, LinearConfig},
    prelude::*,
    store::{KeyRemapper, ModuleSnapshot, PyTorchToBurnAdapter, PytorchStore, SafetensorsStore},
    tensor::activation::{gelu, softmax},
};
use serde::Deserialize;

use crate::{Cause, device::indices};

/// The part of transformers' `config.json` that matters here.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Config {
    model_type: Architecture,
    hidden_act: Activation,
    vocab_size: usize,
    pub(super) hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    max_position_embeddings: usize,
    type_vocab_size: usize,
    layer_norm_eps: f64,
    pad_token_id: usize,
    #[serde(default, rename = "position_embedding_type")]
    _positions: Option<Positions>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Architecture {
    Bert,
    Roberta,
    XlmRoberta,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Activation {
    Gelu,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Positions {
    Absolute,
}

impl Config {
    fn first_position(&self) -> usize {
        match self.model_type {
            Architecture::Bert => 0,
            Architecture::Roberta | Architecture::XlmRoberta => self.pad_token_id.saturating_add(1),
        }
    }

    /// The most tokens that it takes.
    pub(super) fn positions(&self) -> usize {
        self.max_position_embeddings.saturating_sub(self.first_position())
    }
}

/// transformers' names for the tensors, and ours.
const NAMES: [(&str, &str); 16] = [
    (r"^(bert|roberta)\.", ""),
    (r"^embeddings\.word_embeddings", "words"),
    (r"^embeddings\.position_embeddings", "positions"),
    (r"^embeddings\.token_type_embeddings", "types"),
    (r"^embeddings\.LayerNorm", "norm"),
    (r"^encoder\.layer", "layers"),
    (r"attention\.self\.query", "query"),
    (r"attention\.self\.key", "key"),
    (r"attention\.self\.value", "value"),
    (r"attention\.output\.dense", "mix"),
    (r"attention\.output\.LayerNorm", "attention_norm"),
    (r"intermediate\.dense", "up"),
    (r"output\.dense", "down"),
    (r"output\.LayerNorm", "output_norm"),
    (r"\.gamma$", ".weight"),
    (r"\.beta$", ".bias"),
];

#[derive(Module, Debug)]
pub(super) struct Bert {
    words: Embedding,
    positions: Embedding,
    types: Embedding,
    norm: LayerNorm,
    layers: Vec<Layer>,
    vocabulary: usize,
    first_position: usize,
}

#[derive(Module, Debug)]
struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    mix: Linear,
    attention_norm: LayerNorm,
    up: Linear,
    down: Linear,
    output_norm: LayerNorm,
    heads: usize,
}

impl Bert {
    /// Loads `model.safetensors` or `pytorch_model.bin`.
    pub(super) fn load(config: &Config, weights: &Path, device: &Device) -> Result<Self, Cause> {
        let Config {
            hidden_size: width, intermediate_size: wide, num_attention_heads: heads, ..
        } = *config;
        let Activation::Gelu = config.hidden_act;
        let sizes = [width, wide, heads, config.type_vocab_size, config.positions()];
        if sizes.contains(&0)
            || width % heads != 0
            || config.num_hidden_layers > 256
            || !(f64::MIN_POSITIVE..1.0).contains(&config.layer_norm_eps)
        {
            return Err("the sizes in its config.json do not fit together".into());
        }
        let table = |rows| EmbeddingConfig::new(rows, width).init(device);
        let linear = |input, output| LinearConfig::new(input, output).init(device);
        let norm = || LayerNormConfig::new(width).with_epsilon(config.layer_norm_eps).init(device);
        let layer = |_| Layer {
            query: linear(width, width),
            key: linear(width, width),
            value: linear(width, width),
            mix: linear(width, width),
            attention_norm: norm(),
            up: linear(width, wide),
            down: linear(wide, width),
            output_norm: norm(),
            heads,
        };
        let mut bert = Self {
            words: table(config.vocab_size),
            positions: table(config.max_position_embeddings),
            types: table(config.type_vocab_size),
            norm: norm(),
            layers: (0..config.num_hidden_layers).map(layer).collect(),
            vocabulary: config.vocab_size,
            first_position: config.first_position(),
        };
        let names = KeyRemapper::from_pattern_iter(NAMES).map_err(|error| error.to_string())?;
        if weights.extension().is_some_and(|extension| extension == "bin") {
            bert.load_from(&mut PytorchStore::from_file(weights).remap(names))?;
        } else {
            let store =
                SafetensorsStore::from_file(weights).with_from_adapter(PyTorchToBurnAdapter);
            bert.load_from(&mut store.remap(names))?;
        }
        Ok(bert)
    }

    /// The mean of the last layer over one text's tokens, `[1, width]`. There must be one to
    /// [`Config::positions`] of them.
    pub(super) fn forward(&self, tokens: &[u32], device: &Device) -> Result<Tensor<2>, Cause> {
        if tokens.iter().any(|&token| token as usize >= self.vocabulary) {
            return Err("its tokenizer is another model's".into());
        }
        let rows =
            |table: &Embedding, rows: Vec<u32>| table.weight.val().select(0, indices(rows, device));
        let positions = (self.first_position as u32..).take(tokens.len()).collect();
        let input = rows(&self.words, tokens.into())
            + rows(&self.positions, positions)
            + rows(&self.types, vec![0]);
        Ok(self
            .layers
            .iter()
            .fold(self.norm.forward(input), |x, layer| layer.forward(x))
            .mean_dim(0))
    }
}

impl Layer {
    fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        let [tokens, width] = input.dims();
        let head = width / self.heads;
        let split = |layer: &Linear| {
            layer.forward(input.clone()).reshape([tokens, self.heads, head]).swap_dims(0, 1)
        };
        let scores = split(&self.query).matmul(split(&self.key).transpose()) / (head as f32).sqrt();
        let attended = softmax(scores, 2).matmul(split(&self.value));
        let mixed = self.mix.forward(attended.swap_dims(0, 1).reshape([tokens, width]));
        let middle = self.attention_norm.forward(mixed + input);
        self.output_norm.forward(self.down.forward(gelu(self.up.forward(middle.clone()))) + middle)
    }
}
