"""NumPy's indexing, as the flat positions that a key selects."""

from typing import Any

import numpy as np

from narrowcast._core import PackedArray
from narrowcast._types import Array


def select(packed: PackedArray, key: Any) -> Any:
    keys = [_plain(part) for part in (key if isinstance(key, tuple) else [key])]
    if len(keys) == 1 and packed.ndim > 0:
        if isinstance(keys[0], slice):
            return packed._gather(np.arange(*keys[0].indices(len(packed)), dtype=np.int64), 1)
        if isinstance(keys[0], np.ndarray) and keys[0].dtype.kind == "i":
            return packed._gather(keys[0].astype(np.int64, copy=False), 1)

    # The axes past those that the key names are copied as runs.
    spans_all = any(part is Ellipsis for part in keys)
    axes = packed.ndim if spans_all else min(packed.ndim, sum(map(_axes_taken, keys)))
    shape = packed.shape[:axes]
    positions = np.broadcast_to(np.int64(0), shape)[tuple(keys)]
    for extent, along in zip(shape, np.indices(shape, np.int64, sparse=True), strict=True):
        positions = positions * extent + np.broadcast_to(along, shape)[tuple(keys)]
    return packed._gather(positions, axes)


def _plain(part: Any) -> Any:
    if part is None or part is Ellipsis or isinstance(part, slice):
        return part
    array: Array = np.asarray(part)
    return array.astype(np.int64) if array.size == 0 and array.dtype.kind == "f" else array


def _axes_taken(part: Any) -> int:
    if isinstance(part, np.ndarray) and part.dtype.kind == "b":
        return part.ndim
    return 0 if part is None else 1
