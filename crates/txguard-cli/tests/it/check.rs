//! `txguard check`.

use serde_json::{Value, json};
use txguard_examples::Chain;

use crate::{Scratch, run};

const REAL: &str = "0xa7b4222222222222222222222222222222220570";
const FAKE: &str = "0xa7bf111111111111111111111111111111110570";

fn payment(from: impl Into<Value>, to: &str) -> String {
    let call = json!({"from": from.into(), "to": to, "value": "0xde0b6b3a7640000"});
    json!({"method": "eth_sendTransaction", "params": [call]}).to_string()
}

#[test]
fn state_that_is_lacking_is_not_taken_as_empty() {
    let scratch = Scratch::new();
    let state = json!({"chainId": 1, "block": {"number": "0x1600000"}, "prestate": {}});
    let state = scratch.write("state.json", state.to_string());
    let request = scratch.write("request.json", payment(REAL, REAL));
    let result = run(&format!("check {request} --state {state} --json --fail-on unchecked"));
    assert_eq!(result.lines()[0]["verdict"], "unchecked", "{}", result.err);
    assert_ne!(result.status, 0);
}

#[test]
#[ignore = "needs anvil"]
fn a_payment_to_a_look_alike_names_the_real_address() {
    let (chain, scratch) = (Chain::start().unwrap(), Scratch::new());
    let user = chain.accounts[0].to_string();
    let history = json!([{"sender": user, "from": user, "to": REAL, "amount": "0xffffffffffffff"}]);
    let history = scratch.write("history.json", history.to_string());
    let [real, fake] = [REAL, FAKE].map(|to| {
        let request = scratch.write("request.json", payment(&*user, to));
        let arguments = format!("check {request} --rpc {} --history {history} --json", chain.url);
        run(&arguments).ok().lines().remove(0)
    });
    assert_eq!([&real["verdict"], &fake["verdict"]], ["benign", "malicious"]);
    assert!(fake["findings"][0]["message"].as_str().unwrap().to_lowercase().contains(REAL));
}
