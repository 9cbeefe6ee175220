//! The traces of a selection, for a command that only adds them up.

use anyhow::{Context, Result};
use futures_util::{StreamExt, stream};
use txguard::{Trace, trace::Limits};

use super::{Connection, Selection};
use crate::io::{complain, counting};

/// Hands each trace to `take`, and returns whether every transaction had one.
pub(crate) fn each_trace(
    connection: &Connection,
    selection: &Selection,
    limits: Limits,
    mut take: impl FnMut(Trace),
) -> Result<bool> {
    connection.run(limits, async |node| {
        let (blocks, hashes) = (selection.mined_blocks(&node).await?, &selection.hashes);
        let bar = counting(selection.count());
        let (at_once, mut complete) = (connection.concurrency.max(1), true);
        let blocks = stream::iter(blocks.into_iter().flatten()).map(async |number| {
            Ok(node.block(number).await.with_context(|| format!("block {number}"))?.traces)
        });
        let singles = stream::iter(hashes)
            .map(async |&hash| anyhow::Ok(vec![(hash, node.transaction(hash).await)]));
        let mut batches = blocks.buffered(at_once).chain(singles.buffered(at_once));
        while let Some(batch) = batches.next().await {
            for (hash, trace) in batch? {
                if let Err(error) = trace.map(&mut take) {
                    bar.suspend(|| complain(format_args!("{hash}: {error}")));
                    complete = false;
                }
            }
            bar.inc(1);
        }
        bar.finish_and_clear();
        Ok(complete)
    })
}
