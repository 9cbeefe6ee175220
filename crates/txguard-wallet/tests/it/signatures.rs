//! The requests that need no node.

use alloy_primitives::{Address, B256, U256, address, b256};
use serde_json::{Value, json};
use txguard_evm::{Account, Gaps, Header, Prestate};
use txguard_wallet::{Check, Entry, Environment, Options, Session, check};

use crate::{outcome, request};

const SIGNER: Address = Address::repeat_byte(0x51);
const CONTRACT: Address = Address::repeat_byte(0xc0);
const PERSON: Address = Address::repeat_byte(0xe0);
const DELEGATED: Address = Address::repeat_byte(0xde);

fn judge_with(method: &str, params: Value, gaps: Gaps, history: &[Entry]) -> Check {
    let (mut state, header) = (
        Prestate::default(),
        Header { timestamp: 1_800_000_000.try_into().unwrap(), ..Header::default() },
    );
    state.gaps = gaps;
    state.insert_account(SIGNER, Account::default().funded(U256::ONE << 80));
    state.insert_account(CONTRACT, Account::default().with_code([0].into()));
    state.insert_account(
        DELEGATED,
        Account::default().with_code([&[0xef, 1, 0], &CONTRACT[..]].concat().into()),
    );
    check(
        &request(method, params),
        &Environment { history, ..Environment::new(1, &header, &state) },
    )
}

fn judge(method: &str, params: Value) -> String {
    outcome(&judge_with(method, params, Gaps::Empty, &[]))
}

/// Typed data whose types are written as `Name(type field,...)`, the primary one first.
pub(crate) fn typed(schema: &str, message: Value) -> Value {
    let mut data = json!({
        "primaryType": schema.split_once('(').unwrap().0,
        "domain": {"chainId": 1, "verifyingContract": CONTRACT},
        "message": message,
    });
    for (name, fields) in format!("{schema}EIP712Domain(uint256 chainId,address verifyingContract)")
        .split_terminator(')')
        .map(|part| part.split_once('(').unwrap())
    {
        data["types"][name] = fields
            .split(',')
            .map(|field| field.split_once(' ').unwrap())
            .map(|(kind, name)| json!({"type": kind, "name": name}))
            .collect();
    }
    data
}

fn sign(data: &Value) -> String {
    judge("eth_signTypedData_v4", json!([SIGNER, data.to_string()]))
}

fn permit(spender: Address, value: U256) -> Value {
    let message = json!({"owner": SIGNER, "spender": spender, "value": value.to_string(), "nonce": 0, "deadline": 1});
    typed(
        "Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)",
        message,
    )
}

#[test]
fn permits_to_people_are_caught_and_those_to_contracts_are_not() {
    let dai = |spender| {
        let message =
            json!({"holder": SIGNER, "spender": spender, "nonce": 0, "expiry": 0, "allowed": true});
        typed(
            "Permit(address holder,address spender,uint256 nonce,uint256 expiry,bool allowed)",
            message,
        )
    };
    let batch = |spender| {
        let details =
            [json!({"token": CONTRACT, "amount": U256::MAX >> 96, "expiration": 1, "nonce": 0})];
        let schema = "PermitBatch(PermitDetails[] details,address spender,uint256 sigDeadline)\
            PermitDetails(address token,uint160 amount,uint48 expiration,uint48 nonce)";
        typed(schema, json!({"details": details, "spender": spender, "sigDeadline": 1}))
    };
    let once = |spender| {
        let schema = "PermitTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,\
            uint256 deadline)TokenPermissions(address token,uint256 amount)";
        typed(
            schema,
            json!({"permitted": {"token": CONTRACT, "amount": U256::MAX}, "spender": spender, "nonce": 0, "deadline": 1}),
        )
    };
    for make in [|spender| permit(spender, U256::MAX), dai, batch, once] {
        assert_eq!(sign(&make(CONTRACT)), "benign unlimited-approval");
        assert_eq!(
            [PERSON, DELEGATED].map(|spender| sign(&make(spender))),
            ["malicious approval-to-person unlimited-approval"; 2]
        );
    }
    assert_eq!(
        [1, 0].map(|value| sign(&permit(PERSON, U256::from(value)))),
        ["suspicious approval-to-person", "benign"]
    );
    let unknown = judge_with(
        "eth_signTypedData_v4",
        json!([SIGNER, permit(PERSON, U256::ONE)]),
        Gaps::Unknown,
        &[],
    );
    assert_eq!(
        (outcome(&unknown), unknown.missing),
        ("benign".into(), vec!["spender-code".into()])
    );
}

#[test]
fn only_what_is_signed_is_judged() {
    let changed = |pointer: &str, value: Value| {
        let mut data = permit(PERSON, U256::MAX);
        *data.pointer_mut(pointer).unwrap() = value;
        sign(&data)
    };
    assert_eq!(changed("/domain/chainId", json!("0x38")), "suspicious other-chain");
    assert_eq!(changed("/domain/chainId", json!(" 1")), "unchecked");
    assert_eq!(
        changed("/types/EIP712Domain", json!([{"name": "verifyingContract", "type": "address"}])),
        "unchecked"
    );
    assert_eq!(changed("/types/Permit/3/name", json!("salt")), "unchecked");
    let mut decoy = permit(PERSON, U256::MAX);
    decoy["message"]["allowed"] = json!(false);
    assert!(sign(&decoy).starts_with("malicious"));
    assert_eq!(judge("wallet_somethingNew", json!([])), "unchecked");

    // keccak256(0x1901 || domain separator || struct hash), worked out here by EIP-712's text.
    let hash = |schema: &str, words: &[B256]| {
        alloy_primitives::keccak256(
            [&[alloy_primitives::keccak256(schema)], words].concat().concat(),
        )
    };
    let one = b256!("0000000000000000000000000000000000000000000000000000000000000001");
    let domain = hash(
        "EIP712Domain(uint256 chainId,address verifyingContract)",
        &[one, CONTRACT.into_word()],
    );
    let message = hash(
        "Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)",
        &[SIGNER.into_word(), PERSON.into_word(), one, B256::ZERO, one],
    );
    let signed = judge_with(
        "eth_signTypedData_v4",
        json!([SIGNER, permit(PERSON, U256::ONE)]),
        Gaps::Empty,
        &[],
    )
    .hash;
    assert_eq!(
        signed,
        Some(alloy_primitives::keccak256([&[0x19, 1], &domain[..], &message[..]].concat()))
    );
}

/// An item of an order, with its type, its token, and its first and last amounts.
fn item(kind: u8, token: Address, [start, end]: [u64; 2]) -> Value {
    json!({
        "itemType": kind, "token": token, "identifierOrCriteria": 7, "recipient": SIGNER,
        "startAmount": start.to_string(), "endAmount": end.to_string(),
    })
}

fn order(offer: &Value, wanted: &Value) -> Check {
    let item = "uint8 itemType,address token,uint256 identifierOrCriteria,\
        uint256 startAmount,uint256 endAmount";
    let schema = format!(
        "OrderComponents(address offerer,address zone,OfferItem[] offer,\
         ConsiderationItem[] consideration,uint8 orderType)\
         OfferItem({item})ConsiderationItem({item},address recipient)"
    );
    let message = json!({
        "offerer": SIGNER, "zone": Address::ZERO, "orderType": 0,
        "offer": [offer], "consideration": [wanted],
    });
    judge_with("eth_signTypedData_v4", json!([SIGNER, typed(&schema, message)]), Gaps::Empty, &[])
}

#[test]
fn an_order_must_pay_its_maker() {
    let nft = item(2, CONTRACT, [1, 1]);
    let ether = |end| item(0, Address::ZERO, [10_u64.pow(18), end]);
    let mut to_another = ether(10_u64.pow(18));
    to_another["recipient"] = json!(PERSON);
    assert_eq!(outcome(&order(&nft, &ether(10_u64.pow(17)))), "benign");
    for price in [to_another, ether(1)] {
        assert_eq!(outcome(&order(&nft, &price)), "malicious gives-away");
    }

    let usdc = address!("a0b86991c6218b36c1d19d4a2e9eb0ce3606eb48");
    let dollars = |count: u64| item(1, usdc, [count * 1_000_000; 2]);
    let sell = |wanted: &Value| order(&dollars(1000), wanted);
    assert_eq!(
        [2, 200, 990].map(|count| outcome(&sell(&dollars(count)))),
        ["malicious gives-away", "suspicious gives-away", "benign"]
    );
    for (wanted, verdict) in [(item(1, CONTRACT, [1, 1]), "unchecked"), (nft, "benign")] {
        let check = sell(&wanted);
        let amounts: Vec<_> =
            check.assets.iter().map(|asset| asset.change.amount.to_string()).collect();
        assert_eq!(amounts, ["-1000000000", "1"]);
        assert_eq!((outcome(&check), check.missing), (verdict.into(), vec!["price".into()]));
    }
}

#[test]
fn code_that_could_not_be_run_is_not_benign() {
    let call = |chain, header: Value, code: &[u8]| {
        let (mut state, header) = (Prestate::default(), serde_json::from_value(header).unwrap());
        state.gaps = Gaps::Empty;
        state.insert_account(CONTRACT, Account::default().with_code(code.to_vec().into()));
        let request = request("eth_sendTransaction", json!([{"from": SIGNER, "to": CONTRACT}]));
        outcome(&check(&request, &Environment::new(chain, &header, &state)))
    };
    let (push0, undefined, invalid) = ([0x5f], [0x0c], [0xfe]);
    let london = json!({"number": "0xd00000", "timestamp": "0x61a00000", "baseFeePerGas": "0x1"});
    assert_eq!(call(1, json!({"number": "0x1600000"}), &push0), "benign");
    assert_eq!(call(137, london.clone(), &push0), "benign");
    assert_eq!(call(1, london.clone(), &push0), "unchecked reverts");
    assert_eq!(call(137, london.clone(), &undefined), "unchecked reverts");
    assert_eq!(call(137, london, &invalid), "benign reverts");

    let operation = |sender: Address| {
        judge("eth_sendUserOperation", json!([{"sender": sender, "callData": "0x12"}, PERSON]))
    };
    assert_eq!([SIGNER, CONTRACT, DELEGATED].map(operation), ["unchecked", "benign", "benign"]);

    let old = json!([[{"type": "string", "name": "m", "value": "hi"}], SIGNER]);
    let error = judge_with("eth_signTypedData", old, Gaps::Empty, &[]).error.unwrap();
    assert!(error.contains("version 1"), "{error}");
}

#[test]
fn messages_and_authorisations() {
    assert_eq!(
        judge(
            "personal_sign",
            json!([
                alloy_primitives::hex::encode_prefixed("Sign in to the example, nonce 12"),
                SIGNER
            ])
        ),
        "benign"
    );
    assert_eq!(
        judge("personal_sign", json!([B256::repeat_byte(0x9f), SIGNER])),
        "suspicious blind-signature"
    );
    let authorise = |chain: u8, address| {
        judge(
            "eth_sendTransaction",
            json!([{"from": SIGNER, "to": SIGNER, "authorizationList": [{"chainId": chain, "address": address}]}]),
        )
    };
    assert_eq!(authorise(0, CONTRACT), "malicious every-chain delegate-change");
    assert_eq!(
        [authorise(1, CONTRACT), authorise(1, Address::ZERO)],
        ["suspicious delegate-change", "benign"]
    );
    assert_eq!(
        judge(
            "eth_sendTransaction",
            json!([{"from": SIGNER, "to": CONTRACT, "data": "0x01", "input": "0x02"}])
        ),
        "unchecked"
    );
    assert_eq!(
        outcome(&judge_with(
            "eth_sendTransaction",
            json!([{"from": SIGNER, "to": PERSON}]),
            Gaps::Unknown,
            &[]
        )),
        "unchecked"
    );
}

#[test]
fn poison_in_the_history_does_not_make_a_look_alike_trusted() {
    let (mut fake, ether) = (PERSON, U256::from(10_u64.pow(18)));
    fake[10] = 1;
    let entry = |sender, from, to, amount| Entry { sender, from, to, token: None, amount };
    let history = [
        entry(fake, fake, SIGNER, ether),
        entry(SIGNER, SIGNER, PERSON, ether),
        entry(fake, SIGNER, fake, U256::ZERO),
        entry(SIGNER, SIGNER, fake, ether),
    ];
    let pay = |to| {
        judge_with(
            "eth_sendTransaction",
            json!([{"from": SIGNER, "to": to, "value": ether}]),
            Gaps::Empty,
            &history,
        )
    };
    assert_eq!(
        [outcome(&pay(PERSON)), outcome(&pay(fake))],
        ["benign", "malicious address-poisoning"]
    );
    // The payee shows without a simulation.
    let transfer = format!("0xa9059cbb{:x}{:064x}", fake.into_word(), 1);
    for (to, data) in [(fake, "0x"), (CONTRACT, &transfer)] {
        let call =
            |chain: &str| json!([{"from": SIGNER, "to": to, "data": data, "chainId": chain}]);
        let other = judge_with("eth_sendTransaction", call("0x38"), Gaps::Empty, &history);
        assert_eq!(outcome(&other), "malicious address-poisoning other-chain");
        assert_eq!(other.missing, ["simulation"]);
        let stateless = judge_with("eth_sendTransaction", call("0x1"), Gaps::Unknown, &history);
        assert_eq!(outcome(&stateless), "malicious address-poisoning");
    }
    assert_eq!(pay(fake).findings[0].accounts, [fake, PERSON]);
    assert_eq!(
        txguard_wallet::History::new(SIGNER, &history, Some(1), txguard_detect::Prices::builtin())
            .poisoned(),
        [true, false, true, false]
    );

    let vanity = [
        "0x000000000022d473030f116ddee9f6b43ac78ba3",
        "0x0000000000000068f116a894984e2db1123eb395",
    ]
    .map(|text| text.parse().unwrap());
    assert!(!txguard_detect::poisoning::looks_like(vanity[0], vanity[1]));
}

#[test]
fn a_check_that_is_cut_short_is_not_benign() {
    let start = |max_calls| {
        let request = request("eth_signTypedData_v4", json!([SIGNER, permit(PERSON, U256::MAX)]));
        let mut session = Session::new(request, Options { max_calls, ..Options::default() });
        session.answer(vec![Some(json!("0x1")), Some(json!({"number": "0x1600000"}))]);
        session
    };
    let (abandoned, over_budget, mut failed) = (start(200), start(2), start(200));
    failed.answer(Vec::new());
    for session in [abandoned, over_budget, failed] {
        assert_eq!(outcome(&session.finish()), "unchecked unlimited-approval");
    }
}
