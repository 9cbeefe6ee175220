use revm::{
    context::{BlockEnv, CfgEnv},
    context_interface::block::BlobExcessGasAndPrice,
    primitives::hardfork::SpecId,
};

use crate::Header;

/// The rules that a block runs under.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Rules {
    pub chain_id: u64,
    pub fork: SpecId,
}

/// Ethereum's forks, with their first blocks and then their first timestamps.
const BY_NUMBER: [(u64, SpecId); 9] = [
    (1_150_000, SpecId::HOMESTEAD),
    (2_463_000, SpecId::TANGERINE),
    (2_675_000, SpecId::SPURIOUS_DRAGON),
    (4_370_000, SpecId::BYZANTIUM),
    (7_280_000, SpecId::PETERSBURG),
    (9_069_000, SpecId::ISTANBUL),
    (12_244_000, SpecId::BERLIN),
    (12_965_000, SpecId::LONDON),
    (15_537_394, SpecId::MERGE),
];
const BY_TIME: [(u64, SpecId); 4] = [
    (1_681_338_455, SpecId::SHANGHAI),
    (1_710_338_135, SpecId::CANCUN),
    (1_746_612_311, SpecId::PRAGUE),
    (1_764_798_551, SpecId::OSAKA),
];

/// When Ethereum's blob price began to move by each fraction: Cancun, Prague, and two later steps.
const BLOB_FRACTIONS: [(u64, u64); 4] = [
    (0, 3_338_477),
    (1_746_612_311, 5_007_716),
    (1_765_290_071, 8_346_193),
    (1_767_747_671, 11_684_671),
];

pub(crate) const NEWEST_FORK: SpecId = BY_TIME[BY_TIME.len() - 1].1;

/// Ethereum's first block. A header from before it has left its time out.
const LAUNCH: u64 = 1_438_269_973;

fn latest<T: Copy>(schedule: &[(u64, T)], now: u64) -> Option<T> {
    schedule.iter().rfind(|(from, _)| *from <= now).map(|&(_, value)| value)
}

impl Rules {
    /// Ethereum's rules follow its schedule. Another chain's fork is guessed from the fields that
    /// its header has, and its own additions are not modelled, so a replay is checked.
    pub fn of(chain_id: u64, header: &Header) -> Self {
        let fork = match header {
            _ if chain_id == 1 => latest(&BY_TIME, header.timestamp.to())
                .or(latest(&BY_NUMBER, header.number.to()))
                .unwrap_or(SpecId::FRONTIER),
            Header { requests_hash: Some(_), .. } => {
                latest(&BY_TIME, header.timestamp.to()).unwrap_or_default().max(SpecId::PRAGUE)
            }
            Header { excess_blob_gas: Some(_), .. } => SpecId::CANCUN,
            Header { withdrawals_root: Some(_), .. } => SpecId::SHANGHAI,
            Header { base_fee_per_gas: Some(_), difficulty, .. } if difficulty.is_zero() => {
                SpecId::MERGE
            }
            Header { base_fee_per_gas: Some(_), .. } => SpecId::LONDON,
            _ => SpecId::BERLIN,
        };
        Self { chain_id, fork }
    }

    /// The rules for a transaction that is yet to be mined. No receipt can show a guess wrong, and
    /// under too early a fork harmful code would only halt, so where Ethereum's schedule does not
    /// tell the fork, it is the newest.
    pub fn for_simulation(chain_id: u64, header: &Header) -> Self {
        if chain_id == 1 && header.timestamp >= LAUNCH {
            return Self::of(chain_id, header);
        }
        Self { chain_id, fork: NEWEST_FORK }
    }

    /// revm's settings for a block.
    pub fn to_env(self, header: &Header) -> (CfgEnv, BlockEnv) {
        let mut config = CfgEnv::new_with_spec(self.fork);
        (config.chain_id, config.tx_chain_id_check) = (self.chain_id, false);
        // Far above any real excess, and low enough that the price's series cannot overflow.
        let fraction = latest(&BLOB_FRACTIONS, header.timestamp.to()).unwrap_or(1);
        let excess = header.excess_blob_gas.unwrap_or_default().to::<u64>().min(36 * fraction);
        let block = BlockEnv {
            number: header.number.to(),
            beneficiary: header.miner,
            timestamp: header.timestamp.to(),
            gas_limit: header.gas_limit.map_or(60_000_000, |limit| limit.to()),
            basefee: header.base_fee_per_gas.unwrap_or_default().to(),
            difficulty: header.difficulty,
            prevrandao: Some(header.mix_hash.unwrap_or_default()),
            blob_excess_gas_and_price: Some(BlobExcessGasAndPrice::new(excess, fraction)),
            ..BlockEnv::default()
        };
        (config, block)
    }
}
