//! What holds for any trace at all.
#![allow(clippy::unwrap_used)]

use alloy_primitives::{address, keccak256};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use txguard_detect::{Config, Context, FeatureSet, Scanner, Verdict, features::Evidence};
use txguard_trace::{Address, CallKind, Failure, Trace, TraceBuilder, U256};

/// Few accounts, so that they meet often: the supply, a token with a price, and three others.
const ACCOUNTS: [Address; 5] = [
    Address::ZERO,
    address!("c02aaa39b223fe8d0a0e5c4f27ead9083c756cc2"),
    Address::repeat_byte(0xa1),
    Address::repeat_byte(0xb2),
    Address::repeat_byte(0xc3),
];

const FUNCTIONS: [&str; 6] = [
    "transfer(address,uint256)",
    "transferFrom(address,address,uint256)",
    "balanceOf(address)",
    "swap(uint256,uint256,address,bytes)",
    "uniswapV2Call(address,uint256,uint256,bytes)",
    "unknown()",
];

/// Whether it enters, logs, returns or reverts, and with what.
type Step = (u8, CallKind, &'static str, [Address; 3], U256);

fn step() -> impl Strategy<Value = Step> {
    use CallKind::*;
    let amounts =
        [0, 1, 64, 255].map(|bits| (U256::ONE << bits) - U256::ONE).into_iter().chain([U256::MAX]);
    let accounts = prop::array::uniform3(select(&ACCOUNTS[..]));
    let kinds = select(&[Call, Call, StaticCall, DelegateCall, Create, SelfDestruct][..]);
    (0..10_u8, kinds, select(&FUNCTIONS[..]), accounts, select(amounts.collect::<Vec<_>>()))
}

fn trace(steps: &[Step]) -> Trace {
    let (mut builder, mut depth) = (TraceBuilder::default(), 0);
    builder.enter(CallKind::Call).unwrap().from(ACCOUNTS[2]).to(ACCOUNTS[3]);
    for &(action, kind, function, [target, from, to], amount) in steps {
        let words = [from.into_word(), to.into_word(), amount.into()];
        match action {
            0..3 => {
                let input = [&keccak256(function)[..4], &words.concat()].concat();
                builder
                    .enter(kind)
                    .unwrap()
                    .to(target)
                    .value(amount)
                    .input(&input)
                    .output(&words[2][..]);
                depth += 1;
            }
            6.. if depth > 0 => {
                builder.exit().unwrap().fail((action == 9).then_some(Failure::Reverted));
                depth -= 1;
            }
            _ => {
                let topics = [keccak256("Transfer(address,address,uint256)"), words[0], words[1]];
                builder.log(target, &topics, &words[2][..]).unwrap();
            }
        }
    }
    builder.finish().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// A detector whose score is not a number makes the verdict `unchecked`.
    #[test]
    fn no_feature_or_score_is_nan(steps in vec(step(), 0..60)) {
        let (trace, mut row) = (trace(&steps), Vec::new());
        Evidence.extract(&Context::new(&trace), &mut row);
        prop_assert!(row.iter().all(|value| value.is_finite()));
        for name in Config::DETECTORS {
            let scanner = Scanner::new(Config { detectors: vec![name.into()], ..Config::default() }).unwrap();
            let report = scanner.scan(&trace);
            prop_assert!((0.0..=1.0).contains(&report.score), "{name}");
            prop_assert!(report.verdict != Verdict::Unchecked || !trace.coverage().logs, "{name}");
        }
    }
}

#[test]
fn a_callback_from_a_stranger_is_named() {
    let [_, token, _, attacker, victim] = ACCOUNTS;
    let loot = U256::ONE << 80;
    let steps = [
        (0, CallKind::Call, FUNCTIONS[4], [victim; 3], U256::ZERO),
        (
            0,
            CallKind::Call,
            FUNCTIONS[1],
            [token, Address::repeat_byte(0xd4), attacker],
            U256::ZERO,
        ),
        (4, CallKind::Call, FUNCTIONS[1], [token, Address::repeat_byte(0xd4), attacker], loot),
    ];
    let report = Scanner::default().scan(&trace(&steps));
    let finding = report.findings.iter().find(|finding| finding.kind == "access-control").unwrap();
    assert_eq!((finding.frames[0].index(), &finding.accounts[..]), (1, &[victim][..]));
}

fn feature(trace: &Trace, name: &str) -> f32 {
    let mut row = Vec::new();
    Evidence.extract(&Context::new(trace), &mut row);
    row[Evidence.names().iter().position(|known| known == name).unwrap()]
}

#[test]
fn liquidity_that_its_owner_collects_is_no_loss() {
    let [_, token, sender, _, pool] = ACCOUNTS;
    let collected_for = |payee| {
        let collect = "collect(address,int24,int24,uint128,uint128)";
        let trace = trace(&[
            (0, CallKind::Call, collect, [pool; 3], U256::ZERO),
            (0, CallKind::Call, FUNCTIONS[0], [token, payee, payee], U256::ZERO),
            (4, CallKind::Call, FUNCTIONS[0], [token, pool, payee], U256::ONE << 70),
        ]);
        feature(&trace, "losers")
    };
    assert_eq!([sender, Address::repeat_byte(0xd4)].map(collected_for), [0.0, 1.0]);
}

#[test]
fn a_vault_is_paid_by_the_shares_that_it_burns() {
    let [supply, token, _, holder, vault] = ACCOUNTS;
    let amount = U256::ONE << 70;
    let steps = [
        (0, CallKind::Call, FUNCTIONS[5], [vault; 3], U256::ZERO),
        (0, CallKind::Call, FUNCTIONS[0], [token, holder, holder], U256::ZERO),
        (4, CallKind::Call, FUNCTIONS[0], [token, vault, holder], amount),
        (6, CallKind::Call, FUNCTIONS[0], [token; 3], U256::ZERO),
        (0, CallKind::Call, "burn(address,uint256)", [Address::repeat_byte(0xd4); 3], U256::ZERO),
        (4, CallKind::Call, FUNCTIONS[0], [Address::repeat_byte(0xd4), holder, supply], amount),
    ];
    let (redeemed, taken) = (trace(&steps), trace(&steps[..4]));
    assert_eq!(["losers", "party_profit"].map(|name| feature(&redeemed, name)), [0.0; 2]);
    assert!(["losers", "party_profit"].iter().all(|name| feature(&taken, name) > 0.0));
}
