#!/usr/bin/env bash
# Installs the CUDA compilers and shellcheck from conda-forge into $OLIVINE_CI_TOOLS/base.
set -euo pipefail

packages=(
    'cuda-version=13.0'
    cuda-cccl_linux-64
    cuda-crt-dev_linux-64
    cuda-cudart-dev_linux-64
    cuda-cudart-static_linux-64
    cuda-driver-dev_linux-64
    cuda-nvcc-dev_linux-64
    cuda-nvcc-tools
    cuda-nvrtc
    cuda-nvvm-impl
    cuda-nvvm-tools
    shellcheck
)
prefix=$OLIVINE_CI_TOOLS/base
stamp=$prefix/installed

if [[ -f $stamp && $(<"$stamp") == "${packages[*]}" ]]; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo 'These checks install their tools with micromamba: put it on PATH (https://mamba.readthedocs.io).' >&2
    exit 1
fi
rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}"
echo "${packages[*]}" >"$stamp"
