//! Reading ABI-encoded data that cannot be trusted to be well formed.

use std::fmt;

use alloy_primitives::{Address, U256, hex};

/// Bytes read as 32-byte words. A read that does not fit gives `None`.
///
/// ```
/// use txguard_trace::{U256, abi::Words};
///
/// let data = U256::from(7).to_be_bytes::<32>();
/// assert_eq!(Words(&data).uint(0), Some(U256::from(7)));
/// assert_eq!(Words(&data).uint(1), None);
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Words<'a>(pub &'a [u8]);

impl<'a> Words<'a> {
    /// The number of whole words.
    pub fn len(self) -> usize {
        self.0.len() / 32
    }

    /// Whether there is no whole word.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The whole words, in order.
    pub fn iter(self) -> std::slice::Iter<'a, [u8; 32]> {
        self.0.as_chunks().0.iter()
    }

    /// The word at `index`.
    pub fn get(self, index: usize) -> Option<&'a [u8; 32]> {
        self.0.as_chunks().0.get(index)
    }

    /// The word at `index` as a number.
    pub fn uint(self, index: usize) -> Option<U256> {
        self.get(index).map(|word| U256::from_be_bytes(*word))
    }

    /// The low 20 bytes of the word at `index`, which is how old Solidity reads an address.
    pub fn address(self, index: usize) -> Option<Address> {
        self.get(index)?.last_chunk().map(Address::from)
    }

    /// The `bytes` or `string` that the word at `index` points to.
    pub fn bytes(self, index: usize) -> Option<&'a [u8]> {
        self.dynamic(index, 1)
    }

    /// The first 32 characters of what a token's `name()` or `symbol()` returned. Some old tokens
    /// return a `bytes32`. The token chose this text: escape it.
    pub fn label(self) -> Option<String> {
        let bytes = self.bytes(0).or(self.get(0).map(|word| &word[..]))?;
        Some(String::from_utf8_lossy(bytes).trim_end_matches('\0').chars().take(32).collect())
    }

    /// The array of words that the word at `index` points to.
    pub fn array(self, index: usize) -> Option<Self> {
        self.dynamic(index, 32).map(Self)
    }

    fn dynamic(self, index: usize, item_size: usize) -> Option<&'a [u8]> {
        let tail = self.0.get(usize::try_from(self.uint(index)?).ok()?..)?;
        let items = usize::try_from(Self(tail).uint(0)?).ok()?;
        tail.get(32..)?.get(..items.checked_mul(item_size)?)
    }
}

impl fmt::Debug for Words<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode_prefixed(self.0))
    }
}
