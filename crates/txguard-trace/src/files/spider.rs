//! BlockchainSpider's folders of CSV files, which the papers' own code reads.

use std::{path::Path, str::FromStr};

use alloy_primitives::{Address, B256, Bytes};
use foldhash::HashMap;

use super::{Row, Table};
use crate::{CallKind, Error, Limits, Trace, TraceBuilder};

/// The file that makes a folder BlockchainSpider's.
pub(super) const TRANSACTIONS: &str = "TransactionItem.csv";
const HASH: &str = "transaction_hash";

/// One transaction. Rows of different ones interleave, so all are built at once.
struct Pending {
    calls: TraceBuilder,
    /// The depth of the last frame, and of the first below the root.
    depths: Option<(usize, usize)>,
    logs: Vec<(Option<u64>, Address, Vec<B256>, Bytes)>,
    error: Option<Error>,
}

/// Reads a folder, in the order of its transactions' file.
pub(super) fn read(folder: &Path, limits: Limits) -> Result<Vec<Result<Trace, Error>>, Error> {
    let (mut all, mut places) = (Vec::<Pending>::new(), HashMap::default());
    // Returns whether the file exists. A bad row spoils only its transaction.
    let mut each_row =
        |file: &str, needed: &[&str], read: fn(&mut Pending, Row<'_>) -> Result<(), Error>| {
            let path = folder.join(file);
            if !path.exists() {
                return Ok(false);
            }
            let mut rows = || {
                let mut table = Table::open(&path, needed)?;
                while let Some(row) = table.next_row()? {
                    let hash: B256 = row.parse(HASH, "a hash", |text| text.parse().ok())?;
                    if file == TRANSACTIONS && *places.entry(hash).or_insert(all.len()) == all.len()
                    {
                        all.push(Pending {
                            calls: TraceBuilder::new(limits),
                            depths: None,
                            logs: Vec::new(),
                            error: None,
                        });
                    }
                    if let Some(tx) = places
                        .get(&hash)
                        .map(|&place| &mut all[place])
                        .filter(|tx| tx.error.is_none())
                    {
                        let located = |cause| Error::Record {
                            line: row.line(),
                            column: 1,
                            hash: Some(hash),
                            cause: Box::new(cause),
                        };
                        tx.error = read(tx, row).err().map(|error| located(error).in_file(&path));
                    }
                }
                Ok(true)
            };
            rows().map_err(|error: Error| error.in_file(&path))
        };
    each_row(
        TRANSACTIONS,
        &[HASH, "address_from", "address_to", "input", "value"],
        Pending::transaction,
    )?;
    each_row("TransactionReceiptItem.csv", &[HASH, "is_error"], Pending::receipt)?;
    let has_calls = each_row("TraceItem.csv", &[HASH, "trace_id", "trace_type"], Pending::call)?;
    let has_logs =
        each_row("EventLogItem.csv", &[HASH, "address", "topics", "data"], Pending::log)?;
    Ok(all.into_iter().map(|tx| tx.finish(limits, has_calls, has_logs)).collect())
}

/// A cell that is empty, or -1, where the crawler lacked the value.
fn cell<T: FromStr>(
    row: Row<'_>,
    column: &'static str,
    expected: &'static str,
) -> Result<Option<T>, Error> {
    if row.text(column) == "-1" {
        Ok(None)
    } else {
        row.optional(column, expected, |text| text.parse().ok())
    }
}

impl Pending {
    fn transaction(&mut self, row: Row<'_>) -> Result<(), Error> {
        let tx = self.calls.tx();
        // A crawl that was resumed repeats rows.
        if std::mem::replace(&mut tx.hash, cell(row, HASH, "a hash")?).is_some() {
            return Ok(());
        }
        tx.block_number = cell(row, "block_number", "a number")?;
        tx.timestamp = cell(row, "timestamp", "a number")?;
        tx.index = cell(row, "transaction_index", "a number")?;
        tx.nonce = cell(row, "nonce", "a number")?;
        self.enter(
            row,
            if row.text("address_to").is_empty() { CallKind::Create } else { CallKind::Call },
        )
    }

    fn receipt(&mut self, row: Row<'_>) -> Result<(), Error> {
        self.calls.tx().success = Some(!row.text("is_error").eq_ignore_ascii_case("true"));
        if let Some(created) = cell::<Address>(row, "created_contract", "an address")? {
            self.calls.frame()?.to(created);
        }
        Ok(())
    }

    /// Calls come in execution order, and `trace_id` starts with the depth.
    fn call(&mut self, row: Row<'_>) -> Result<(), Error> {
        let depth: usize =
            row.parse("trace_id", "a depth and an index", |id| id.split('_').next()?.parse().ok())?;
        match self.depths {
            Some((last, first)) if depth < first || depth.saturating_sub(last) > 1 => {
                return Err(Error::Shape("a `trace_id` has no parent"));
            }
            Some((last, _)) => (depth..=last).try_for_each(|_| self.calls.exit().map(drop))?,
            None => {}
        }
        self.depths = Some((depth, self.depths.map_or(depth, |(_, first)| first)));
        self.enter(
            row,
            row.parse("trace_type", "a kind of call", |name| CallKind::from_name(name.as_bytes()))?,
        )
    }

    fn enter(&mut self, row: Row<'_>, kind: CallKind) -> Result<(), Error> {
        let data = |column| cell::<Bytes>(row, column, "hex data").map(Option::unwrap_or_default);
        self.calls
            .enter(kind)?
            .from(cell::<Address>(row, "address_from", "an address")?)
            .to(cell::<Address>(row, "address_to", "an address")?)
            .value(cell::<crate::U256>(row, "value", "a whole number")?)
            .gas(cell::<u64>(row, "gas", "a number")?)
            .gas_used(cell::<u64>(row, "gas_used", "a number")?)
            .input(&data("input")?)
            .output(&data("output")?);
        Ok(())
    }

    fn log(&mut self, row: Row<'_>) -> Result<(), Error> {
        let topics = row.parse("topics", "a list of hashes", |list| {
            list.split(['[', ']', ',', ' ', '\'', '"'])
                .filter(|word| !word.is_empty())
                .map(|word| word.parse().ok())
                .collect()
        })?;
        let address = row.parse("address", "an address", |text| text.parse().ok())?;
        self.logs.push((
            cell(row, "log_index", "a number")?,
            address,
            topics,
            cell(row, "data", "hex data")?.unwrap_or_default(),
        ));
        Ok(())
    }

    fn finish(mut self, limits: Limits, has_calls: bool, has_logs: bool) -> Result<Trace, Error> {
        self.error.map_or(Ok(()), Err)?;
        let (calls, mut receipt) = (self.calls.finish()?, TraceBuilder::new(limits));
        *receipt.tx() = calls.tx.clone();
        if has_logs {
            receipt.records_logs();
        }
        self.logs.sort_by_key(|log| log.0);
        self.logs
            .iter()
            .try_for_each(|(_, address, topics, data)| receipt.log(*address, topics, data))?;
        let receipt = receipt.finish()?;
        // A crawl without traces must not pass for transactions that made no calls.
        let mut trace = if has_calls { calls } else { receipt.clone() };
        trace.join_receipt(&receipt).map(|()| trace)
    }
}
