//! Signatures, and ABI-encoded data that cannot be trusted to be well formed.

use std::fmt;

use alloy_json_abi::{Event, parser::TypeSpecifier};
use alloy_primitives::{Address, Selector, U256, hex, keccak256};

/// The selector of a canonical signature.
pub fn selector(signature: &str) -> Selector {
    Selector::from_slice(&keccak256(signature)[..4])
}

/// The first signature in a line of text, in its canonical form. A declaration that names a type
/// of its own gives none, since what is hashed for that type is not known.
///
/// ```
/// use txguard_trace::abi::find_signature;
///
/// let found = find_signature("function run(address to, uint[] calldata ids) external");
/// assert_eq!(found.as_deref(), Some("run(address,uint256[])"));
/// assert_eq!(find_signature("function run(IERC20 token)"), None);
/// ```
pub fn find_signature(line: &str) -> Option<String> {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$';
    let (mut depth, mut start) = (0_usize, 0);
    line.match_indices(['(', ')']).find_map(|(at, bracket)| {
        if bracket == "(" {
            if depth == 0 {
                start = line[..at].trim_end().trim_end_matches(in_name).len();
            }
            depth += 1;
            return None;
        }
        depth = depth.checked_sub(1)?;
        (depth == 0).then(|| canonical(&line[start..=at]))?
    })
}

fn canonical(declaration: &str) -> Option<String> {
    // alloy takes no names inside a tuple, so only the first word of each parameter is kept.
    let (mut bare, mut after_tuple) = (String::new(), false);
    for part in declaration.split_inclusive(['(', ',', ')']) {
        let (words, mark) = part.split_at(part.len() - 1);
        let first = words.split_whitespace().next();
        bare.extend(first.filter(|word| !after_tuple || word.starts_with('[')));
        bare.push_str(mark);
        after_tuple = mark == ")";
    }
    let event = Event::parse(&bare).ok()?;
    let signature = event.signature();
    let types = TypeSpecifier::parse(signature.get(event.name.len()..)?).ok()?;
    (signature == declaration || types.try_basic_solidity().is_ok()).then_some(signature)
}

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
