#![doc = include_str!("../README.md")]

mod client;
mod error;
mod follow;
mod node;
mod state;
mod tracing;

pub use client::Options;
pub use error::Error;
pub use follow::{Cursor, Event, Follower};
pub use node::{Node, TracedBlock};
pub use tracing::Method;
