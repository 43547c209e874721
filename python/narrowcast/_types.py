"""Names for the types of arguments, which the module's signatures refer to."""

import mmap
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy.typing as npt


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[int, int]: ...


ArrayLike: TypeAlias = npt.ArrayLike | SupportsDLPack
Array: TypeAlias = npt.NDArray[Any]
Encoding: TypeAlias = Literal["dense", "varint"]
Overflow: TypeAlias = Literal["error", "saturate", "native"]
# One scale for the array, for each row, or for each block of so many values.
Scale: TypeAlias = Literal["array", "row"] | int
Shape: TypeAlias = int | Sequence[int]
Buffer: TypeAlias = bytes | bytearray | memoryview | mmap.mmap | Array | SupportsDLPack
Fields: TypeAlias = Mapping[str, Any]
Path: TypeAlias = str | os.PathLike[str]
