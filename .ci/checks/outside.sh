#!/usr/bin/env bash
# Installs, packages and depends on Olivine away from the checkout.
set -euo pipefail

tests/outside/run
