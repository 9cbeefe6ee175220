use std::fmt;

use alloy_primitives::B256;

/// Why a trace could not be read or built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One record of an input is unreadable. The records around it are not affected.
    #[error("line {line}, column {column}: {cause}")]
    Record {
        /// Counted from 1.
        line: u64,
        /// In bytes, counted from 1.
        column: u64,
        /// The transaction, if the record got as far as naming it.
        hash: Option<B256>,
        /// What is wrong there.
        cause: Box<Error>,
    },
    /// Something is wrong in a file. The files around it are not affected.
    #[error("{}: {cause}", path.to_string_lossy().replace(char::is_control, "?"))]
    File {
        /// The file or folder.
        path: std::path::PathBuf,
        /// What is wrong there.
        cause: Box<Error>,
    },
    /// A CSV file has no row that names the columns needed.
    #[error("found no header row with the columns {0}")]
    NoHeader(String),
    /// A cell of a CSV file holds something that its column does not allow.
    #[error("line {line}: `{column}` is {value:?}, which is not {expected}")]
    Cell {
        /// Counted from 1.
        line: u64,
        /// The column's name.
        column: &'static str,
        /// The start of what it holds.
        value: String,
        /// What it should hold.
        expected: &'static str,
    },
    /// A row of a CSV file has more cells than the header.
    #[error(
        "line {line}: the row has more cells than the header; quote any that holds a separator"
    )]
    Surplus {
        /// Counted from 1.
        line: u64,
    },
    /// A quote in a CSV file is never closed. The rows after its line can still be read.
    #[error("line {line}: a cell's opening quote is not closed")]
    OpenQuote {
        /// Counted from 1.
        line: u64,
    },
    /// A file or stream that was asked for by name is empty, as after a failed download.
    #[error("it is empty")]
    Empty,
    /// The input could not be read or decompressed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The text stops in the middle of a JSON value.
    #[error("the JSON is cut short")]
    Truncated,
    /// The text is not JSON.
    #[error("invalid JSON: expected {expected}")]
    Syntax {
        /// What would have been valid.
        expected: &'static str,
    },
    /// A field holds something that its format does not allow.
    #[error("`{field}` is not {expected}")]
    Field {
        /// The field's key.
        field: String,
        /// What it should hold.
        expected: &'static str,
    },
    /// The JSON is valid, but in none of the known formats.
    #[error("not a call trace, a receipt or a txguard record")]
    UnknownFormat,
    /// The input is a node's error reply.
    #[error("the node answered with {}: {message:?}", code.map_or("an error".into(), |c| format!("error {c}")))]
    Node {
        /// The JSON-RPC error code.
        code: Option<i64>,
        /// The node's own words.
        message: String,
    },
    /// The input is a node's `null`.
    #[error("the node answered null: it does not have this transaction or block")]
    Null,
    /// The frames do not form one tree.
    #[error("the calls do not form a tree: {0}")]
    Shape(&'static str),
    /// A receipt was joined to another transaction's trace.
    #[error("the receipt belongs to another transaction")]
    ForeignReceipt,
    /// One transaction was asked for, and the input holds another number.
    #[error("expected one transaction, found {0}")]
    NotOne(usize),
    /// A reader of another format, such as a replay, failed.
    #[error(transparent)]
    Foreign(Box<dyn std::error::Error + Send + Sync>),
    /// The input is past one of the [`Limits`].
    #[error("past the limit of {max} {limit}")]
    Limit {
        /// Which one.
        limit: Limit,
        /// Its value.
        max: usize,
    },
}

impl Error {
    /// The transaction that the error is about, where known.
    pub fn hash(&self) -> Option<B256> {
        match self {
            Self::Record { hash, .. } => *hash,
            Self::File { cause, .. } => cause.hash(),
            _ => None,
        }
    }

    /// The same error, said of a file.
    pub fn in_file(self, path: impl Into<std::path::PathBuf>) -> Self {
        Self::File { path: path.into(), cause: Box::new(self) }
    }

    /// The error without its place in the input.
    pub fn cause(&self) -> &Self {
        match self {
            Self::Record { cause, .. } | Self::File { cause, .. } => cause.cause(),
            _ => self,
        }
    }
}

/// Bounds on the input, past which it is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Limits {
    /// Call depth below the root. The default is the EVM's 1,024.
    pub depth: usize,
    /// Frames in a transaction; 1,000,000 by default.
    pub frames: usize,
    /// Logs in a transaction; 1,000,000 by default.
    pub logs: usize,
    /// Bytes in one JSON value, decompressed; 256 MiB by default.
    pub record_bytes: usize,
    /// Transactions in one JSON value; 1,000,000 by default.
    pub transactions: usize,
    /// Gas in one replay or simulation, which bounds its time; 1,000,000,000 by default.
    pub gas: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            depth: 1024,
            frames: 1_000_000,
            logs: 1_000_000,
            record_bytes: 256 << 20,
            transactions: 1_000_000,
            gas: 1_000_000_000,
        }
    }
}

impl Limits {
    /// Fails if `count` is past `limit`.
    #[inline]
    pub(crate) fn check(&self, limit: Limit, count: usize) -> Result<(), Error> {
        let max = match limit {
            Limit::Depth => self.depth,
            Limit::Frames => self.frames,
            Limit::Logs => self.logs,
            Limit::RecordBytes => self.record_bytes,
            Limit::Transactions => self.transactions,
            Limit::Gas => self.gas,
        };
        // Indices and offsets are stored in 32 bits.
        let max = max.min(u32::MAX as usize - 1);
        if count > max { Err(Error::Limit { limit, max }) } else { Ok(()) }
    }
}

/// Names a field of [`Limits`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Limit {
    Depth,
    Frames,
    Logs,
    RecordBytes,
    Transactions,
    Gas,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Depth => "nested calls (depth)",
            Self::Frames => "frames in a transaction (frames)",
            Self::Logs => "logs in a transaction (logs)",
            Self::RecordBytes => "bytes in a record (record-bytes)",
            Self::Transactions => "transactions in a record (transactions)",
            Self::Gas => "gas in a replay (gas)",
        })
    }
}
