//! Records `traces/` anew: plays the samples on anvil, and saves its callTracer's replies.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde_json::json;
use txguard_examples::{Chain, Sample, play};

fn main() -> Result<()> {
    let chain = Chain::start()?;
    let chain_id = chain.rpc("eth_chainId", json!([]))?;
    for Sample { name, hash } in play(&chain)? {
        let mut trace = chain.rpc(
            "debug_traceTransaction",
            json!([hash, {"tracer": "callTracer", "tracerConfig": {"withLog": true}}]),
        )?;
        // An empty list says that logs were asked for.
        trace.as_object_mut().context("no trace")?.entry("logs").or_insert(json!([]));
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("traces/{name}.json"));
        fs::create_dir_all(path.parent().context("no folder")?)?;
        fs::write(
            path,
            format!(
                "{}\n",
                json!({"chainId": chain_id, "id": format!("simulated/{name}"), "trace": trace})
            ),
        )?;
    }
    Ok(())
}
