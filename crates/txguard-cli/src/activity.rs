//! `txguard activity`.

use std::{collections::BTreeSet, convert::Infallible, path::PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use txguard::{
    Trace,
    lab::activity::{self, Dapps, Use},
    trace::text::printable,
};

use crate::{
    Status,
    io::{SHORT, complain, progress, say},
    output,
    settings::{Detection, Sources},
};

#[derive(Args)]
#[cfg_attr(feature = "rpc", command(mut_arg("paths", crate::node::or_from_a_node)))]
pub(crate) struct Activity {
    #[command(flatten)]
    sources: Sources,
    /// A CSV with the columns name, chain, category and addresses
    #[arg(long, value_name = "FILE")]
    dapps: PathBuf,
    /// Also write the tables as CSV; - prints it instead of them
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Also write a chart of the categories; - prints it instead of the tables
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    #[command(flatten)]
    detection: Detection,
    #[cfg(feature = "rpc")]
    #[command(flatten, next_help_heading = "From a node")]
    selection: crate::node::Selection,
    #[cfg(feature = "rpc")]
    #[command(flatten)]
    connection: crate::node::Connection,
}

impl Activity {
    pub(crate) fn run(self) -> Result<Status> {
        let outputs = self.csv.iter().chain(&self.svg);
        let inputs = self.sources.files().into_iter().chain(self.detection.files());
        output::check(outputs.clone(), inputs.chain([self.dapps.clone()]))?;

        let dapps = Dapps::open(&self.dapps)?;
        dapps.errors.iter().for_each(complain);
        ensure!(!dapps.all().is_empty(), "{} lists no DApp", self.dapps.display());
        let unknown = dapps.all().iter().filter(|dapp| dapp.chain.id.is_none());
        for chain in unknown.map(|dapp| &dapp.chain.name).collect::<BTreeSet<_>>() {
            say(format_args!(
                "warning: no transaction can count for `{}`: if it is an EVM chain, give its id instead",
                printable(chain)
            ));
        }

        for dapp in dapps.all().iter().filter(|dapp| dapp.contracts == 0) {
            say(format_args!("warning: `{}` has no address", printable(&dapp.name)));
        }

        let mut activity = activity::Activity::new(&dapps);
        let complete = self.count(&dapps, &mut activity)? && dapps.errors.is_empty();
        let activity::Activity { transactions, unplaced, repeated, .. } = activity;
        say(format_args!("{transactions} transactions read; repeats left out: {repeated}"));
        if unplaced > 0 {
            complain(format_args!(
                "{unplaced} were not counted, for they name no chain or hold no call: --chain-id gives the chain"
            ));
        }

        output::write(self.svg.as_ref(), || Ok(activity.svg()))?;
        output::write(self.csv.as_ref(), || Ok(activity.csv()?))?;
        output::print_unless(outputs, &activity)?;
        Ok(if complete && unplaced == 0 { Status::Done } else { Status::Unreadable })
    }

    /// Returns whether all could be read.
    fn count(&self, dapps: &Dapps, activity: &mut activity::Activity<'_>) -> Result<bool> {
        let (scanner, limits) = self.detection.scanner()?;
        let measure = |trace: Trace| Use::of(&trace, dapps, &scanner);
        #[cfg(feature = "rpc")]
        if !self.selection.is_empty() {
            return crate::node::each_trace(&self.connection, &self.selection, limits, |trace| {
                activity.add(measure(trace))
            });
        }
        let (inputs, mut complete) = (self.sources.inputs(limits), true);
        let bar = progress(inputs.size());
        let Ok(()) = inputs.process(
            |uses: &mut Vec<_>, trace| uses.push(trace.map(measure)),
            |uses| {
                for error in
                    uses.into_iter().filter_map(|one| one.map(|one| activity.add(one)).err())
                {
                    bar.suspend(|| complain(error));
                    complete = false;
                }
                if bar.elapsed() > SHORT {
                    bar.set_position(inputs.bytes_read());
                }
                Ok::<_, Infallible>(())
            },
        );
        bar.finish_and_clear();
        Ok(complete)
    }
}
