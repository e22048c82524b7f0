#!/usr/bin/env bash
# Runs the host crate's context examples, each of which checks its own result.
set -euo pipefail

# Built as the tests built them, so that nothing is compiled again.
cargo test --workspace --no-run --quiet
for example in one_thread context_per_thread stream_per_thread current_context context_parameters reset; do
    "${CARGO_TARGET_DIR:-target}/debug/examples/$example"
done
