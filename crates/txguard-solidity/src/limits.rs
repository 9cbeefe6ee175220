//! What bounds the time and memory of an audit.

use crate::{Cause, program::File};

/// How much an [`Auditor`](crate::Auditor) takes on. A file past a limit is reported, and never
/// called safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The length of one file.
    pub file_bytes: usize,
    /// The tokens of a file and its imports together. Ordinary code meets `file_bytes` first.
    pub tokens: usize,
    /// The work of the analysis, for each byte of a file and its imports: 2 MiB more than they
    /// have, and at most 5 MiB.
    pub steps_per_byte: usize,
    /// The findings of one file. The strongest are kept.
    pub findings: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: 16 << 20, tokens: 6_000_000, steps_per_byte: 16, findings: 1000 }
    }
}

impl Limits {
    pub(crate) fn check(self, bytes: usize) -> Result<(), Cause> {
        // Offsets are 32 bits wide.
        let most = self.file_bytes.min(1 << 31);
        if bytes > most { Err(Cause::TooLarge(most)) } else { Ok(()) }
    }

    pub(crate) fn check_tokens(self, tokens: usize) -> Result<(), Cause> {
        if tokens > self.tokens { Err(Cause::TooManyTokens(self.tokens)) } else { Ok(()) }
    }

    /// A short file may do as much as one of 2 MiB.
    pub(crate) fn fuel(self, files: &[File]) -> usize {
        let bytes: usize = files.iter().map(|file| file.unit.text.len()).sum();
        self.steps_per_byte.saturating_mul(bytes.min(3 << 20) + (2 << 20))
    }
}
