//! The `txguard` binary. It parses arguments and prints; the libraries do the rest.

#[cfg(feature = "lab")]
mod activity;
#[cfg(feature = "solidity")]
mod audit;
mod explain;
#[cfg(feature = "lab")]
mod graphs;
mod io;
#[cfg(feature = "rpc")]
mod node;
mod output;
#[cfg(feature = "pretrain")]
mod pretrain;
mod receipts;
#[cfg(feature = "lab")]
mod reconcile;
#[cfg(feature = "lab")]
mod research;
mod scan;
mod settings;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use txguard::Verdict;

/// Tells whether an EVM transaction is an attack, and why, from how it executes.
#[derive(Parser)]
#[command(
    name = "txguard",
    version,
    after_help = "Exit status: 0 when all was read, 1 when --fail-on is met, 2 when anything could not be read."
)]
enum Command {
    /// Give a verdict for each transaction
    Scan(scan::Scan),
    /// Show one transaction's findings, asset changes and call tree
    Explain(explain::Explain),
    /// Save records from a node
    #[cfg(feature = "rpc")]
    Fetch(node::Fetch),
    /// Follow a node's new blocks, and its pending transactions
    #[cfg(feature = "rpc")]
    Watch(node::Watch),
    /// Check a wallet's signing request
    #[cfg(feature = "rpc")]
    Check(node::CheckRequest),
    /// Check a bridge's releases on one chain against its requests on the other
    #[cfg(feature = "lab")]
    Reconcile(reconcile::Reconcile),
    /// Find reentrancy in Solidity files and projects
    #[cfg(feature = "solidity")]
    Audit(audit::Audit),
    /// Count transactions, users and ether by DApp and category
    #[cfg(feature = "lab")]
    Activity(activity::Activity),
    /// Export named features as CSV
    #[cfg(feature = "lab")]
    Features(research::Export),
    /// Export each transaction's heterogeneous graph as a line of JSON, for PyTorch Geometric
    #[cfg(feature = "lab")]
    Graphs(graphs::Graphs),
    /// Pre-train the graph transformer on ordinary transactions
    #[cfg(feature = "pretrain")]
    Pretrain(pretrain::Pretrain),
    /// Fit a model to labelled transactions
    #[cfg(feature = "lab")]
    Train(research::Train),
    /// Measure a model's recipe on transactions that it was not fitted to
    #[cfg(feature = "lab")]
    Eval(research::Eval),
}

/// How a command ended. Its number is the exit status.
#[derive(Clone, Copy, Debug)]
enum Status {
    Done,
    FailOnMet,
    Unreadable,
}

/// How many transactions got each verdict.
type Counts = [usize; Verdict::ALL.len()];

impl Status {
    fn of(unreadable: bool, fail_on: Option<Verdict>, counts: Counts) -> Self {
        match fail_on {
            _ if unreadable => Self::Unreadable,
            Some(least) if counts[least as usize..].iter().any(|&count| count > 0) => {
                Self::FailOnMet
            }
            _ => Self::Done,
        }
    }

    /// The status of a command that stops when its output fails. A reader may leave early, as `head`
    /// does, but what was then left unchecked must not pass `--fail-on`. One that had checked
    /// all gives no `fail_on`.
    fn after(self, printed: Result<()>, fail_on: Option<Verdict>) -> Result<Self> {
        match (printed, self) {
            (Err(error), _) if !io::is_closed_pipe(&error) => Err(error),
            (Err(_), Self::Done) if fail_on.is_some() => {
                bail!("the output was closed before all was checked, so --fail-on cannot pass")
            }
            _ => Ok(self),
        }
    }
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Scan(command) => command.run(),
        Command::Explain(command) => command.run(),
        #[cfg(feature = "rpc")]
        Command::Fetch(command) => command.run(),
        #[cfg(feature = "rpc")]
        Command::Watch(command) => command.run(),
        #[cfg(feature = "rpc")]
        Command::Check(command) => command.run(),
        #[cfg(feature = "lab")]
        Command::Reconcile(command) => command.run(),
        #[cfg(feature = "solidity")]
        Command::Audit(command) => command.run(),
        #[cfg(feature = "lab")]
        Command::Activity(command) => command.run(),
        #[cfg(feature = "lab")]
        Command::Features(command) => command.run(),
        #[cfg(feature = "lab")]
        Command::Graphs(command) => command.run(),
        #[cfg(feature = "pretrain")]
        Command::Pretrain(command) => command.run(),
        #[cfg(feature = "lab")]
        Command::Train(command) => command.run(),
        #[cfg(feature = "lab")]
        Command::Eval(command) => command.run(),
    };
    let status = result.unwrap_or_else(|error| {
        if io::is_closed_pipe(&error) {
            return Status::Done;
        }
        io::complain(format_args!("{error:#}"));
        Status::Unreadable
    });
    ExitCode::from(status as u8)
}
