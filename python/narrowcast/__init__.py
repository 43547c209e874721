"""Packs arrays and protobuf messages into narrow types for CPU, GPU and FPGA."""

from narrowcast._core import PackedArray, __version__, pack
from narrowcast._errors import Error, FlushedToZeroWarning

__all__ = [
    "Error",
    "FlushedToZeroWarning",
    "PackedArray",
    "__version__",
    "pack",
]
