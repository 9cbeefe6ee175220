//! Cuts a file between declarations. tree-sitter's tree takes up to 400 bytes a token, so it is
//! built for one piece at a time.

use std::ops::Range;

use super::{
    Flaw, Span,
    lex::{self, Class},
};

/// A piece ends at the first chance after this many tokens.
const TOKENS_OF_A_PIECE: usize = 4096;

/// A piece that finds no end within this many is left out.
pub(crate) const LONGEST_DECLARATION: usize = 500_000;

/// Names are hashed at each use, so their length counts for each.
const LONGEST_NAME: usize = 1024;

#[derive(Clone, Debug, Default)]
pub(super) struct Piece {
    pub(super) bytes: Range<usize>,
    pub(super) tokens: usize,
    /// Whether it starts among the members of a contract, and whether it ends there.
    pub(super) starts_inside: bool,
    pub(super) ends_inside: bool,
}

/// Source that is ready for tree-sitter.
pub(super) struct Code {
    /// With spaces for comments, over which tree-sitter takes quadratic time if they never end.
    pub(super) text: String,
    pub(super) pieces: Vec<Piece>,
    /// The first token that cannot be allowed.
    pub(super) flaw: Option<(Span, Flaw)>,
}

impl Code {
    pub(super) fn of(text: &str) -> Self {
        let (mut code, mut flaw) = (text.as_bytes().to_vec(), None);
        let (mut pieces, mut piece) = (Vec::new(), Piece::default());
        let (mut depth, mut in_contract, mut previous) = (0_usize, false, "");
        for (start, class, token) in lex::tokens(text) {
            let end = start + token.len();
            let endless = token.strip_prefix("/*").is_some_and(|rest| !rest.ends_with("*/"));
            let refused = endless || (class == Class::Word && token.len() > LONGEST_NAME);
            if refused || class == Class::Comment {
                code[start..end].fill(b' ');
                let span = Span { start: start as u32, end: end as u32 };
                flaw = flaw.or(refused.then_some((span, Flaw::Syntax)));
                continue;
            }
            // `import {a} from …` and `using {f} for …` go on after their brace.
            let begins = class == Class::Word
                && matches!(previous, "" | ";" | "}")
                && !matches!(token, "from" | "for");
            if begins && depth <= usize::from(in_contract) && piece.tokens >= TOKENS_OF_A_PIECE {
                (piece.bytes.end, piece.ends_inside) = (start, depth > 0);
                pieces.push(piece);
                piece = Piece { bytes: start..end, starts_inside: depth > 0, ..Piece::default() };
            }
            if begins && depth == 0 {
                in_contract = matches!(token, "abstract" | "contract" | "interface" | "library");
            }
            match token {
                "{" | "(" | "[" => depth += 1,
                "}" | ")" | "]" => depth = depth.saturating_sub(1),
                _ => {}
            }
            piece.tokens += 1;
            previous = token;
        }
        piece.bytes.end = text.len();
        pieces.push(piece);
        Self { text: String::from_utf8_lossy(&code).into_owned(), pieces, flaw }
    }
}
