//! Graphs and texts on disk, so that each is computed once and memory does not bound their number.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use alloy_primitives::{B256, keccak256};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use txguard_graph::hetero::Hetero;
use txguard_trace::files::replace;

use super::{EncoderSource, TextEncoder};
use crate::{Error, file::Tensors, in_file, vocabulary::Vocabulary};

/// Written last, so that a folder that has it is whole.
const INDEX: &str = "index.safetensors";
const SHARD_BYTES: usize = 16 << 20;
const MOST_WORDS: usize = 1024;

/// One transaction to learn from.
#[derive(Clone, Debug)]
pub struct Example {
    /// Its graph as detectors will see it.
    pub graph: Hetero,
    /// Other graphs of it, such as those of poorer recordings. Each epoch shows one of them all.
    pub variants: Vec<Hetero>,
    /// Its graph with basic blocks.
    pub detailed: Option<Hetero>,
    /// The function that its sender called. A batch has each at most once.
    pub function: Option<[u8; 4]>,
    /// That function's comment. Without one, it is only reconstructed.
    pub comment: Option<String>,
}

/// An example in a shard. Its graphs stay encoded until one is wanted.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored<'s> {
    pub(super) subject: Subject,
    pub(super) graph: &'s [u8],
    #[serde(borrow)]
    pub(super) variants: Vec<&'s [u8]>,
    pub(super) detailed: Option<&'s [u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Subject {
    /// A place among the comments.
    Comment(usize),
    Function(Option<[u8; 4]>),
}

#[derive(Debug, Serialize, Deserialize)]
struct Index {
    origin: serde_json::Value,
    encoder: EncoderSource,
    shards: usize,
    examples: usize,
    commented: usize,
    detailed: usize,
    /// Of all the shards.
    digest: B256,
    words: Vec<String>,
}

/// Writes examples into a folder, holding only one shard and the distinct texts.
#[derive(Debug)]
pub struct Writer {
    folder: PathBuf,
    encoder: TextEncoder,
    index: Index,
    shard: Vec<u8>,
    comments: HashMap<String, usize>,
    comment_vectors: Vec<f32>,
    /// In how many examples each word occurs.
    words: BTreeMap<String, usize>,
}

impl Writer {
    /// Starts a folder anew. `origin` describes the data, and ends up in the weights.
    pub fn new(
        folder: &Path,
        encoder: TextEncoder,
        origin: serde_json::Value,
    ) -> Result<Self, Error> {
        in_file(folder, |folder| Ok(fs::create_dir_all(folder)?))?;
        in_file(&folder.join(INDEX), |index| {
            Ok(index.exists().then(|| fs::remove_file(index)).transpose()?)
        })?;
        let (shards, examples, commented, detailed, digest, words) = Default::default();
        let source = encoder.source().clone();
        let index =
            Index { origin, encoder: source, shards, examples, commented, detailed, digest, words };
        let (shard, comments, comment_vectors, words) = Default::default();
        Ok(Self { folder: folder.into(), encoder, index, shard, comments, comment_vectors, words })
    }

    /// Adds an example, and embeds its comment if that is new.
    pub fn add(&mut self, example: Example) -> Result<(), Error> {
        let Example { graph, variants, detailed, function, comment } = example;
        let graphs = || [&graph].into_iter().chain(&variants).chain(&detailed);
        let names = graphs().flat_map(|graph| graph.nodes().names().chain(graph.edges().names()));
        for word in names.flat_map(str::split_whitespace).collect::<foldhash::HashSet<_>>() {
            *self.words.entry(word.into()).or_default() += 1;
        }
        self.index.examples += 1;
        self.index.commented += usize::from(comment.is_some());
        self.index.detailed += usize::from(detailed.is_some());
        let subject = match comment {
            Some(comment) => Subject::Comment(self.place(comment)?),
            None => Subject::Function(function),
        };

        let encoded = graphs().map(postcard::to_stdvec).collect::<Result<Vec<_>, _>>();
        let encoded = encoded.map_err(Error::damaged)?;
        let stored = Stored {
            subject,
            graph: &encoded[0],
            variants: encoded[1..][..variants.len()].iter().map(Vec::as_slice).collect(),
            detailed: encoded.get(1 + variants.len()).map(Vec::as_slice),
        };
        postcard::to_io(&stored, &mut self.shard).map_err(Error::damaged)?;
        if self.shard.len() >= SHARD_BYTES { self.flush() } else { Ok(()) }
    }

    fn place(&mut self, comment: String) -> Result<usize, Error> {
        let next = self.comments.len();
        if !self.comments.contains_key(&comment) {
            self.comment_vectors.extend(unit(self.encoder.embed(&comment)?));
        }
        Ok(*self.comments.entry(comment).or_insert(next))
    }

    fn flush(&mut self) -> Result<(), Error> {
        in_file(&shard_path(&self.folder, self.index.shards), |path| {
            let mut compressor = zstd::bulk::Compressor::new(7)?;
            compressor.include_checksum(true)?;
            // The same contracts' blocks recur all through a shard.
            compressor.window_log(SHARD_BYTES.ilog2())?;
            let bytes = compressor.compress(&self.shard)?;
            self.index.digest = keccak256([self.index.digest, keccak256(&bytes)].concat());
            Ok(replace(path, bytes)?)
        })?;
        self.shard.clear();
        self.index.shards += 1;
        Ok(())
    }

    /// Embeds the commonest words of the names, and completes the folder.
    pub fn finish(mut self) -> Result<Examples, Error> {
        if self.index.examples < 2 {
            return Err(Error::Setting("pre-training needs two transactions or more"));
        }
        self.flush()?;
        let mut words: Vec<_> = self.words.into_iter().collect();
        words.sort_by_key(|(_, count)| Reverse(*count));
        self.index.words = words.into_iter().take(MOST_WORDS).map(|(word, _)| word).collect();
        let mut word_vectors = Vec::new();
        for word in &self.index.words {
            word_vectors.extend(unit(self.encoder.embed(word)?));
        }
        let mut tensors = Tensors::default();
        tensors.put_matrix("words", word_vectors, self.encoder.width());
        tensors.put_matrix("comments", self.comment_vectors, self.encoder.width());
        in_file(&self.folder.join(INDEX), |path| Ok(replace(path, tensors.save(&self.index)?)?))?;
        Examples::open(&self.folder)
    }
}

/// Scales a vector so that its values' mean square is 1, whichever encoder made it.
fn unit(vector: Vec<f32>) -> impl Iterator<Item = f32> {
    let square = vector.iter().map(|value| value * value).sum::<f32>() / vector.len() as f32;
    vector.into_iter().map(move |value| value / square.sqrt().max(1e-12))
}

fn shard_path(folder: &Path, shard: usize) -> PathBuf {
    folder.join(format!("graphs-{shard:05}.zst"))
}

/// A folder that a [`Writer`] completed. It needs no text encoder, so it can move to another machine.
#[derive(Debug)]
pub struct Examples {
    folder: PathBuf,
    index: Index,
    comments: Vec<f32>,
    pub(super) vocabulary: Vocabulary,
}

impl Examples {
    /// Opens the folder.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        in_file(&folder.join(INDEX), |path| {
            let (mut tensors, index): (_, Index) = Tensors::load(&fs::read(path)?)?;
            let (words, width) = tensors.take_matrix("words")?;
            let vocabulary = Vocabulary::new(index.words.clone(), words, width);
            let (comments, _) = tensors.take_matrix("comments")?;
            Ok(Self { folder: folder.into(), index, comments, vocabulary })
        })
    }

    /// Whether they are what a writer with these arguments made.
    pub fn came_from(&self, encoder: &EncoderSource, origin: &serde_json::Value) -> bool {
        (&self.index.encoder, &self.index.origin) == (encoder, origin)
    }

    /// Their origin, encoder and counts, which is what weights say of their data.
    pub fn description(&self) -> serde_json::Value {
        let Index { origin, encoder, examples, commented, detailed, digest, .. } = &self.index;
        serde_json::json!({
            "origin": origin,
            "digest": digest,
            // Weights get passed on, and should not tell where a folder was.
            "encoder": Path::new(&encoder.model).file_name().map(|name| name.to_string_lossy()),
            "transactions": examples,
            "with-comments": commented,
            "with-basic-blocks": detailed,
            "distinct-comments": self.comments.len() / self.vocabulary.width,
        })
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn len(&self) -> usize {
        self.index.examples
    }

    pub(super) fn shards(&self) -> usize {
        self.index.shards
    }

    pub(super) fn comment(&self, subject: Subject) -> Option<&[f32]> {
        let Subject::Comment(place) = subject else { return None };
        self.comments.chunks_exact(self.vocabulary.width).nth(place)
    }

    /// Hands each example of a shard to `visit`.
    pub(super) fn read(
        &self,
        shard: usize,
        mut visit: impl FnMut(Stored<'_>),
    ) -> Result<(), Error> {
        in_file(&shard_path(&self.folder, shard), |path| {
            let bytes = zstd::decode_all(fs::File::open(path)?)?;
            let mut rest = &bytes[..];
            while !rest.is_empty() {
                let (stored, after) = postcard::take_from_bytes(rest)?;
                visit(stored);
                rest = after;
            }
            Ok(())
        })
    }
}

pub(super) fn decode(graph: &[u8]) -> Result<Hetero, Error> {
    postcard::from_bytes(graph).map_err(Error::damaged)
}
