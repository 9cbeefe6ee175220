use revm_inspectors::tracing::{
    CallTraceArena,
    types::{CallKind as Kind, CallTraceNode, TraceMemberOrder},
};
use txguard_trace::{CallKind, Error, Trace, TraceBuilder};

use crate::tracer::{add_self_destruct, failure, gas_used};

/// Converts what revm-inspectors' `TracingInspector` recorded of one transaction. If it recorded
/// no log, the trace does not claim that there were none.
pub fn from_arena(arena: &CallTraceArena) -> Result<Trace, Error> {
    let (nodes, mut builder, mut open) = (arena.nodes(), TraceBuilder::default(), Vec::new());
    let mut entering = nodes.first();
    loop {
        if let Some(node) = entering.take() {
            enter(&mut builder, node)?;
            open.push((node, node.ordering.iter()));
        }
        let Some((node, members)) = open.last_mut() else { return builder.finish() };
        match members.next() {
            Some(&TraceMemberOrder::Call(child)) => {
                entering = node.children.get(child).and_then(|&index| nodes.get(index))
            }
            Some(&TraceMemberOrder::Log(log)) => {
                node.logs.get(log).map_or(Ok(()), |log| {
                    builder.log(log.address, log.raw_log.topics(), &log.raw_log.data)
                })?;
            }
            Some(TraceMemberOrder::Step(_)) => {}
            None => {
                let call = &node.trace;
                if let Some((contract, target)) =
                    call.selfdestruct_address.zip(call.selfdestruct_refund_target)
                {
                    add_self_destruct(
                        &mut builder,
                        contract,
                        target,
                        call.selfdestruct_transferred_value.unwrap_or_default(),
                    )?;
                }
                builder.exit()?;
                open.pop();
            }
        }
    }
}

fn enter(builder: &mut TraceBuilder, node: &CallTraceNode) -> Result<(), Error> {
    let call = &node.trace;
    let kind = match call.kind {
        Kind::StaticCall => CallKind::StaticCall,
        Kind::CallCode => CallKind::CallCode,
        Kind::DelegateCall => CallKind::DelegateCall,
        Kind::Create => CallKind::Create,
        Kind::Create2 => CallKind::Create2,
        _ => CallKind::Call,
    };
    let mut frame = builder.enter(kind)?;
    frame
        .from(call.caller)
        .to(call.address)
        .value(call.value)
        .input(&call.data)
        .output(&call.output)
        .gas(call.gas_limit);
    frame
        .gas_used(call.status.map(|status| gas_used(status, call.gas_limit, call.gas_used)))
        .fail(call.status.and_then(failure));
    Ok(())
}
