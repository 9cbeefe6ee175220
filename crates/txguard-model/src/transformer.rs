use std::{
    fmt,
    sync::{Arc, LazyLock},
};

use burn::module::Module;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use txguard_graph::hetero::Hetero;

use crate::{
    Device, Error, Settings, Shape,
    batch::Batch,
    device::{infers_on_cpu, values},
    file::{Loading, Tensors},
    network::Network,
    outliers::Outliers,
    vocabulary::Vocabulary,
};

/// A pre-trained graph transformer. It is cheap to clone, and can be shared between threads.
#[derive(Clone)]
pub struct Transformer(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    pub(crate) network: Network,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) device: burn::tensor::Device,
    pub(crate) card: Card,
}

/// What a file says of its weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Card {
    pub(crate) settings: Settings,
    /// What it was trained on.
    pub(crate) data: serde_json::Value,
    pub(crate) outliers: Option<Outliers>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    card: Card,
    words: Vec<String>,
}

/// What a transformer makes of one transaction.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Embedding {
    /// The autoencoder's code.
    pub vector: Vec<f32>,
    /// The mean squared errors of the reconstructions from it, weighted as in training.
    pub error: f32,
}

/// The values in a tensor with a row for each node and edge of one graph. Several such tensors
/// are alive at once, and this keeps them under 1 GB.
const MOST_VALUES: usize = 1 << 25;

/// The nodes and edges of a batch on the processor, which is quickest while it stays in the cache.
const BATCH_SIZE: usize = 4096;

impl Transformer {
    /// The file of the small transformer that txguard ships.
    pub const SHIPPED: &[u8] = include_bytes!("../models/small.safetensors");

    /// That transformer, on the processor.
    pub fn shipped() -> Result<Self, Error> {
        static SHIPPED: LazyLock<Result<Transformer, Error>> =
            LazyLock::new(|| Transformer::from_bytes(Transformer::SHIPPED, Device::Cpu));
        SHIPPED.as_ref().cloned().map_err(|error| Error::damaged(error.to_string()))
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8], device: Device) -> Result<Self, Error> {
        let (mut tensors, header) = Tensors::load(bytes)?;
        Ok(Self(Arc::new(Parts::assemble(&mut tensors, header, device.open()?)?)))
    }

    /// A safetensors file that holds all that inference needs.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let (tensors, header) = self.0.disassemble();
        tensors.save(&header)
    }

    /// The same network as it was before training, as a baseline.
    pub fn untrained(&self) -> Self {
        let Parts { vocabulary, device, card, .. } = &*self.0;
        Self(Arc::new(Parts::random(card.settings, vocabulary.clone(), device.clone())))
    }

    /// How it was trained.
    pub fn settings(&self) -> Settings {
        self.0.card.settings
    }

    /// What it was trained on, as its trainer described it.
    pub fn data(&self) -> &serde_json::Value {
        &self.0.card.data
    }

    /// The most nodes and edges that one graph may have.
    pub fn limit(&self) -> usize {
        MOST_VALUES / self.settings().shape.width.max(64)
    }

    /// Embeds graphs, in batches. What else is in its batch changes a graph's result only by rounding.
    pub fn embed<'g>(
        &self,
        graphs: impl IntoIterator<Item = &'g Hetero>,
    ) -> Result<Vec<Embedding>, Error> {
        let Parts { network, vocabulary, device, .. } = &*self.0;
        // Plain transfers, for one, often have equal graphs.
        let (mut distinct, mut places) = (Vec::new(), HashMap::default());
        let mut place = |graph: &'g Hetero| match (graph.size(), self.limit()) {
            (size, limit) if size > limit => Err(Error::TooLarge { size, limit }),
            _ => Ok(*places.entry(graph).or_insert_with(|| {
                distinct.push(graph);
                distinct.len() - 1
            })),
        };
        let places = graphs.into_iter().map(&mut place).collect::<Result<Vec<_>, _>>()?;

        let Settings { shape: Shape { embedding, .. }, reconstruction, summary, .. } =
            self.settings();
        let room = if infers_on_cpu(device) { BATCH_SIZE } else { self.limit() };
        let (mut embeddings, mut rest) = (Vec::with_capacity(distinct.len()), &distinct[..]);
        while !rest.is_empty() {
            let mut total = 0;
            let fitting = rest.iter().take_while(|graph| {
                total += graph.size();
                total <= room
            });
            let graphs = rest.split_off(..fitting.count().max(1)).unwrap_or_default();
            let output = network.forward(&Batch::new(graphs, vocabulary, device));
            let (vectors, errors) = (values(output.embeddings), values(output.errors));
            let weigh =
                |[pooled, summarised]: &[f32; 2]| reconstruction * pooled + summary * summarised;
            let errors: Vec<_> = errors.as_chunks().0.iter().map(weigh).collect();
            if !vectors.iter().chain(&errors).all(|value| value.is_finite()) {
                return Err(Error::NotFinite);
            }
            let results = vectors.chunks(embedding).zip(errors);
            embeddings
                .extend(results.map(|(vector, error)| Embedding { vector: vector.into(), error }));
        }
        Ok(places.into_iter().map(|place| embeddings[place].clone()).collect())
    }

    /// How unlike the training transactions this one is, from 0 to 1: one in a thousand of those
    /// is above 0.5. A transformer that has not finished training does not know.
    pub fn anomaly(&self, embedding: &Embedding) -> Option<f64> {
        Some(self.0.card.outliers.as_ref()?.score(embedding.error))
    }
}

impl Parts {
    pub(crate) fn random(
        settings: Settings,
        vocabulary: Vocabulary,
        device: burn::tensor::Device,
    ) -> Self {
        let network =
            Network::blank(settings.shape, vocabulary.width, &device).randomised(settings.seed);
        let card = Card { settings, data: serde_json::Value::Null, outliers: None };
        Self { network, vocabulary, device, card }
    }

    pub(crate) fn assemble(
        tensors: &mut Tensors,
        Header { card, words }: Header,
        device: burn::tensor::Device,
    ) -> Result<Self, Error> {
        let shape = card.settings.check()?.shape;
        let (vectors, text) = tensors.take_matrix("words")?;
        // A header alone must not make us allocate a large network.
        let held: usize = tensors.0.values().map(|(_, values)| values.len()).sum();
        let largest = [
            shape.blocks * shape.width * shape.width,
            text.saturating_mul(shape.width.max(shape.embedding)),
        ];
        if largest.iter().any(|&size| size > held) || vectors.len() / text != words.len() {
            return Err(Error::damaged("its tensors do not match its header"));
        }
        let mut loading = Loading { tensors, unfit: None };
        let network = Network::blank(shape, text, &device).replace(&mut loading);
        if let Some(name) = loading.unfit {
            return Err(Error::damaged(format!("{name:?} is missing, or has another shape")));
        }
        Ok(Self { network, vocabulary: Vocabulary::new(words, vectors, text), device, card })
    }

    pub(crate) fn disassemble(&self) -> (Tensors, Header) {
        let (mut tensors, Vocabulary { words, vectors, width, .. }) =
            (Tensors::default(), &self.vocabulary);
        // `valid` takes in the batch norms' last updates, which burn holds back.
        self.network.valid().read(&mut tensors);
        tensors.put_matrix("words", vectors.clone(), *width);
        (tensors, Header { card: self.card.clone(), words: words.clone() })
    }
}

impl fmt::Debug for Transformer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transformer").field("settings", &self.settings()).finish_non_exhaustive()
    }
}
