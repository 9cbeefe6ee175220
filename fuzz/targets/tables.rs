//! Whatever comes from a spreadsheet or an editor: BlockchainSpider's folders, labels, bridge
//! events, DApps, names and the configuration. Files may be compressed, or in UTF-16.
#![no_main]

use txguard::{
    Scanner,
    lab::{Crossings, Labels, activity::Dapps},
    trace::{Names, files::Inputs},
};

const FILES: [&str; 4] = ["TransactionItem", "TraceItem", "EventLogItem", "TransactionReceiptItem"];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let paths = FILES.map(|name| folder.path().join(name).with_extension("csv"));
    for (path, part) in paths.iter().zip(txguard_fuzz::parts::<4>(data)) {
        std::fs::write(path, part).unwrap();
    }
    let mut inputs = Inputs::new([folder.path()]);
    inputs.threads = 1.try_into().unwrap();
    let exercise = |(): &mut (), trace: Result<_, _>| trace.iter().for_each(txguard_fuzz::exercise);
    inputs.process(exercise, Ok::<_, ()>).unwrap();

    Labels::open(&paths[0]).ok();
    Dapps::open(&paths[0]).ok();
    let mut crossings = Crossings::default();
    crossings.read(&paths[0]).ok();
    crossings.reconcile(true);
    let text = String::from_utf8_lossy(data);
    Names::default().add(&text);
    toml::from_str(&text).map(Scanner::new).ok();
});
