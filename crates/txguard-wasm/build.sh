#!/usr/bin/env bash
# Builds pkg/. It needs a Rust toolchain with the target wasm32-unknown-unknown.
set -euo pipefail
cd "$(dirname "$0")/../.."

[ -x .tools/bin/wasm-bindgen ] ||
  cargo install wasm-bindgen-cli --version 0.2.132 --locked --debug --bin wasm-bindgen --root .tools
cargo build -p txguard-wasm --locked --profile wasm --target wasm32-unknown-unknown --target-dir target/wasm
.tools/bin/wasm-bindgen --target web --omit-default-module-path --remove-name-section \
  --out-dir crates/txguard-wasm/pkg target/wasm/wasm32-unknown-unknown/wasm/txguard_wasm.wasm
