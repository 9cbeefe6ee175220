//! `txguard check`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use clap::Args;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};
use txguard::{
    Verdict,
    evm::Snapshot,
    rpc::Node,
    trace::{Allowance, text::printable},
    wallet::{Check, Environment, Options, Request, check, check_live},
};

use super::seconds;
use crate::{
    Counts, Status,
    io::{complain, read_text},
};

#[derive(Args)]
pub(crate) struct CheckRequest {
    /// A file with {method, params}, or - for standard input
    request: PathBuf,
    /// A node's URL
    #[arg(
        long,
        value_name = "URL",
        env = "TXGUARD_RPC",
        hide_env_values = true,
        required_unless_present = "state"
    )]
    rpc: Option<String>,
    /// A file with {chainId, block, prestate}, in place of a node
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// The account's past transfers, oldest first: [{sender, from, to, token, amount}]
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// Show the node the transaction, which saves round trips
    #[arg(long)]
    reveal: bool,
    /// The most JSON-RPC calls
    #[arg(long, value_name = "N", default_value_t = Options::default().max_calls)]
    max_calls: usize,
    /// The longest that the check may take
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = seconds)]
    timeout: Duration,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Exit with status 1 if the verdict is this or worse
    #[arg(long, value_name = "VERDICT")]
    fail_on: Option<Verdict>,
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).with_context(|| path.display().to_string())
}

impl CheckRequest {
    pub(crate) fn run(self) -> Result<Status> {
        let checked = self.check();
        let unreadable =
            checked.as_ref().inspect_err(|error| complain(format_args!("{error:#}"))).is_err();
        let result = checked.unwrap_or_else(|error| Check::unreadable(format_args!("{error:#}")));
        let text = if self.json { serde_json::to_string(&result)? } else { describe(&result) };
        let printed = writeln!(io::stdout(), "{text}").map_err(Into::into);
        let mut counts = Counts::default();
        counts[result.verdict as usize] = 1;
        Status::of(unreadable, self.fail_on, counts).after(printed, None)
    }

    fn check(&self) -> Result<Check> {
        let request: Request = read_json(&self.request)?;
        let history: Vec<_> =
            self.history.as_deref().map(read_json).transpose()?.unwrap_or_default();
        if let Some(path) = &self.state {
            let Snapshot { chain_id, header, state } = read_json(path)?;
            return Ok(check(
                &request,
                &Environment { history: &history, ..Environment::new(chain_id, &header, &state) },
            ));
        }
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let deadline = Instant::now() + self.timeout.min(Duration::from_secs(3600));
            let connecting =
                Node::connect(self.rpc.as_deref().unwrap_or_default(), Default::default());
            let node =
                timeout_at(deadline, connecting).await.context("the node does not answer")??;
            let options = Options { history, reveal: self.reveal, max_calls: self.max_calls };
            let result = check_live(request, options, async |calls| {
                let results = timeout_at(
                    deadline,
                    node.batch(
                        calls.iter().map(|call| (call.method, call.params.clone())).collect(),
                    ),
                )
                .await;
                results.into_iter().flatten().map(Result::ok).collect()
            });
            Ok(result.await)
        })
    }
}

fn describe(check: &Check) -> String {
    let findings =
        check.findings.iter().map(|finding| format!("{}: {}", finding.kind, finding.message));
    let amount = |digits: String, decimals: Option<u8>| {
        let (sign, digits, decimals) = (
            if digits.starts_with('-') { "-" } else { "" },
            digits.trim_start_matches('-'),
            usize::from(decimals.unwrap_or(0)),
        );
        let padded = format!("{digits:0>width$}", width = decimals + 1);
        let (whole, fraction) = padded.split_at(padded.len() - decimals);
        format!("{sign}{whole}.{fraction}").trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let assets = check.assets.iter().map(|asset| {
        let (change, symbol) = (&asset.change, asset.symbol.as_deref().unwrap_or_default());
        format!(
            "balance: {}{} {symbol} ({})",
            if change.amount.is_negative() { "" } else { "+" },
            amount(change.amount.to_string(), asset.decimals),
            change.asset
        )
    });
    let approvals = check.approvals.iter().map(|grant| {
        let what = match grant.allowance {
            Allowance::Amount(_) if grant.allowance.is_unlimited() => "any amount".into(),
            Allowance::Amount(units) => amount(units.to_string(), grant.decimals),
            Allowance::Item(id) => format!("item {id}"),
            Allowance::All(granted) => if granted { "every item" } else { "no item" }.into(),
        };
        format!(
            "approval: {} may take {what} of {} (token {})",
            grant.spender,
            grant.symbol.as_deref().unwrap_or_default(),
            grant.token
        )
    });
    let missing =
        (!check.missing.is_empty()).then(|| format!("not checked: {}", check.missing.join(", ")));
    let lines = findings.chain(assets).chain(approvals).chain(missing).chain(check.error.clone());
    lines.fold(check.verdict.to_string(), |text, line| format!("{text}\n    {}", printable(&line)))
}
