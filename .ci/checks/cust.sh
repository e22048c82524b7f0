#!/usr/bin/env bash
# Builds the interop with `cust`, which links against the CUDA driver, with the toolkit's stub.
set -euo pipefail

stubs=$(dirname "$(find "$CUDA_HOME/targets" -path '*/stubs/libcuda.so' -print -quit)")
# `cust` looks for `lib64` under this folder, and the test binary asks for the versioned name.
driver=$OLIVINE_CI_TOOLS/stub-driver
mkdir -p "$driver/lib64"
ln -sf "$stubs/libcuda.so" "$driver/lib64/libcuda.so"
ln -sf "$stubs/libcuda.so" "$driver/lib64/libcuda.so.1"

export CUDA_LIBRARY_PATH=$driver LD_LIBRARY_PATH=$driver/lib64 CARGO_TARGET_DIR=$PWD/target
# The same versions as the workspace has, so that most dependencies are built already.
cp Cargo.lock compat/cust/
cd compat/cust
cargo fmt --check
cargo clippy --quiet --all-targets -- -D warnings
cargo test --quiet
