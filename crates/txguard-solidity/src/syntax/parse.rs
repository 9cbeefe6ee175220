//! Runs tree-sitter, and gives the other files here their way around its tree.

use std::{ops::ControlFlow, path::PathBuf};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::{
    Contract, Flaw, Name, Span, Unit,
    lex::{self, Class},
};

/// How deep statements and expressions may nest. Each operator of a chain counts as a level.
pub(crate) const MOST_NESTING: usize = 1000;

/// Recovering from errors can take quadratic time, so the parser gets only so many of its
/// rounds of 100 steps after the first.
const MOST_ROUNDS_IN_ERROR: usize = 2000;

/// Names are hashed at each use, so their length counts for each.
const LONGEST_NAME: usize = 1024;

/// Parses as much as can be parsed. `text` must be shorter than 4 GiB.
pub(crate) fn parse(path: PathBuf, text: String) -> Unit {
    let bytes = text.as_bytes();
    let ends_line = |&at: &usize| {
        bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
    };
    let later_lines = (0..bytes.len()).filter(ends_line).map(|at| at as u32 + 1);
    let unit = Unit {
        path,
        line_starts: std::iter::once(0).chain(later_lines).collect(),
        continuations: (0..bytes.len())
            .filter(|&at| !text.is_char_boundary(at))
            .map(|at| at as u32)
            .collect(),
        contracts: vec![Contract::default()],
        ..Unit::default()
    };
    let (code, blanked) = code_of(&text);
    let mut lowering = Lowering { text: &code, unit, depth: 0 };
    match tree(code.as_bytes()) {
        Ok(tree) => {
            let error = blanked.or_else(|| first_error(tree.root_node()).map(span));
            lowering.unit.flaw = error.map(|span| (span, Flaw::Syntax));
            lowering.file(tree.root_node());
        }
        Err(start) => lowering.unit.flaw = Some((Span { start, end: start }, Flaw::Syntax)),
    }
    let unit = lowering.unit;
    Unit { text, ..unit }
}

/// The text with spaces for its comments, and the first token that cannot be allowed. tree-sitter
/// takes quadratic time over comments that never end.
fn code_of(text: &str) -> (String, Option<Span>) {
    let (mut code, mut flaw) = (text.as_bytes().to_vec(), None);
    for (start, class, token) in lex::tokens(text) {
        let endless = token.strip_prefix("/*").is_some_and(|rest| !rest.ends_with("*/"));
        let refused = endless || (class == Class::Word && token.len() > LONGEST_NAME);
        if refused || class == Class::Comment {
            code[start..][..token.len()].fill(b' ');
        }
        flaw = flaw
            .or(refused.then_some(Span { start: start as u32, end: (start + token.len()) as u32 }));
    }
    (String::from_utf8_lossy(&code).into_owned(), flaw)
}

/// The tree, or about where the errors began that made the parser give up.
fn tree(text: &[u8]) -> Result<Tree, u32> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_solidity::LANGUAGE.into()).map_err(|_| 0_u32)?;
    let (mut rounds, mut first) = (0, None);
    let mut progress = |state: &ParseState| {
        if state.has_error() {
            first.get_or_insert(state.current_byte_offset() as u32);
            rounds += 1;
        }
        if rounds > MOST_ROUNDS_IN_ERROR {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    let mut read = |offset: usize, _| text.get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(options)).ok_or_else(|| first.unwrap_or(0))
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
