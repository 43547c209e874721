"""NumPy's strided views as the placed matrices that gemm takes."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided


class Operand(NamedTuple):
    values: object
    # Rows, columns, their strides, and the first entry's index; or nothing for a whole array.
    placement: list[int]
    is_transposed: bool


def operand(source: object, is_transposed: bool) -> Operand:
    """A view with gaps or turned axes becomes the run of memory that it spans, with no copy."""
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.flags.fnc:
        return Operand(source.T, [], not is_transposed)
    if not (
        isinstance(source, np.ndarray)
        and not hasattr(source, "mask")
        and source.ndim == 2
        and not source.flags.c_contiguous
        and source.flags.aligned
        and source.dtype.isbuiltin == 1
        and source.dtype.char in "bBhHiIlLqQefd"
        and all(stride % source.itemsize == 0 for stride in source.strides)
    ):
        return Operand(source, [], is_transposed)
    strides = [stride // source.itemsize for stride in source.strides]
    reaches = [(extent - 1) * stride for extent, stride in zip(source.shape, strides, strict=True)]
    ascending = source[tuple(slice(None, None, -1 if stride < 0 else 1) for stride in strides)]
    span = as_strided(ascending, [sum(map(abs, reaches)) + 1], [source.itemsize], writeable=False)
    first = -sum(min(reach, 0) for reach in reaches)
    return Operand(span, [*source.shape, *strides, first], is_transposed)
