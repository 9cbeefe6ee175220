//! Parity's flat lists, as `trace_*` and geth's flatCallTracer return them.

use alloy_primitives::{Address, B256};

use super::{
    call_tracer::{read_failure, read_kind, read_system_transfers},
    json::{Json, Parsed},
};
use crate::{CallKind, Error, Limit, TraceBuilder};

/// One item of a flat list. Its hex is decoded only once its transaction is whole, so that a
/// bad field costs that transaction alone.
struct Entry<'a> {
    start: Json<'a>,
    path: Vec<u64>,
}

/// The entries of one transaction, in any order.
#[derive(Default)]
pub(super) struct Group<'a> {
    entries: Vec<Entry<'a>>,
    pub(super) hash: Option<B256>,
    index: Option<u64>,
    has_root: bool,
}

/// Reads a flat list and calls `each` with every transaction in it.
pub(super) fn read_groups<'a>(
    json: &mut Json<'a>,
    mut each: impl FnMut(Group<'a>) -> Parsed<()>,
) -> Parsed<()> {
    let mut group = Group::default();
    json.list(|json| {
        let mut entry = Entry { start: json.clone(), path: Vec::new() };
        let (mut hash, mut index, mut is_reward) = (None, None, false);
        json.object(|json, key| {
            match key {
                b"traceAddress" => {
                    json.list(|json| json.u64().map(|step| entry.path.extend(step)))?
                }
                // A bad one is reported when the transaction is built.
                b"transactionHash" => hash = json.defer()?.hash().unwrap_or(None),
                b"transactionPosition" => index = json.defer()?.u64().unwrap_or(None),
                b"type" => is_reward = json.defer()?.string().is_ok_and(|kind| kind == b"reward"),
                _ => json.skip()?,
            }
            Ok(())
        })?;
        if is_reward {
            return Ok(());
        }
        let is_root = entry.path.is_empty();
        if differ(group.hash, hash) || differ(group.index, index) || (is_root && group.has_root) {
            each(std::mem::take(&mut group))?;
        }
        (group.hash, group.index) = (group.hash.or(hash), group.index.or(index));
        group.has_root |= is_root;
        group.entries.push(entry);
        Ok(())
    })?;
    if group.entries.is_empty() { Ok(()) } else { each(group) }
}

fn differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a != b)
}

impl Group<'_> {
    pub(super) fn build(mut self, builder: &mut TraceBuilder) -> Parsed<()> {
        self.entries.sort_by(|a, b| a.path.cmp(&b.path));
        let mut previous: Option<Vec<u64>> = None;
        for Entry { start: mut json, path } in self.entries {
            let mut enter = || {
                builder.limits().check(Limit::Depth, path.len().saturating_sub(1))?;
                let open = previous.as_ref().map_or(0, |previous| previous.len() + 1);
                let follows = match (&previous, path.split_last()) {
                    (Some(previous), Some((_, parent))) => {
                        previous.starts_with(parent) && *previous != path
                    }
                    (previous, child) => previous.is_none() && child.is_none(),
                };
                if !follows {
                    return Err(Error::Shape("a `traceAddress` is repeated or has no parent"));
                }
                (path.len()..open).try_for_each(|_| builder.exit().map(drop))?;
                builder.enter(CallKind::Call).map(drop)
            };
            enter().map_err(|error| json.fault(error))?;
            read_entry(&mut json, builder)?;
            previous = Some(path);
        }
        Ok(())
    }
}

fn read_entry(json: &mut Json<'_>, builder: &mut TraceBuilder) -> Parsed<()> {
    // `action` refines `type`, and either may come first.
    let (mut kind, mut exact_kind, mut created, mut has_action) = (None, None, None, false);
    json.object(|json, key| {
        match key {
            b"type" => kind = Some(read_kind(json)?),
            b"action" => {
                has_action = true;
                exact_kind = read_action(json, builder)?;
            }
            b"result" if !json.clone().null()? => created = read_result(json, builder)?,
            b"error" => {
                let failure = read_failure(json)?;
                builder.frame().map_err(|error| json.fault(error))?.fail(failure);
            }
            b"blockNumber" => builder.tx().block_number = json.u64()?.or(builder.tx().block_number),
            b"transactionHash" => builder.tx().hash = json.hash()?.or(builder.tx().hash),
            b"transactionPosition" => builder.tx().index = json.u64()?.or(builder.tx().index),
            b"beforeEVMTransfers" | b"afterEVMTransfers" => read_system_transfers(json, builder)?,
            _ => json.skip()?,
        }
        Ok(())
    })?;
    let kind = exact_kind.or(kind).filter(|_| has_action);
    let kind =
        kind.ok_or_else(|| json.fault(Error::Shape("a frame has no `type` or no `action`")))?;
    let mut frame = builder.frame().map_err(|error| json.fault(error))?;
    // Geth may give a call's result an `address` too, of zero.
    if frame.kind(kind).is_create() {
        frame.to(created);
    }
    Ok(())
}

fn read_action(json: &mut Json<'_>, builder: &mut TraceBuilder) -> Parsed<Option<CallKind>> {
    let mut frame = builder.frame().map_err(|error| json.fault(error))?;
    let mut kind = None;
    json.object(|json, key| {
        if json.null()? {
            return Ok(());
        }
        match key {
            b"from" | b"address" => frame.from(json.address()?),
            b"to" | b"refundAddress" => frame.to(json.address()?),
            b"value" | b"balance" => frame.value(json.uint()?),
            b"gas" => frame.gas(json.u64()?),
            b"input" | b"init" => frame.input_with(|bytes| json.bytes(bytes))?,
            // Parity's own "none" leaves the kind to `type`.
            b"callType" | b"creationMethod" => {
                return json.string().map(|name| kind = CallKind::from_name(name).or(kind));
            }
            _ => return json.skip(),
        };
        Ok(())
    })?;
    Ok(kind)
}

/// Returns the address of a new contract.
fn read_result(json: &mut Json<'_>, builder: &mut TraceBuilder) -> Parsed<Option<Address>> {
    let mut created = None;
    let mut frame = builder.frame().map_err(|error| json.fault(error))?;
    json.object(|json, key| {
        if json.null()? {
            return Ok(());
        }
        match key {
            b"gasUsed" => frame.gas_used(json.u64()?),
            b"address" => return json.address().map(|address| created = address),
            b"output" | b"code" => frame.output_with(|bytes| json.bytes(bytes))?,
            _ => return json.skip(),
        };
        Ok(())
    })?;
    Ok(created)
}
