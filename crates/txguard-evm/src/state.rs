use std::{cell::RefCell, collections::BTreeSet, convert::Infallible, fmt};

use alloy_primitives::{Address, B256, Bytes, U64, U256};
use foldhash::HashMap;
use revm::{
    DatabaseRef,
    primitives::hardfork::SpecId,
    state::{AccountInfo, Bytecode},
};
use serde::Deserialize;

/// The world before a transaction. Each method returns `None` for what it does not know, which
/// is never taken for zero.
pub trait State {
    /// An account; one that does not exist is [`Account::default`].
    fn account(&self, address: Address) -> Option<Account>;

    /// A slot of storage.
    fn storage(&self, address: Address, slot: U256) -> Option<U256>;

    /// An earlier block's hash.
    fn block_hash(&self, number: u64) -> Option<B256>;
}

/// Something that a [`State`] did not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Need {
    Account(Address),
    Storage(Address, U256),
    BlockHash(u64),
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account(address) => write!(f, "account {address:#x}"),
            Self::Storage(address, slot) => write!(f, "slot {slot:#x} of {address:#x}"),
            Self::BlockHash(number) => write!(f, "the hash of block {number}"),
        }
    }
}

/// An account's balance, nonce and code. It is cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Account(pub(crate) Option<AccountInfo>);

impl Account {
    /// Analyses and hashes the code, once.
    pub fn new(balance: U256, nonce: u64, code: Bytes) -> Self {
        // Old code may start like an EIP-7702 delegation without being one.
        let code =
            Bytecode::new_raw_checked(code.clone()).unwrap_or_else(|_| Bytecode::new_legacy(code));
        Self(Some(AccountInfo::new(balance, nonce, code.hash_slow(), code)))
    }

    /// Its code.
    pub fn code(&self) -> Bytes {
        self.0
            .iter()
            .find_map(|info| info.code.as_ref())
            .map(Bytecode::original_bytes)
            .unwrap_or_default()
    }

    /// Whether it has code of its own, and not only an EIP-7702 delegation.
    pub fn is_contract(&self) -> bool {
        self.0
            .iter()
            .find_map(|info| info.code.as_ref())
            .is_some_and(|code| !code.is_empty() && !code.is_eip7702())
    }

    /// The account with other code.
    pub fn with_code(self, code: Bytes) -> Self {
        let AccountInfo { balance, nonce, .. } = self.0.unwrap_or_default();
        Self::new(balance, nonce, code)
    }

    /// The account with this much more.
    pub fn funded(self, wei: U256) -> Self {
        let info = self.0.unwrap_or_default();
        Self(Some(AccountInfo { balance: info.balance.saturating_add(wei), ..info }))
    }

    /// The account as revm's database gives it. Before Spurious Dragon an empty account was
    /// cheaper to call than none; since then they are the same.
    pub fn into_revm(self, fork: SpecId) -> Option<AccountInfo> {
        self.0.filter(|info| fork < SpecId::SPURIOUS_DRAGON || !info.is_empty())
    }
}

/// What a [`Prestate`]'s source says of the things that it does not list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Gaps {
    /// Nothing.
    #[default]
    Unknown,
    /// An account that is not listed does not exist, as with prestateTracer for the very
    /// transactions that it traced.
    NoAccounts,
    /// The state is complete: the accounts do not exist, and the slots are zero.
    Empty,
}

/// State in memory. It deserialises from prestateTracer's reply, or a genesis file's `alloc`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "HashMap<Address, Listed>")]
pub struct Prestate {
    accounts: HashMap<Address, Account>,
    storage: HashMap<(Address, U256), U256>,
    block_hashes: HashMap<u64, B256>,
    /// What is to be made of the rest.
    pub gaps: Gaps,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listed {
    balance: U256,
    nonce: U64,
    code: Bytes,
    storage: HashMap<U256, U256>,
}

impl From<HashMap<Address, Listed>> for Prestate {
    fn from(listed: HashMap<Address, Listed>) -> Self {
        let mut state = Self::default();
        for (address, Listed { balance, nonce, code, storage }) in listed {
            state.insert_account(address, Account::new(balance, nonce.to(), code));
            state.storage.extend(storage.into_iter().map(|(slot, value)| ((address, slot), value)));
        }
        state
    }
}

impl Prestate {
    /// Adds or replaces an account.
    pub fn insert_account(&mut self, address: Address, account: Account) {
        self.accounts.insert(address, account);
    }

    /// Adds or replaces a slot.
    pub fn insert_storage(&mut self, address: Address, slot: U256, value: U256) {
        self.storage.insert((address, slot), value);
    }

    /// Adds an earlier block's hash.
    pub fn insert_block_hash(&mut self, number: u64, hash: B256) {
        self.block_hashes.insert(number, hash);
    }

    /// Raises an account's balance to at least `balance`.
    pub(crate) fn fund(&mut self, address: Address, balance: U256) {
        let info = self.accounts.entry(address).or_default().0.get_or_insert_default();
        info.balance = info.balance.max(balance);
    }
}

impl State for Prestate {
    fn account(&self, address: Address) -> Option<Account> {
        self.accounts
            .get(&address)
            .cloned()
            .or_else(|| (self.gaps != Gaps::Unknown).then(Account::default))
    }

    fn storage(&self, address: Address, slot: U256) -> Option<U256> {
        self.storage
            .get(&(address, slot))
            .copied()
            .or((self.gaps == Gaps::Empty).then_some(U256::ZERO))
    }

    fn block_hash(&self, number: u64) -> Option<B256> {
        self.block_hashes.get(&number).copied()
    }
}

/// Lets revm go on past what the state lacks, so that one run finds as much of that as it can.
/// Such a run's results are thrown away.
pub(crate) struct Probe<'s> {
    pub(crate) state: &'s dyn State,
    pub(crate) fork: SpecId,
    pub(crate) needs: &'s RefCell<BTreeSet<Need>>,
}

impl Probe<'_> {
    fn or_note<T: Default>(&self, known: Option<T>, need: Need) -> T {
        known.unwrap_or_else(|| {
            self.needs.borrow_mut().insert(need);
            T::default()
        })
    }
}

impl DatabaseRef for Probe<'_> {
    type Error = Infallible;

    fn basic_ref(&self, address: Address) -> Result<Option<AccountInfo>, Infallible> {
        Ok(self.or_note(self.state.account(address), Need::Account(address)).into_revm(self.fork))
    }

    /// Never asked, as every account comes with its code.
    fn code_by_hash_ref(&self, _: B256) -> Result<Bytecode, Infallible> {
        Ok(Bytecode::default())
    }

    fn storage_ref(&self, address: Address, slot: U256) -> Result<U256, Infallible> {
        Ok(self.or_note(self.state.storage(address, slot), Need::Storage(address, slot)))
    }

    fn block_hash_ref(&self, number: u64) -> Result<B256, Infallible> {
        Ok(self.or_note(self.state.block_hash(number), Need::BlockHash(number)))
    }
}
