#!/usr/bin/env bash
# Compiles kernels with the next Rust release, and with an LLVM library that is not rustc's own.
set -euo pipefail

install() {
    local prefix=$OLIVINE_CI_TOOLS/$1
    shift
    if [[ ! -f $prefix/installed ]]; then
        rm -rf "$prefix"
        micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
        touch "$prefix/installed"
    fi
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cargo test --workspace --no-run --quiet
olivine=${CARGO_TARGET_DIR:-target}/debug/olivine

echo 'Another library of the same LLVM release gives the same PTX.'
llvm=$(rustc -vV | sed -n 's/^LLVM version: //p')
install "llvm-$llvm" "libllvm${llvm%%.*}=$llvm"
OLIVINE_LLVM=$OLIVINE_CI_TOOLS/llvm-$llvm "$olivine" info | grep -F "llvm-$llvm/lib/libLLVM"
OLIVINE_LLVM=$OLIVINE_CI_TOOLS/llvm-$llvm "$olivine" build kernels --output "$scratch/other.ptx" >/dev/null
"$olivine" build kernels --output "$scratch/own.ptx" >/dev/null
cmp "$scratch/own.ptx" "$scratch/other.ptx"

# rust-src is left out, so that the builder has to fetch it into its empty cache.
install rust-1.96 --no-deps rust=1.96.0 "rust-std-$(rustc -vV | sed -n 's/^host: //p')=1.96.0"
next=$OLIVINE_CI_TOOLS/rust-1.96/bin
build_with_next=(
    env RUSTC="$next/rustc" CARGO="$next/cargo" OLIVINE_CACHE_DIR="$scratch/cache" TMPDIR="$scratch"
    OLIVINE_PROGRAM_GROUPS=0 CUDA_HOME= PATH="$(dirname "$(command -v micromamba)"):/usr/bin:/bin"
    "$olivine" build tests/differential/cases --no-fma --output "$scratch/next.ptx"
)

echo 'A first build that is killed leaves a usable cache.'
set -m
"${build_with_next[@]}" 2>"$scratch/killed.log" &
set +m
until grep -q 'for the GPU, once' "$scratch/killed.log"; do
    kill -0 $! || { cat "$scratch/killed.log"; exit 1; }
    sleep 1
done
sleep 2
kill -KILL -- -$!
wait $! || true

echo 'Rust 1.96 passes the differential suite.'
"${build_with_next[@]}" >/dev/null
OLIVINE_DIFFERENTIAL_PTX=$scratch/next.ptx cargo test --workspace --test differential -- emulator --skip programs
