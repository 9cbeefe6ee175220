//! Tokens of any text, whether or not it parses.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Word,
    Number,
    Text,
    Comment,
    Sign,
}

/// Each token with its offset. White space, and characters outside ASCII, only part tokens.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = (usize, Class, &str)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(|c: char| c.is_ascii_graphic())?;
        let rest = &text[start..];
        let word = || {
            rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '$')
                .unwrap_or(rest.len())
        };
        let (class, length) = match *rest.as_bytes() {
            [b'/', b'/', ..] => (Class::Comment, rest.find(['\n', '\r']).unwrap_or(rest.len())),
            [b'/', b'*', ..] => {
                (Class::Comment, rest[2..].find("*/").map_or(rest.len(), |at| at + 4))
            }
            [quote @ (b'"' | b'\''), ..] => {
                let mut escaped = false;
                let closes = |byte: u8| {
                    let closes = !escaped && (byte == quote || byte == b'\n');
                    escaped = !escaped && byte == b'\\';
                    closes
                };
                (Class::Text, rest.bytes().skip(1).position(closes).map_or(rest.len(), |at| at + 2))
            }
            [b'0'..=b'9', ..] => (Class::Number, word()),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$', ..] => (Class::Word, word()),
            [
                b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'/' | b'|' | b'&' | b':',
                b'=',
                ..,
            ] => (Class::Sign, 2),
            [first @ (b'+' | b'-' | b'*' | b'|' | b'&' | b'<' | b'>'), second, ..]
                if first == second =>
            {
                (Class::Sign, 2)
            }
            _ => (Class::Sign, 1),
        };
        end = start + length;
        Some((start, class, &rest[..length]))
    })
}
