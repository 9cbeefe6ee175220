//! `txguard graphs`.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use txguard::{
    graph::hetero::{Detail, Hetero},
    trace::Flows,
};

use crate::{
    Status,
    io::complain,
    settings::{GraphNames, LimitsFile, Sources},
};

#[derive(Args)]
pub(crate) struct Graphs {
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    limits: LimitsFile,
    #[command(flatten)]
    names: GraphNames,
    /// Add basic blocks, which struct logs and blocks with their pre-state give
    #[arg(long)]
    basic_blocks: bool,
}

impl Graphs {
    pub(crate) fn run(self) -> Result<Status> {
        let (names, mut inputs) = (self.names.read()?, self.sources.inputs(self.limits.read()?));
        let detail = if self.basic_blocks { Detail::BasicBlocks } else { Detail::Calls };
        if self.basic_blocks {
            crate::settings::replay_in_detail(&mut inputs);
        }
        let (mut out, mut status) = (io::stdout().lock(), Status::Done);
        inputs.process(
            |lines: &mut Vec<_>, trace| {
                lines.push(trace.map(|trace| {
                    let mut graph =
                        Hetero::new(&trace, &Flows::of(&trace), &names, detail).to_pyg();
                    graph["hash"] = serde_json::json!(trace.tx().hash);
                    format!("{graph}\n")
                }));
            },
            |lines| {
                for line in lines {
                    match line {
                        Ok(line) => out.write_all(line.as_bytes())?,
                        Err(error) => {
                            complain(error);
                            status = Status::Unreadable;
                        }
                    }
                }
                out.flush()
            },
        )?;
        Ok(status)
    }
}
