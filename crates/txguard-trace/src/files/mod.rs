//! Files as people store them.

mod decode;
mod inputs;
mod spider;
mod table;

pub use self::{
    decode::{decode, open},
    inputs::Inputs,
    table::{Row, Table},
};
