//! Runs tree-sitter, and gives the other files here their way around its tree.

use std::{ops::ControlFlow, path::PathBuf};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Point, Range, Tree};

use super::{
    Contract, Flaw, Name, Span, Unit,
    pieces::{Code, LONGEST_DECLARATION, Piece},
};
use crate::{Cause, stack::on_deep_stacks};

/// How deep statements and expressions may nest. Each operator of a chain counts as a level.
pub(crate) const MOST_NESTING: usize = 1000;

/// Recovering from errors can take quadratic time, so the parser gets only so many of its
/// rounds of 100 steps after the first.
const MOST_ROUNDS_IN_ERROR: usize = 2000;

/// A file of more pieces than this is shared among threads. Their number is fixed, because each
/// has its own rounds in error, and a report must not depend on the machine.
const PIECES_OF_A_THREAD: usize = 64;
const THREADS: usize = 4;

/// Parses as much as can be parsed, if `admit` takes the file's size in tokens. `text` must be
/// shorter than 4 GiB.
pub(crate) fn parse(
    path: PathBuf,
    text: String,
    admit: impl FnOnce(usize) -> Result<(), Cause>,
) -> Result<Unit, Cause> {
    let Code { text: code, pieces, flaw } = Code::of(&text);
    // Comments and white space cost something too.
    let tokens = pieces.iter().map(|piece| piece.tokens).sum::<usize>().max(text.len() / 16);
    admit(tokens)?;
    let bytes = text.as_bytes();
    let ends_line = |&at: &usize| {
        bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
    };
    let later_lines = (0..bytes.len()).filter(ends_line).map(|at| at as u32 + 1);
    let mut unit = Unit {
        path,
        tokens,
        line_starts: std::iter::once(0).chain(later_lines).collect(),
        continuations: (0..bytes.len())
            .filter(|&at| !text.is_char_boundary(at))
            .map(|at| at as u32)
            .collect(),
        contracts: vec![Contract::default()],
        flaw,
        text,
        ..Unit::default()
    };
    let lower_all = |pieces: &[Piece]| {
        let mut rounds = 0;
        pieces.iter().map(|piece| lower(&code, piece, &mut rounds)).collect::<Vec<_>>()
    };
    let shares = match pieces.len() {
        ..=PIECES_OF_A_THREAD => vec![lower_all(&pieces)],
        count => on_deep_stacks(pieces.chunks(count.div_ceil(THREADS)), lower_all)?,
    };
    for (piece, part) in pieces.iter().zip(shares.into_iter().flatten()) {
        unit.append(part, piece.starts_inside);
    }
    Ok(unit)
}

fn lower(code: &str, piece: &Piece, rounds: &mut usize) -> Unit {
    let mut lowering = Lowering { text: code, unit: Unit::default(), depth: 0 };
    let at = |start: usize| Span { start: start as u32, end: start as u32 };
    if piece.tokens > LONGEST_DECLARATION {
        return Unit { flaw: Some((at(piece.bytes.start), Flaw::Length)), ..Unit::default() };
    }
    match tree(code.as_bytes(), piece, rounds) {
        Ok(tree) => {
            let error = first_error(tree.root_node());
            lowering.unit.flaw = error.map(|node| (span(node), Flaw::Syntax));
            lowering.file(tree.root_node());
        }
        Err(start) => lowering.unit.flaw = Some((at(start), Flaw::Syntax)),
    }
    lowering.unit
}

/// The tree, or about where the errors began that made the parser give up.
fn tree(code: &[u8], piece: &Piece, rounds: &mut usize) -> Result<Tree, usize> {
    let std::ops::Range { start, end } = piece.bytes;
    if *rounds > MOST_ROUNDS_IN_ERROR {
        return Err(start);
    }
    // Members are parsed in a contract of their own, at the offsets that they have in the file.
    let opening: &[u8] = if piece.starts_inside { b"contract C{" } else { b"" };
    let closing: &[u8] = if piece.ends_inside { b"}" } else { b"" };
    let (start_byte, end_byte) = (start.saturating_sub(opening.len()), end + closing.len());
    let text = [opening, &code[start..end], closing].concat();
    let mut read =
        |offset: usize, _| text.get(offset.wrapping_sub(start_byte)..).unwrap_or_default();
    let origin = Point::default();
    let range = Range { start_byte, end_byte, start_point: origin, end_point: origin };

    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_solidity::LANGUAGE.into()).map_err(|_| start)?;
    parser.set_included_ranges(&[range]).map_err(|_| start)?;
    let mut first = None;
    let mut progress = |state: &ParseState| {
        if state.has_error() {
            first.get_or_insert(state.current_byte_offset());
            *rounds += 1;
        }
        if *rounds > MOST_ROUNDS_IN_ERROR {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let tree = parser.parse_with_options(&mut read, None, Some(options));
    tree.ok_or_else(|| first.unwrap_or(start).min(end))
}

fn first_error(root: Node<'_>) -> Option<Node<'_>> {
    let mut node = Some(root).filter(Node::has_error)?;
    while let Some(child) = children(node).into_iter().find(Node::has_error) {
        node = child;
    }
    Some(node)
}

/// Turns tree-sitter's nodes into a [`Unit`].
pub(super) struct Lowering<'t> {
    text: &'t str,
    pub(super) unit: Unit,
    depth: usize,
}

impl<'t> Lowering<'t> {
    pub(super) fn text(&self, node: Node<'_>) -> &'t str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// A field's text; of a path such as `Library.Type`, the last part.
    pub(super) fn name(&self, node: Option<Node<'_>>) -> Name {
        let text = node.map_or("", |node| self.text(node));
        text.rsplit('.').next().unwrap_or(text).trim().into()
    }

    /// Runs `lower` that many levels further down, unless that is too deep.
    pub(super) fn nested<T>(
        &mut self,
        node: Node<'_>,
        levels: usize,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        if self.depth + levels > MOST_NESTING {
            self.unit.flaw.get_or_insert((span(node), Flaw::Nesting));
            return None;
        }
        self.depth += levels;
        let lowered = lower(self);
        self.depth -= levels;
        Some(lowered)
    }
}

pub(super) fn span(node: Node<'_>) -> Span {
    Span { start: node.start_byte() as u32, end: node.end_byte() as u32 }
}

/// All but comments, punctuation included.
pub(super) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).filter(|child| !child.is_extra() || child.is_error()).collect()
}

/// The children that are neither comments nor punctuation.
pub(super) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

pub(super) fn parts_of<'n>(node: Node<'n>, kind: &str) -> Vec<Node<'n>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() == kind).collect()
}

pub(super) fn field<'n>(node: Node<'n>, name: &str) -> Option<Node<'n>> {
    node.child_by_field_name(name)
}

/// What stands between the commas of a tuple, gaps included.
pub(super) fn tuple_slots(node: Node<'_>) -> Vec<Option<Node<'_>>> {
    let slot = |nodes: &[_]| nodes.iter().copied().find(Node::is_named);
    children(node).split(|child| child.kind() == ",").map(slot).collect()
}
