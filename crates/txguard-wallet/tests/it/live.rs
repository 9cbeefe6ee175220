//! Requests against anvil, with the sample contracts and Uniswap's, OpenZeppelin's and Safe's own builds.

use alloy_dyn_abi::{DynSolType, Specifier};
use alloy_primitives::{Address, Bytes, U256, keccak256};
use serde_json::{Value, json};
use txguard_examples::{Chain, Word};
use txguard_wallet::{Check, Options, Request, Session};

use crate::{outcome, request, signatures::typed};

const ETHER: u128 = 10_u128.pow(18);

/// Call data, from a signature and its arguments as text.
fn data(signature: &str, arguments: &str) -> Bytes {
    let types: DynSolType =
        alloy_dyn_abi::parser::TypeSpecifier::parse(&signature[signature.find('(').unwrap()..])
            .unwrap()
            .resolve()
            .unwrap();
    [
        &keccak256(signature)[..4],
        &types.coerce_str(&format!("({arguments})")).unwrap().abi_encode_params(),
    ]
    .concat()
    .into()
}

struct World {
    chain: Chain,
    maker: Address,
    user: Address,
}

impl World {
    fn new() -> Self {
        let chain = Chain::start().unwrap();
        Self { maker: chain.accounts[0], user: chain.accounts[1], chain }
    }

    fn deploy(&self, name: &str, arguments: &[&dyn Word]) -> Address {
        self.chain.deploy(self.maker, 0, name, arguments).unwrap().0
    }

    fn build(&self, artifact: &str, arguments: &[&dyn Word]) -> Address {
        self.chain.deploy_build(self.maker, artifact, arguments).unwrap()
    }

    fn send(&self, from: Address, to: Address, value: u128, data: Bytes) -> Value {
        let hash = self
            .chain
            .rpc(
                "eth_sendTransaction",
                json!([{"from": from, "to": to, "value": U256::from(value), "data": data}]),
            )
            .unwrap();
        let receipt = self.chain.receipt(serde_json::from_value(hash).unwrap()).unwrap();
        assert_eq!(receipt["status"], "0x1");
        receipt
    }

    /// The result, and the methods of each round trip.
    fn session(&self, request: Request, options: Options) -> (Check, Vec<Vec<&'static str>>) {
        let (mut session, mut trips) = (Session::new(request, options), Vec::new());
        while !session.calls().is_empty() {
            trips.push(session.calls().iter().map(|call| call.method).collect());
            session.answer(
                session
                    .calls()
                    .iter()
                    .map(|call| self.chain.rpc(call.method, call.params.clone()).ok())
                    .collect(),
            );
        }
        (session.finish(), trips)
    }

    fn check(&self, method: &str, params: Value) -> String {
        let (check, _) = self.session(request(method, params), Options::default());
        let outcome = outcome(&check);
        let is_whole = check.missing.is_empty() || outcome.contains("other-chain");
        assert!(is_whole && check.error.is_none(), "{check:?}");
        outcome
    }

    fn transaction(&self, to: Address, value: u128, data: Bytes) -> Value {
        json!([{"from": self.user, "to": to, "value": U256::from(value), "data": data}])
    }

    fn call(&self, to: Address, value: u128, data: Bytes) -> String {
        self.check("eth_sendTransaction", self.transaction(to, value, data))
    }
}

#[test]
#[ignore = "needs anvil"]
fn swaps_are_quiet_and_honeypot_tokens_are_not() {
    let world = World::new();
    let (maker, user) = (world.maker, world.user);
    let (weth, factory) = (
        world.build("@uniswap/v2-periphery/build/WETH9.json", &[]),
        world.build("@uniswap/v2-core/build/UniswapV2Factory.json", &[&maker]),
    );
    let router =
        world.build("@uniswap/v2-periphery/build/UniswapV2Router02.json", &[&factory, &weth]);
    let buy = |token: Address, least: u128| {
        world.transaction(
            router,
            ETHER,
            data(
                "swapExactETHForTokens(uint256,address[],address,uint256)",
                &format!("{least},[{weth},{token}],{user},99999999999"),
            ),
        )
    };
    let tokens = [0, 50, 600, 1000].map(|tax: u128| {
        let token = world.deploy("TrapToken", &[&tax]);
        world.send(
            maker,
            token,
            0,
            data("approve(address,uint256)", &format!("{router},{}", U256::MAX)),
        );
        let arguments = format!("{token},{},0,0,{maker},99999999999", 9000 * ETHER);
        world.send(
            maker,
            router,
            90 * ETHER,
            data("addLiquidityETH(address,uint256,uint256,uint256,address,uint256)", &arguments),
        );
        token
    });
    assert_eq!(
        tokens.map(|token| world.check("eth_sendTransaction", buy(token, 0))),
        ["benign", "benign", "suspicious honeypot", "malicious honeypot"]
    );
    assert_eq!(world.call(weth, ETHER, data("deposit()", "")), "benign");

    let (failing, _) = world
        .session(request("eth_sendTransaction", buy(tokens[0], u128::MAX)), Options::default());
    assert!(failing.findings[0].message.contains("INSUFFICIENT_OUTPUT_AMOUNT"), "{failing:?}");
    let mut starved = buy(tokens[0], 0);
    starved[0]["gas"] = json!("0x9000");
    assert_eq!(world.check("eth_sendTransaction", starved), "benign reverts");

    let (private, trips) =
        world.session(request("eth_sendTransaction", buy(tokens[0], 0)), Options::default());
    let bought = &private.assets[1];
    assert_eq!(
        (bought.symbol.as_deref(), bought.decimals, bought.listed),
        (Some("SIM"), Some(18), false)
    );
    assert!(
        trips
            .concat()
            .iter()
            .all(|method| method.starts_with("eth_get") || *method == "eth_chainId")
    );
    let (_, revealed) = world.session(
        request("eth_sendTransaction", buy(tokens[0], 0)),
        Options { reveal: true, ..Options::default() },
    );
    println!(
        "round trips: {} with {} calls; revealed, {}",
        trips.len(),
        trips.concat().len(),
        revealed.len()
    );
    assert!(trips.len() <= 15 && revealed.len() <= 3, "{trips:?}\n{revealed:?}");
    assert_eq!(
        outcome(
            &world
                .session(
                    request("eth_sendTransaction", buy(tokens[0], 0)),
                    Options { max_calls: 9, ..Options::default() }
                )
                .0
        ),
        "unchecked"
    );
}

#[test]
#[ignore = "needs anvil"]
fn drainers_are_told_from_deposits_by_every_route() {
    let world = World::new();
    let (maker, user) = (world.maker, world.user);
    let tokens = [(); 3].map(|()| world.deploy("Token", &[&(1000 * ETHER), &0]));
    let (token, drainer, bank) =
        (tokens[0], world.deploy("Drainer", &[&tokens[0]]), world.deploy("Bank", &[]));
    let transfer = |to: Address| data("transfer(address,uint256)", &format!("{to},{ETHER}"));
    tokens.iter().for_each(|&token| _ = world.send(maker, token, 0, transfer(user)));
    let approve =
        |spender: Address| data("approve(address,uint256)", &format!("{spender},{}", U256::MAX));

    assert_eq!(
        [world.call(token, 0, transfer(maker)), world.call(maker, ETHER, Bytes::new())],
        ["benign"; 2]
    );
    assert_eq!(world.call(bank, ETHER, data("deposit()", "")), "benign gives-away");
    assert_eq!(world.call(drainer, ETHER, data("securityUpdate()", "")), "suspicious gives-away");
    assert_eq!(world.call(token, 0, approve(bank)), "benign unlimited-approval");
    assert_eq!(
        world.call(token, 0, approve(maker)),
        "malicious approval-to-person unlimited-approval"
    );
    let collection = world.deploy("Collection", &[]);
    let for_all = |operator: Address| {
        world.call(
            collection,
            0,
            data("setApprovalForAll(address,bool)", &format!("{operator},true")),
        )
    };
    assert_eq!(
        [for_all(bank), for_all(maker)],
        ["benign approval-for-all", "malicious approval-to-person approval-for-all"]
    );

    let batch = |calls: &[(Address, Bytes)]| {
        let calls: Vec<_> =
            calls.iter().map(|(to, data)| json!({"to": to, "data": data})).collect();
        world.check(
            "wallet_sendCalls",
            json!([{"version": "2.0.0", "from": user, "chainId": "0x7a69", "calls": calls}]),
        )
    };
    let (grant, claim) = ((token, approve(drainer)), (drainer, data("claim()", "")));
    assert_eq!(batch(&[grant.clone(), claim.clone()]), "malicious gives-away unlimited-approval");
    assert_eq!(batch(&[claim, grant]), "benign reverts unlimited-approval");
    assert_eq!(batch(&tokens.map(|token| (token, transfer(maker)))), "suspicious gives-away");

    let unsigned = json!({
        "from": user,
        "to": token,
        "data": approve(maker),
        "gas": "0x20000",
        "gasPrice": "0x77359400",
        "nonce": "0x0",
    });
    let raw = world.chain.rpc("eth_signTransaction", json!([unsigned])).unwrap();
    assert!(
        world
            .check("eth_sendRawTransaction", json!([raw]))
            .starts_with("malicious approval-to-person")
    );

    let (account, entry_point) = (world.deploy("Aggregator", &[]), Address::repeat_byte(0x43));
    let operation = |spender| {
        let call = data("route(address,bytes)", &format!("{token},{}", approve(spender)));
        json!([{"sender": account, "callGasLimit": "0x20000", "callData": call}, entry_point])
    };
    assert_eq!(world.check("eth_sendUserOperation", operation(bank)), "benign unlimited-approval");
    assert!(
        world
            .check("eth_sendUserOperation", operation(maker))
            .starts_with("malicious approval-to-person")
    );
}

#[test]
#[ignore = "needs anvil"]
fn contracts_that_fool_simulators_are_caught() {
    let world = World::new();
    let pill = world.deploy("RedPill", &[]);
    world.send(world.maker, pill, 50 * ETHER, Bytes::new());
    let outcomes =
        [0, 1, 2, 3].map(|tell| world.call(pill, ETHER, data("play(uint256)", &tell.to_string())));
    assert_eq!(
        outcomes,
        [
            "suspicious simulation-evasion",
            "suspicious simulation-evasion",
            "suspicious simulation-evasion",
            "benign"
        ]
    );
}

#[test]
#[ignore = "needs anvil"]
fn changes_of_control_are_caught() {
    let world = World::new();
    let (maker, user, zero) = (world.maker, world.user, Address::ZERO);
    let (bank, hijacker) = (world.deploy("Bank", &[]), world.deploy("Hijacker", &[]));
    let beacon = world
        .build("@openzeppelin/contracts/build/contracts/UpgradeableBeacon.json", &[&bank, &user]);
    assert_eq!(
        world.call(beacon, 0, data("transferOwnership(address)", &maker.to_string())),
        "suspicious owner-change"
    );
    assert_eq!(
        world.call(beacon, 0, data("upgradeTo(address)", &hijacker.to_string())),
        "suspicious implementation-change"
    );
    assert_eq!(world.call(beacon, 0, data("renounceOwnership()", "")), "benign owner-change");

    let build = |path: &str| {
        world.build(
            &format!("@safe-global/safe-contracts/build/artifacts/contracts/{path}.json"),
            &[],
        )
    };
    let (singleton, factory) =
        (build("Safe.sol/Safe"), build("proxies/SafeProxyFactory.sol/SafeProxyFactory"));
    let setup = data(
        "setup(address[],uint256,address,bytes,address,address,uint256,address)",
        &format!("[{user}],1,{zero},0x,{zero},{zero},0,{zero}"),
    );
    let create =
        data("createProxyWithNonce(address,bytes,uint256)", &format!("{singleton},{setup},1"));
    assert_eq!(world.call(factory, 0, create.clone()), "benign");
    let safe: Address =
        serde_json::from_value(world.send(user, factory, 0, create)["logs"][0]["address"].clone())
            .unwrap();
    world.send(maker, safe, 9 * ETHER, Bytes::new());
    let multi_send: Address = "0x9641d764fc13c8b624c04430c7356c1c7c8102e2".parse().unwrap();
    let code = world
        .chain
        .rpc(
            "eth_getCode",
            json!([build("libraries/MultiSendCallOnly.sol/MultiSendCallOnly"), "latest"]),
        )
        .unwrap();
    world.chain.rpc("anvil_setCode", json!([multi_send, code])).unwrap();

    let payment = format!("0x00{maker:x}{:064x}{:064x}", ETHER, 0);
    for (to, value, input, operation, expected) in [
        (maker, ETHER, Bytes::new(), 0, "benign"),
        (multi_send, 0, data("multiSend(bytes)", &payment), 1, "benign"),
        (safe, 0, data("enableModule(address)", &bank.to_string()), 0, "suspicious module-change"),
        (
            safe,
            0,
            data("addOwnerWithThreshold(address,uint256)", &format!("{maker},1")),
            0,
            "suspicious owner-change",
        ),
        (bank, 0, data("deposit()", ""), 1, "suspicious delegate-call"),
        (
            hijacker,
            0,
            data("transfer(address,uint256)", &format!("{bank},0")),
            1,
            "malicious delegate-call",
        ),
    ] {
        let fields = "address to,uint256 value,bytes data,uint8 operation,uint256 safeTxGas,\
            uint256 baseGas,uint256 gasPrice,address gasToken,address refundReceiver,uint256 nonce";
        let types: Vec<_> = fields
            .split(',')
            .map(|field| field.split_once(' ').unwrap())
            .map(|(kind, name)| json!({"type": kind, "name": name}))
            .collect();
        let message = json!({
            "to": to, "value": value.to_string(), "data": input, "operation": operation,
            "safeTxGas": 0, "baseGas": 0, "gasPrice": 0, "gasToken": zero, "refundReceiver": zero, "nonce": 0,
        });
        let typed = json!({
            "types": {"SafeTx": types},
            "primaryType": "SafeTx",
            "domain": {"chainId": 31337, "verifyingContract": safe},
            "message": message,
        });
        assert_eq!(world.check("eth_signTypedData_v4", json!([user, typed])), expected);

        // An owner who sends the transaction signs it by doing so.
        let arguments = format!(
            "{to},{value},{input},{operation},0,0,0,{zero},{zero},{}{:064x}01",
            user.into_word(),
            0
        );
        let execute = "execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,\
            address,address,bytes)";
        assert_eq!(world.call(safe, 0, data(execute, &arguments)), expected);
    }
}

#[test]
#[ignore = "needs anvil"]
fn signatures_are_judged_by_the_nodes_chain_and_code() {
    let world = World::new();
    let (user, person, bank) = (world.user, world.maker, world.deploy("Bank", &[]));
    let token = world.build("@uniswap/v2-core/build/ERC20.json", &[&ETHER]);
    let chain = world.chain.rpc("eth_chainId", json!([])).unwrap();
    let permit = |spender: Address, chain: &Value| {
        let mut data = typed(
            "Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)",
            json!({"owner": user, "spender": spender, "value": U256::MAX, "nonce": 0, "deadline": 1}),
        );
        data["domain"] = json!({"chainId": chain, "verifyingContract": token});
        world.check("eth_signTypedData_v4", json!([user, data]))
    };
    assert_eq!(permit(bank, &chain), "benign unlimited-approval");
    assert_eq!(permit(person, &chain), "malicious approval-to-person unlimited-approval");
    assert_eq!(permit(bank, &json!(56)), "suspicious other-chain");

    let authorise = |chain: &Value, address: Address| {
        let list = [json!({"chainId": chain, "address": address})];
        world.check(
            "eth_sendTransaction",
            json!([{"from": user, "to": person, "authorizationList": list}]),
        )
    };
    assert_eq!(authorise(&json!(0), bank), "malicious every-chain delegate-change");
    assert_eq!(authorise(&chain, bank), "suspicious delegate-change");
    assert_eq!(authorise(&chain, Address::ZERO), "benign");
}
