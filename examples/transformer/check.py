"""Checks a conversation that `serve --save DIR` wrote against PyTorch: check.py DIR.

PyTorch computes it in one pass, in float64 and with no cache.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

HEAD = 64
EPSILON = 1e-5
TOLERANCE = 1e-5


def load(folder: Path, name: str) -> torch.Tensor:
    return torch.from_numpy(np.fromfile(folder / f"{name}.f32", dtype="<f4")).double()


def block(folder: Path, x: torch.Tensor) -> torch.Tensor:
    tokens, width = x.shape

    def norm(x: torch.Tensor, name: str) -> torch.Tensor:
        return functional.rms_norm(x, [width], load(folder, name), EPSILON)

    def linear(x: torch.Tensor, name: str) -> torch.Tensor:
        return functional.linear(x, load(folder, name).view(-1, x.shape[1]))

    projected = linear(norm(x, "attention_gain"), "projection")
    query, key, value = projected.view(tokens, 3, -1, HEAD).permute(1, 2, 0, 3)
    heads = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
    x = x + linear(heads.transpose(0, 1).reshape(tokens, width), "mix")
    hidden = functional.gelu(linear(norm(x, "feed_gain"), "up"), approximate="tanh")
    return x + linear(hidden, "down")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder: Path = parser.parse_args().folder

    width = len(load(folder, "feed_gain"))
    prompt = load(folder, "prompt").view(-1, width)
    outputs = load(folder, "outputs").view(-1, width)
    # After the prompt, each input is the output before it.
    expected = block(folder, torch.cat([prompt, outputs[len(prompt) - 1 : -1]]))
    errors = (outputs - expected).norm(dim=1) / expected.norm(dim=1)
    for name, part in ("prefill", errors[: len(prompt)]), ("decode", errors[len(prompt) :]):
        print(f"{name}: {len(part)} tokens, largest relative error {float(part.max()):.1e}")
    passed = bool((errors < TOLERANCE).all())
    print("PyTorch agrees." if passed else f"WRONG: not all errors are under {TOLERANCE}.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
