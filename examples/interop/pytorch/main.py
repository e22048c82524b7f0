"""Launches Rust kernels on PyTorch's tensors, and checks them against PyTorch. It needs a GPU."""

import argparse
from pathlib import Path

import torch

from kernels import KernelPanicError, Kernels

LEN = 1 << 20


def between_two_of_pytorch(kernels: Kernels) -> None:
    """Only the stream orders the three, so a launch on any other would read `x` too early."""
    x, y = torch.zeros(LEN, device=kernels.device), torch.ones(LEN, device=kernels.device)
    values = torch.arange(LEN, dtype=torch.float32, device=kernels.device)
    slow = torch.ones(4096, 4096, device=kernels.device)
    for _ in range(20):
        slow @ slow
    x.copy_(values)
    kernels.saxpy(2.0, x, y)
    assert not torch.cuda.current_stream().query(), "the launch waited"
    doubled = y * 2
    kernels.synchronize()
    assert torch.equal(doubled, 4 * values + 2)


def a_panic_is_an_exception(kernels: Kernels) -> None:
    table = torch.randn(100, device=kernels.device)
    indices = torch.randint(100, (LEN,), device=kernels.device)
    indices[12345] = 100
    kernels.gather(table, indices)
    try:
        kernels.synchronize()
    except KernelPanicError as panic:
        print(f"caught: {panic}")
        assert "the len is 100 but the index is 100" in str(panic)
    else:
        raise AssertionError("the bad index went unnoticed")

    # A failed check in one of PyTorch's own kernels would have ended the context.
    indices[12345] = 99
    assert torch.equal(kernels.gather(table, indices), table[indices])
    assert kernels.gather(table, indices[:0]).numel() == 0
    kernels.synchronize()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="libtorch_kernels.so, which cargo builds")
    kernels = Kernels(parser.parse_args().library)
    torch.manual_seed(0)

    streams = {
        "PyTorch's default stream": torch.cuda.default_stream(kernels.device),
        "another of its streams": torch.cuda.Stream(kernels.device),
        "our partition": kernels.partition(16),
    }
    for name, stream in streams.items():
        with torch.cuda.stream(stream):
            between_two_of_pytorch(kernels)
            a_panic_is_an_exception(kernels)
            sms = kernels.sm_ids(1 << 16).unique().numel()
        print(f"right on {name}, where a kernel uses {sms} SMs")


if __name__ == "__main__":
    main()
