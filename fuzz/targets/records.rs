//! Every JSON format of traces and receipts.
#![no_main]

use txguard::Trace;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for trace in txguard::trace::read(data).flatten() {
        txguard_fuzz::exercise(&trace);
        let mut record = Vec::new();
        trace.write_record(&mut record).unwrap();
        assert_eq!(Trace::from_json(&record).unwrap().frames().len(), trace.frames().len());
    }
});
