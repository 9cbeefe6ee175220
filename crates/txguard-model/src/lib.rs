#![doc = include_str!("../README.md")]

mod batch;
mod device;
mod file;
mod network;
mod outliers;
#[cfg(feature = "pretrain")]
pub mod pretrain;
mod settings;
mod summary;
mod transformer;
mod vocabulary;

pub use device::Device;
pub use settings::{Settings, Shape};
pub use transformer::{Embedding, Transformer};

/// Why a transformer could not be loaded, run or trained.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are not a file of this crate's, or a damaged one.
    #[error("not a usable txguard file: {0}")]
    Damaged(Cause),
    /// The file was saved by a later release.
    #[error("the file has format {found}, and this release reads up to {}", file::FORMAT)]
    Format {
        /// The file's format version.
        found: u64,
    },
    /// The device is not there.
    #[error("cannot use the device {device}: {problem}")]
    Device {
        /// The one asked for.
        device: Device,
        /// Why not.
        problem: &'static str,
    },
    /// A graph is past [`Transformer::limit`].
    #[error("the graph has {size} nodes and edges, and this transformer's limit is {limit}")]
    TooLarge {
        /// The graph's nodes and edges.
        size: usize,
        /// The most that fit.
        limit: usize,
    },
    /// The weights gave something that is not a number.
    #[error(
        "the transformer's output is not a number: its weights are damaged, or training diverged"
    )]
    NotFinite,
    /// A setting is out of its range.
    #[error("{0}")]
    Setting(&'static str),
    /// The text encoder could not be fetched, loaded or run.
    #[error("text encoder {name}: {cause}")]
    Encoder {
        /// Its name on the hub, or its folder.
        name: String,
        /// What went wrong.
        cause: Cause,
    },
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: std::path::PathBuf,
        /// What went wrong.
        cause: Cause,
    },
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

impl Error {
    fn damaged(cause: impl Into<Cause>) -> Self {
        Self::Damaged(cause.into())
    }
}

/// Runs `work`, and puts the file's name on its error.
#[cfg(feature = "pretrain")]
fn in_file<T>(
    path: &std::path::Path,
    work: impl FnOnce(&std::path::Path) -> Result<T, Cause>,
) -> Result<T, Error> {
    work(path).map_err(|cause| Error::File { path: path.into(), cause })
}
