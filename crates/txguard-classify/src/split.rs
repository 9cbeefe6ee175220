//! Splits that keep near copies on one side.

use std::collections::BTreeMap;

use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

/// Deals groups into `folds` folds, and returns each row's fold.
///
/// A row is its group and its class. A group's class is its highest, and each class's groups are
/// spread evenly. The result depends on the seed and the groups, not on the order of the rows.
/// Give each row a group of its own for a plain stratified split.
///
/// ```
/// let rows = [("hack A", 1), ("block 7", 0), ("hack A", 1), ("hack B", 1)];
/// let folds = txguard_classify::split::by_group(rows, 2, 0);
/// assert_eq!(folds[0], folds[2]);
/// assert_ne!(folds[0], folds[3]);
/// ```
pub fn by_group<G: Ord>(
    rows: impl IntoIterator<Item = (G, usize)>,
    folds: usize,
    seed: u64,
) -> Vec<usize> {
    let mut groups = BTreeMap::<G, (usize, Vec<usize>)>::new();
    let mut assigned = Vec::new();
    for (row, (group, class)) in rows.into_iter().enumerate() {
        let (highest, members) = groups.entry(group).or_default();
        *highest = class.max(*highest);
        members.push(row);
        assigned.push(0);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    groups.sort_by_key(|(class, _)| *class);
    for (turn, (_, members)) in groups.iter().enumerate() {
        members.iter().for_each(|&row| assigned[row] = turn % folds.max(1));
    }
    assigned
}
