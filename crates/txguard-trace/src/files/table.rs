use std::{
    io::{self, Read},
    path::Path,
};

use csv::{ByteRecord, Position, ReaderBuilder, Terminator, WriterBuilder};
use memchr::{memchr, memchr_iter, memchr2};

use crate::Error;

/// A CSV file as a spreadsheet may have saved it. Its header is the first row that names the
/// columns needed, whatever its separator and letter case; rows above it and empty rows are
/// passed over.
#[derive(Debug)]
pub struct Table {
    reader: csv::Reader<io::Cursor<Vec<u8>>>,
    separator: u8,
    header: Vec<String>,
    record: ByteRecord,
    /// The line that `record` starts on.
    line: u64,
}

/// A title may stand above the header, but not a book.
const MOST_ROWS_ABOVE: usize = 50;

impl Table {
    /// Opens a file, which may be compressed. A column can have other names: `"hash|id"`.
    pub fn open(path: impl AsRef<Path>, needed: &[&str]) -> Result<Self, Error> {
        let mut text = Vec::new();
        super::open(path)?.read_to_end(&mut text)?;
        Self::new(text, needed)
    }

    /// Reads a table from UTF-8 text.
    pub fn new(mut text: Vec<u8>, needed: &[&str]) -> Result<Self, Error> {
        for separator in *b",;\t|" {
            let mut builder = ReaderBuilder::new();
            let reader = builder
                .delimiter(separator)
                .has_headers(false)
                .flexible(true)
                .from_reader(io::Cursor::new(text));
            let mut table =
                Self { reader, separator, header: Vec::new(), record: ByteRecord::new(), line: 0 };
            for _ in 0..MOST_ROWS_ABOVE {
                // A title may hold any quote, and the separator is a guess so far.
                let Ok(Some(row)) = table.next_row() else { continue };
                let name = |cell| {
                    String::from_utf8_lossy(cell).trim().to_lowercase().replace([' ', '-'], "_")
                };
                table.header = row.0.record.iter().map(name).collect();
                if needed.iter().all(|column| table.column(column).is_some()) {
                    return Ok(table);
                }
            }
            text = table.reader.into_inner().into_inner();
        }
        let names: Vec<_> = needed.iter().map(|names| format!("`{}`", first_name(names))).collect();
        Err(Error::NoHeader(names.join(", ")))
    }

    /// The next row that is not empty. After [`Error::OpenQuote`] it goes on at the next line.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, Error> {
        loop {
            let (text, from) = (self.reader.get_ref().get_ref(), self.reader.position().clone());
            let rest = text.get(from.byte() as usize..).unwrap_or_default();
            let line_at =
                |end: usize| from.line() + memchr_iter(b'\n', &rest[..end]).count() as u64;
            let start = rest.iter().take_while(|byte| b"\r\n".contains(byte)).count();
            if let Some(quote) = open_quote(&rest[start..], self.separator).map(|at| start + at) {
                let end = memchr2(b'\r', b'\n', &rest[quote..]).map_or(rest.len(), |at| quote + at);
                let (line, mut next) = (line_at(quote), Position::new());
                next.set_byte(from.byte() + end as u64).set_line(line);
                self.reader.seek(next).map_err(io::Error::from)?;
                return Err(Error::OpenQuote { line });
            }
            self.line = line_at(start);
            if !self.reader.read_byte_record(&mut self.record).map_err(io::Error::from)? {
                return Ok(None);
            }
            if !self.record.as_slice().trim_ascii().is_empty() {
                return Ok(Some(Row(self)));
            }
        }
    }

    /// The table's text, with further rows that fill these columns.
    pub(super) fn with_rows<const N: usize>(
        self,
        columns: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
    ) -> io::Result<Vec<u8>> {
        let places = columns.map(|name| self.column(name));
        let mut text = self.reader.into_inner().into_inner();
        let (ending, terminator) = match memchr(b'\r', &text) {
            Some(_) => ("\r\n", Terminator::CRLF),
            None => ("\n", Terminator::Any(b'\n')),
        };
        if !text.ends_with(b"\n") {
            text.extend(ending.bytes());
        }
        let mut csv =
            WriterBuilder::new().delimiter(self.separator).terminator(terminator).from_writer(text);
        for row in rows {
            let cell = |column| places.iter().position(|&place| place == Some(column));
            let cells = (0..self.header.len()).map(|column| cell(column).map_or("", |at| &row[at]));
            csv.write_record(cells)?;
        }
        csv.into_inner().map_err(csv::IntoInnerError::into_error)
    }

    fn column(&self, names: &str) -> Option<usize> {
        names.split('|').find_map(|name| self.header.iter().position(|column| column == name))
    }
}

/// Where the row that `text` starts with opens a quote that it does not close. The csv crate would
/// take the rows after it for the rest of the cell, up to any other quote.
fn open_quote(text: &[u8], separator: u8) -> Option<usize> {
    let ends_cell = |byte: &u8| [separator, b'\r', b'\n'].contains(byte);
    let mut at = 0;
    loop {
        if *text.get(at)? == b'"' {
            let open = at;
            // A doubled quote stands for itself.
            while text.get(at) == Some(&b'"') {
                let Some(length) = memchr(b'"', &text[at + 1..]) else { return Some(open) };
                at += length + 2;
            }
            let spans_lines = memchr2(b'\r', b'\n', &text[open..at]).is_some();
            if spans_lines && !text.get(at).is_none_or(ends_cell) {
                return Some(open);
            }
        }
        at += text[at..].iter().position(ends_cell).filter(|end| text[at + end] == separator)? + 1;
    }
}

fn first_name(names: &str) -> &str {
    names.split_once('|').map_or(names, |(first, _)| first)
}

/// One row of a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct Row<'t>(&'t Table);

impl<'t> Row<'t> {
    /// The line that it starts on, counted from 1.
    pub fn line(self) -> u64 {
        self.0.line
    }

    /// A cell without the space around it; empty if the table lacks the column.
    pub fn text(self, column: &str) -> std::borrow::Cow<'t, str> {
        let cell = self.0.column(column).and_then(|index| self.0.record.get(index));
        String::from_utf8_lossy(cell.unwrap_or_default().trim_ascii())
    }

    /// A cell that must hold what `parse` takes, which `expected` puts in words. It fails in a row
    /// that is wider than the header, where some cell lacks its quotes and so is cut short.
    pub fn parse<T>(
        self,
        column: &'static str,
        expected: &'static str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T, Error> {
        if self.0.record.iter().skip(self.0.header.len()).any(|cell| !cell.trim_ascii().is_empty())
        {
            return Err(Error::Surplus { line: self.line() });
        }
        let text = self.text(column);
        parse(&text).ok_or_else(|| Error::Cell {
            line: self.line(),
            column: first_name(column),
            value: text.chars().take(80).collect(),
            expected,
        })
    }

    /// [`parse`](Self::parse), for a cell that may be empty.
    pub fn optional<T>(
        self,
        column: &'static str,
        expected: &'static str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        self.parse(column, expected, |text| {
            if text.is_empty() { Some(None) } else { parse(text).map(Some) }
        })
    }
}

/// Text that a spreadsheet will not run as a formula, nor a terminal as a command.
pub fn spreadsheet_safe(text: &str) -> std::borrow::Cow<'_, str> {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    if !is_formula && !text.contains(char::is_control) {
        return text.into();
    }
    format!("'{}", text.replace(char::is_control, " ")).into()
}
