"""What the module calls for arguments that are not plain NumPy arrays and names."""

from typing import Any

import numpy as np

from narrowcast._types import Array

_DLPACK_CUDA = 2


def gpu_of(source: Any) -> int | None:
    """The number of the GPU that holds an array, if one does."""
    if not hasattr(source, "__dlpack_device__"):
        return None
    kind, number = source.__dlpack_device__()
    return int(number) if kind == _DLPACK_CUDA else None


def capsule_of(source: Any, writable: bool, stream: int | None = None) -> object:
    """A DLPack capsule, whose values are ready for work on `stream`."""
    if not writable and hasattr(source, "resolve_neg"):
        # PyTorch exports no tensor that has a gradient, and leaves a pending sign out.
        source = source.detach().resolve_conj().resolve_neg()
    try:
        return source.__dlpack__(stream=stream, max_version=(1, 1))
    except TypeError:
        return source.__dlpack__(stream=stream)


def readable(source: Any) -> object:
    """A plain NumPy array or a DLPack capsule that has exactly the values of `source`."""
    if isinstance(source, np.ndarray | np.generic):
        if hasattr(source, "mask") and np.ma.is_masked(source):
            raise TypeError("packing would lose the array's mask; choose a value with .filled()")
        return np.asarray(source)
    if gpu_of(source) is not None:
        raise TypeError("the array is on a GPU, but is needed on the CPU")
    if hasattr(source, "__dlpack__"):
        return capsule_of(source, writable=False)
    if isinstance(source, bytes):
        return np.frombuffer(source, np.uint8)
    array = np.asarray(source)
    return _exact(source, array) if isinstance(source, list | tuple | range) else array


def _exact(items: Any, array: Array) -> Array:
    """NumPy turns a list's integers into floats when no one integer type suggests itself."""
    if array.dtype.kind not in "fc" or not (np.abs(array) >= 2.0**53).any():
        return array
    given = np.array(items, dtype=object).ravel()
    integers = [(i, int(x)) for i, x in enumerate(given) if isinstance(x, int | np.integer)]
    if len(integers) == len(given) and all(value >= 0 for _, value in integers):
        return np.array(items, dtype=np.uint64)
    for index, value in integers:
        if value != int(array.flat[index].real):
            raise TypeError(f"index {index}: no dtype holds both {value} and the other values")
    return array


def writable(out: Any) -> object:
    """A NumPy array or a DLPack capsule that shares the memory of `out`."""
    if gpu_of(out) is not None:
        raise TypeError("out is on a GPU, but the packed array is not; send it with .to('cuda')")
    try:
        return np.asarray(memoryview(out))
    except (TypeError, BufferError):
        if not hasattr(out, "__dlpack__"):
            raise TypeError(f"out must be an array, not {type(out).__name__}") from None
    return capsule_of(out, writable=True)


def dtype_name(dtype: Any) -> str:
    """The name of a dtype of NumPy, JAX, CuPy or PyTorch."""
    if str(dtype).startswith("torch."):
        return str(dtype).removeprefix("torch.")
    found = numpy_dtype(dtype)
    if not found.isnative:
        raise TypeError(f"for the byte order of {found}, pass such an array as out")
    return found.name


def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    try:
        return np.dtype(dtype)
    except TypeError:
        import ml_dtypes  # noqa: F401  (it teaches NumPy its names)

        return np.dtype(dtype)
