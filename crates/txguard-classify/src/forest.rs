//! The flat form that every tree model is converted to.

use serde::{Deserialize, Serialize};

use crate::Error;

/// A node as it is saved. A tree is a list of them, each split before its left subtree.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Part {
    Leaf(f32),
    /// A column and a threshold. Values below it go left.
    Split(u32, f32),
}

/// A leaf is its own left child, and nothing passes its threshold, so a walk may overshoot.
#[derive(Clone, Copy, Debug)]
struct Node {
    column: u32,
    threshold: f32,
    /// The right child follows it.
    left: u32,
    value: f32,
}

/// Trees walked side by side, so that one's load from memory overlaps the others'.
const LANES: usize = 8;

/// Trees whose leaves are summed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<Vec<Part>>", into = "Vec<Vec<Part>>")]
pub(crate) struct Forest {
    nodes: Vec<Node>,
    roots: Vec<u32>,
    depths: Vec<u32>,
}

impl Forest {
    /// Adds a tree, given as its saved form.
    pub(crate) fn push(&mut self, tree: &[Part]) -> Result<(), Error> {
        const UNSET: Node = Node { column: 0, threshold: f32::NAN, left: 0, value: 0.0 };
        let root = self.nodes.len() as u32;
        self.nodes.push(UNSET);
        let (mut waiting, mut deepest) = (vec![(root, 0)], 0);
        for &part in tree {
            let (slot, depth) =
                waiting.pop().ok_or(Error::Damaged("a tree has nodes past its last leaf"))?;
            deepest = depth.max(deepest);
            self.nodes[slot as usize] = match part {
                Part::Leaf(value) if value.is_finite() => Node { left: slot, value, ..UNSET },
                Part::Split(column, threshold) if threshold.is_finite() => {
                    let left = self.nodes.len() as u32;
                    self.nodes.extend([UNSET; 2]);
                    waiting.extend([(left + 1, depth + 1), (left, depth + 1)]);
                    Node { column, threshold, left, value: 0.0 }
                }
                _ => return Err(Error::Damaged("a tree holds a number that is not finite")),
            };
        }
        if !waiting.is_empty() {
            return Err(Error::Damaged("a tree lacks a leaf"));
        }
        self.roots.push(root);
        self.depths.push(deepest);
        Ok(())
    }

    /// The sum of the leaves that `row` reaches. A value that it lacks goes left.
    pub(crate) fn sum(&self, row: &[f32]) -> f64 {
        let (roots, last_roots) = self.roots.as_chunks::<LANES>();
        let (depths, last_depths) = self.depths.as_chunks::<LANES>();
        let side_by_side =
            roots.iter().zip(depths).map(|(roots, depths)| self.walk(*roots, depths, row));
        let alone = last_roots
            .iter()
            .zip(last_depths)
            .map(|(&root, &depth)| self.walk([root], &[depth], row));
        side_by_side.chain(alone).sum()
    }

    #[inline]
    fn walk<const N: usize>(&self, mut at: [u32; N], depths: &[u32; N], row: &[f32]) -> f64 {
        for _ in 0..depths.iter().copied().max().unwrap_or(0) {
            for at in &mut at {
                let node = &self.nodes[*at as usize];
                let value = row.get(node.column as usize).copied().unwrap_or(f32::NAN);
                *at = node.left + u32::from(value >= node.threshold);
            }
        }
        at.iter().map(|&at| f64::from(self.nodes[at as usize].value)).sum()
    }

    /// The column and threshold of every split.
    pub(crate) fn splits(&self) -> impl Iterator<Item = (usize, f32)> {
        self.nodes
            .iter()
            .filter(|node| !node.threshold.is_nan())
            .map(|node| (node.column as usize, node.threshold))
    }

    /// One more than the highest column that it reads.
    pub(crate) fn width(&self) -> usize {
        self.splits().map(|(column, _)| column + 1).max().unwrap_or(0)
    }
}

/// Lists a tree of any library in the saved form. `open` gives a node's part, and a split's
/// left and right children.
pub(crate) fn flatten<N>(root: N, mut open: impl FnMut(N) -> (Part, Option<[N; 2]>)) -> Vec<Part> {
    let (mut parts, mut waiting) = (Vec::new(), vec![root]);
    while let Some(node) = waiting.pop() {
        let (part, children) = open(node);
        parts.push(part);
        waiting.extend(children.into_iter().flatten().rev());
    }
    parts
}

impl TryFrom<Vec<Vec<Part>>> for Forest {
    type Error = Error;

    fn try_from(trees: Vec<Vec<Part>>) -> Result<Self, Error> {
        let mut forest = Self::default();
        trees.iter().try_for_each(|tree| forest.push(tree)).map(|()| forest)
    }
}

impl From<Forest> for Vec<Vec<Part>> {
    fn from(forest: Forest) -> Self {
        let open = |at: u32| match forest.nodes[at as usize] {
            Node { left, value, .. } if left == at => (Part::Leaf(value), None),
            Node { column, threshold, left, .. } => {
                (Part::Split(column, threshold), Some([left, left + 1]))
            }
        };
        forest.roots.iter().map(|&root| flatten(root, open)).collect()
    }
}
