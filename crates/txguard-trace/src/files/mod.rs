//! Files as people store them.

mod decode;
mod inputs;
mod replace;
mod spider;
mod table;

pub use self::{
    decode::{decode, open},
    inputs::Inputs,
    replace::replace,
    table::{Row, Table},
};
