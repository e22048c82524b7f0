"""The Rust kernels of `lib.rs`, on PyTorch's tensors and on its current stream."""

import ctypes
from pathlib import Path

import torch


class KernelPanicError(RuntimeError):
    """A kernel panicked. What it was writing is incomplete, and the GPU works on."""


class _Tensor(ctypes.Structure):
    _fields_ = (("address", ctypes.c_uint64), ("len", ctypes.c_size_t))


class Kernels:
    """Each kernel is queued and not waited for, like one of PyTorch's. None records gradients."""

    def __init__(self, library: Path, ordinal: int = 0) -> None:
        self.device = torch.device("cuda", ordinal)
        self._library = ctypes.CDLL(str(library.resolve()))
        self._library.kernels_last_error.restype = ctypes.c_char_p
        self._handle = ctypes.c_void_p()
        self._check(self._library.kernels_open(ordinal, ctypes.byref(self._handle)))

    def saxpy(self, a: float, x: torch.Tensor, y: torch.Tensor) -> None:
        """`y += a * x`, in place."""
        arguments = self._tensor(x, torch.float32), self._tensor(y, torch.float32)
        if x.shape != y.shape:
            raise ValueError(f"x is {list(x.shape)} and y is {list(y.shape)}: they must be alike")
        if abs(x.data_ptr() - y.data_ptr()) < y.nbytes:
            raise ValueError("x and y overlap: pass x.clone()")
        self._on_stream("kernels_saxpy", ctypes.c_float(a), *arguments)
        torch.autograd.graph.increment_version(y)

    def gather(self, table: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
        """`table.flatten()[indices]`. An index that is negative or too large is a panic."""
        out = torch.empty(indices.shape, dtype=torch.float32, device=self.device)
        self._on_stream(
            "kernels_gather",
            self._tensor(table, torch.float32),
            self._tensor(indices, torch.int64),
            self._tensor(out, torch.float32),
        )
        return out

    def sm_ids(self, blocks: int) -> torch.Tensor:
        """The SM that each of so many blocks runs on."""
        ids = torch.empty(blocks, dtype=torch.int32, device=self.device)
        self._on_stream("kernels_sm_ids", self._tensor(ids, torch.int32))
        return ids

    def synchronize(self) -> None:
        """Waits for the current stream, and raises the first panic of a kernel there."""
        self._on_stream("kernels_synchronize")

    def partition(self, sms: int) -> torch.cuda.Stream:
        """A stream whose kernels, PyTorch's too, run on SMs of their own."""
        stream = ctypes.c_void_p()
        self._check(self._library.kernels_partition(self._handle, sms, ctypes.byref(stream)))
        return torch.cuda.ExternalStream(stream.value, self.device)

    def _tensor(self, tensor: torch.Tensor, dtype: torch.dtype) -> _Tensor:
        if tensor.device != self.device or tensor.dtype != dtype:
            found = f"{tensor.dtype} on {tensor.device}"
            raise TypeError(f"the kernel takes {dtype} on {self.device}, not {found}")
        if not tensor.is_contiguous():
            raise ValueError("the tensor has gaps or is transposed: pass tensor.contiguous()")
        if tensor.requires_grad and torch.is_grad_enabled():
            raise ValueError("the kernel records no gradient: pass tensor.detach()")
        return _Tensor(tensor.data_ptr(), tensor.numel())

    def _on_stream(self, function: str, *arguments: object) -> None:
        with torch.cuda.device(self.device):
            if torch.cuda.is_current_stream_capturing():
                raise RuntimeError("PyTorch's graphs cannot hold these kernels")
            stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        self._check(getattr(self._library, function)(self._handle, stream, *arguments))

    def _check(self, status: int) -> None:
        if status != 0:
            kind = KernelPanicError if status == 1 else RuntimeError
            raise kind(self._library.kernels_last_error().decode())
