//! The readers of node formats.

mod block;
mod call_tracer;
mod document;
mod json;
mod parity;
mod split;
mod struct_logs;
mod values;

pub use split::{Batch, Batches};
pub use struct_logs::read_struct_logs;

use self::{
    document::Parser,
    json::{Fault, Json},
};
use crate::{Error, Limit, Limits, Trace};

/// Reads every transaction in JSON or JSON Lines, recognising each value's format.
///
/// It takes callTracer, flatCallTracer, `trace_*` and `trace_replay*` results, receipts and
/// txguard's records; of one transaction or a block; bare or in JSON-RPC envelopes. What cannot be
/// read becomes an [`Error::Record`] in its place, and the rest goes on. For a stream, use
/// [`Batches`].
///
/// ```
/// let text = br#"{"jsonrpc": "2.0", "id": 1, "result": {"type": "CALL"}}
/// {"jsonrpc": "2.0", "id": 2, "error": {"code": -32000, "message": "transaction not found"}}"#;
/// let results: Vec<_> = txguard_trace::read(text).collect();
/// assert!(results[0].is_ok());
/// assert!(results[1].as_ref().unwrap_err().to_string().contains("transaction not found"));
/// ```
pub fn read(text: &[u8]) -> impl Iterator<Item = Result<Trace, Error>> {
    Reader::default().read(text)
}

/// Reads a JSON value of a format that the readers do not know, or returns `None` if it does not
/// know it either.
pub type Foreign = fn(&[u8], Limits) -> Option<Vec<Result<Trace, Error>>>;

/// [`read`], with settings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reader {
    /// Bounds on the input.
    pub limits: Limits,
    /// A reader of further formats.
    pub foreign: Option<Foreign>,
}

impl Reader {
    /// Reads every transaction in `text`.
    pub fn read(self, text: &[u8]) -> impl Iterator<Item = Result<Trace, Error>> {
        self.read_from_line(text, 1)
    }

    fn read_from_line(self, text: &[u8], line: u64) -> Traces<'_> {
        let (place, parser) = (Place { offset: 0, line, line_start: 0 }, Parser::new(self));
        let text = text.strip_prefix(BOM).unwrap_or(text);
        Traces {
            text,
            limits: self.limits,
            next: 0,
            value: 0,
            line_by_line: 0,
            first_line: line,
            place,
            parser,
        }
    }
}

const BOM: &[u8] = "\u{feff}".as_bytes();

struct Traces<'a> {
    text: &'a [u8],
    limits: Limits,
    /// Where the next value starts.
    next: usize,
    /// Where the value started whose items the parser holds, last first.
    value: usize,
    /// Up to this offset, each line is a value.
    line_by_line: usize,
    first_line: u64,
    /// The last error's place, from which the next one's is counted.
    place: Place,
    parser: Parser,
}

#[derive(Clone, Copy)]
struct Place {
    offset: usize,
    line: u64,
    line_start: usize,
}

impl Traces<'_> {
    /// Parses the next value. Returns false at the end of the text.
    fn parse_next(&mut self) -> bool {
        // Files joined with `cat` keep their byte-order marks.
        let rest = self.text[self.next..].trim_ascii_start();
        let rest = rest.strip_prefix(BOM).unwrap_or(rest).trim_ascii_start();
        if rest.is_empty() {
            return false;
        }
        self.value = self.text.len() - rest.len();
        let mut length = 0;
        if self.value >= self.line_by_line {
            let by_line;
            (length, by_line) = split::next_value(rest);
            self.line_by_line = if by_line { self.value + length } else { 0 };
        }
        if self.value < self.line_by_line {
            length = split::line_length(rest);
        }
        self.next = self.value + length;

        let value = rest[..length].trim_ascii_end();
        let mut json = Json::new(value);
        let mut parsed =
            self.limits.check(Limit::RecordBytes, value.len()).map_err(|error| json.fault(error));
        while parsed.is_ok() && !json.at_end() {
            parsed = self.parser.value(&mut json);
        }
        if let Err(fault) = parsed {
            let hash = self.parser.abandon();
            self.parser.items.push(Err((fault, hash)));
        }
        self.parser.items.reverse();
        true
    }

    #[cold]
    fn locate(&mut self, fault: Fault, hash: Option<crate::B256>) -> Error {
        let (at, cause) = *fault.0;
        let offset = (self.value + at).min(self.text.len());
        if offset < self.place.offset {
            self.place = Place { offset: 0, line: self.first_line, line_start: 0 };
        }
        let Place { offset: from, mut line, mut line_start } = self.place;
        for newline in memchr::memchr_iter(b'\n', &self.text[from..offset]) {
            (line, line_start) = (line + 1, from + newline + 1);
        }
        self.place = Place { offset, line, line_start };
        Error::Record {
            line,
            column: (offset - line_start + 1) as u64,
            hash,
            cause: Box::new(cause),
        }
    }
}

impl Iterator for Traces<'_> {
    type Item = Result<Trace, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(item) = self.parser.items.pop() {
                return Some(item.map_err(|(fault, hash)| self.locate(fault, hash)));
            }
            if !self.parse_next() {
                return None;
            }
        }
    }
}
