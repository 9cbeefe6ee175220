//! A stream's JSON values one at a time, so that a broken one costs no other.

use std::io::{self, BufRead, Chain, Read, Repeat, Take};

use crate::read::split::is_boundary;

/// Reads as if the stream ended with the current value. It holds none of it.
pub(super) struct Values<R> {
    text: R,
    /// Line breaks and indentation, which were passed over to see what follows them.
    gap: Chain<Take<Repeat>, Take<Repeat>>,
    /// The lines of the value's start, and of the next byte of `text`.
    first_line: u64,
    line: u64,
    /// The last byte read that is not white space.
    last: u8,
    /// The value before was one line, so a line that is cut after a comma does not go on.
    by_line: bool,
    ended: bool,
}

fn gap(breaks: u64, indent: u64) -> Chain<Take<Repeat>, Take<Repeat>> {
    io::repeat(b'\n').take(breaks).chain(io::repeat(b' ').take(indent))
}

impl<R: BufRead> Values<R> {
    pub(super) fn new(text: R) -> Self {
        Self { text, gap: gap(0, 0), first_line: 1, line: 1, last: 0, by_line: false, ended: false }
    }

    pub(super) fn first_line(&self) -> u64 {
        self.first_line
    }

    /// Passes over the rest of this value, and returns whether another follows.
    pub(super) fn advance(&mut self) -> io::Result<bool> {
        io::copy(self, &mut io::sink())?;
        (self.first_line, self.ended) = (self.line, false);
        Ok(!self.text.fill_buf()?.is_empty())
    }

    /// At a line's end, finds out whether the value goes on.
    fn cross_lines(&mut self) -> io::Result<()> {
        let (mut breaks, mut indent) = (0, 0);
        let first = loop {
            match self.text.fill_buf()?.first() {
                Some(b'\n') => (breaks, indent) = (breaks + 1, 0),
                Some(byte) if byte.is_ascii_whitespace() => indent += 1,
                first => break first.copied(),
            }
            self.text.consume(1);
        };
        let is_one_line = self.line == self.first_line;
        let is_cut = self.by_line && is_one_line && (indent, first) == (0, Some(b'{'));
        self.ended = is_cut || first.is_none_or(|first| is_boundary(self.last, first));
        if self.ended {
            self.by_line = is_one_line && self.last != 0;
        }
        self.line += breaks;
        self.gap = gap(if self.ended { 0 } else { breaks }, indent);
        Ok(())
    }
}

impl<R: BufRead> Read for Values<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.ended && !buffer.is_empty() {
            if let count @ 1.. = self.gap.read(buffer)? {
                return Ok(count);
            }
            let ready = self.text.fill_buf()?;
            let ready = &ready[..ready.len().min(buffer.len())];
            let count = memchr::memchr(b'\n', ready).unwrap_or(ready.len());
            if count > 0 {
                buffer[..count].copy_from_slice(&ready[..count]);
                self.last = ready[..count].trim_ascii_end().last().copied().unwrap_or(self.last);
                self.text.consume(count);
                return Ok(count);
            }
            self.cross_lines()?;
        }
        Ok(0)
    }
}
