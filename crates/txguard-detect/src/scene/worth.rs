//! What assets without a listed price are worth, going by what they are traded for.

use foldhash::HashMap;
use txguard_trace::Asset;

use super::{AssetId, Move, SUPPLY, Scene};

impl Scene<'_> {
    /// The first trade of an asset for one that has a price gives it one too.
    fn price_by_trade(&mut self, (new, amount): (AssetId, f64), (known, paid): (AssetId, f64)) {
        let implied = self[known].price.map(|price| (price * paid / amount).min(1e30));
        self[new].price = self[new].price.or(implied);
    }

    /// A token that is minted or burnt one for one against the coin is worth the coin, on a chain
    /// that the price table does not know too.
    pub(super) fn find_wrappers(&mut self) {
        // Logs from a receipt have no sure place among the coin's moves, so order is no guide.
        let ends = |moved: &Move| [(moved.to, true), (moved.from, false)];
        let coins: HashMap<_, _> = (self.moves.iter())
            .filter(|moved| moved.transfer.asset == Asset::Native)
            .flat_map(|moved| ends(moved).map(|end| (end, moved)))
            .filter(|&((account, _), _)| self[account].is_token && !self[account].is_listed)
            .map(|(end, moved)| ((end, moved.transfer.amount), moved.asset))
            .collect();
        for index in 0..self.moves.len() {
            let Move { asset, from, to, transfer, .. } = self.moves[index];
            let wrapper = self[asset].contract;
            let coin = coins.get(&((wrapper, from == SUPPLY), transfer.amount));
            if let Some(&coin) = coin.filter(|_| wrapper != SUPPLY && [from, to].contains(&SUPPLY))
            {
                (self[asset].price, self[asset].listed, self[wrapper].is_listed) =
                    (self[coin].price, true, true);
            }
        }
    }

    /// An outsider's two moves in a row, one in and one out of its stock, are a trade.
    pub(super) fn find_pools(&mut self) {
        let mut previous = self.per_account(None::<(usize, usize)>);
        for (index, end) in (0..self.moves.len()).flat_map(|index| [(index, 0), (index, 1)]) {
            let account = self[self.moves[index].ends[end]].account;
            let Some((other, other_end)) = previous[account.index()].replace((index, end)) else {
                continue;
            };
            let [paid, taken] = if end == 0 { [index, other] } else { [other, index] }
                .map(|index| &self.moves[index]);
            if end == other_end
                || paid.asset == taken.asset
                || !self.is_outsider(account)
                || !self[paid.ends[0]].had_stock
            {
                continue;
            }
            let sides = [(paid.asset, paid.amount), (taken.asset, taken.amount)];
            self.price_by_trade(sides[1], sides[0]);
            self.price_by_trade(sides[0], sides[1]);
            self[account].is_pool = true;
        }
    }

    /// A mint beside a payment from its holder is a trade too, and so is a burn beside one to it.
    pub(super) fn find_shares(&mut self) {
        for [shares, payment] in (1..self.moves.len()).flat_map(|at| [[at - 1, at], [at, at - 1]]) {
            let [shares, payment] = [&self.moves[shares], &self.moves[payment]];
            let bought = shares.from == SUPPLY && payment.from == shares.to && payment.to != SUPPLY;
            let sold = shares.to == SUPPLY && payment.to == shares.from && payment.from != SUPPLY;
            if bought || sold {
                self.price_by_trade((shares.asset, shares.amount), (payment.asset, payment.amount));
            }
        }
    }
}
