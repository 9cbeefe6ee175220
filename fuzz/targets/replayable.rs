//! Blocks with their pre-state, and so the tracer. Bytes after a form feed become the `CODE` in it.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [json, code] = txguard_fuzz::parts(data);
    let code: String = code.iter().map(|byte| format!("{byte:02x}")).collect();
    let json = String::from_utf8_lossy(json).replace("CODE", &code);
    let traces = txguard::evm::read_replayable_in_detail(json.as_bytes(), Default::default());
    traces.iter().flatten().flatten().for_each(txguard_fuzz::exercise);
});
