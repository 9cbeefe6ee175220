//! Sparse rows of features, and which columns belong to which kind.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

/// What a node stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NodeKind {
    /// An address that showed no sign of code.
    Account,
    /// An address that did.
    Contract,
    /// One event, whoever emitted it.
    Log,
    /// A basic block that ran.
    Block,
}

/// The features of an account or a contract, after its degrees.
pub(super) const ACCOUNT_FEATURES: usize = 16;

impl NodeKind {
    /// All of them, in the order of their columns.
    pub const ALL: [Self; 4] = [Self::Account, Self::Contract, Self::Log, Self::Block];

    /// The columns of all kinds together. A block has one for each opcode.
    pub const COLUMNS: usize = Self::Block.first_column() + 3 + 256;

    /// The column that is 1 for this kind. The in-degree and the out-degree follow it.
    pub const fn first_column(self) -> usize {
        let account = 3 + ACCOUNT_FEATURES;
        [0, account, 2 * account, 2 * account + 3][self as usize]
    }
}

/// What an edge stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum EdgeKind {
    /// The transaction's own call or creation.
    Transaction,
    Call,
    StaticCall,
    /// `DELEGATECALL` or `CALLCODE`.
    DelegateCall,
    /// `CREATE` or `CREATE2`, which not every source tells apart.
    Create,
    SelfDestruct,
    /// From a contract to the block at which it starts.
    Select,
    Jump,
    /// From a block, or without blocks from a contract, to a log.
    Emit,
    CoinTransfer,
    TokenTransfer,
    NftTransfer,
    /// From an owner to a spender.
    Approval,
}

/// The features of an edge, after the column of its kind.
pub(super) const EDGE_FEATURES: usize = 8;

impl EdgeKind {
    /// The columns of all kinds together.
    pub const COLUMNS: usize = Self::Approval.first_column() + 1 + EDGE_FEATURES;

    /// The column that is 1 for this kind.
    pub const fn first_column(self) -> usize {
        self as usize * (1 + EDGE_FEATURES)
    }
}

/// A feature that is not zero. Values are rounded to sixteenths, so that most rows have copies,
/// which a model need compute only once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    column: u16,
    sixteenths: u8,
}

impl Hash for Cell {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        Self::hash_slice(&[*self], hasher);
    }

    // Five to a word, as batching hashes every cell.
    #[inline]
    fn hash_slice<H: Hasher>(cells: &[Self], hasher: &mut H) {
        let pack = |word: u128, cell: &Self| {
            word << 24 | u128::from(cell.column) << 8 | u128::from(cell.sixteenths)
        };
        cells.chunks(5).for_each(|cells| hasher.write_u128(cells.iter().fold(0, pack)));
    }
}

impl Cell {
    /// Its column.
    #[inline]
    pub fn column(self) -> usize {
        self.column.into()
    }

    /// Its value, from 0 to 16.
    #[inline]
    pub fn value(self) -> f32 {
        f32::from(self.sixteenths) / 16.0
    }
}

/// One node's or edge's features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Row<'g> {
    /// The numbers, by rising column. The first is its kind's.
    pub cells: &'g [Cell],
    /// The name of its function, event or token, as lower-case words.
    pub name: Option<&'g str>,
}

/// The features of a graph's nodes, or of its edges.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    cells: Vec<Cell>,
    /// Each row's number of cells, and its place among `names`.
    rows: Vec<(u16, Option<u32>)>,
    names: Vec<Box<str>>,
}

impl Hash for Table {
    // Tables that differ in nothing else are few.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.cells, &self.names).hash(hasher);
    }
}

impl Table {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The rows.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        let mut rest = &self.cells[..];
        self.rows.iter().map(move |&(length, name)| Row {
            cells: rest.split_off(..usize::from(length)).unwrap_or_default(),
            name: name.and_then(|name| self.names.get(name as usize)).map(|name| &**name),
        })
    }

    /// The cells of all the rows.
    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    /// The distinct names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|name| &**name)
    }

    pub(super) fn add_name(&mut self, words: String) -> u32 {
        self.names.push(words.into());
        self.names.len() as u32 - 1
    }

    /// Adds a row, from its kind's column and the values of those that follow.
    pub(super) fn push(
        &mut self,
        first_column: usize,
        values: impl IntoIterator<Item = f32>,
        name: Option<u32>,
    ) {
        let start = self.cells.len();
        let cells = [1.0].into_iter().chain(values).zip(first_column as u16..);
        let cells =
            cells.map(|(value, column)| Cell { column, sixteenths: (16.0 * value + 0.5) as u8 });
        self.cells.extend(cells.filter(|cell| cell.sixteenths > 0));
        self.rows.push(((self.cells.len() - start) as u16, name));
    }

    pub(super) fn fits(&self, columns: usize) -> bool {
        self.cells.iter().all(|cell| cell.column() < columns)
            && self.rows().all(|row| !row.cells.is_empty())
    }
}

/// A count as a feature.
pub(super) fn count(count: impl Into<f64>) -> f32 {
    match count.into() as f32 {
        0.0 => 0.0,
        count => (1.0 + count).ln(),
    }
}

/// An amount as a feature: 3 for a whole coin of 18 decimals, and at most 6.
pub(super) fn magnitude(amount: f64) -> f32 {
    ((1.0 + amount).log10() / 6.0).min(6.0) as f32
}
