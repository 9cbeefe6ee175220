//! `txguard watch`.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use clap::Args;
use indicatif::ProgressBar;
use txguard::{Verdict, rpc::Follower};

use super::{Connection, block_number, printer::Printer, progress_file::Progress, seconds};
use crate::{Status, settings::Detection};

#[derive(Args)]
pub(crate) struct Watch {
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    detection: Detection,
    /// Keep the place in this file, and go on from it after a restart
    #[arg(long, value_name = "FILE")]
    cursor: Option<PathBuf>,
    /// The first block, if there is no cursor yet [default: the latest]
    #[arg(long, value_name = "BLOCK", value_parser = block_number)]
    from: Option<u64>,
    /// Simulate pending transactions too
    #[arg(long)]
    pending: bool,
    /// Print benign transactions too
    #[arg(long)]
    all: bool,
    /// How often to ask for news
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    poll: Duration,
    /// Print lines of JSON
    #[arg(long)]
    json: bool,
}

impl Watch {
    pub(crate) fn run(self) -> Result<Status> {
        let (scanner, limits) = self.detection.scanner()?;
        self.connection.run(limits, async |node| {
            let first =
                if let Some(first) = self.from { first } else { node.head().await?.number.to() };
            let progress = Progress::open(self.cursor.as_deref(), node.chain_id(), first)?;
            let mut follower = Follower::new(node, progress.cursor.clone());
            (follower.pending, follower.poll) = (self.pending, self.poll);
            let least = if self.all { Verdict::Benign } else { Verdict::Unchecked };
            let mut printer = Printer::new(scanner, self.json, least, ProgressBar::hidden());
            printer.follow(follower, progress, self.cursor.as_deref()).await.map(|()| Status::Done)
        })
    }
}
