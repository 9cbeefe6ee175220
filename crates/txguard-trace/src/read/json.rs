//! A cursor over JSON text.
//!
//! serde_json recurses, so it cannot read deep traces. A general pull parser (jiter) can, but
//! reached only 1.35 times alloy's speed: most of a trace is hex, whose end needs no search when
//! its length is known, and whose decoding already checks every byte.

use memchr::memchr2;

use crate::Error;

/// An error and its byte offset. Boxed, to keep the results of the hot path small.
#[derive(Debug)]
pub(super) struct Fault(pub(super) Box<(usize, Error)>);

pub(super) type Parsed<T> = Result<T, Fault>;

#[derive(Clone)]
pub(super) struct Json<'a> {
    text: &'a [u8],
    /// What is left of `text`.
    rest: &'a [u8],
    /// The last key read, for errors.
    key: &'a [u8],
}

impl<'a> Json<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self { text, rest: text, key: b"" }
    }

    pub(super) fn at_end(&mut self) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.is_empty()
    }

    /// The first byte of the next token.
    #[inline]
    pub(super) fn peek(&mut self) -> Parsed<u8> {
        match self.rest.first() {
            Some(&byte) if byte > b' ' => Ok(byte),
            _ => self.peek_past_space(),
        }
    }

    #[inline(never)]
    fn peek_past_space(&mut self) -> Parsed<u8> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.first().copied().ok_or_else(|| self.fault(Error::Truncated))
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> Parsed<bool> {
        let found = self.peek()? == byte;
        if found {
            self.rest = &self.rest[1..];
        }
        Ok(found)
    }

    /// Consumes a `null` if one is next.
    #[inline]
    pub(super) fn null(&mut self) -> Parsed<bool> {
        Ok(self.peek()? == b'n' && self.literal()? == b"null")
    }

    /// Enters an object, and moves to the value of its first key.
    #[inline(always)]
    pub(super) fn first_key(&mut self) -> Parsed<Option<&'a [u8]>> {
        self.compact_key(b'{').map_or_else(|| self.any_first_key(), |key| Ok(Some(key)))
    }

    fn any_first_key(&mut self) -> Parsed<Option<&'a [u8]>> {
        if !self.eat(b'{')? {
            return Err(self.expected("an object"));
        }
        if self.eat(b'}')? { Ok(None) } else { self.key().map(Some) }
    }

    /// Moves to the value of the next key, or leaves the object.
    #[inline(always)]
    pub(super) fn next_key(&mut self) -> Parsed<Option<&'a [u8]>> {
        self.compact_key(b',').map_or_else(|| self.any_next_key(), |key| Ok(Some(key)))
    }

    /// Consumes `opener` and a short key in one step, if no white space is among them.
    #[inline(always)]
    fn compact_key(&mut self, opener: u8) -> Option<&'a [u8]> {
        let body = self.rest.strip_prefix(&[opener, b'"'])?;
        let (key, rest) = body.split_at_checked(short_length(body)?)?;
        (self.key, self.rest) = (key, rest.strip_prefix(b"\":")?);
        Some(key)
    }

    fn any_next_key(&mut self) -> Parsed<Option<&'a [u8]>> {
        if self.more(b'}', "`,` or `}`")? { self.key().map(Some) } else { Ok(None) }
    }

    /// Enters a list, and returns whether it has an item.
    #[inline]
    pub(super) fn first_item(&mut self) -> Parsed<bool> {
        if !self.eat(b'[')? {
            return Err(self.expected("a list"));
        }
        Ok(!self.eat(b']')?)
    }

    /// Moves to the next item, or leaves the list.
    #[inline]
    pub(super) fn next_item(&mut self) -> Parsed<bool> {
        self.more(b']', "`,` or `]`")
    }

    #[inline]
    fn more(&mut self, close: u8, expected: &'static str) -> Parsed<bool> {
        let byte = self.peek()?;
        if byte != b',' && byte != close {
            return Err(self.syntax(expected));
        }
        self.rest = &self.rest[1..];
        Ok(byte == b',')
    }

    #[inline]
    fn key(&mut self) -> Parsed<&'a [u8]> {
        if self.peek()? != b'"' {
            return Err(self.syntax("a key"));
        }
        self.key = self.quoted()?;
        if self.eat(b':')? { Ok(self.key) } else { Err(self.syntax("`:`")) }
    }

    /// A string's bytes, with its escapes as they are.
    #[inline]
    pub(super) fn string(&mut self) -> Parsed<&'a [u8]> {
        if self.peek()? == b'"' { self.quoted() } else { Err(self.expected("a string")) }
    }

    #[inline(always)]
    fn quoted(&mut self) -> Parsed<&'a [u8]> {
        let body = &self.rest[1..];
        let Some(length) = short_length(body).or_else(|| long_length(body)) else {
            self.rest = b"";
            return Err(self.fault(Error::Truncated));
        };
        self.rest = &body[length + 1..];
        Ok(&body[..length])
    }

    /// Consumes a string of `0x` and `digits` bytes more, if one is next and `decode` takes them.
    #[inline]
    pub(super) fn sized<T>(
        &mut self,
        digits: usize,
        decode: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Option<T> {
        let (body, rest) = self.rest.strip_prefix(b"\"0x")?.split_at_checked(digits)?;
        let rest = rest.strip_prefix(b"\"")?;
        decode(body).inspect(|_| self.rest = rest)
    }

    /// A string's bytes, or the text of a number or a keyword.
    #[inline(always)]
    pub(super) fn scalar(&mut self) -> Parsed<&'a [u8]> {
        if self.peek()? == b'"' { self.quoted() } else { self.literal() }
    }

    fn literal(&mut self) -> Parsed<&'a [u8]> {
        let in_word =
            |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
        let (word, rest) = self.rest.split_at(self.rest.iter().take_while(in_word).count());
        if !matches!(word, [b'0'..=b'9' | b'-', ..] | b"null" | b"true" | b"false") {
            let cut = rest.is_empty() && self.rest.len() < self.text.len();
            return Err(if cut { self.fault(Error::Truncated) } else { self.syntax("a value") });
        }
        self.rest = rest;
        Ok(word)
    }

    /// Passes over a value of any depth.
    #[inline]
    pub(super) fn skip(&mut self) -> Parsed<()> {
        if matches!(self.peek()?, b'{' | b'[') {
            self.skip_nested()
        } else {
            self.scalar().map(drop)
        }
    }

    fn skip_nested(&mut self) -> Parsed<()> {
        let mut in_object = Vec::new();
        loop {
            let mut more = match self.peek()? {
                b'{' => self.first_key()?.map(|_| in_object.push(true)).is_some(),
                b'[' => self.first_item()?.then(|| in_object.push(false)).is_some(),
                _ => self.scalar().map(|_| false)?,
            };
            while !more {
                let Some(&object) = in_object.last() else { return Ok(()) };
                more = if object { self.next_key()?.is_some() } else { self.next_item()? };
                in_object.pop_if(|_| !more);
            }
        }
    }

    /// Passes over a value, and returns a cursor at its start for reading it later.
    pub(super) fn defer(&mut self) -> Parsed<Self> {
        self.peek()?;
        let start = self.clone();
        self.skip().map(|()| start)
    }

    /// Calls `field` at the value of each key of an object. It must consume the value.
    #[inline]
    pub(super) fn object(
        &mut self,
        mut field: impl FnMut(&mut Self, &'a [u8]) -> Parsed<()>,
    ) -> Parsed<()> {
        let mut next = self.first_key()?;
        while let Some(key) = next {
            field(self, key)?;
            next = self.next_key()?;
        }
        Ok(())
    }

    /// Calls `item` at each item of a list. `null` is an empty list.
    #[inline]
    pub(super) fn list(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        let mut more = !self.null()? && self.first_item()?;
        while more {
            item(self)?;
            more = self.next_item()?;
        }
        Ok(())
    }

    /// A value of any kind, for the rare fields that are not hex.
    pub(super) fn value(&mut self) -> Parsed<serde_json::Value> {
        let start = self.clone();
        serde_json::from_slice(self.raw()?).map_err(|_| start.expected("valid JSON in UTF-8"))
    }

    /// A value's text.
    pub(super) fn raw(&mut self) -> Parsed<&'a [u8]> {
        self.defer().map(|start| &start.rest[..start.rest.len() - self.rest.len()])
    }

    #[cold]
    pub(super) fn fault(&self, error: Error) -> Fault {
        Fault(Box::new((self.text.len() - self.rest.len(), error)))
    }

    #[cold]
    fn syntax(&self, expected: &'static str) -> Fault {
        self.fault(Error::Syntax { expected })
    }

    /// Says that the current field does not hold what it should.
    #[cold]
    pub(super) fn expected(&self, expected: &'static str) -> Fault {
        let field = self.key[..self.key.len().min(40)].escape_ascii().to_string();
        self.fault(Error::Field { field, expected })
    }
}

/// The length of a string without escapes that ends within 24 bytes, as keys and numbers do.
#[inline(always)]
fn short_length(body: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xff;
    // The lowest byte of `word` that equals `byte` gets its high bit set.
    let find = |word: u64, byte: u8| {
        let zeroed = word ^ (ONES * u64::from(byte));
        zeroed.wrapping_sub(ONES) & !zeroed & (ONES << 7)
    };
    for (index, word) in body.first_chunk::<24>()?.as_chunks().0.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let found = find(word, b'"') | find(word, b'\\');
        if found != 0 {
            let length = 8 * index + found.trailing_zeros() as usize / 8;
            return (body[length] == b'"').then_some(length);
        }
    }
    None
}

#[inline(never)]
fn long_length(body: &[u8]) -> Option<usize> {
    let mut length = 0;
    loop {
        length += memchr2(b'"', b'\\', body.get(length..)?)?;
        if body[length] == b'"' {
            return Some(length);
        }
        length += 2;
    }
}
