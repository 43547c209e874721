"""What the module calls for arguments that are not plain NumPy arrays and names."""

import functools
import re
from typing import Any

import numpy as np

from narrowcast import _core
from narrowcast._errors import Error
from narrowcast._types import Array

_DLPACK_CUDA = 2
_DLPACK_DEFAULT_STREAM = 1


def gpu_of(source: Any) -> int | None:
    """The number of the GPU that holds an array, if one does."""
    # PyTorch answers is_cpu many times faster.
    if getattr(source, "is_cpu", False) is True or not hasattr(source, "__dlpack_device__"):
        return None
    kind, number = source.__dlpack_device__()
    return int(number) if kind == _DLPACK_CUDA else None


def capsule_of(source: Any, writable: bool, stream: int | None = None) -> object:
    """A DLPack capsule, whose values are ready for work on `stream`."""
    # PyTorch exports no tensor that has a gradient, and leaves a pending sign out.
    if hasattr(source, "resolve_neg"):
        if writable and source.is_neg():
            raise TypeError("out must not be a negated view of another tensor")
        if not writable and (source.requires_grad or source.is_conj() or source.is_neg()):
            source = source.detach().resolve_conj().resolve_neg()
    if writable and type(source).__module__.startswith("jax"):
        raise Error("out is read-only, as all of JAX's arrays are")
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


def numpy_dtype(dtype: str | type) -> np.dtype[Any]:
    try:
        return np.dtype(dtype)
    except TypeError:
        import ml_dtypes  # noqa: F401  (it teaches NumPy its names)

        return np.dtype(dtype)


def gpu_capsule(source: Any, writable: bool, stream: int) -> object:
    """A capsule of an array on a GPU; to be read, a contiguous copy if it has other strides."""
    if gpu_of(source) is None:
        raise TypeError("out must be on the GPU that holds the packed array")
    if not writable and hasattr(source, "contiguous"):
        source = source.contiguous()
    elif not writable and hasattr(source, "flags") and not source.flags.c_contiguous:
        source = source.copy(order="C")
    return capsule_of(source, writable, stream)


@functools.lru_cache(maxsize=64)
def gpu_named(device: object) -> int | None:
    """A GPU's number, -1 for the current one, or None for the CPU."""
    found = re.fullmatch(r"(cpu|cuda)(?::([0-9]{1,4}))?", str(device))
    if not found:
        raise Error(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    return None if found[1] == "cpu" else int(found[2] or -1)


def stream_number(stream: Any) -> int:
    """The handle of a stream of PyTorch, CuPy or cuda-python, as DLPack numbers it."""
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    number = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(number, int) or isinstance(number, bool) or not 0 <= number < 2**64:
        raise TypeError(f"stream must be a CUDA stream or its handle, not {stream!r}")
    return number or _DLPACK_DEFAULT_STREAM


def restore(*state: object) -> object:
    """Pickles of a PackedArray name this function."""
    return _core._restore(*state)
