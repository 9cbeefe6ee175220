//! Geth's default tracer, which lists every step. Its JSON is shallow but can pass a gigabyte, so
//! serde_json streams it.

mod machine;
mod opcodes;
mod values;

use std::{
    fmt,
    io::{BufRead, BufReader},
};

use alloy_primitives::{Address, B256, U256, hex};
use serde::{
    Deserialize,
    de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use self::{machine::Machine, values::Values};
use crate::{Error, Failure, Frame, Limits, Trace};

/// Reads struct logs from a stream of any length, holding two steps at a time: those of one
/// transaction or a block, bare or in an envelope. A broken value costs no other.
///
/// They do not say who was called with what, so `roots` gives each transaction's own frame, from
/// any other trace of it. Without that, and without the stack and memory, a trace has its
/// [`execution`](Trace::execution) but not its [`call_data`](crate::Coverage::call_data).
///
/// ```
/// let text = r#"{"failed": false, "structLogs": [{"pc": 0, "op": "STOP", "depth": 1}]}"#;
/// let trace = txguard_trace::read_struct_logs(text.as_bytes(), &[], Default::default()).remove(0)?;
/// assert_eq!(trace.execution().unwrap().blocks().len(), 1);
/// # Ok::<(), txguard_trace::Error>(())
/// ```
pub fn read_struct_logs(
    text: impl BufRead,
    roots: &[Frame<'_>],
    limits: Limits,
) -> Vec<Result<Trace, Error>> {
    let (mut reading, mut values) =
        (Reading { roots, limits, line: 1, traces: Vec::new() }, Values::new(text));
    loop {
        reading.line = values.first_line();
        let mut json = serde_json::Deserializer::from_reader(BufReader::new(&mut values));
        let mut read = Ok(());
        // `end` fails where another value follows, and consumes nothing of it.
        while read.is_ok() && json.end().is_err() {
            read = Wrapper(&mut reading).deserialize(&mut json);
        }
        let more = match read {
            Err(error) if error.is_io() => Err(error.into()),
            read => {
                reading.traces.extend(read.err().map(|error| Err(locate(&error, reading.line))));
                values.advance()
            }
        };
        match more {
            Ok(true) => {}
            Ok(false) => return reading.traces,
            Err(error) => {
                reading.push(Err(error.into()), None);
                return reading.traces;
            }
        }
    }
}

fn locate(error: &serde_json::Error, first_line: u64) -> Error {
    let (line, column, message) = (error.line() as u64, error.column() as u64, error.to_string());
    let message = message.trim_end_matches(&format!(" at line {line} column {column}"));
    let cause = if error.is_eof() { Error::Truncated } else { Error::Foreign(message.into()) };
    let line = first_line + line.saturating_sub(1);
    Error::Record { line, column: column.max(1), hash: None, cause: Box::new(cause) }
}

struct Reading<'r> {
    roots: &'r [Frame<'r>],
    limits: Limits,
    /// Where the current value starts.
    line: u64,
    traces: Vec<Result<Trace, Error>>,
}

impl Reading<'_> {
    fn push(&mut self, trace: Result<Trace, Error>, hash: Option<B256>) {
        let located =
            |cause| Error::Record { line: self.line, column: 1, hash, cause: Box::new(cause) };
        self.traces.push(trace.map_err(located));
    }
}

#[derive(Deserialize)]
struct Step {
    pc: u32,
    #[serde(deserialize_with = "opcode")]
    op: u8,
    depth: usize,
    /// Its top is last.
    stack: Option<Vec<Word>>,
    #[serde(default, deserialize_with = "memory")]
    memory: Option<Vec<u8>>,
    #[serde(default, rename = "error", deserialize_with = "failure")]
    failure: Option<Failure>,
}

impl Step {
    fn word(&self, from_top: usize) -> Option<U256> {
        self.stack.as_ref()?.iter().nth_back(from_top).map(|word| word.0)
    }

    fn address(&self, from_top: usize) -> Option<Address> {
        self.word(from_top).map(|word| Address::from_word(word.into()))
    }
}

/// Hex, with `0x` or without.
struct Word(U256);

impl<'de> Deserialize<'de> for Word {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_str(Text("a word in hex", |text: &str| {
            let (digits, mut padded) = (text.trim_start_matches("0x"), [b'0'; 64]);
            padded[64_usize.checked_sub(digits.len())?..].copy_from_slice(digits.as_bytes());
            hex::decode_to_array::<_, 32>(padded).ok().map(|bytes| Self(U256::from_be_bytes(bytes)))
        }))
    }
}

fn opcode<'de, D: Deserializer<'de>>(json: D) -> Result<u8, D::Error> {
    json.deserialize_str(Text("an opcode's name", |name: &str| Some(opcodes::named(name))))
}

fn memory<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Vec<u8>>, D::Error> {
    Ok(Option::<Vec<Word>>::deserialize(json)?
        .map(|words| words.iter().flat_map(|word| word.0.to_be_bytes::<32>()).collect()))
}

fn failure<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Failure>, D::Error> {
    let error = serde_json::Value::deserialize(json)?;
    Ok((!error.is_null() && error != "")
        .then(|| Failure::from_message(error.to_string().as_bytes())))
}

/// Parses a string without keeping it.
struct Text<F>(&'static str, F);

impl<T, F: FnOnce(&str) -> Option<T>> Visitor<'_> for Text<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.1(text).ok_or_else(|| E::custom(format_args!("expected {}", self.0)))
    }
}

/// A transaction's result, or any list or envelope of them.
struct Wrapper<'a, 'r>(&'a mut Reading<'r>);

impl<'de> DeserializeSeed<'de> for Wrapper<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Wrapper<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("struct logs")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.0.push(Err(Error::Null), None);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Wrapper(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let (start, mut hash, mut failed, mut machine, mut wraps) =
            (self.0.traces.len(), None::<B256>, false, None, false);
        while let Some(key) = fields.next_key::<String>()? {
            match key.as_str() {
                "txHash" => hash = fields.next_value()?,
                "failed" => failed = fields.next_value()?,
                "error" => {
                    let error = fields.next_value::<Option<_>>()?.map(super::document::node_error);
                    machine = error.map(Err).or(machine);
                }
                "result" => wraps = fields.next_value_seed(Wrapper(self.0)).map(|()| true)?,
                "structLogs" => {
                    let fresh = Machine::new(self.0.roots.get(start).copied(), self.0.limits);
                    machine = Some(fields.next_value_seed(Steps(fresh))?);
                }
                _ => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        match (machine, &mut self.0.traces[start..]) {
            (Some(machine), _) => {
                // An error may come with a null result.
                self.0.traces.truncate(start);
                self.0.push(machine.and_then(|machine| machine.finish(hash, failed)), hash);
            }
            (None, [Ok(trace)]) => trace.tx.hash = hash.or(trace.tx.hash),
            (None, _) if wraps => {}
            (None, _) => self.0.push(Err(Error::UnknownFormat), hash),
        }
        Ok(())
    }
}

/// A list of steps. After a fault it is read to its end, so that the next transaction is not lost.
struct Steps(Result<Machine, Error>);

impl<'de> DeserializeSeed<'de> for Steps {
    type Value = Result<Machine, Error>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Steps {
    type Value = Result<Machine, Error>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of steps")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut steps: A) -> Result<Self::Value, A::Error> {
        let (mut machine, mut step) = (self.0, None);
        loop {
            let next = steps.next_element::<Step>()?;
            if let Ok(Err(error)) =
                machine.as_mut().map(|machine| machine.advance(step.as_ref(), next.as_ref()))
            {
                machine = Err(error);
            }
            step = next;
            if step.is_none() {
                return Ok(machine);
            }
        }
    }
}
