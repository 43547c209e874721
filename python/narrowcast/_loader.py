"""Packed arrays in a PyTorch DataLoader. A worker's batch goes through shared memory."""

import importlib
import sys
import weakref
from collections.abc import Sequence
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np

from narrowcast import _core
from narrowcast._core import PackedArray
from narrowcast._types import Array

# Below this, a pipe is quicker than setting up shared memory.
_LEAST_SHARED_BYTES = 1 << 17

# Arrays over shared tensors, by their address.
_shared: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()


def collate(samples: Sequence[Any]) -> Any:
    """A DataLoader's collate_fn: as PyTorch's default, but it stacks PackedArrays too."""
    default = importlib.import_module("torch.utils.data._utils.collate")
    rules = {**default.default_collate_fn_map, PackedArray: _stack}
    return default.collate(samples, collate_fn_map=rules)


def _is_worker() -> bool:
    return "torch" in sys.modules and sys.modules["torch"].utils.data.get_worker_info() is not None


def _stack(batch: Sequence[PackedArray], **_: object) -> PackedArray:
    return _core._stack_into(batch, _allocate) if _is_worker() else _core.stack(batch)


def _allocate(size: int) -> Array:
    if size < _LEAST_SHARED_BYTES:
        return np.empty(size, np.uint8)
    torch = sys.modules["torch"]
    # share_memory_() would copy a tensor's bytes there first.
    storage = torch.UntypedStorage._new_shared(size)
    array: Array = torch.empty(0, dtype=torch.uint8).set_(storage).numpy()
    _shared[array.ctypes.data] = array
    return array


def _reduce_between_processes(packed: PackedArray) -> tuple[Any, ...]:
    restore, (payload, *rest) = packed.__reduce__()
    if len(payload) >= _LEAST_SHARED_BYTES and _is_worker():
        array: Any = _shared.get(payload.ctypes.data)
        if array is None:
            array = _allocate(len(payload))
            array[:] = payload
        payload = array.base[: len(payload)]
    return restore, (payload, *rest)


ForkingPickler.register(PackedArray, _reduce_between_processes)
