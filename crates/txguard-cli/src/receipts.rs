//! `--receipts`.

use std::{convert::Infallible, path::PathBuf};

use clap::Args;
use txguard::trace::files::Inputs;

use crate::io::{complain, say};

#[derive(Args)]
pub(crate) struct ReceiptFiles {
    /// Receipts, to be joined to the traces: by hash, or as they are if there is one of each
    #[arg(long, value_name = "PATH")]
    receipts: Vec<PathBuf>,
}

impl ReceiptFiles {
    pub(crate) fn inputs(&self) -> Inputs {
        Inputs::new(&self.receipts)
    }

    /// Hands the receipts to `traces`, and returns whether all could be read.
    pub(crate) fn add_to(&self, traces: &mut Inputs) -> bool {
        let (mut inputs, mut all_read) = (self.inputs(), true);
        inputs.reader.limits = traces.reader.limits;
        let Ok(()) = inputs.process(Vec::push, |receipts| {
            for receipt in receipts {
                all_read &= receipt.map(|one| traces.receipts.add(one)).map_err(complain).is_ok();
            }
            Ok::<_, Infallible>(())
        });
        all_read
    }
}

/// Tells of the receipts that no trace took, and returns whether they were of any use. A block's
/// receipts may well come with only some of its traces.
pub(crate) fn report_joined(traces: &Inputs) -> bool {
    let (joined, all) = traces.receipts.joined();
    if joined == 0 && all > 0 {
        complain(
            "no receipt matches a trace: that takes the hash in both, unless there is one of each",
        );
    } else if joined < all {
        say(format_args!("warning: {} of {all} receipts match no trace", all - joined));
    }
    joined > 0 || all == 0
}
