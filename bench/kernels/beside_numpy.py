"""Times gemm and fft2 beside NumPy, at shapes that nobody tuned, on one thread.

NumPy's BLAS must be held to one thread too, with OPENBLAS_NUM_THREADS=1.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import numpy.typing as npt

from narrowcast import kernels

TARGET = 1 / 1.1
PRODUCTS = [
    (317, 331, 311),
    (1500, 700, 900),
    (100_003, 3, 3),
    (3, 3, 100_003),
    (3, 100_003, 3),
    (50_001, 17, 19),
    (7, 3001, 2999),
    (3001, 5, 2999),
    (1999, 2003, 1),
    (2999, 1, 3001),
    (1, 3001, 2999),
    (1, 1, 1_000_003),
    (300_007, 1, 3),
    (1, 3, 300_007),
]  # m, n, k
GRIDS = [
    (331, 337),
    (600, 1100),
    (1021, 1031),
    (3, 100_003),
    (65_536, 3),
    (1, 262_144),
    (2000, 8, 8),
    (300, 31, 17),
    (30_000, 2, 2),
    (100, 1000, 1),
    (1331, 121),
]

Array = npt.NDArray[Any]
Call = Callable[[], Array]
random = np.random.default_rng(0)


def speedup(ours: Call, numpy: Call, typical: float = 0) -> float:
    """`typical` is the size of a result whose terms happen not to cancel."""
    found, expected = ours(), numpy()
    tolerance = 300 * np.finfo(expected.dtype).eps * max(np.abs(expected).max(), typical)
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)
    least = [np.inf, np.inf]
    for _ in range(5):
        for i, call in enumerate((ours, numpy)):
            start = time.thread_time()
            call()
            least[i] = min(least[i], time.thread_time() - start)
    return least[1] / least[0]


def products(m: int, n: int, k: int) -> Iterator[float]:
    for dtype in (np.float32, np.float64):
        a, b = (random.normal(size=shape).astype(dtype) for shape in [(m, k), (k, n)])
        for left, right in [(a, b), (np.asfortranarray(a), np.asfortranarray(b))]:
            ours, theirs = np.empty((2, m, n), dtype)
            yield speedup(
                partial(kernels.gemm, left, right, out=ours, threads=1),
                partial(np.matmul, left, right, out=theirs),
                typical=k**0.5,
            )


def transforms(shape: tuple[int, ...]) -> Iterator[float]:
    x = random.normal(size=shape) + 1j * random.normal(size=shape)
    for values in (x.astype(np.complex64), x, x.real.astype(np.float32), x.real.copy()):
        yield speedup(partial(kernels.fft2, values, threads=1), partial(np.fft.fft2, values))


def print_row(shape: tuple[int, ...], ratios: Iterator[float]) -> None:
    cells = "".join(f"{ratio:10.2f}x{' MISS' if ratio < TARGET else '':5}" for ratio in ratios)
    print(f"{' x '.join(map(str, shape)):22}{cells}", flush=True)


def print_heading(*titles: str) -> None:
    print(f"\n{titles[0]:22}" + "".join(f"{title:>11}{'':5}" for title in titles[1:]))


def main() -> None:
    print(f"Times as fast as NumPy {np.__version__} ({TARGET:.2f})")
    print_heading("gemm, m x n x k", "float32", "by columns", "float64", "by columns")
    for sizes in PRODUCTS:
        print_row(sizes, products(*sizes))
    print_heading("fft2", "complex64", "complex128", "float32", "float64")
    for shape in GRIDS:
        print_row(shape, transforms(shape))


if __name__ == "__main__":
    main()
