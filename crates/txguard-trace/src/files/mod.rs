//! Files as people store them.

mod decode;
mod inputs;
mod receipts;
mod replace;
mod spider;
mod table;
mod tokens;

pub use self::{
    decode::{decode, open},
    inputs::Inputs,
    receipts::Receipts,
    replace::replace,
    table::{Row, Table, spreadsheet_safe},
    tokens::{add_tokens, read_tokens},
};
