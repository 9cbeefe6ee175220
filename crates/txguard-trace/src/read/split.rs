//! Cutting text into JSON values without parsing it, so that a broken one costs no other, and so
//! that a file of any length is read in batches on many threads.

use std::io::BufRead;

use memchr::memchr;

use super::{Reader, json::Json};
use crate::{Error, Limit, Trace};

/// Whether no JSON value could go on across a line break, given the last byte before it and the
/// first after it that are not white space.
pub(super) fn is_boundary(last: u8, first: u8) -> bool {
    match (last, first) {
        (_, b',' | b':' | b'}' | b']') | (b',' | b':' | b'[', _) => false,
        (b'{', first) => first != b'"',
        _ => true,
    }
}

/// The length of the line that `text` starts with, its break included.
pub(super) fn line_length(text: &[u8]) -> usize {
    memchr(b'\n', text).map_or(text.len(), |end| end + 1)
}

/// The length of the value that `text` starts with, and whether each of its lines is to be read
/// alone: a line of JSON Lines that is cut after a comma seems to go on in the next.
pub(super) fn next_value(text: &[u8]) -> (usize, bool) {
    let first_line = line_length(text);
    let (mut end, mut lines) = (first_line, 1);
    loop {
        let rest = text[end..].trim_ascii_start();
        match (text[..end].trim_ascii_end().last(), rest.first()) {
            (Some(&last), Some(&first)) if !is_boundary(last, first) => {
                end = text.len() - rest.len() + line_length(rest);
                lines += 1;
            }
            _ => break,
        }
    }
    let json_lines = lines > 1 && text[0] == b'{' && text[first_line] == b'{';
    (end, json_lines && Json::new(&text[..end]).skip().is_err())
}

/// Whole JSON values from a stream, to be parsed on any thread.
#[derive(Debug)]
pub struct Batch {
    text: Vec<u8>,
    first_line: u64,
    settings: Reader,
}

impl Batch {
    /// Its transactions, as [`read`](crate::read) gives them. Errors count lines from the start
    /// of the stream.
    pub fn traces(&self) -> impl Iterator<Item = Result<Trace, Error>> {
        self.settings.read_from_line(&self.text, self.first_line)
    }

    #[cfg(feature = "files")]
    pub(crate) fn is_blank(&self) -> bool {
        self.text.trim_ascii_start().is_empty()
    }
}

/// Cuts a stream into [`Batch`]es, holding little more than one record at a time.
///
/// ```
/// use txguard_trace::{Batches, Reader};
///
/// let file = "{\"type\": \"CALL\"}\n{\"type\": \"CREATE\"}\n".as_bytes();
/// let mut count = 0;
/// for batch in Batches::new(file, Reader::default()) {
///     count += batch?.traces().filter(Result::is_ok).count();
/// }
/// assert_eq!(count, 2);
/// # Ok::<(), txguard_trace::Error>(())
/// ```
#[derive(Debug)]
pub struct Batches<R> {
    reader: Option<R>,
    settings: Reader,
    /// Whole values, then the one being read.
    text: Vec<u8>,
    /// Where that one starts in `text`.
    open: usize,
    /// The numbers of the first line of `text`, of the open value, and of the line being read.
    lines: [u64; 3],
    /// The last byte read that is not white space.
    last: Option<u8>,
    /// How much of a value that is too large has been dropped.
    dropped: Option<usize>,
    error: Option<Error>,
    /// All that has arrived is whole.
    caught_up: bool,
}

/// Large enough to hide the cost of handing a batch over, small enough to stay in cache.
const BATCH_BYTES: usize = 256 << 10;

impl<R: BufRead> Batches<R> {
    /// Reads UTF-8 text from `reader`.
    pub fn new(reader: R, settings: Reader) -> Self {
        let text = Vec::new();
        Self {
            reader: Some(reader),
            settings,
            text,
            open: 0,
            lines: [1; 3],
            last: None,
            dropped: None,
            error: None,
            caught_up: false,
        }
    }

    /// Reads a line, or a part of a long one.
    fn advance(&mut self, reader: &mut R) -> Result<bool, Error> {
        let start = self.text.len();
        let at_line_start = self.text.last().is_none_or(|&byte| byte == b'\n');
        let ready = reader.fill_buf()?;
        let length = line_length(&ready[..ready.len().min(BATCH_BYTES)]);
        if length == 0 {
            return Ok(false);
        }
        self.text.extend_from_slice(&ready[..length]);
        let drained = length == ready.len();
        reader.consume(length);
        if let Some(&first) = self.text[start..].trim_ascii_start().first() {
            let last =
                std::mem::replace(&mut self.last, self.text.trim_ascii_end().last().copied());
            if at_line_start && last.is_none_or(|last| is_boundary(last, first)) {
                (self.open, self.lines[1]) = (start, self.lines[2]);
                if self.dropped.take().is_some() {
                    self.take_whole();
                }
            }
        }
        self.lines[2] += u64::from(self.text.ends_with(b"\n"));

        let size = self.text.len() - self.open;
        if let Some(dropped) = &mut self.dropped {
            // Keep one byte, to tell where lines start.
            *dropped += self.text.drain(..self.text.len() - 1).len();
            // A compression bomb has no end worth waiting for.
            if *dropped / 4 > self.settings.limits.record_bytes.max(64 << 20) {
                let message = "the record that is too large does not end, so the rest was not read";
                return Err(std::io::Error::other(message).into());
            }
        } else if let Err(cause) =
            self.settings.limits.check(Limit::RecordBytes, size.saturating_sub(2))
        {
            self.text.drain(self.open..self.text.len() - 1);
            self.dropped = Some(0);
            self.error = Some(self.locate(cause));
        } else if drained
            && self.text.ends_with(b"\n")
            && self.lines[2] == self.lines[1] + 1
            && Json::new(&self.text[self.open..]).skip().is_ok()
        {
            // The next read may wait on a live pipe, and this line is a whole value.
            (self.open, self.lines[1], self.last) = (self.text.len(), self.lines[2], None);
            self.caught_up = true;
        }
        Ok(true)
    }

    /// Splits the whole values off.
    fn take_whole(&mut self) -> Batch {
        let mut open = Vec::with_capacity(BATCH_BYTES + BATCH_BYTES / 4);
        open.extend_from_slice(&self.text[self.open..]);
        self.text.truncate(std::mem::take(&mut self.open));
        let first_line = self.lines[0];
        self.lines[0] = self.lines[1];
        Batch { text: std::mem::replace(&mut self.text, open), first_line, settings: self.settings }
    }

    fn locate(&self, cause: Error) -> Error {
        Error::Record { line: self.lines[1], column: 1, hash: None, cause: Box::new(cause) }
    }
}

impl<R: BufRead> Iterator for Batches<R> {
    type Item = Result<Batch, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.error.is_none()
            && self.open < BATCH_BYTES
            && !std::mem::take(&mut self.caught_up)
        {
            let Some(mut reader) = self.reader.take() else { break };
            match self.advance(&mut reader) {
                Ok(true) => self.reader = Some(reader),
                end => {
                    self.error = end.err().map(|cause| self.locate(cause));
                    // What was read before an error may still be whole.
                    if self.dropped.is_none() {
                        self.open = self.text.len();
                    }
                }
            }
        }
        if self.open > 0 { Some(Ok(self.take_whole())) } else { self.error.take().map(Err) }
    }
}
