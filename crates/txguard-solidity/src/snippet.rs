//! The paper's preprocessing (section 3.4.1): the statements that matter around an external call,
//! cleaned, with `VAR` and `FUN` symbols for the author's names, as tokens.

use foldhash::HashMap;

use crate::{
    flow::{Call, Run},
    program::{Position, Program},
    syntax::lex::{self, Class},
};

/// The statements kept on either side of the call, and the tokens kept of each.
const MOST_STEPS: usize = 40;
const MOST_TOKENS_OF_A_STEP: usize = 48;
const MOST_BYTES_OF_A_STEP: usize = 4096;

/// The words of the language and of the token standards, which are kept as they are.
const KEPT: &str = "abi address approve assert balance balanceOf block bool break bytes call \
    callcode caller constant continue data delegatecall delete else emit encode encodePacked \
    encodeWithSelector encodeWithSignature ether external fallback false for function gas if \
    internal keccak256 length mapping memory modifier msg new now number origin payable pop private \
    public pure push receive require return returns revert selector selfdestruct send sender sload \
    sstore storage string super this throw timestamp transfer transferFrom true tx uint value var \
    view while";

/// Names past this many share the last symbol.
const MOST_SYMBOLS: usize = 24;

/// Most are never judged, so the tokens are made on demand.
#[derive(Clone, Debug)]
pub(crate) enum Snippet<'s> {
    /// Statements, and which of them makes the call.
    Steps(Vec<(&'s str, Position)>, usize),
    /// Text that is a snippet already, as ReChecker's are.
    Text(&'s str),
}

type Token<'s> = (Class, &'s str, Position);

fn telling_tokens(text: &str, position: Position) -> impl Iterator<Item = Token<'_>> {
    // Brackets and commas are a third of the tokens, and statements arrive without braces.
    let telling = |&(_, class, token): &(_, _, &str)| {
        class != Class::Comment && !matches!(token, "{" | "}" | ",")
    };
    lex::tokens(text).filter(telling).map(move |(_, class, token)| (class, token, position))
}

impl<'s> Snippet<'s> {
    /// What one activation of a function runs around `call`, in the order of execution, so with
    /// its modifiers and the functions that it calls in their places.
    pub(crate) fn around(
        program: &Program<'s>,
        run: &Run<'s>,
        activation: usize,
        call: &Call,
    ) -> Self {
        let steps = &run.activations[activation].steps;
        let near = call.step.saturating_sub(MOST_STEPS).max(steps.start + 1)
            ..steps.end.min(call.step + MOST_STEPS);
        program.spend(4 * near.len());
        let kept = std::iter::once(steps.start).chain(near);
        let centre = kept.clone().position(|step| step == call.step).unwrap_or(0);
        let positions = kept.filter_map(|step| run.steps.get(step));
        Self::Steps(positions.map(|&at| (program.source(at), at)).collect(), centre)
    }

    /// Each token with the statement that it is from, and the first of the call's statement.
    fn tokens(&self) -> (Vec<Token<'s>>, usize) {
        let (mut tokens, mut centre) = (Vec::new(), 0);
        match self {
            Self::Steps(steps, call) => {
                for (index, &(text, position)) in steps.iter().enumerate() {
                    if index == *call {
                        centre = tokens.len();
                    }
                    let text = &text[..text.floor_char_boundary(MOST_BYTES_OF_A_STEP)];
                    tokens.extend(telling_tokens(text, position).take(MOST_TOKENS_OF_A_STEP));
                    tokens.push((Class::Sign, ";", position));
                }
            }
            Self::Text(text) => {
                tokens.extend(telling_tokens(text, Position::default()));
                centre = tokens.iter().position(|&(_, token, _)| token == "call").unwrap_or(0);
            }
        }
        (tokens, centre)
    }

    /// At most `length` tokens with the call in their middle, in symbols, and where each is from.
    pub(crate) fn symbols(&self, length: usize) -> (Vec<String>, Vec<Position>) {
        let (tokens, centre) = self.tokens();
        let start = centre.saturating_sub(length / 2).min(tokens.len().saturating_sub(length));
        let (mut variables, mut functions) = (HashMap::default(), HashMap::default());
        let symbol = |(index, &(class, token, position)): (usize, &Token<'s>)| {
            let bare = token.trim_end_matches(|c: char| c.is_ascii_digit());
            let symbol = match class {
                Class::Text => "STR".into(),
                Class::Number if !matches!(token, "0" | "1") => "NUM".into(),
                Class::Word if matches!(bare, "uint" | "int") => "uint".into(),
                Class::Word if bare == "bytes" => bare.into(),
                Class::Word if !KEPT.split(' ').any(|word| word == token) => {
                    let called = tokens.get(index + 1).is_some_and(|&(_, next, _)| next == "(");
                    let (prefix, seen) =
                        if called { ("FUN", &mut functions) } else { ("VAR", &mut variables) };
                    let next = MOST_SYMBOLS.min(seen.len() + 1);
                    format!("{prefix}{}", seen.entry(token).or_insert(next))
                }
                _ => token.into(),
            };
            (symbol, position)
        };
        tokens.iter().enumerate().skip(start).take(length).map(symbol).unzip()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_symbols_and_comments_go() {
        let text = "function pay(uint256 due) { /* é */ msg.sender.call.value(due)(\"x\"); owed -= due * 20; // ü\n}";
        assert_eq!(
            Snippet::Text(text).symbols(100).0.join(" "),
            "function FUN1 ( uint VAR1 ) msg . sender . call . value ( VAR1 ) ( STR ) ; VAR2 -= VAR1 * NUM ;"
        );
        assert_eq!(Snippet::Text(text).symbols(4).0.join(" "), "sender . call .");
    }
}
