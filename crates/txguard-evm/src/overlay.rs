use alloy_primitives::{Address, B256, U256};
use foldhash::{HashMap, HashSet};
use revm::database::{AccountState, Cache};

use crate::{Account, State};

/// Changes on top of a state: overrides, and what [simulations](crate::Executor::simulate_on) left.
#[derive(Clone)]
pub struct Overlay<'s> {
    base: &'s dyn State,
    accounts: HashMap<Address, Account>,
    storage: HashMap<(Address, U256), U256>,
    /// Accounts that were made or destroyed, whose other slots are zero.
    cleared: HashSet<Address>,
}

impl<'s> Overlay<'s> {
    /// An overlay that changes nothing yet.
    pub fn new(base: &'s dyn State) -> Self {
        let (accounts, storage, cleared) = Default::default();
        Self { base, accounts, storage, cleared }
    }

    /// Overrides an account. Its storage stays.
    pub fn insert_account(&mut self, address: Address, account: Account) {
        self.accounts.insert(address, account);
    }

    pub(crate) fn commit(&mut self, cache: Cache) {
        for (address, account) in cache.accounts {
            let has_slots = self.account(address).is_some_and(|before| before.0.is_some());
            if matches!(
                account.account_state,
                AccountState::StorageCleared | AccountState::NotExisting
            ) && self.cleared.insert(address)
                && has_slots
            {
                self.storage.retain(|(owner, _), _| *owner != address);
            }
            let mut info = account.info();
            if let Some(info) = info.as_mut().filter(|info| info.code.is_none()) {
                info.code = cache.contracts.get(&info.code_hash).cloned();
            }
            self.accounts.insert(address, Account(info));
            self.storage
                .extend(account.storage.into_iter().map(|(slot, value)| ((address, slot), value)));
        }
    }
}

impl State for Overlay<'_> {
    fn account(&self, address: Address) -> Option<Account> {
        self.accounts.get(&address).cloned().or_else(|| self.base.account(address))
    }

    fn storage(&self, address: Address, slot: U256) -> Option<U256> {
        let below = || {
            if self.cleared.contains(&address) {
                Some(U256::ZERO)
            } else {
                self.base.storage(address, slot)
            }
        };
        self.storage.get(&(address, slot)).copied().or_else(below)
    }

    fn block_hash(&self, number: u64) -> Option<B256> {
        self.base.block_hash(number)
    }
}

impl std::fmt::Debug for Overlay<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Overlay")
            .field("accounts", &self.accounts)
            .field("storage", &self.storage)
            .finish_non_exhaustive()
    }
}
