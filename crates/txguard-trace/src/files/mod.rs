//! Files as people store them.

mod decode;
mod inputs;
mod replace;
mod spider;
mod table;
mod tokens;

pub use self::{
    decode::{decode, open},
    inputs::Inputs,
    replace::replace,
    table::{Row, Table, spreadsheet_safe},
    tokens::{read_tokens, write_tokens},
};
