use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::OnceLock,
};

use alloy_primitives::{Address, B256, U256, hex, keccak256};
use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

/// A plain argument of a call.
pub trait Word {
    /// Its ABI encoding.
    fn word(&self) -> B256;
}

impl Word for Address {
    fn word(&self) -> B256 {
        self.into_word()
    }
}

impl Word for u128 {
    fn word(&self) -> B256 {
        U256::from(*self).into()
    }
}

/// An anvil node on loopback, which is stopped when this is dropped.
#[derive(Debug)]
pub struct Chain {
    node: Child,
    /// Its HTTP endpoint.
    pub url: String,
    /// Its funded accounts.
    pub accounts: Vec<Address>,
}

fn tool(path: &str) -> Result<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("node_modules").join(path);
    path.exists().then_some(path).context("run `npm ci` in examples/ first")
}

impl Chain {
    /// Starts a node on a free port.
    pub fn start() -> Result<Self> {
        // npm's own launcher would outlive a kill, so the binary is run directly.
        let system = std::env::consts::OS.replace("macos", "darwin");
        let processor =
            std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
        let mut node =
            Command::new(tool(&format!("@foundry-rs/anvil-{system}-{processor}/bin/anvil"))?)
                .args([
                    "--host",
                    "127.0.0.1",
                    "--port",
                    "0",
                    "--steps-tracing",
                    "--balance",
                    "1000000",
                ])
                .stdout(Stdio::piped())
                .spawn()?;
        let mut lines = BufReader::new(node.stdout.take().context("anvil has no output")?)
            .lines()
            .map_while(Result::ok);
        let host = lines.find_map(|line| line.strip_prefix("Listening on ").map(str::to_owned));
        std::thread::spawn(move || lines.for_each(drop));
        let mut chain = Self {
            node,
            url: format!("http://{}", host.unwrap_or_default()),
            accounts: Vec::new(),
        };
        chain.accounts = serde_json::from_value(chain.rpc("eth_accounts", json!([]))?)?;
        Ok(chain)
    }

    /// Makes one JSON-RPC request.
    pub fn rpc(&self, method: &str, params: Value) -> Result<Value> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let mut reply: Value = agent
            .post(&self.url)
            .send_json(request)?
            .body_mut()
            .with_config()
            .limit(1 << 30)
            .read_json()?;
        ensure!(reply["error"].is_null(), "{method}: {}", reply["error"]);
        Ok(reply["result"].take())
    }

    /// Sends a call of `function`, without waiting for it to be mined.
    pub fn submit(
        &self,
        from: Address,
        to: Address,
        value: u128,
        function: &str,
        arguments: &[&dyn Word],
    ) -> Result<B256> {
        let selector = if function.is_empty() { &[][..] } else { &keccak256(function)[..4] };
        self.transact(from, Some(to), value, selector, arguments)
    }

    /// Sends a call of `function`, and waits for it to succeed.
    pub fn send(
        &self,
        from: Address,
        to: Address,
        value: u128,
        function: &str,
        arguments: &[&dyn Word],
    ) -> Result<B256> {
        let hash = self.submit(from, to, value, function, arguments)?;
        ensure!(self.receipt(hash)?["status"] == "0x1", "{function} failed");
        Ok(hash)
    }

    /// Deploys one of the contracts in `contracts/`, and returns it with its transaction.
    pub fn deploy(
        &self,
        from: Address,
        value: u128,
        name: &str,
        arguments: &[&dyn Word],
    ) -> Result<(Address, B256)> {
        static COMPILED: OnceLock<Result<Value, String>> = OnceLock::new();
        let compiled = COMPILED
            .get_or_init(|| compile().map_err(|error| format!("{error:#}")))
            .as_ref()
            .map_err(anyhow::Error::msg)?;
        let code = compiled
            .as_object()
            .into_iter()
            .flatten()
            .find_map(|(_, file)| file[name]["evm"]["bytecode"]["object"].as_str());
        let hash = self.transact(
            from,
            None,
            value,
            &hex::decode(code.context("no such contract")?)?,
            arguments,
        )?;
        Ok((serde_json::from_value(self.receipt(hash)?["contractAddress"].take())?, hash))
    }

    /// Deploys a maker's own build, from its artifact under `node_modules`.
    pub fn deploy_build(
        &self,
        from: Address,
        artifact: &str,
        arguments: &[&dyn Word],
    ) -> Result<Address> {
        let artifact: Value = serde_json::from_str(&fs::read_to_string(tool(artifact)?)?)?;
        let hash = self.transact(
            from,
            None,
            0,
            &hex::decode(artifact["bytecode"].as_str().context("no bytecode")?)?,
            arguments,
        )?;
        Ok(serde_json::from_value(self.receipt(hash)?["contractAddress"].take())?)
    }

    /// Waits for a transaction's receipt.
    pub fn receipt(&self, hash: B256) -> Result<Value> {
        for _ in 0..2000 {
            match self.rpc("eth_getTransactionReceipt", json!([hash]))? {
                Value::Null => std::thread::sleep(std::time::Duration::from_millis(5)),
                receipt => return Ok(receipt),
            }
        }
        bail!("{hash} was not mined")
    }

    fn transact(
        &self,
        from: Address,
        to: Option<Address>,
        value: u128,
        head: &[u8],
        arguments: &[&dyn Word],
    ) -> Result<B256> {
        let data: Vec<u8> = head
            .iter()
            .copied()
            .chain(arguments.iter().flat_map(|argument| argument.word().0))
            .collect();
        let request = json!({"from": from, "to": to, "value": U256::from(value), "data": hex::encode_prefixed(data), "gas": "0x800000"});
        Ok(serde_json::from_value(self.rpc("eth_sendTransaction", json!([request]))?)?)
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        self.node.kill().and_then(|()| self.node.wait()).ok();
    }
}

fn compile() -> Result<Value> {
    let mut sources = serde_json::Map::new();
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("contracts"))? {
        let file = file?;
        sources.insert(
            file.file_name().to_string_lossy().into(),
            json!({"content": fs::read_to_string(file.path())?}),
        );
    }
    let settings = json!({"optimizer": {"enabled": true}, "evmVersion": "cancun", "metadata": {"appendCBOR": false}, "outputSelection": {"*": {"*": ["evm.bytecode.object"]}}});
    let mut solc = Command::new(tool(".bin/solcjs")?)
        .arg("--standard-json")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    write!(
        solc.stdin.take().context("solc has no input")?,
        "{}",
        json!({"language": "Solidity", "sources": sources, "settings": settings})
    )?;
    let printed = String::from_utf8(solc.wait_with_output()?.stdout)?;
    // solcjs may print a notice before the JSON.
    let mut output: Value = serde_json::from_str(printed.lines().last().unwrap_or_default())?;
    ensure!(output["contracts"].is_object(), "solc: {:#}", output["errors"]);
    Ok(output["contracts"].take())
}
