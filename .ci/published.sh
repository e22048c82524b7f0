#!/usr/bin/env bash
# Prints `--package=NAME` for each package of the workspace that is for users.
set -euo pipefail
cd "$(dirname "$0")/.."

# compat/cust is a workspace of its own.
git grep --untracked -L '^publish = false' -- '*Cargo.toml' ':!compat/cust' |
    while read -r manifest; do sed -n '0,/^name = /s/^name = "\(.*\)"/--package=\1/p' "$manifest"; done
