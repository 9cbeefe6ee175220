//! `txguard scan --rpc`.

use anyhow::{Result, ensure};
use futures_util::{StreamExt, stream};
use txguard::{
    Verdict,
    rpc::{Follower, Node},
};

use super::{
    printer::{Place, Printer},
    progress_file::Progress,
};
use crate::{
    Status,
    io::{counting, say},
    scan::{Scan, summary},
};

pub(crate) fn scan(command: &Scan) -> Result<Status> {
    let (scanner, limits) = command.detection.scanner()?;
    command.connection.run(limits, async |node| {
        let bar = counting(command.selection.count());
        let mut printer = Printer::new(scanner, command.json, Verdict::Benign, bar);
        let printed = print_all(command, &node, &mut printer).await;
        printer.bar.finish_and_clear();
        if printed.is_ok() && !command.json {
            say(summary(printer.counts));
        }
        Status::of(printer.unreadable, command.fail_on, printer.counts)
            .after(printed, command.fail_on)
    })
}

async fn print_all(command: &Scan, node: &Node, printer: &mut Printer) -> Result<()> {
    let (cursor, hashes) = (command.cursor.as_deref(), &command.selection.hashes);
    if let Some(blocks) = command.selection.mined_blocks(node).await? {
        let progress = Progress::open(cursor, node.chain_id(), *blocks.start())?;
        let next = progress.cursor.next_block();
        ensure!(
            (*blocks.start()..=blocks.end() + 1).contains(&next),
            "the cursor is at block {next}, outside the range"
        );
        printer.bar.set_position(next - blocks.start());
        let mut follower = Follower::new(node.clone(), progress.cursor.clone());
        follower.until = Some(*blocks.end());
        printer.follow(follower, progress, cursor).await?;
    }
    let mut traces = stream::iter(hashes)
        .map(async |&hash| (hash, node.transaction(hash).await))
        .buffered(command.connection.concurrency.max(1));
    while let Some((hash, trace)) = traces.next().await {
        printer.report(hash, trace, Place::default());
        printer.flush()?;
        printer.bar.inc(1);
    }
    Ok(())
}
