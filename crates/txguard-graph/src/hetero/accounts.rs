//! The accounts and contracts of a transaction, and their manual features.

use foldhash::HashMap;
use txguard_trace::{Address, Asset, Flows, Frame, Trace};

use super::table::{ACCOUNT_FEATURES, NodeKind, count, magnitude};

#[derive(Clone, Debug, Default)]
pub(super) struct Account {
    pub(super) has_code: bool,
    is_sender: bool,
    is_entry: bool,
    is_supply: bool,
    is_token: bool,
    is_created: bool,
    /// How many of its calls are open.
    open: u32,
    reentered: u32,
    calls_taken: u32,
    calls_made: u32,
    /// The assets that it took in.
    touched: u32,
    gains: Balance,
    losses: Balance,
}

/// One side of an account's net changes.
#[derive(Clone, Copy, Debug, Default)]
struct Balance {
    assets: u32,
    largest: f64,
    /// The largest change, as a share of its asset's largest transfer.
    share: f64,
}

impl Account {
    pub(super) fn kind(&self) -> NodeKind {
        if self.has_code { NodeKind::Contract } else { NodeKind::Account }
    }

    pub(super) fn features(&self) -> [f32; ACCOUNT_FEATURES] {
        let Self { gains, losses, .. } = self;
        [
            self.is_sender.into(),
            self.is_entry.into(),
            self.is_supply.into(),
            self.is_token.into(),
            self.is_created.into(),
            count(self.reentered),
            count(self.calls_taken),
            count(self.calls_made),
            count(self.touched),
            count(gains.assets),
            magnitude(gains.largest),
            count(gains.share),
            count(losses.assets),
            magnitude(losses.largest),
            count(losses.share),
            (gains.assets > 0 && losses.assets == 0).into(),
        ]
    }
}

/// The accounts in order of appearance, the sender first.
#[derive(Debug)]
pub(super) struct Accounts {
    pub(super) all: Vec<Account>,
    places: HashMap<Address, u32>,
    /// The account that each open frame entered, if any.
    stack: Vec<Option<u32>>,
    largest_transfers: HashMap<Asset, f64>,
}

impl Accounts {
    pub(super) fn new(trace: &Trace) -> Self {
        Self {
            all: vec![Account { is_sender: true, ..Account::default() }],
            places: trace.tx().sender.map(|sender| (sender, 0)).into_iter().collect(),
            stack: Vec::new(),
            largest_transfers: HashMap::default(),
        }
    }

    pub(super) fn place(&mut self, address: Address) -> u32 {
        *self.places.entry(address).or_insert_with(|| {
            self.all.push(Account { is_supply: address.is_zero(), ..Account::default() });
            self.all.len() as u32 - 1
        })
    }

    pub(super) fn get(&mut self, address: Address) -> &mut Account {
        let place = self.place(address);
        &mut self.all[place as usize]
    }

    /// Takes the next frame. Returns its ends, and whether it enters an account with an open call.
    pub(super) fn enter(&mut self, frame: Frame<'_>) -> ([u32; 2], bool) {
        let depth = frame.depth().min(self.stack.len());
        self.stack.drain(depth..).flatten().for_each(|left| self.all[left as usize].open -= 1);
        let from = if depth == 0 { 0 } else { self.place(frame.from().unwrap_or_default()) };
        let to = self.place(frame.to().unwrap_or_default());
        self.all[from as usize].calls_made += 1;

        let (callee, kind) = (&mut self.all[to as usize], frame.kind());
        let enters = !kind.is_delegate() && from != to;
        let reenters = enters && callee.open > 0;
        callee.has_code |=
            frame.selector().is_some() || kind.is_create() || frame.subtree().len() > 1;
        callee.is_entry |= depth == 0;
        callee.is_created |= kind.is_create() && frame.to().is_some();
        callee.calls_taken += 1;
        callee.reentered += u32::from(reenters);
        callee.open += u32::from(enters);
        self.stack.push(enters.then_some(to));
        ([from, to], reenters)
    }

    pub(super) fn settle(&mut self, flows: &Flows) {
        let mut taken = foldhash::HashSet::default();
        for transfer in flows.transfers() {
            let largest = self.largest_transfers.entry(transfer.asset).or_default();
            *largest = largest.max(transfer.amount.into());
            if taken.insert((transfer.to, transfer.asset.token())) {
                self.get(transfer.to).touched += 1;
            }
            if let Some(token) = transfer.asset.token().map(|token| self.get(token)) {
                (token.is_token, token.has_code) = (true, true);
            }
        }
        for change in flows.changes() {
            let amount = f64::from(change.amount.unsigned_abs());
            let (share, account) = (self.share(change.asset, amount), self.get(change.account));
            let side =
                if change.amount.is_negative() { &mut account.losses } else { &mut account.gains };
            side.assets += 1;
            (side.largest, side.share) = (side.largest.max(amount), side.share.max(share));
        }
    }

    /// An amount over the asset's largest transfer, which needs neither decimals nor prices.
    pub(super) fn share(&self, asset: Asset, amount: f64) -> f64 {
        amount / self.largest_transfers.get(&asset).map_or(1.0, |largest| largest.max(1.0))
    }
}
