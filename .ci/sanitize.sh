#!/usr/bin/env bash
# Runs the host's conformance suite on the emulator under a sanitizer: `address` (with leaks) or
# `thread`. Each builds everything anew, so .ci/run leaves them out. Linux only.
set -euo pipefail
cd "$(dirname "$0")/.."

sanitizer=${1:-}
case $sanitizer in
address) extra=() ;;
# It must see the locks inside the standard library, which needs the rust-src component.
thread) extra=(-Zbuild-std) ;;
*)
    echo "usage: $0 address|thread [TEST-FILTER]" >&2
    exit 2
    ;;
esac
shift

# The stable toolchain ships the sanitizers' runtimes, but calls their flag unstable.
export RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Zsanitizer=$sanitizer" CARGO_INCREMENTAL=0
cargo test "${extra[@]}" --locked --package olivine --test conformance \
    --target "$(rustc --print host-tuple)" --target-dir "${CARGO_TARGET_DIR:-target}/$sanitizer" \
    --config profile.dev.package.olivine-emulator.opt-level=0 -- "$@"
