"""Packed arrays in a PyTorch DataLoader."""

import importlib
import sys
from collections.abc import Sequence
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np

from narrowcast._core import PackedArray, stack

# Below this, a pipe is quicker than setting up shared memory.
_LEAST_SHARED_BYTES = 1 << 17


def collate(samples: Sequence[Any]) -> Any:
    """A DataLoader's collate_fn: as PyTorch's default, but it stacks PackedArrays too."""
    default = importlib.import_module("torch.utils.data._utils.collate")
    rules = {**default.default_collate_fn_map, PackedArray: lambda batch, **_: stack(batch)}
    return default.collate(samples, collate_fn_map=rules)


def _reduce_between_processes(packed: PackedArray) -> tuple[Any, ...]:
    """A worker's batch goes through shared memory, as its tensors do."""
    restore, (payload, *rest) = packed.__reduce__()
    torch = sys.modules.get("torch")
    if torch and len(payload) >= _LEAST_SHARED_BYTES and torch.utils.data.get_worker_info():
        storage = torch.UntypedStorage._new_shared(len(payload))
        shared = torch.empty(0, dtype=torch.uint8).set_(storage)
        np.copyto(shared.numpy(), payload)
        payload = shared
    return restore, (payload, *rest)


ForkingPickler.register(PackedArray, _reduce_between_processes)
