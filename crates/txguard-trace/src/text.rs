//! Showing text that an attacker chose.

use std::borrow::Cow;

/// Text with escapes for the characters that control a terminal, or reorder or hide text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let plain = |c: char| matches!(c, '\'' | '"' | '\\') || c.escape_debug().len() == 1;
    if text.chars().all(plain) {
        return text.into();
    }
    text.chars().flat_map(|c| if plain(c) { vec![c] } else { c.escape_debug().collect() }).collect()
}

/// [`printable`] text for an element or a double-quoted attribute of HTML or SVG.
pub fn escape_markup(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
