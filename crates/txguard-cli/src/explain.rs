//! `txguard explain`.

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use anyhow::{Result, bail};
use clap::Args;
use txguard::{
    Trace,
    explain::Explanation,
    trace::{B256, Error, Limits},
};

use crate::{
    Status,
    io::{complain, write_whole},
    settings::{Detection, MoreNames, Sources},
};

#[derive(Args)]
pub(crate) struct Explain {
    #[command(flatten)]
    sources: Sources,
    /// Which transaction, if the input holds several
    #[arg(long, value_name = "HASH")]
    tx: Option<B256>,
    #[command(flatten)]
    detection: Detection,
    #[command(flatten)]
    names: MoreNames,
    /// Also write a self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write the money flow for Graphviz
    #[arg(long, value_name = "FILE")]
    dot: Option<PathBuf>,
}

impl Explain {
    pub(crate) fn run(self) -> Result<Status> {
        let ((scanner, limits), names) = (self.detection.scanner()?, self.names.read()?);
        let (mut trace, status) = self.find(limits)?;
        trace.tx_mut().chain_id = trace.tx().chain_id.or(self.detection.chain_id);
        let report = scanner.scan(&trace);
        let explanation = Explanation::new(&trace, &report, &names, scanner.prices());
        self.html.map_or(Ok(()), |path| write_whole(&path, explanation.html()))?;
        self.dot.map_or(Ok(()), |path| write_whole(&path, explanation.dot()))?;
        let mut out = BufWriter::new(io::stdout().lock());
        write!(out, "{explanation}").and_then(|()| out.flush())?;
        Ok(status)
    }

    fn find(&self, limits: Limits) -> Result<(Trace, Status)> {
        let (mut found, mut status) = (None, Status::Done);
        let wanted = |trace: &Result<Trace, Error>| {
            trace.as_ref().map_or(true, |trace| self.tx.is_none() || trace.tx().hash == self.tx)
        };
        self.sources.inputs(limits).process(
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
                            status = Status::Unreadable;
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
        Ok((trace, status))
    }
}
