//! From transactions to the graph transformer's examples.

mod comments;

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::PathBuf,
};

use alloy_primitives::Keccak256;
use txguard_graph::hetero::{Detail, Hetero};
use txguard_model::pretrain::{Example, Writer};
use txguard_trace::{Flows, Names, Trace, files::Inputs};
use walkdir::WalkDir;

pub use self::comments::Comments;
use crate::{Error, Label, Labels, Variation, labels};

/// A graph with more nodes and edges than this would take a batch's memory for itself.
const LARGEST_GRAPH: usize = 20_000;

/// Chooses and describes the transactions to pre-train on.
#[derive(Debug, Default)]
pub struct Pretraining {
    /// What each transaction is paired with, by the function that its sender called.
    pub comments: Comments,
    /// Each transaction is shown with the built-in names, and with these.
    pub names: Names,
    /// With labels, attacks are left out, and so are the two fifths of groups kept for tests.
    pub labels: Option<Labels>,
}

impl Pretraining {
    /// Describes examples made from these files and folders: their names and a hash of their
    /// contents, without their places on this machine.
    pub fn origin(&self, paths: &[PathBuf]) -> Result<serde_json::Value, Error> {
        let mut hasher = Keccak256::new();
        for root in paths.iter().filter(|path| *path != "-") {
            for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
                let unreadable = |error| txguard_trace::Error::Io(error).in_file(root);
                let entry = entry.map_err(|error| unreadable(error.into()))?;
                if entry.file_type().is_file() {
                    let mut file = BufReader::new(File::open(entry.path()).map_err(unreadable)?);
                    while let bytes @ [_, ..] = file.fill_buf().map_err(unreadable)? {
                        hasher.update(bytes);
                        let length = bytes.len();
                        file.consume(length);
                    }
                }
            }
        }
        let names: Vec<_> = paths
            .iter()
            .map(|path| path.file_name().unwrap_or_default().to_string_lossy())
            .collect();
        Ok(
            serde_json::json!({"files": names, "hash": hasher.finalize(), "held-out": self.labels.is_some()}),
        )
    }

    /// Streams the inputs into `writer`, and hands what cannot be read to `on_error`.
    /// `on_progress` is called after each run of transactions.
    pub fn write(
        &self,
        inputs: &Inputs,
        writer: &mut Writer,
        mut on_error: impl FnMut(txguard_trace::Error),
        mut on_progress: impl FnMut(),
    ) -> Result<(), Error> {
        inputs.process(
            |examples: &mut Vec<_>, trace| {
                examples.extend(trace.and_then(|trace| self.example(&trace)).transpose());
            },
            |examples| {
                let mut readable =
                    examples.into_iter().filter_map(|one| one.map_err(&mut on_error).ok());
                readable.try_for_each(|example| writer.add(example))?;
                on_progress();
                Ok(())
            },
        )
    }

    /// A transaction's example, unless it is left out.
    pub fn example(&self, trace: &Trace) -> Result<Option<Example>, txguard_trace::Error> {
        let unlabelled = Label::default();
        let label =
            self.labels.as_ref().map(|labels| labels.get(trace.tx()).unwrap_or(&unlabelled));
        let kept = label
            .is_none_or(|label| !label.attack && !labels::is_held_out(&label.group(trace.tx())));
        let Some(root) = trace.root().filter(|_| kept) else { return Ok(None) };

        let (flows, builtin) = (Flows::of(trace), Names::default());
        let graph = Hetero::new(trace, &flows, &builtin, Detail::Calls);
        if graph.size() > LARGEST_GRAPH {
            return Ok(None);
        }
        let turn = trace.tx().hash.map_or(trace.frames().len(), |hash| hash[31].into());
        let poorer = Variation::RECORDINGS[turn % Variation::RECORDINGS.len()].apply(trace)?;
        let variants = vec![
            Hetero::new(trace, &flows, &self.names, Detail::Calls),
            Hetero::new(&poorer, &Flows::of(&poorer), &builtin, Detail::Calls),
        ];
        let detailed = (trace.execution().filter(|execution| execution.blocks().len() > 0))
            .map(|_| Hetero::new(trace, &flows, &self.names, Detail::BasicBlocks))
            .filter(|graph| graph.size() <= LARGEST_GRAPH);
        let comment =
            root.selector().and_then(|selector| self.comments.get(selector)).map(Into::into);
        Ok(Some(Example {
            graph,
            variants,
            detailed,
            function: root.selector().map(Into::into),
            comment,
        }))
    }
}
