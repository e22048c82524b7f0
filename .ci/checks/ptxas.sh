#!/usr/bin/env bash
# Passes every PTX file, committed or written by a build script, through NVIDIA's assembler.
set -euo pipefail

assemble() {
    local target modules module log
    # A file built for several targets holds the later ones in comments.
    modules=$(mktemp -d)
    awk -v dir="$modules" '/^\/\/ olivine-variant /{n++} {sub(/^\/\/\|/, ""); print > (dir "/" n + 0 ".ptx")}' "$1"
    for module in "$modules"/*.ptx; do
        target=$(sed -n 's/^\.target[[:space:]]*\(sm_[0-9a-z]*\).*/\1/p' "$module" | head -n 1)
        echo "ptxas $target $1"
        # Optimising takes most of ptxas's time, and refuses nothing more.
        log=$(ptxas --opt-level 0 --gpu-name "$target" --output-file /dev/null "$module" 2>&1) || {
            echo "ptxas failed with status $?: $log" >&2
            return 1
        }
    done
    rm -r "$modules"
}
export -f assemble

# Cargo's messages name this build's folders alone, and not those that older builds left.
out_dirs=$(cargo test --workspace --no-run --message-format json |
    sed -n '/"package_id":"path+/s/.*"out_dir":"\([^"]*\)".*/\1/p')
files=$(
    git ls-files '*.ptx'
    while read -r dir; do find "$dir" -maxdepth 1 -name '*.ptx'; done <<<"$out_dirs"
)
grep -q olivine_kernels.ptx <<<"$files"
# shellcheck disable=SC2016 # The inner shell expands it.
xargs -d '\n' -n 1 -P "$(nproc)" bash -ec 'assemble "$1"' _ <<<"$files"
