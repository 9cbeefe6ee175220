//! Conversions from other libraries' trace types.

use crate::{CallKind, Error, Trace, TraceBuilder};

/// Builds a tree of calls without recursion. `enter` opens a node's frame and returns its calls.
fn from_tree<'a, T>(
    root: &'a T,
    enter: impl Fn(&'a T, &mut TraceBuilder) -> Result<&'a [T], Error>,
) -> Result<Trace, Error> {
    let mut builder = TraceBuilder::default();
    let mut open = vec![enter(root, &mut builder)?.iter()];
    while let Some(calls) = open.last_mut() {
        if let Some(call) = calls.next() {
            open.push(enter(call, &mut builder)?.iter());
        } else {
            open.pop();
            builder.exit()?;
        }
    }
    builder.finish()
}

fn kind(name: &str) -> Result<CallKind, Error> {
    CallKind::from_name(name.as_bytes())
        .ok_or(Error::Field { field: "type".into(), expected: "a kind of call" })
}

fn failure(error: Option<&str>) -> Option<crate::Failure> {
    error
        .filter(|error| !error.is_empty())
        .map(|error| crate::Failure::from_message(error.as_bytes()))
}

/// Flat types do not nest, so they go through the reader, which knows how to put them in order.
macro_rules! from_flat {
    ($($type:ty),*) => {$(
        /// The frames of one transaction. Split a block's by their hash first.
        impl TryFrom<&$type> for Trace {
            type Error = Error;

            fn try_from(frames: &$type) -> Result<Self, Error> {
                Self::from_json(serde_json::to_vec(frames).map_err(std::io::Error::from)?)
            }
        }
    )*};
}

#[cfg(feature = "alloy")]
mod alloy {
    use alloy_rpc_types_trace::{geth::CallFrame, parity};

    use super::*;

    from_flat!([parity::LocalizedTransactionTrace], [parity::TransactionTrace]);

    impl TryFrom<&CallFrame> for Trace {
        type Error = Error;

        fn try_from(root: &CallFrame) -> Result<Self, Error> {
            from_tree(root, |call, builder| {
                builder
                    .enter(kind(&call.typ)?)?
                    .from(call.from)
                    .to(call.to)
                    .value(call.value)
                    .gas(u64::try_from(call.gas).ok())
                    .gas_used(u64::try_from(call.gas_used).ok())
                    .input(&call.input)
                    .output(call.output.as_ref().map_or(&[], |output| output))
                    .fail(failure(call.error.as_deref()));
                for log in &call.logs {
                    let address = log.address.or(call.to).unwrap_or_default();
                    let data = log.data.as_ref().map_or(&[][..], |data| data);
                    builder.log_at(
                        log.position,
                        address,
                        log.topics.as_deref().unwrap_or_default(),
                        data,
                    )?;
                }
                Ok(&call.calls)
            })
        }
    }
}

#[cfg(feature = "ethers")]
mod ethers {
    use ethers_core::types as ethers;

    use super::*;
    use crate::{Address, B256, U256};

    from_flat!([ethers::Trace], [ethers::TransactionTrace]);

    /// ethers-core drops a log's `position`, so each frame's logs follow its calls.
    impl TryFrom<&ethers::CallFrame> for Trace {
        type Error = Error;

        fn try_from(root: &ethers::CallFrame) -> Result<Self, Error> {
            from_tree(root, |call, builder| {
                let to =
                    call.to.as_ref().and_then(|to| to.as_address()).map(|to| Address::from(to.0));
                builder
                    .enter(kind(&call.typ)?)?
                    .from(Address::from(call.from.0))
                    .to(to)
                    .value(call.value.map(|value| U256::from_limbs(value.0)))
                    .gas(u64::try_from(call.gas).ok())
                    .gas_used(u64::try_from(call.gas_used).ok())
                    .input(&call.input)
                    .output(call.output.as_deref().unwrap_or_default())
                    .fail(failure(call.error.as_deref()));
                for log in call.logs.iter().flatten() {
                    let address = log.address.map(|address| Address::from(address.0)).or(to);
                    let topics: Vec<_> =
                        log.topics.iter().flatten().map(|topic| B256::from(topic.0)).collect();
                    let data = log.data.as_deref().unwrap_or_default();
                    builder.log_at(None, address.unwrap_or_default(), &topics, data)?;
                }
                Ok(call.calls.as_deref().unwrap_or_default())
            })
        }
    }
}
