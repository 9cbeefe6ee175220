//! Who gained and lost what, and what it was worth.

use std::collections::BTreeMap;

use foldhash::HashMap;
use txguard_trace::{Asset, Flows, FrameId, Purpose, Transfer, U256, abi::Words};

use super::{AccountId, AssetId, CallId, PositionId, SENDER, SUPPLY, Scene, Side};

/// An asset that moved. All the items of a collection are one.
#[derive(Clone, Debug)]
pub(crate) struct Holding {
    pub(crate) asset: Asset,
    pub(crate) contract: AccountId,
    /// Dollars for its smallest unit, from the price table or else from its first trade here.
    pub(crate) price: Option<f64>,
    /// The price is from the table, so the transaction could not have bent it.
    pub(crate) listed: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Move {
    pub(crate) transfer: Transfer,
    pub(crate) asset: AssetId,
    pub(crate) from: AccountId,
    pub(crate) to: AccountId,
    /// The payer's position, and the payee's.
    pub(crate) ends: [PositionId; 2],
    pub(crate) amount: f64,
    pub(crate) call: CallId,
    /// The last call entered by then.
    pub(crate) time: CallId,
}

/// One account's dealings in one asset.
#[derive(Clone, Debug, Default)]
pub(crate) struct Position {
    pub(crate) account: AccountId,
    pub(crate) asset: AssetId,
    pub(crate) inflow: f64,
    pub(crate) outflow: f64,
    /// It paid out more than had come in, so it held some before.
    pub(crate) had_stock: bool,
    /// How often the flow changed direction.
    pub(crate) turns: u32,
    last_was_in: bool,
    /// The balance before the transaction, if a `balanceOf` gave it away.
    pub(crate) opening: Option<f64>,
}

impl Position {
    pub(crate) fn net(&self) -> f64 {
        net(self.inflow, self.outflow)
    }
}

/// The difference, unless it is only rounding.
fn net(inflow: f64, outflow: f64) -> f64 {
    if (inflow - outflow).abs() > 1e-12 * inflow.max(outflow) { inflow - outflow } else { 0.0 }
}

/// Net changes summed over assets. Each pair is gains, then losses.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    /// Dollars, at listed prices.
    pub(crate) listed: [f64; 2],
    /// Dollars, at listed and traded prices.
    pub(crate) valued: [f64; 2],
    /// Assets.
    pub(crate) assets: [u32; 2],
    /// Assets without any price.
    pub(crate) unpriced: [u32; 2],
}

impl Tally {
    fn add(&mut self, holding: &Holding, net: f64) {
        if net != 0.0 {
            let (side, value) = (usize::from(net < 0.0), net.abs() * holding.price.unwrap_or(0.0));
            self.listed[side] += if holding.listed { value } else { 0.0 };
            self.valued[side] += value;
            self.assets[side] += 1;
            self.unpriced[side] += u32::from(holding.price.is_none());
        }
    }

    pub(crate) fn profit(&self) -> f64 {
        self.valued[0] - self.valued[1]
    }

    pub(crate) fn only_gains(&self) -> bool {
        self.assets[0] > 0 && self.assets[1] == 0
    }

    pub(crate) fn only_loses(&self) -> bool {
        self.assets[0] == 0 && self.assets[1] > 0
    }
}

impl Scene<'_> {
    pub(super) fn read_moves(&mut self, flows: &Flows, call_of_frame: &[CallId]) {
        if self.calls.is_empty() {
            return;
        }
        let (mut assets, mut time, mut calls_read) = (HashMap::default(), CallId::default(), 0);
        let mut balances = Vec::new();
        for &transfer in flows.transfers().iter().filter(|transfer| !transfer.amount.is_zero()) {
            let call = transfer.frame.map_or(time, |frame| call_of_frame[frame.index()]);
            time = time.max(call);
            self.read_balances(calls_read..time.index(), &assets, &mut balances);
            calls_read = time.index();

            let contract = self.intern(transfer.asset.token().unwrap_or_default());
            let asset =
                *assets.entry(contract).or_insert_with(|| self.hold(transfer.asset, contract));
            let from_sender = transfer.asset == Asset::Native
                && transfer.frame == Some(FrameId::ROOT)
                && transfer.log.is_none();
            let (from, to) = (
                if from_sender { SENDER } else { self.intern(transfer.from) },
                self.intern(transfer.to),
            );
            if self.hands_back(call, from, to)
                && self.position(from, asset).is_none_or(|position| position.inflow == 0.0)
            {
                continue;
            }
            let amount = f64::from(transfer.amount);
            let ends = [(from, false), (to, true)]
                .map(|(account, is_in)| self.book(account, asset, amount, is_in));
            self.moves.push(Move { transfer, asset, from, to, ends, amount, call, time });
        }
        self.read_balances(calls_read..self.calls.len(), &assets, &mut balances);
        for (holder, token, opening) in balances {
            if let Some(&id) =
                assets.get(&token).and_then(|&asset| self.position_ids.get(&(holder, asset)))
            {
                self[id].opening.get_or_insert(opening);
            }
        }
    }

    /// Whether a payment only hands an owner what was kept for it, such as its liquidity. That is
    /// nobody's gain or loss. The owner is who asks, or who called the manager that asks.
    fn hands_back(&self, paying: CallId, from: AccountId, to: AccountId) -> bool {
        let paying = &self[paying];
        let request = if paying.caller == from { &self[paying.parent] } else { paying };
        let manager = &self[request.parent];
        let client = manager.outer.map_or(manager, |outer| &self[outer]).caller;
        request.callee == from && request.releases && [request.caller, client].contains(&to)
    }

    /// Notes the opening balances that `balanceOf` calls imply, given the moves so far.
    fn read_balances(
        &mut self,
        calls: std::ops::Range<usize>,
        assets: &HashMap<AccountId, AssetId>,
        balances: &mut Vec<(AccountId, AccountId, f64)>,
    ) {
        for index in calls {
            let call = &self.calls[index];
            let (token, arguments) = (call.callee, call.frame.arguments());
            if let (true, Some(holder), Some(balance)) = (
                call.is(Purpose::Balance) && arguments.len() == 1,
                arguments.address(0),
                Words(call.frame.output()).uint(0),
            ) {
                let holder = self.intern(holder);
                let so_far = assets
                    .get(&token)
                    .and_then(|&asset| self.position(holder, asset))
                    .map_or(0.0, Position::net);
                balances.push((holder, token, f64::from(balance) - so_far));
            }
        }
    }

    fn hold(&mut self, asset: Asset, contract: AccountId) -> AssetId {
        let price = self.prices.get(self.trace.tx().chain_id, asset).map(|price| price.value(1.0));
        (self[contract].is_token, self[contract].is_listed) = (true, price.is_some());
        self.assets.push(Holding { asset, contract, price, listed: price.is_some() });
        AssetId(self.assets.len() as u32 - 1)
    }

    fn book(&mut self, account: AccountId, asset: AssetId, amount: f64, is_in: bool) -> PositionId {
        let id = *self.position_ids.entry((account, asset)).or_insert_with(|| {
            self.positions.push(Position {
                account,
                asset,
                last_was_in: is_in,
                ..Position::default()
            });
            PositionId(self.positions.len() as u32 - 1)
        });
        self[account].is_party = true;
        let position = &mut self[id];
        *if is_in { &mut position.inflow } else { &mut position.outflow } += amount;
        position.had_stock |= position.net() < 0.0;
        position.turns += u32::from(std::mem::replace(&mut position.last_was_in, is_in) != is_in);
        id
    }

    pub(super) fn close_books(&mut self) {
        if self.assets.len() > 1 {
            self.find_wrappers();
            self.find_pools();
            self.find_shares();
        }
        for position in &self.positions {
            self.accounts[position.account.index()]
                .tally
                .add(&self.assets[position.asset.index()], position.net());
        }
        self.credit_issuers();
        for index in 0..self.moves.len() {
            let Move { from, to, .. } = self.moves[index];
            if self.in_crew(from)
                && self.is_outsider(to)
                && self[to].tally.only_gains()
                && !self[to].acts
            {
                self[to].side = Side::Beneficiary;
            }
        }
    }

    /// A vault pays for a deposit with the shares that it has minted, and is paid for a withdrawal
    /// with those that it burns.
    fn credit_issuers(&mut self) {
        let mut issued = BTreeMap::<_, [f64; 2]>::new();
        for moved in &self.moves {
            if let Some(issuer) = self.issuer(moved) {
                let flows = issued.entry((issuer, moved.asset)).or_default();
                flows[usize::from(moved.from == SUPPLY)] += moved.amount;
            }
        }
        for ((issuer, asset), [burnt, minted]) in issued {
            let (tally, change) = (&mut self.accounts[issuer.index()].tally, net(burnt, minted));
            // Rewards are minted for nothing, and are no loss.
            if tally.assets[usize::from(change > 0.0)] > 0 {
                tally.add(&self.assets[asset.index()], change);
            }
        }
    }

    /// Who has a token minted or burnt for another. The sender's own contracts issue nothing of worth.
    fn issuer(&self, moved: &Move) -> Option<AccountId> {
        let ([SUPPLY, holder] | [holder, SUPPLY]) = [moved.from, moved.to] else { return None };
        let (call, holding) = (&self[moved.call], &self[moved.asset]);
        // A token that holds no assets of its own mints on the orders of one that does.
        let on_orders = call.callee == holding.contract && !self[holding.contract].is_party;
        let issuer = if on_orders && call.depth > 0 { call.caller } else { holding.contract };
        (issuer != holder && !holding.listed && self[issuer].side != Side::Own).then_some(issuer)
    }

    pub(crate) fn position(&self, account: AccountId, asset: AssetId) -> Option<&Position> {
        self.position_ids.get(&(account, asset)).map(|&id| &self[id])
    }

    /// The net change in each asset of all accounts at least this close to the sender.
    pub(crate) fn nets(&self, side: Side) -> Vec<f64> {
        let mut flows = vec![(0.0, 0.0); self.assets.len()];
        for moved in &self.moves {
            let (inflow, outflow) = &mut flows[moved.asset.index()];
            let for_stranger = !self.in_party(moved.from) && !self.in_party(moved.to);
            let issuer = self.issuer(moved).filter(|_| for_stranger).unwrap_or(SUPPLY);
            match [moved.from, moved.to]
                .map(|account| if account == SUPPLY { issuer } else { account })
                .map(|account| account != SUPPLY && self[account].side >= side)
            {
                [false, true] => *inflow += moved.amount,
                [true, false] => *outflow += moved.amount,
                _ => {}
            }
        }
        flows.into_iter().map(|(inflow, outflow)| net(inflow, outflow)).collect()
    }

    /// Those changes, summed.
    pub(crate) fn tally(&self, side: Side) -> Tally {
        let mut tally = Tally::default();
        self.assets.iter().zip(self.nets(side)).for_each(|(holding, net)| tally.add(holding, net));
        tally
    }

    /// Dollars for an amount; 0 if the asset has no price.
    pub(crate) fn value(&self, asset: AssetId, amount: f64) -> f64 {
        self[asset].price.unwrap_or(0.0) * amount
    }
}

impl Move {
    /// Whether the amount is near enough to 2^256 to have wrapped around, or to be about to.
    pub(crate) fn is_absurd(&self) -> bool {
        self.transfer.amount > U256::ONE << 200
    }
}
