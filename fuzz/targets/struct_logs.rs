//! The streaming reader of struct logs.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let traces = txguard::trace::read_struct_logs(data, &[], Default::default());
    traces.iter().flatten().for_each(txguard_fuzz::exercise);
});
