use alloy_primitives::{Address, B256};
use anyhow::{Result, bail};

use crate::{Chain, Word};

/// A transaction that was played.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// Its folder and file name under `traces/`.
    pub name: &'static str,
    /// Its hash.
    pub hash: B256,
}

const ETHER: u128 = 10_u128.pow(18);
const ALL: u128 = u128::MAX;

/// Deploys the sample contracts on a fresh chain, and plays ordinary use of them and attacks on them.
pub fn play(chain: &Chain) -> Result<Vec<Sample>> {
    let &[maker, alice, bob, attacker, ..] = &chain.accounts[..] else { bail!("too few accounts") };
    let deploy = |from, name, arguments: &[&dyn Word]| {
        chain.deploy(from, 0, name, arguments).map(|(address, _)| address)
    };
    let transfer = |token, to: Address, amount: u128| {
        chain.send(maker, token, 0, "transfer(address,uint256)", &[&to, &amount])
    };
    let approve = |owner, token, spender: Address| {
        chain.send(owner, token, 0, "approve(address,uint256)", &[&spender, &ALL])
    };
    let mut samples = Vec::new();
    let mut keep = |name, hash| samples.push(Sample { name, hash });

    let (coin, token) = (
        deploy(maker, "WrappedCoin", &[])?,
        deploy(maker, "Token", &[&(1_000_000_000 * ETHER), &0])?,
    );
    chain.send(maker, coin, 50_000 * ETHER, "deposit()", &[])?;
    let open_pool = |coins, tokens| -> Result<Address> {
        let pool = deploy(maker, "Pool", &[&coin, &token])?;
        transfer(coin, pool, coins * ETHER).and(transfer(token, pool, tokens * ETHER))?;
        chain.send(maker, pool, 0, "mint(address)", &[&maker]).map(|_| pool)
    };
    let (pool, dear_pool, router) =
        (open_pool(500, 1_000_000)?, open_pool(300, 570_000)?, deploy(maker, "Router", &[])?);

    keep("ordinary/payment", chain.send(alice, bob, ETHER, "", &[])?);
    keep("ordinary/token-transfer", transfer(token, alice, 50_000 * ETHER)?);
    keep(
        "ordinary/swap",
        chain.send(bob, router, 2 * ETHER, "buy(address,uint256)", &[&pool, &0])?,
    );
    let failing = chain.submit(bob, router, ETHER, "buy(address,uint256)", &[&pool, &ALL])?;
    keep("ordinary/failed-swap", chain.receipt(failing).map(|_| failing)?);
    let (bot, payroll) = (deploy(bob, "Arbitrageur", &[])?, deploy(maker, "Payroll", &[])?);
    transfer(coin, bot, 10 * ETHER).and(approve(maker, token, payroll))?;
    keep(
        "ordinary/arbitrage",
        chain.send(
            bob,
            bot,
            0,
            "run(address,address,uint256)",
            &[&pool, &dear_pool, &(3 * ETHER)],
        )?,
    );
    keep(
        "ordinary/batch-payout",
        chain.send(
            maker,
            payroll,
            0,
            "payAll(address,uint160,uint160,uint256)",
            &[&token, &1, &30, &(900 * ETHER)],
        )?,
    );

    let (bank, robber) = (deploy(maker, "Bank", &[])?, deploy(attacker, "BankRobber", &[])?);
    chain.send(alice, bank, 80 * ETHER, "deposit()", &[]).and(chain.send(
        bob,
        bank,
        5 * ETHER,
        "deposit()",
        &[],
    ))?;
    keep("ordinary/bank-withdrawal", chain.send(bob, bank, 0, "withdraw()", &[])?);
    keep("attacks/reentrancy", chain.send(attacker, robber, 10 * ETHER, "run(address)", &[&bank])?);

    let (lender, shop) = (deploy(maker, "FlashLender", &[])?, deploy(maker, "Pawnshop", &[&pool])?);
    transfer(coin, lender, 5000 * ETHER).and(transfer(coin, shop, 1200 * ETHER))?;
    let bender = deploy(attacker, "PriceBender", &[])?;
    keep(
        "attacks/price-manipulation",
        chain.send(attacker, bender, 0, "run(address,address)", &[&lender, &shop])?,
    );

    let (aggregator, thief) =
        (deploy(maker, "Aggregator", &[])?, deploy(attacker, "AllowanceThief", &[])?);
    for owner in [alice, bob] {
        transfer(token, owner, 200_000 * ETHER).and(approve(owner, token, aggregator))?;
    }
    keep(
        "attacks/call-injection",
        chain.send(
            attacker,
            thief,
            0,
            "run(address,address,address,address)",
            &[&aggregator, &token, &alice, &bob],
        )?,
    );

    let memecoin = deploy(attacker, "Token", &[&(1_000_000 * ETHER), &0])?;
    let rug = deploy(attacker, "Pool", &[&coin, &memecoin])?;
    transfer(coin, rug, 5 * ETHER).and(chain.send(
        attacker,
        memecoin,
        0,
        "transfer(address,uint256)",
        &[&rug, &(1_000_000 * ETHER)],
    ))?;
    chain.send(attacker, rug, 0, "mint(address)", &[&attacker])?;
    chain.send(alice, router, 20 * ETHER, "buy(address,uint256)", &[&rug, &0])?;
    chain.send(attacker, rug, 0, "approve(address,uint256)", &[&router, &ALL])?;
    keep("attacks/rug-pull", chain.send(attacker, router, 0, "leave(address)", &[&rug])?);

    let honeypot = deploy(attacker, "Honeypot", &[])?;
    keep("attacks/honeypot", chain.send(alice, honeypot, 2 * ETHER, "multiply()", &[])?);

    let (bridge, relayer, taxed) = (
        deploy(maker, "Bridge", &[&coin])?,
        deploy(maker, "Relayer", &[])?,
        deploy(maker, "Token", &[&(1000 * ETHER), &100])?,
    );
    let lock = |from, token: Address, amount: u128| {
        chain.send(from, bridge, 0, "lock(address,uint256,address)", &[&token, &amount, &from])
    };
    approve(maker, token, bridge).and(approve(maker, taxed, bridge))?;
    keep("ordinary/bridge-deposit", lock(maker, token, 400_000 * ETHER)?);
    keep("ordinary/bridge-taxed-deposit", lock(maker, taxed, 100 * ETHER)?);
    keep(
        "ordinary/bridge-coin-deposit",
        chain.send(alice, bridge, 3 * ETHER, "lockCoin(address)", &[&alice])?,
    );
    keep(
        "ordinary/bridge-relayed-release",
        chain.send(
            bob,
            relayer,
            0,
            "relay(address,address,uint256,address)",
            &[&bridge, &token, &(700 * ETHER), &alice],
        )?,
    );
    keep("attacks/bridge-fake-lock", lock(attacker, coin, 900 * ETHER)?);
    keep(
        "attacks/bridge-fake-deposit",
        chain.deploy(attacker, ETHER / 100, "Impostor", &[&bridge, &token])?.1,
    );
    keep(
        "attacks/bridge-unverified-withdrawal",
        chain.deploy(attacker, 0, "Throwaway", &[&bridge, &token])?.1,
    );
    Ok(samples)
}
