//! Signing requests. Bytes after a form feed are the code at `0xc0c0…`.
#![no_main]

use txguard::{
    evm::{Account, Gaps, Header, Prestate},
    trace::{Address, U256},
    wallet::{Environment, check},
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [json, code] = txguard_fuzz::parts(data);
    let Ok(request) = serde_json::from_slice(json) else { return };
    let mut state = Prestate::default();
    state.gaps = Gaps::Empty;
    state.insert_account(Address::repeat_byte(0x51), Account::default().funded(U256::ONE << 80));
    state.insert_account(
        Address::repeat_byte(0xc0),
        Account::default().with_code(code.to_vec().into()),
    );
    let header = Header { timestamp: 1_800_000_000.try_into().unwrap(), ..Header::default() };
    let result = check(&request, &Environment::new(1, &header, &state));
    serde_json::to_string(&result).unwrap();
});
