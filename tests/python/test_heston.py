import numpy as np
import pytest

import narrowcast as nc
from narrowcast import kernels

LEWIS = {"spot": 100, "strike": 100, "maturity": 1, "rate": 0.01, "dividend": 0.02}
LEWIS |= {"v0": 0.04, "kappa": 4, "theta": 0.25, "xi": 1, "rho": -0.5, "paths": 20000, "steps": 32}


def test_a_call_has_its_published_price():
    stats = kernels.Stats()
    r = kernels.heston(**LEWIS, option="call", seed=3, stats=stats)
    assert abs(r.price - 16.070154917) < 4 * r.stderr < 1
    assert r.delta is None
    assert stats.points == 20000 * 32
    assert kernels.heston(**LEWIS, seed=3, batch=300, threads=2, device="flow") == r


def test_a_baskets_greeks_have_an_axis_for_each_asset():
    put = {**LEWIS, "option": "put", "exercise": "american", "greeks": True, "paths": 2000}
    one = kernels.heston(**put)
    two = kernels.heston(**{**put, "spot": [100, 100]}, correlation=1)
    assert isinstance(one.gamma.value, float)
    assert two.gamma.value.shape == two.gamma.stderr.shape == (2, 2)
    assert two.vega.value.shape == (2,)
    np.testing.assert_allclose(two.price, one.price, rtol=1e-6)
    np.testing.assert_allclose(two.delta.value, one.delta.value / 2, atol=one.delta.stderr * 4)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"v0": -0.1}, "variance v0"),
        ({"option": "straddle"}, "'call' or 'put'"),
        ({"spot": [1, 2], "xi": [1, 2, 3]}, "xi has shape"),
        ({"spot": []}, "number of assets"),
        ({"spot": [1, 2], "correlation": np.eye(3)}, "correlation has shape"),
        ({"spot": [1, 2, 3], "correlation": -0.9}, "positive semidefinite"),
        ({"exercise": "american", "paths": 10**12}, "GiB of memory"),
        ({"compute": "float32"}, "float64"),
    ],
)
def test_bad_input(change, words):
    with pytest.raises(nc.Error, match=words):
        kernels.heston(**{**LEWIS, **change})


def test_on_step_can_end_a_long_run():
    with pytest.raises(ZeroDivisionError):
        kernels.heston(**{**LEWIS, "paths": 10**12}, on_step=lambda done: 1 / (2 - done))


def test_a_seed_has_64_bits():
    assert kernels.heston(**LEWIS, seed=2**64 - 1) != kernels.heston(**LEWIS, seed=2**64 - 2)
    with pytest.raises(nc.Error, match="seed must be from 0 to"):
        kernels.heston(**LEWIS, seed=2**64)
