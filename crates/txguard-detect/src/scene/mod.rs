//! A transaction as the evidence sees it: who called whom, who is on the sender's side, and what
//! each gained. It leaves out what differs between recordings and what an attacker can add for
//! free: gas, proxies' hops, reverted frames, and the weight of calls that do nothing.

mod calls;
mod ledger;
mod words;
mod worth;

use std::ops::{Index, IndexMut};

use foldhash::{HashMap, HashMapExt};
use txguard_trace::{Address, Flows, Trace};

pub(crate) use self::{
    calls::Call,
    ledger::{Holding, Move, Position, Tally},
};
use crate::Prices;

macro_rules! ids {
    ($($id:ident => $field:ident: $item:ty;)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $id(u32);

        impl $id {
            pub(crate) fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl<'t> Index<$id> for Scene<'t> {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }

        impl<'t> IndexMut<$id> for Scene<'t> {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.index()]
            }
        }
    )*};
}

ids! {
    AccountId => accounts: Account;
    CallId => calls: Call<'t>;
    AssetId => assets: Holding;
    PositionId => positions: Position;
}

/// Address zero: the source of mints and the sink of burns.
pub(crate) const SUPPLY: AccountId = AccountId(0);
pub(crate) const SENDER: AccountId = AccountId(1);

/// How close an account is to the sender. Those from `Driven` on are the crew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    #[default]
    Outsider,
    /// It does nothing, and only takes in what the crew pays it.
    Beneficiary,
    /// The contract that the sender called, and those that it made. That may be the sender's own
    /// or a public one: a trace does not tell.
    Driven,
    /// The sender, and the contracts that it made.
    Own,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Account {
    pub(crate) address: Address,
    pub(crate) side: Side,
    /// It was made in this transaction.
    pub(crate) created: bool,
    /// It keeps the balances of an asset that moved.
    pub(crate) is_token: bool,
    /// That asset has a listed price.
    is_listed: bool,
    /// It pays or is paid.
    pub(crate) is_party: bool,
    /// One of its functions did something.
    pub(crate) acts: bool,
    /// It gave one asset from its stock and took another.
    pub(crate) is_pool: bool,
    pub(crate) tally: Tally,
}

pub(crate) struct Scene<'t> {
    pub(crate) trace: &'t Trace,
    prices: &'t Prices,
    pub(crate) accounts: Vec<Account>,
    account_ids: HashMap<Address, AccountId>,
    /// In execution order.
    pub(crate) calls: Vec<Call<'t>>,
    pub(crate) assets: Vec<Holding>,
    /// In execution order.
    pub(crate) moves: Vec<Move>,
    pub(crate) positions: Vec<Position>,
    position_ids: HashMap<(AccountId, AssetId), PositionId>,
}

impl<'t> Scene<'t> {
    pub(crate) fn new(trace: &'t Trace, flows: &Flows, prices: &'t Prices) -> Self {
        let (frames, transfers) = (trace.frames().len(), flows.transfers().len());
        let accounts = (2 + frames + transfers).min(64);
        let mut scene = Self {
            trace,
            prices,
            accounts: Vec::with_capacity(accounts),
            account_ids: HashMap::with_capacity(accounts),
            calls: Vec::with_capacity(frames),
            assets: Vec::new(),
            moves: Vec::with_capacity(transfers),
            positions: Vec::with_capacity((2 * transfers).min(64)),
            position_ids: HashMap::with_capacity((2 * transfers).min(64)),
        };
        scene.intern(Address::ZERO);
        let address = trace.tx().sender.unwrap_or_default();
        scene.account_ids.entry(address).or_insert(SENDER);
        scene.accounts.push(Account { address, side: Side::Own, ..Account::default() });

        let call_of_frame = scene.read_calls();
        scene.read_moves(flows, &call_of_frame);
        scene.mark_actions(flows, &call_of_frame);
        scene.close_books();
        scene
    }

    fn intern(&mut self, address: Address) -> AccountId {
        *self.account_ids.entry(address).or_insert_with(|| {
            self.accounts.push(Account { address, ..Account::default() });
            AccountId(self.accounts.len() as u32 - 1)
        })
    }

    pub(crate) fn account(&self, address: Address) -> Option<AccountId> {
        self.account_ids.get(&address).copied()
    }

    pub(crate) fn in_crew(&self, account: AccountId) -> bool {
        self[account].side >= Side::Driven
    }

    /// Whether the account is in the crew or is paid by it.
    pub(crate) fn in_party(&self, account: AccountId) -> bool {
        self[account].side >= Side::Beneficiary
    }

    /// Whether the account is a real one that has nothing to do with the sender.
    pub(crate) fn is_outsider(&self, account: AccountId) -> bool {
        account != SUPPLY && self[account].side == Side::Outsider
    }

    pub(crate) fn is_listed_token(&self, account: AccountId) -> bool {
        self[account].is_listed
    }

    /// The calls that move, approve, create or destroy something, or lead to one that does.
    pub(crate) fn actions(&self) -> impl Iterator<Item = &Call<'t>> + Clone {
        self.calls.iter().filter(|call| call.actions > 0)
    }

    /// A fact that only logs can tell, as 0 or 1; and between those without logs.
    pub(crate) fn told(&self, fact: bool) -> f64 {
        if self.trace.coverage().logs { f64::from(fact) } else { 0.5 }
    }

    /// A table with an entry for each account.
    pub(crate) fn per_account<T: Clone>(&self, initial: T) -> Vec<T> {
        vec![initial; self.accounts.len()]
    }
}
