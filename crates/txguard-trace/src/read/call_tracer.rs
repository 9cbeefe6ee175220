//! Geth's callTracer and the old JavaScript tracer, and the logs that they share with receipts.

use super::json::{Json, Parsed};
use crate::{CallKind, Error, Failure, SystemTransfer, TraceBuilder, log::LogData, trace::Span};

/// Reads a frame and all below it. The open frames are the builder's, not the call stack's.
pub(super) fn read_tree(json: &mut Json<'_>, builder: &mut TraceBuilder) -> Parsed<()> {
    // The frames from the root down to each of these have no `type` yet.
    let mut untyped = Untyped::default();
    let mut key = enter(json, builder, &mut untyped)?;
    loop {
        match key {
            Some(b"calls") => {
                let any = !json.null()? && json.first_item()?;
                key = if any { enter(json, builder, &mut untyped)? } else { json.next_key()? };
            }
            Some(name) => {
                if name == b"type" {
                    untyped.found();
                }
                read_field(json, builder, name)?;
                key = json.next_key()?;
            }
            None => {
                if !untyped.leave() {
                    return Err(json.fault(Error::Shape("a frame has no `type`")));
                }
                builder.exit().map_err(|error| json.fault(error))?;
                if untyped.depth == 0 {
                    return Ok(());
                }
                key = if json.next_item()? {
                    enter(json, builder, &mut untyped)?
                } else {
                    json.next_key()?
                };
            }
        }
    }
}

/// Tracks which open frames still lack a `type`, which geth writes after a frame's calls.
#[derive(Default)]
struct Untyped {
    depth: usize,
    current: bool,
    ancestors: Vec<usize>,
}

impl Untyped {
    fn enter(&mut self) {
        if self.current {
            self.ancestors.push(self.depth);
        }
        self.depth += 1;
        self.current = true;
    }

    fn found(&mut self) {
        self.current = false;
    }

    /// Returns whether the frame that ends had its type.
    fn leave(&mut self) -> bool {
        self.depth -= 1;
        let parent = self.ancestors.pop_if(|depth| *depth == self.depth).is_some();
        !std::mem::replace(&mut self.current, parent)
    }
}

fn enter<'a>(
    json: &mut Json<'a>,
    builder: &mut TraceBuilder,
    untyped: &mut Untyped,
) -> Parsed<Option<&'a [u8]>> {
    builder.enter(CallKind::Call).map_err(|error| json.fault(error))?;
    untyped.enter();
    json.first_key()
}

fn read_field(json: &mut Json<'_>, builder: &mut TraceBuilder, key: &[u8]) -> Parsed<()> {
    let mut frame = builder.frame().map_err(|error| json.fault(error))?;
    match key {
        b"type" => frame.kind(read_kind(json)?),
        b"from" => frame.from(json.address()?),
        b"to" => frame.to(json.address()?),
        b"value" => frame.value(json.uint()?),
        b"gas" => frame.gas(json.u64()?),
        b"gasUsed" => frame.gas_used(json.u64()?),
        b"input" => frame.input_with(|bytes| json.bytes(bytes))?,
        b"output" => frame.output_with(|bytes| json.bytes(bytes))?,
        b"error" => frame.fail(read_failure(json)?),
        b"logs" => return read_logs(json, builder),
        b"beforeEVMTransfers" | b"afterEVMTransfers" => {
            return read_system_transfers(json, builder);
        }
        _ => return json.skip(),
    };
    Ok(())
}

pub(super) fn read_kind(json: &mut Json<'_>) -> Parsed<CallKind> {
    let start = json.clone();
    CallKind::from_name(json.string()?).ok_or_else(|| start.expected("a kind of call"))
}

pub(super) fn read_failure(json: &mut Json<'_>) -> Parsed<Option<Failure>> {
    let message = if json.null()? { b"" } else { json.string()? };
    Ok((!message.is_empty()).then(|| Failure::from_message(message)))
}

/// Reads a list of logs into the open frame or, with none open, as a receipt's.
pub(super) fn read_logs(json: &mut Json<'_>, builder: &mut TraceBuilder) -> Parsed<()> {
    if json.null()? {
        return Ok(());
    }
    builder.records_logs();
    json.list(|json| {
        let (mut log, mut position) = (LogData::default(), None);
        let bytes = &mut builder.trace.bytes;
        json.object(|json, key| {
            match key {
                b"address" => log.address = json.address()?,
                b"data" => log.data = json.bytes(bytes)?,
                b"position" => position = json.u64()?,
                b"topics" => {
                    let start = bytes.len() as u32;
                    json.list(|json| {
                        json.hash()
                            .map(|topic| bytes.extend_from_slice(&topic.unwrap_or_default().0))
                    })?;
                    log.topics = Span { start, end: bytes.len() as u32 };
                }
                _ => json.skip()?,
            }
            Ok(())
        })?;
        builder.push_log_at(position, log).map_err(|error| json.fault(error))
    })
}

/// Reads Arbitrum's `{purpose, from, to, value}` lists. Fees are left out, as on every chain.
pub(super) fn read_system_transfers(json: &mut Json<'_>, builder: &mut TraceBuilder) -> Parsed<()> {
    const FEES: [&[u8]; 6] =
        [b"feePayment", b"feeCollection", b"gasRefund", b"undoRefund", b"prepaid", b"tip"];
    json.list(|json| {
        let (mut from, mut to, mut amount, mut is_fee) = (None, None, None, false);
        json.object(|json, key| {
            match key {
                b"from" => from = json.address()?,
                b"to" => to = json.address()?,
                b"value" => amount = json.uint()?,
                b"purpose" => is_fee = FEES.contains(&json.string()?),
                _ => json.skip()?,
            }
            Ok(())
        })?;
        if let Some(amount) = amount.filter(|amount| !is_fee && !amount.is_zero()) {
            let (from, to) = (from.unwrap_or_default(), to.unwrap_or_default());
            builder.tx().system_transfers.push(SystemTransfer { from, to, amount });
        }
        Ok(())
    })
}
