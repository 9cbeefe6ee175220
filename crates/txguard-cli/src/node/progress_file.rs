//! The file behind `--cursor`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use txguard::{rpc::Cursor, trace::B256};

use crate::io::{read_text, write_whole};

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Progress {
    format: u64,
    chain_id: u64,
    pub(super) cursor: Cursor,
    /// A block whose printing had begun. Output and cursor cannot change as one, so after a kill
    /// this block is printed again and marked, or withdrawn if it has left the chain.
    pub(super) printing: Option<Printing>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Printing {
    pub(super) number: u64,
    pub(super) hash: B256,
    pub(super) flagged: Vec<B256>,
}

impl Progress {
    /// The saved progress, or else a start at `first`.
    pub(super) fn open(path: Option<&Path>, chain_id: u64, first: u64) -> Result<Self> {
        let Some(path) = path.filter(|path| path.exists()) else {
            return Ok(Self {
                format: FORMAT,
                chain_id,
                cursor: Cursor::at(first),
                printing: None,
            });
        };
        let saved: Self = serde_json::from_str(&read_text(path)?)
            .with_context(|| format!("{} is not a cursor file", path.display()))?;
        ensure!(saved.format <= FORMAT, "{} was written by a later release", path.display());
        ensure!(
            saved.chain_id == chain_id,
            "{} is of chain {}, and the node serves chain {chain_id}",
            path.display(),
            saved.chain_id
        );
        Ok(saved)
    }

    pub(super) fn save(&self, path: Option<&Path>) -> Result<()> {
        path.map_or(Ok(()), |path| write_whole(path, serde_json::to_string(self)?))
    }
}
