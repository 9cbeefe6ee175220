use std::{io::Read, path::Path};

use csv::{ByteRecord, ReaderBuilder};

use crate::Error;

/// A CSV file as a spreadsheet may have saved it. Its header is the first row that names the
/// columns needed, whatever its separator and letter case; rows above it and empty rows are
/// passed over.
#[derive(Debug)]
pub struct Table {
    reader: csv::Reader<std::io::Cursor<Vec<u8>>>,
    header: Vec<String>,
    record: ByteRecord,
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
                .from_reader(std::io::Cursor::new(text));
            let mut table = Self { reader, header: Vec::new(), record: ByteRecord::new() };
            for _ in 0..MOST_ROWS_ABOVE {
                let Some(row) = table.next_row()? else { break };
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

    /// The next row that is not empty.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, Error> {
        while self.reader.read_byte_record(&mut self.record).map_err(std::io::Error::from)? {
            if !self.record.as_slice().trim_ascii().is_empty() {
                return Ok(Some(Row(self)));
            }
        }
        Ok(None)
    }

    fn column(&self, names: &str) -> Option<usize> {
        names.split('|').find_map(|name| self.header.iter().position(|column| column == name))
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
        self.0.record.position().map_or(0, csv::Position::line)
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
