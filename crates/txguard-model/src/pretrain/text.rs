//! The frozen text encoder.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};

use super::bert::{Bert, Config};
use crate::{Cause, Device, Error, device::values};

/// A comment's first sentences say what a function is for; the rest lists its parameters.
const MOST_TOKENS: usize = 128;

/// Where a text encoder comes from. Each part is a folder, or else a name on the Hugging Face hub.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EncoderSource {
    /// It has `config.json`, and `model.safetensors` or `pytorch_model.bin`.
    pub model: String,
    /// It has `tokenizer.json`.
    pub tokenizer: String,
}

impl EncoderSource {
    /// The shipped weights' encoder.
    pub const SMALL: &str = "sentence-transformers/all-MiniLM-L6-v2";

    /// The paper's encoder.
    pub const PAPER: &str = "microsoft/codebert-base";

    /// A model with its own tokenizer, except that CodeBERT takes RoBERTa's, which it was trained with.
    pub fn new(model: &str) -> Self {
        let tokenizer = if model == Self::PAPER { "FacebookAI/roberta-base" } else { model };
        Self { model: model.into(), tokenizer: tokenizer.into() }
    }
}

/// Turns a text into the mean of its tokens' last hidden states.
pub struct TextEncoder {
    source: EncoderSource,
    config: Config,
    tokenizer: Tokenizer,
    bert: Bert,
    device: burn::tensor::Device,
}

impl TextEncoder {
    /// Loads an encoder of the BERT or RoBERTa architecture, and downloads it if it is on the hub.
    pub fn load(source: &EncoderSource, device: Device) -> Result<Self, Error> {
        let device = device.open()?;
        let tokenizer = named(&source.tokenizer, || {
            tokenizers::from_file(locate(&source.tokenizer, "tokenizer.json")?)
        })?;
        named(&source.model, || {
            let find = |file| locate(&source.model, file);
            let config =
                serde_json::from_reader(txguard_trace::files::open(find("config.json")?)?)?;
            let weights = find("model.safetensors")
                .or_else(|error| find("pytorch_model.bin").or(Err(error)))?;
            let bert = Bert::load(&config, &weights, &device)?;
            Ok(Self { source: source.clone(), config, tokenizer, bert, device })
        })
    }

    /// Where it came from.
    pub fn source(&self) -> &EncoderSource {
        &self.source
    }

    /// The length of its vectors.
    pub fn width(&self) -> usize {
        self.config.hidden_size
    }

    /// The vector of a text's first 128 tokens.
    pub fn embed(&self, text: &str) -> Result<Vec<f32>, Error> {
        named(&self.source.model, || {
            let most = MOST_TOKENS.min(self.config.positions());
            let mut options = EncodeOptions::default();
            (options.padding, options.truncation) =
                (Override::Off, TruncationParams::new(most).into());
            let encodings = self.tokenizer.encode(text, &options).wait()?;
            let tokens: Vec<u32> =
                encodings.iter().flat_map(|encoding| encoding.ids()).take(most).copied().collect();
            if tokens.is_empty() {
                return Ok(vec![0.0; self.width()]);
            }
            self.bert.forward(&tokens, &self.device).map(values)
        })
    }
}

fn named<T>(name: &str, work: impl FnOnce() -> Result<T, Cause>) -> Result<T, Error> {
    work().map_err(|cause| Error::Encoder { name: name.into(), cause })
}

fn locate(place: &str, file: &str) -> Result<PathBuf, Cause> {
    let folder = Path::new(place);
    if folder.is_dir() {
        let path = folder.join(file);
        return if path.is_file() { Ok(path) } else { Err(format!("it has no {file}").into()) };
    }
    // A mistyped path must not be sent to the hub as a name.
    let is_part =
        |part: &str| part.starts_with(char::is_alphanumeric) && !part.contains(['/', '\\']);
    match place.split_once('/').filter(|(owner, name)| is_part(owner) && is_part(name)) {
        #[cfg(feature = "hub")]
        Some((owner, name)) => Ok(hf_hub::HFClientSync::new()?
            .model(owner, name)
            .download_file()
            .filename(file)
            .send()?),
        #[cfg(not(feature = "hub"))]
        Some(_) => Err("it is no folder, and this build lacks the `hub` feature".into()),
        None => Err("it is neither a folder nor a name such as owner/model".into()),
    }
}

impl fmt::Debug for TextEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TextEncoder").field(&self.source).finish()
    }
}
