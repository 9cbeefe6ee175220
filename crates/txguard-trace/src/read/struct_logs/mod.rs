//! Geth's default tracer, which lists every step. Its JSON is shallow but can pass a gigabyte, so
//! serde_json streams it.

mod machine;
mod opcodes;

use std::{fmt, io::BufRead};

use alloy_primitives::{Address, B256, U256, hex};
use serde::{
    Deserialize,
    de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use self::machine::Machine;
use crate::{Error, Failure, Frame, Limits, Trace};

/// Reads struct logs from a stream of any length, holding two steps at a time: those of one
/// transaction or a block, bare or in an envelope.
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
    let mut reading = Reading { roots, limits, traces: Vec::new() };
    let mut json = serde_json::Deserializer::from_reader(text);
    // `end` fails where another value follows, and consumes nothing of it.
    while json.end().is_err() {
        if let Err(error) = Wrapper(&mut reading).deserialize(&mut json) {
            let (line, column) = (error.line() as u64, error.column() as u64);
            let cause =
                if error.is_eof() { Error::Truncated } else { Error::Foreign(error.into()) };
            reading.traces.push(Err(Error::Record {
                line,
                column,
                hash: None,
                cause: Box::new(cause),
            }));
            break;
        }
    }
    reading.traces
}

struct Reading<'r> {
    roots: &'r [Frame<'r>],
    limits: Limits,
    traces: Vec<Result<Trace, Error>>,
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
                "error" => machine = Some(Err(super::document::node_error(fields.next_value()?))),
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
                self.0.traces.push(machine.and_then(|machine| machine.finish(hash, failed)))
            }
            (None, [Ok(trace)]) => trace.tx.hash = hash.or(trace.tx.hash),
            (None, _) => self.0.traces.extend((!wraps).then_some(Err(Error::UnknownFormat))),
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
