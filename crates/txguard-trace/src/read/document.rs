//! Recognising a JSON value's format, and the wrappers around traces: envelopes, records and lists.

use alloy_primitives::B256;

use super::{
    Foreign, Reader, block,
    call_tracer::{read_logs, read_system_transfers, read_tree},
    json::{Fault, Json, Parsed},
    parity,
};
use crate::{Error, Limit, Trace, TraceBuilder};

/// A transaction, or why it could not be read and its hash if known.
pub(super) type Item = Result<Trace, (Fault, Option<B256>)>;

/// A batch of replies, each of a block of replies, is the deepest wrapping in use.
const MAX_WRAPPERS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Frame,
    FlatEntry,
    /// txguard's record, or the result of `trace_replay*`.
    Record,
    Receipt,
    /// A JSON-RPC envelope, or one entry of a traced block.
    Reply,
    /// Several replies about one block.
    Block,
}

/// Finds an object's format from its first key that only one format has.
fn recognise(json: &Json<'_>) -> Parsed<Option<Format>> {
    let mut json = json.clone();
    let (mut fallback, mut has_chain) = (None, false);
    let mut next = json.first_key()?;
    while let Some(key) = next {
        match key {
            b"trace" | b"receipt" => return Ok(Some(Format::Record)),
            b"chainId" => has_chain = true,
            b"hash" if has_chain => return Ok(Some(Format::Record)),
            b"calls" | b"input" => return Ok(Some(Format::Frame)),
            b"action" | b"traceAddress" | b"subtraces" => return Ok(Some(Format::FlatEntry)),
            b"jsonrpc" => return Ok(Some(Format::Reply)),
            b"cumulativeGasUsed" => return Ok(Some(Format::Receipt)),
            b"callTracer" | b"flatCallTracer" | b"traceBlock" | b"receipts" => {
                return Ok(Some(Format::Block));
            }
            b"type"
                if json
                    .clone()
                    .string()
                    .is_ok_and(|name| crate::CallKind::from_name(name).is_some()) =>
            {
                fallback = Some(Format::Frame);
            }
            b"result" | b"error" => fallback = fallback.or(Some(Format::Reply)),
            b"logs" => fallback = fallback.or(Some(Format::Receipt)),
            _ => {}
        }
        json.skip()?;
        next = json.next_key()?;
    }
    Ok(fallback)
}

/// Reads JSON values into transactions. It is reused, for the sake of its buffers.
#[derive(Debug)]
pub(super) struct Parser {
    builder: TraceBuilder,
    receipt: TraceBuilder,
    pub(super) items: Vec<Item>,
    wrappers: usize,
    foreign: Option<Foreign>,
}

impl Parser {
    pub(super) fn new(Reader { limits, foreign }: Reader) -> Self {
        let [builder, receipt] = [(); 2].map(|()| TraceBuilder::new(limits));
        Self { builder, receipt, items: Vec::new(), wrappers: 0, foreign }
    }

    /// Reads one value onto `items`. A fault inside it becomes an item too, and reading goes on
    /// after the value; only where that cannot be found is an error returned.
    pub(super) fn value(&mut self, json: &mut Json<'_>) -> Parsed<()> {
        json.peek()?;
        let start = json.clone();
        self.wrappers += 1;
        let read = self.dispatch(json);
        self.wrappers -= 1;
        let Err(fault) = read else { return Ok(()) };
        if matches!(
            fault.0.1,
            Error::Truncated
                | Error::Syntax { .. }
                | Error::Limit { limit: Limit::Transactions, .. }
        ) {
            return Err(fault);
        }
        let hash = self.abandon();
        *json = start.clone();
        let text = json.raw()?;
        let foreign = self.foreign.filter(|_| matches!(fault.0.1, Error::UnknownFormat));
        match foreign.and_then(|read| read(text, *self.builder.limits())) {
            Some(traces) => traces.into_iter().try_for_each(|trace| {
                self.push(json, trace.map_err(|error| (start.fault(error), hash)))
            }),
            None => self.push(json, Err((fault, hash))),
        }
    }

    /// Drops the half-read transaction, and returns its hash.
    pub(super) fn abandon(&mut self) -> Option<B256> {
        let hash = self.builder.tx().hash.or(self.receipt.tx().hash);
        self.builder.clear();
        self.receipt.clear();
        hash
    }

    fn push(&mut self, json: &Json<'_>, item: Item) -> Parsed<()> {
        let room = self.builder.limits().check(Limit::Transactions, self.items.len() + 1);
        room.map(|()| self.items.push(item)).map_err(|error| json.fault(error))
    }

    fn finish(&mut self, json: &Json<'_>) -> Parsed<()> {
        let hash = self.builder.tx().hash;
        let item = self.builder.finish().map_err(|error| (json.fault(error), hash));
        self.push(json, item)
    }

    fn dispatch(&mut self, json: &mut Json<'_>) -> Parsed<()> {
        let format = match json.peek()? {
            _ if self.wrappers > MAX_WRAPPERS => None,
            b'{' => recognise(json)?,
            b'[' => return self.list(json),
            _ if json.clone().null()? => return Err(json.fault(Error::Null)),
            _ => None,
        };
        match format {
            Some(Format::Frame) => {
                read_tree(json, &mut self.builder).and_then(|()| self.finish(json))
            }
            Some(Format::Receipt) => {
                read_receipt(json, &mut self.builder).and_then(|()| self.finish(json))
            }
            Some(Format::Record) => self.record(json),
            Some(Format::Reply) => self.reply(json),
            Some(Format::Block) => block::read(self, json),
            Some(Format::FlatEntry) => {
                Err(json.fault(Error::Shape("a flat frame is not in a list")))
            }
            None => Err(json.fault(Error::UnknownFormat)),
        }
    }

    fn list(&mut self, json: &mut Json<'_>) -> Parsed<()> {
        let mut first = json.clone();
        let is_flat = first.first_item()?
            && first.peek()? == b'{'
            && recognise(&first)? == Some(Format::FlatEntry);
        if is_flat {
            let end = json.clone();
            return parity::read_groups(json, |group| {
                let hash = group.hash;
                match group.build(&mut self.builder) {
                    Ok(()) => self.finish(&end),
                    Err(fault) => {
                        self.abandon();
                        self.push(&end, Err((fault, hash)))
                    }
                }
            });
        }
        let start = self.items.len();
        json.list(|json| self.value(json))?;
        block::join_by_hash(&mut self.items, start);
        Ok(())
    }

    fn reply(&mut self, json: &mut Json<'_>) -> Parsed<()> {
        let start = self.items.len();
        let (mut hash, mut result, mut error) = (None, None, None);
        json.object(|json, key| {
            match key {
                b"txHash" | b"transactionHash" => hash = json.hash()?,
                b"error" if !json.clone().null()? => {
                    error = Some(json.clone().fault(node_error(json.value()?)))
                }
                b"result" if !json.clone().null()? => result = Some(self.value(json)?),
                _ => json.skip()?,
            }
            Ok(())
        })?;
        match (error, result, hash) {
            (Some(fault), ..) => {
                self.items.truncate(start);
                self.push(json, Err((fault, hash)))?;
            }
            (None, None, _) => self.push(json, Err((json.fault(Error::Null), hash)))?,
            // Polygon traces a state-sync transaction as an empty list.
            (None, _, Some(_)) if self.items.len() == start => self.finish(json)?,
            _ => {}
        }
        match self.items.get_mut(start..) {
            Some([Ok(trace)]) => trace.tx.hash = hash.or(trace.tx.hash),
            Some([Err((_, known))]) => *known = hash.or(*known),
            _ => {}
        }
        Ok(())
    }

    fn record(&mut self, json: &mut Json<'_>) -> Parsed<()> {
        let Self { builder, receipt, .. } = self;
        let (start, mut has_trace, mut has_receipt) = (json.clone(), false, false);
        json.object(|json, key| {
            has_trace |= key == b"trace";
            if json.null()? {
                return Ok(());
            }
            match key {
                b"chainId" => builder.tx().chain_id = json.u64()?,
                b"hash" | b"txHash" | b"transactionHash" => builder.tx().hash = json.hash()?,
                b"id" => builder.tx().id = json.value()?.as_str().map(Into::into),
                b"blockNumber" => builder.tx().block_number = json.u64()?,
                b"timestamp" => builder.tx().timestamp = json.u64()?,
                b"transactionIndex" => builder.tx().index = json.u64()?,
                b"nonce" => builder.tx().nonce = json.u64()?,
                b"systemTransfers" => read_system_transfers(json, builder)?,
                b"trace" if json.peek()? == b'[' => {
                    parity::read_groups(json, |group| group.build(builder))?
                }
                b"trace" => read_tree(json, builder)?,
                b"receipt" => {
                    has_receipt = true;
                    read_receipt(json, receipt)?;
                }
                _ => json.skip()?,
            }
            Ok(())
        })?;
        if !has_trace && !has_receipt {
            return Err(start.fault(Error::UnknownFormat));
        }
        let hash = builder.tx().hash;
        let mut trace = builder.finish();
        if has_receipt {
            trace = receipt.finish().and_then(|receipt| {
                trace.and_then(|mut trace| trace.join_receipt(&receipt).map(|()| trace))
            });
        }
        self.push(json, trace.map_err(|error| (json.fault(error), hash)))
    }
}

fn read_receipt(json: &mut Json<'_>, builder: &mut TraceBuilder) -> Parsed<()> {
    json.object(|json, key| {
        match key {
            b"logs" => read_logs(json, builder)?,
            b"transactionHash" => builder.tx().hash = json.hash()?,
            b"blockNumber" => builder.tx().block_number = json.u64()?,
            b"transactionIndex" => builder.tx().index = json.u64()?,
            b"from" => builder.tx().sender = json.address()?,
            // web3.js saves it as a boolean, and viem as a word.
            b"status" => {
                builder.tx().success = match json.clone().u64() {
                    Ok(status) => json.skip().map(|()| status.map(|status| status != 0))?,
                    Err(_) => {
                        json.value().map(|status| Some(status == true || status == "success"))?
                    }
                }
            }
            _ => json.skip()?,
        }
        Ok(())
    })
}

pub(super) fn node_error(error: serde_json::Value) -> Error {
    let message = error.get("message").unwrap_or(&error);
    let message = message.as_str().map_or_else(|| message.to_string(), str::to_owned);
    Error::Node { code: error["code"].as_i64(), message: message.chars().take(500).collect() }
}
