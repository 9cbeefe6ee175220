//! Opcodes by the names that struct logs give them.

pub(super) const SLOAD: u8 = 0x54;
pub(super) const SSTORE: u8 = 0x55;
pub(super) const JUMP: u8 = 0x56;
pub(super) const JUMPI: u8 = 0x57;
pub(super) const LOG0: u8 = 0xa0;
pub(super) const LOG4: u8 = 0xa4;
pub(super) const CREATE: u8 = 0xf0;
pub(super) const CALL: u8 = 0xf1;
pub(super) const CALLCODE: u8 = 0xf2;
pub(super) const RETURN: u8 = 0xf3;
pub(super) const DELEGATECALL: u8 = 0xf4;
pub(super) const CREATE2: u8 = 0xf5;
pub(super) const STATICCALL: u8 = 0xfa;
pub(super) const REVERT: u8 = 0xfd;
pub(super) const INVALID: u8 = 0xfe;
pub(super) const SELFDESTRUCT: u8 = 0xff;

/// Runs of consecutive opcodes, each after its first one's number. Old names come last.
const RUNS: [(u8, &str); 13] = [
    (0x00, "STOP ADD MUL SUB DIV SDIV MOD SMOD ADDMOD MULMOD EXP SIGNEXTEND"),
    (0x10, "LT GT SLT SGT EQ ISZERO AND OR XOR NOT BYTE SHL SHR SAR CLZ"),
    (0x20, "KECCAK256"),
    (0x30, "ADDRESS BALANCE ORIGIN CALLER CALLVALUE CALLDATALOAD CALLDATASIZE CALLDATACOPY"),
    (
        0x38,
        "CODESIZE CODECOPY GASPRICE EXTCODESIZE EXTCODECOPY RETURNDATASIZE RETURNDATACOPY EXTCODEHASH",
    ),
    (
        0x40,
        "BLOCKHASH COINBASE TIMESTAMP NUMBER PREVRANDAO GASLIMIT CHAINID SELFBALANCE BASEFEE BLOBHASH BLOBBASEFEE",
    ),
    (
        0x50,
        "POP MLOAD MSTORE MSTORE8 SLOAD SSTORE JUMP JUMPI PC MSIZE GAS JUMPDEST TLOAD TSTORE MCOPY",
    ),
    (0xf0, "CREATE CALL CALLCODE RETURN DELEGATECALL CREATE2"),
    (0xfa, "STATICCALL"),
    (0xfd, "REVERT INVALID SELFDESTRUCT"),
    (0x20, "SHA3"),
    (0x44, "DIFFICULTY"),
    (0xff, "SUICIDE"),
];

/// Each family's name, the opcode that its number 0 would have, and its numbers.
const FAMILIES: [(&str, u8, std::ops::RangeInclusive<u8>); 4] =
    [("PUSH", 0x5f, 0..=32), ("DUP", 0x7f, 1..=16), ("SWAP", 0x8f, 1..=16), ("LOG", LOG0, 0..=4)];

static NAMES: std::sync::LazyLock<foldhash::HashMap<String, u8>> = std::sync::LazyLock::new(|| {
    let runs = RUNS
        .into_iter()
        .flat_map(|(first, names)| names.split(' ').map(String::from).zip(first..=u8::MAX));
    let families = FAMILIES
        .into_iter()
        .flat_map(|(name, zero, numbers)| numbers.map(move |n| (format!("{name}{n}"), zero + n)));
    runs.chain(families).collect()
});

/// An opcode from its name, or from geth's "opcode 0x0c not defined". Any other name is invalid.
pub(super) fn named(name: &str) -> u8 {
    let numbered = || u8::from_str_radix(name.split_once("0x")?.1.split(' ').next()?, 16).ok();
    NAMES.get(name).copied().or_else(numbered).unwrap_or(INVALID)
}
