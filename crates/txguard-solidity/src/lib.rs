//! Reentrancy in Solidity source.
