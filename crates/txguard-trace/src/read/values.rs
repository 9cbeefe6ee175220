//! The values of Ethereum's JSON-RPC: addresses, hashes, quantities and data. Each may be `null`.

use alloy_primitives::{Address, B256, U256, hex};

use super::json::{Json, Parsed};
use crate::trace::Span;

impl<'a> Json<'a> {
    #[inline]
    pub(super) fn address(&mut self) -> Parsed<Option<Address>> {
        Ok(self.fixed("an address of 40 hex digits")?.map(Address::from))
    }

    #[inline]
    pub(super) fn hash(&mut self) -> Parsed<Option<B256>> {
        Ok(self.fixed("a word of 64 hex digits")?.map(B256::from))
    }

    /// A quantity, in hex with `0x` or else in decimal.
    #[inline]
    pub(super) fn uint(&mut self) -> Parsed<Option<U256>> {
        self.decoded("a number of at most 256 bits", |text| {
            let wide = || match strip_0x(text) {
                Some(digits) => {
                    let mut padded = [b'0'; 64];
                    padded[64_usize.checked_sub(digits.len())?..].copy_from_slice(digits);
                    decode::<32>(&padded).map(U256::from_be_bytes)
                }
                None => U256::from_str_radix(str::from_utf8(text).ok()?, 10).ok(),
            };
            let narrow = if text.len() <= 18 { small(text).map(U256::from) } else { None };
            narrow.or_else(wide).map(Some)
        })
    }

    #[inline]
    pub(super) fn u64(&mut self) -> Parsed<Option<u64>> {
        self.decoded("a number of at most 64 bits", |text| small(text).map(Some))
    }

    /// Decodes hex onto the end of `bytes`.
    #[inline]
    pub(super) fn bytes(&mut self, bytes: &mut Vec<u8>) -> Parsed<Span> {
        let start = bytes.len();
        self.decoded("hex data", |text| {
            let digits = strip_0x(text).unwrap_or(text);
            bytes.resize(start + digits.len() / 2, 0);
            hex::decode_to_slice(digits, &mut bytes[start..]).ok().map(Some)
        })?;
        Ok(Span { start: start as u32, end: bytes.len() as u32 })
    }

    #[inline]
    fn fixed<const N: usize>(&mut self, expected: &'static str) -> Parsed<Option<[u8; N]>> {
        if let Some(bytes) = self.sized(2 * N, decode) {
            return Ok(Some(bytes));
        }
        self.decoded(expected, |text| match strip_0x(text).unwrap_or(text) {
            [] => Some(None),
            digits => decode(digits).map(Some),
        })
    }

    /// Reads a scalar with `decode`, and blames its start if that fails.
    #[inline(always)]
    fn decoded<T>(
        &mut self,
        expected: &'static str,
        decode: impl FnOnce(&'a [u8]) -> Option<Option<T>>,
    ) -> Parsed<Option<T>> {
        if self.null()? {
            return Ok(None);
        }
        let start = self.clone();
        let value = if matches!(self.peek()?, b'{' | b'[') { None } else { decode(self.scalar()?) };
        value.ok_or_else(|| start.expected(expected))
    }
}

#[inline]
fn decode<const N: usize>(digits: &[u8]) -> Option<[u8; N]> {
    hex::decode_to_array(digits).ok()
}

#[inline]
fn strip_0x(text: &[u8]) -> Option<&[u8]> {
    match text {
        [b'0', b'x' | b'X', digits @ ..] => Some(digits),
        _ => None,
    }
}

#[inline]
fn small(text: &[u8]) -> Option<u64> {
    let Some(digits) = strip_0x(text) else {
        let push = |sum: u64, &digit| {
            sum.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())
        };
        return text.iter().try_fold(0, push);
    };
    // A table, because whether a digit is a letter cannot be predicted.
    const NIBBLES: [u8; 256] = {
        let (mut table, mut byte) = ([0xff; 256], 0);
        while byte < 256 {
            if let Some(nibble) = (byte as u8 as char).to_digit(16) {
                table[byte] = nibble as u8;
            }
            byte += 1;
        }
        table
    };
    let (padding, digits) = digits.split_at(digits.len().saturating_sub(16));
    let (value, seen) = digits.iter().fold((0, 0), |(value, seen), &digit| {
        let nibble = NIBBLES[usize::from(digit)];
        (value << 4 | u64::from(nibble), seen | nibble)
    });
    (seen < 16 && padding.iter().all(|&digit| digit == b'0')).then_some(value)
}
