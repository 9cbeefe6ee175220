//! A wallet that asks txguard before it signs, on a node of its own:
//! `npm ci --prefix examples && cargo run -p txguard-examples --example wallet`.

use serde_json::json;
use txguard::{
    Verdict,
    trace::U256,
    wallet::{Call, Entry, Options, Session},
};
use txguard_examples::Chain;

fn main() -> anyhow::Result<()> {
    let chain = Chain::start()?;
    let (user, amount) = (chain.accounts[0], U256::from(10_u64.pow(18)));
    let friend = "0xa7b4222222222222222222222222222222220570".parse()?;
    let look_alike = "0xa7bf111111111111111111111111111111110570".parse()?;
    let history = vec![Entry { sender: user, from: user, to: friend, token: None, amount }];

    for to in [friend, look_alike] {
        let params = json!([{"from": user, "to": to, "value": amount}]);
        let request = txguard::wallet::Request { method: "eth_sendTransaction".into(), params };

        // With an asynchronous provider, `check_live` is this loop.
        let options = Options { history: history.clone(), ..Options::default() };
        let mut session = Session::new(request.clone(), options);
        while !session.calls().is_empty() {
            let ask = |call: &Call| chain.rpc(call.method, call.params.clone()).ok();
            session.answer(session.calls().iter().map(ask).collect());
        }
        let check = session.finish();

        println!("paying {to} is {}", check.verdict);
        check.findings.iter().for_each(|finding| println!("  {}", finding.message));
        if check.verdict == Verdict::Benign {
            println!("  sent as {}", chain.rpc(&request.method, request.params)?);
        }
    }
    Ok(())
}
