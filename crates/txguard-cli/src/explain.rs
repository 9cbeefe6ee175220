//! `txguard explain`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use txguard::{
    Trace,
    explain::Explanation,
    trace::{B256, Error, Limits},
};

use crate::{
    Status,
    io::complain,
    output,
    receipts::{ReceiptFiles, report_joined},
    settings::{Detection, MoreNames, Sources},
};

#[derive(Args)]
pub(crate) struct Explain {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    receipts: ReceiptFiles,
    /// Which transaction, if the input holds several
    #[arg(long, value_name = "HASH")]
    tx: Option<B256>,
    #[command(flatten)]
    detection: Detection,
    #[command(flatten)]
    names: MoreNames,
    /// Also write a self-contained page; - prints it instead of the text
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write the money flow for Graphviz; - prints it instead of the text
    #[arg(long, value_name = "FILE")]
    dot: Option<PathBuf>,
}

impl Explain {
    pub(crate) fn run(self) -> Result<Status> {
        let (outputs, receipts) = (self.html.iter().chain(&self.dot), self.receipts.inputs());
        let inputs = self.sources.files().into_iter().chain(receipts.files());
        let settings = self.detection.files().chain(self.names.signatures.clone());
        output::check(outputs.clone(), inputs.chain(settings))?;

        let ((scanner, limits), names) = (self.detection.scanner()?, self.names.read()?);
        let (trace, status) = self.find(limits)?;
        let report = scanner.scan(&trace);
        let explanation = Explanation::new(&trace, &report, &names, scanner.prices());
        output::write(self.html.as_ref(), || Ok(explanation.html()))?;
        output::write(self.dot.as_ref(), || Ok(explanation.dot()))?;
        output::print_unless(outputs, explanation).map(|()| status)
    }

    fn find(&self, limits: Limits) -> Result<(Trace, Status)> {
        let (mut found, mut inputs) = (None, self.sources.inputs(limits));
        let mut all_read = self.receipts.add_to(&mut inputs);
        let wanted = |trace: &Result<Trace, Error>| {
            trace.as_ref().map_or(true, |trace| self.tx.is_none() || trace.tx().hash == self.tx)
        };
        inputs.process(
            |kept: &mut Vec<_>, trace| kept.extend(Some(trace).filter(wanted)),
            |kept| {
                for trace in kept {
                    match trace {
                        Ok(_) if found.is_some() && self.tx.is_none() => {
                            bail!("the input holds several transactions: choose one with --tx")
                        }
                        Ok(trace) => _ = found.get_or_insert(trace),
                        Err(error) => {
                            complain(error);
                            all_read = false;
                        }
                    }
                }
                Ok(())
            },
        )?;
        let Some(trace) = found else {
            bail!(
                "the input holds no {}transaction that could be read",
                if self.tx.is_some() { "such " } else { "" }
            )
        };
        all_read &= report_joined(&inputs);
        Ok((trace, if all_read { Status::Done } else { Status::Unreadable }))
    }
}
