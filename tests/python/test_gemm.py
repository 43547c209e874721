import tracemalloc

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import narrowcast as nc
from narrowcast import kernels

on_devices = pytest.mark.parametrize("device", ["cpu"] + ["cuda"] * (nc.gpu_count() > 0))
RANDOM = np.random.default_rng(3)


def whole_numbers(shape, dtype):
    return RANDOM.integers(-8, 8, shape).astype(dtype)


@on_devices
@pytest.mark.parametrize(
    ("dtype", "result"),
    [("f8", "f8"), ("f4", "f4"), ("f2", "f4"), (">f4", "f4"), ("i1", "i4"), ("i8", "i8")],
)
def test_gemm_takes_any_view(device, dtype, result):
    a, b = whole_numbers((2, 24, 24), dtype)
    for left, right in [
        (a, b),
        (a.T, b.T),
        (a[::-2, 3:10], b[20:6:-2, ::3]),
        (np.broadcast_to(a[0], (5, 24)), b[:, :1]),
        (a.T, b[:, 2]),
        (a[3], b),
    ]:
        found = kernels.gemm(left, right, device=device)
        assert found.dtype == result
        np.testing.assert_array_equal(found, left.astype("f8") @ right.astype("f8"))


def test_gemm_copies_no_view():
    a = np.ones((600, 600))
    tracemalloc.start()
    kernels.gemm(a.T[::2], a[:, :2])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < a.nbytes / 10


@on_devices
def test_gemm_takes_packed_operands(device):
    weights = nc.pack(RANDOM.normal(size=(40, 128)).astype("f4"), "mxfp4")
    values = weights.unpack().astype("f8")
    x = RANDOM.normal(size=(3, 128)).astype("f4")
    stats = kernels.Stats()
    y = kernels.gemm(weights, x[0], device=device, stats=stats)
    np.testing.assert_allclose(y, values @ x[0], atol=1e-4)
    assert stats.flops == 2 * 40 * 128
    out = np.zeros((3, 40), "f4")
    assert kernels.gemm(x, weights, transpose_b=True, out=out, device=device) is out
    np.testing.assert_allclose(out, x @ values.T, atol=1e-4)
    narrow = kernels.gemm(weights, x[0], store="float16", device=device)
    np.testing.assert_allclose(narrow.unpack(), y, rtol=1e-3)


@on_devices
def test_conv_matches_numpy(device):
    images, filters = whole_numbers((2, 3, 9, 11), "i1"), whole_numbers((4, 3, 3, 2), "i1")
    padded = np.pad(images.astype(int), [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, :, :, ::2]
    found = kernels.conv(images, filters, stride=(2, 1), padding=1, dilation=(1, 2), device=device)
    np.testing.assert_array_equal(found, np.einsum("ncyxpq,fcpq->nfyx", windows, filters))


def test_bad_input_is_explained():
    a = np.full((2, 3), -32768, "i2")
    for call, message in [
        (lambda: kernels.gemm(a, a), "a is 2 x 3 and b is 2 x 3"),
        (lambda: kernels.gemm(a, a.T), "overflow its int32 accumulator"),
        (lambda: kernels.gemm(a, np.ones((3, 3, 3))), "b: a matrix has one or two axes"),
        (lambda: kernels.conv(a, a, stride=0), "the stride is 0"),
        (lambda: kernels.conv(a, a, padding=(1, 2, 3)), "the padding is one whole number"),
    ]:
        with pytest.raises(nc.Error, match=message):
            call()


def test_a_view_does_not_lose_its_mask():
    with pytest.raises(TypeError, match="mask"):
        kernels.gemm(np.ma.masked_greater(np.arange(6.0).reshape(2, 3), 3).T, np.ones(2))
