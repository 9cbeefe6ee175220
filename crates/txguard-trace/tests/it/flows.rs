//! Tokens, the odd ones included.

use alloy_primitives::{address, hex, keccak256};
use serde_json::{Value, json};
use txguard_trace::{Address, Allowance, Asset, B256, Flows, U256};

use crate::{account, trace};

const WETH: Address = address!("c02aaa39b223fe8d0a0e5c4f27ead9083c756cc2");
const TRANSFER: &str = "Transfer(address,address,uint256)";
const DEPOSIT: &str = "Deposit(address,uint256)";

fn word(number: u64) -> B256 {
    U256::from(number).into()
}

fn party(byte: u8) -> B256 {
    account(byte).into_word()
}

fn log(emitter: Address, event: &str, indexed: &[B256], data: &[B256]) -> Value {
    let topics = [&[keccak256(event)], indexed].concat();
    json!({"address": emitter, "topics": topics, "data": hex::encode_prefixed(data.concat())})
}

fn input(function: &str, arguments: &[B256]) -> String {
    hex::encode_prefixed([&keccak256(function)[..4], &arguments.concat()].concat())
}

/// The transfers of a call from account 1.
fn moved(
    to: Address,
    value: u64,
    input: &str,
    logs: Vec<Value>,
) -> Vec<(Asset, Address, Address, u64)> {
    let call = json!({"type": "CALL", "from": account(1), "to": to, "value": value, "input": input, "logs": logs});
    Flows::of(&trace(call))
        .transfers()
        .iter()
        .map(|t| (t.asset, t.from, t.to, t.amount.to()))
        .collect()
}

#[test]
fn one_topic_has_three_layouts() {
    let (token, [a, b]) = (account(9), [1, 2].map(account));
    let logs = vec![
        log(token, TRANSFER, &[party(1), party(2)], &[word(5)]),
        log(token, TRANSFER, &[party(1), party(2), word(5)], &[]),
        log(token, TRANSFER, &[], &[party(1), party(2), word(5)]),
        log(token, TRANSFER, &[party(1)], &[]),
    ];
    let (coin, item) = (Asset::Erc20 { token }, Asset::Erc721 { token, id: U256::from(5) });
    assert_eq!(moved(token, 0, "0x", logs), [(coin, a, b, 5), (item, a, b, 1), (coin, a, b, 5)]);
}

#[test]
fn an_erc1155_batch_is_unpacked_and_a_false_length_ignored() {
    let token = account(9);
    let batch = |count| {
        let data = [64, 160, count, 7, 8, 2, 70, 80].map(word);
        log(
            token,
            "TransferBatch(address,address,address,uint256[],uint256[])",
            &[party(1), party(1), party(2)],
            &data,
        )
    };
    let item = |id: u8, amount| {
        (Asset::Erc1155 { token, id: U256::from(id) }, account(1), account(2), amount)
    };
    assert_eq!(moved(token, 0, "0x", vec![batch(2), batch(u64::MAX)]), [item(7, 70), item(8, 80)]);
}

#[test]
fn a_wrap_counts_once_and_a_multisigs_deposit_is_no_wrap() {
    let deposit = |token| log(token, DEPOSIT, &[party(1)], &[word(5)]);
    let wrapped = |token| {
        vec![
            (Asset::Native, account(1), token, 5),
            (Asset::Erc20 { token }, Address::ZERO, account(1), 5),
        ]
    };
    assert_eq!(moved(WETH, 5, "0x", vec![deposit(WETH)]), wrapped(WETH));

    let other = account(9);
    let mint = log(other, TRANSFER, &[B256::ZERO, party(1)], &[word(5)]);
    assert_eq!(moved(other, 5, &input("deposit()", &[]), vec![deposit(other)]), wrapped(other));
    assert_eq!(
        moved(other, 5, &input("deposit()", &[]), vec![mint, deposit(other)]),
        wrapped(other)
    );
    assert_eq!(moved(other, 5, "0x", vec![deposit(other)]), wrapped(other)[..1]);
}

#[test]
fn native_coin_posing_as_a_token_counts_once() {
    let echo = log(Address::repeat_byte(0xee), TRANSFER, &[party(1), party(2)], &[word(5)]);
    assert_eq!(
        moved(account(2), 5, "0x", vec![echo]),
        [(Asset::Native, account(1), account(2), 5)]
    );
}

#[test]
fn without_logs_successful_calls_tell_the_flows() {
    let [caller, token, code] = [2, 9, 8].map(account);
    let transfer = |amount| input("transfer(address,uint256)", &[party(3), word(amount)]);
    let trace = trace(json!({"type": "CALL", "from": account(1), "to": caller, "calls": [
        {"type": "CALL", "to": token, "input": transfer(1), "output": word(1),
         "calls": [{"type": "DELEGATECALL", "to": code, "input": transfer(1)}]},
        {"type": "CALL", "to": token, "input": transfer(2)},
        {"type": "CALL", "to": token, "input": transfer(3), "output": word(0)},
        {"type": "CALL", "to": token, "input": transfer(4), "error": "execution reverted"},
        {"type": "CALL", "to": token, "input": input("transferFrom(address,address,uint256)", &[party(4), party(3), word(5)])},
        {"type": "CALL", "to": token, "input": input("approve(address,uint256)", &[party(4), word(6)])},
    ]}));
    let flows = Flows::of(&trace);
    let moved: Vec<_> = flows.transfers().iter().map(|t| (t.from, t.amount.to::<u8>())).collect();
    assert_eq!(moved, [(caller, 1), (caller, 2), (account(4), 5)]);
    assert_eq!(flows.approvals()[0].allowance, Allowance::Amount(U256::from(6)));
    assert!(flows.recovered());
}

#[test]
fn sums_pass_256_bits() {
    let huge = log(account(9), TRANSFER, &[party(1), party(2)], &[U256::MAX.into()]);
    let changes =
        Flows::of(&trace(json!({"type": "CALL", "to": account(9), "logs": [huge, huge]})))
            .changes();
    let twice = "231584178474632390847141970017375815706539969331281128078915168015826259279870";
    assert_eq!(
        changes.iter().map(|c| c.amount.to_string()).collect::<Vec<_>>(),
        [&format!("-{twice}"), twice]
    );
}
