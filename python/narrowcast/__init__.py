"""Packs arrays and protobuf messages into narrow types for CPU, GPU and FPGA."""

from narrowcast._core import (
    CudaArray,
    CudaPackedArray,
    PackedArray,
    __version__,
    concatenate,
    gpu_count,
    pack,
    packed_size,
    release_gpu_memory,
    stack,
)
from narrowcast._errors import Error, FlushedToZeroWarning
from narrowcast._files import load, save
from narrowcast._loader import collate
from narrowcast._suggest import Proposal, Suggestion, suggest

__all__ = [
    "CudaArray",
    "CudaPackedArray",
    "Error",
    "FlushedToZeroWarning",
    "PackedArray",
    "Proposal",
    "Suggestion",
    "__version__",
    "collate",
    "concatenate",
    "gpu_count",
    "load",
    "pack",
    "packed_size",
    "release_gpu_memory",
    "save",
    "stack",
    "suggest",
]
