//! Joining what a node says of one block in several replies: header, traces and receipts.

use alloy_primitives::{Address, B256, U256};
use foldhash::HashMap;

use super::{
    document::{Item, Parser},
    json::{Json, Parsed},
};
use crate::{Error, SystemTransfer, Trace};

/// What `eth_getBlockByNumber` says of a transaction.
#[derive(Default)]
struct Listed {
    hash: Option<B256>,
    from: Option<Address>,
    nonce: Option<u64>,
    /// An OP-stack deposit's mint.
    mint: Option<U256>,
}

#[derive(Default)]
struct Header {
    chain_id: Option<u64>,
    number: Option<u64>,
    timestamp: Option<u64>,
    transactions: Vec<Listed>,
}

/// Reads `{chainId, block, receipts, callTracer | flatCallTracer | traceBlock}`.
pub(super) fn read(parser: &mut Parser, json: &mut Json<'_>) -> Parsed<()> {
    let mut header = Header::default();
    let (mut nested, mut flat, mut receipts) = (None, None, None);
    json.object(|json, key| {
        if json.null()? {
            return Ok(());
        }
        match key {
            b"chainId" => header.chain_id = json.u64()?,
            b"number" => header.number = json.u64()?,
            b"block" => header.read(json)?,
            b"callTracer" => nested = Some(json.defer()?),
            b"flatCallTracer" | b"traceBlock" => flat = Some(json.defer()?),
            b"receipts" => receipts = Some(json.defer()?),
            _ => json.skip()?,
        }
        Ok(())
    })?;

    let start = parser.items.len();
    nested.or(flat).map_or(Ok(()), |mut traces| parser.value(&mut traces))?;
    let middle = parser.items.len();
    receipts.map_or(Ok(()), |mut receipts| parser.value(&mut receipts))?;
    let (traces, receipts) = parser.items[start..].split_at_mut(middle - start);

    if header.transactions.is_empty() {
        header.transactions = receipts.iter().map(Listed::from_receipt).collect();
    }
    if !header.name(traces) {
        let unmatched = Error::Shape("the traces do not match the block's transactions");
        parser.items.truncate(middle);
        return Err(json.fault(unmatched));
    }
    join_by_hash(&mut parser.items, start);
    header.describe(&mut parser.items[start..]);
    Ok(())
}

impl Listed {
    fn from_receipt(receipt: &Item) -> Self {
        match receipt {
            Ok(receipt) => {
                Self { hash: receipt.tx.hash, from: receipt.tx.sender, ..Self::default() }
            }
            Err((_, hash)) => Self { hash: *hash, ..Self::default() },
        }
    }
}

impl Header {
    fn read(&mut self, json: &mut Json<'_>) -> Parsed<()> {
        json.object(|json, key| {
            match key {
                b"number" => self.number = json.u64()?,
                b"timestamp" => self.timestamp = json.u64()?,
                b"transactions" => {
                    json.list(|json| read_listed(json).map(|tx| self.transactions.push(tx)))?
                }
                _ => json.skip()?,
            }
            Ok(())
        })
    }

    /// Gives hashes, by position, to traces from nodes too old to send them. Returns false if
    /// the positions cannot be trusted.
    fn name(&mut self, traces: &mut [Item]) -> bool {
        let unnamed = |item: &Item| item.as_ref().is_ok_and(|trace| trace.tx.hash.is_none());
        if self.transactions.is_empty() || !traces.iter().any(unnamed) {
            return true;
        }
        // Polygon lists a state sync last, from address zero, and may not trace it.
        let traced = match self.transactions.split_last() {
            Some((last, rest))
                if rest.len() == traces.len() && last.from == Some(Address::ZERO) =>
            {
                rest
            }
            _ => &self.transactions,
        };
        let agrees = |(item, listed): (&Item, &Listed)| {
            let sender = item.as_ref().ok().and_then(|trace| trace.tx.sender);
            sender.zip(listed.from).is_none_or(|(a, b)| a == b)
        };
        if traced.len() != traces.len() || !traces.iter().zip(traced).all(agrees) {
            return false;
        }
        for (item, listed) in traces.iter_mut().zip(traced) {
            let hash = item.as_mut().map_or_else(|(_, hash)| hash, |trace| &mut trace.tx.hash);
            *hash = hash.or(listed.hash);
        }
        true
    }

    fn describe(&self, items: &mut [Item]) {
        let listed: HashMap<_, _> =
            (0..).zip(&self.transactions).map(|(i, tx)| (tx.hash, (i, tx))).collect();
        for Trace { tx, .. } in items.iter_mut().flatten() {
            tx.chain_id = tx.chain_id.or(self.chain_id);
            tx.block_number = tx.block_number.or(self.number);
            tx.timestamp = tx.timestamp.or(self.timestamp);
            let Some(&(index, listed)) = listed.get(&tx.hash) else { continue };
            (tx.index, tx.nonce) = (tx.index.or(Some(index)), tx.nonce.or(listed.nonce));
            if let Some((to, amount)) = listed.from.zip(listed.mint.filter(|mint| !mint.is_zero()))
            {
                tx.system_transfers.push(SystemTransfer { from: Address::ZERO, to, amount });
            }
        }
    }
}

fn read_listed(json: &mut Json<'_>) -> Parsed<Listed> {
    let mut tx = Listed::default();
    if json.peek()? != b'{' {
        return json.hash().map(|hash| Listed { hash, ..tx });
    }
    json.object(|json, key| {
        match key {
            b"hash" => tx.hash = json.hash()?,
            b"from" => tx.from = json.address()?,
            // zkSync's nonces can pass 64 bits.
            b"nonce" => tx.nonce = json.uint()?.and_then(|nonce| nonce.try_into().ok()),
            b"mint" => tx.mint = json.uint()?,
            _ => json.skip()?,
        }
        Ok(())
    })?;
    Ok(tx)
}

/// Folds each receipt in `items[start..]` into the trace with its hash. A receipt without a trace
/// stays, as a transaction of which only the logs are known.
pub(super) fn join_by_hash(items: &mut Vec<Item>, start: usize) {
    let is_receipt = |item: &Item| {
        item.as_ref().is_ok_and(|trace| trace.frames.is_empty() && trace.coverage.logs)
    };
    if !items[start..].iter().any(is_receipt) || items[start..].iter().all(is_receipt) {
        return;
    }
    let (receipts, mut traces): (Vec<_>, Vec<_>) = items.drain(start..).partition(is_receipt);
    if let ([Ok(trace)], [Ok(receipt)]) = (&mut traces[..], &receipts[..]) {
        trace.pair_with(receipt);
    }
    let hash = |item: &Item| item.as_ref().map_or_else(|(_, hash)| *hash, |trace| trace.tx.hash);
    let places: HashMap<_, _> =
        traces.iter().enumerate().filter_map(|(i, item)| Some((hash(item)?, i))).collect();
    for receipt in receipts.into_iter().flatten() {
        let joined = match receipt
            .tx
            .hash
            .and_then(|hash| places.get(&hash))
            .map(|&place| &mut traces[place])
        {
            Some(Ok(trace)) => trace.join_receipt(&receipt).is_ok(),
            Some(Err(_)) => true,
            None => false,
        };
        if !joined {
            traces.push(Ok(receipt));
        }
    }
    items.append(&mut traces);
}
