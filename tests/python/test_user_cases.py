"""Cases that hurt people who pack arrays with other tools."""

import numpy as np
import pytest

import narrowcast as nc


@pytest.mark.parametrize(
    ("type", "values", "payload"),
    [
        ("ap_int<5>", [1, -2, 3, -16, 15], "c1 0f f8 00"),  # FINN's driver
        ("ap_int<4>", [1, -2, 3], "e1 03"),  # ONNX
        ("ap_uint<3>", list(range(8)), "88 c6 fa"),  # Parquet
        ("ap_fixed<16,1>", [0.5], "00 40"),
        ("float16", [1.0, -2.0], "00 3c 00 c0"),
    ],
)
def test_bit_order_is_that_of_other_tools(type, values, payload):
    packed = nc.pack(values, type)
    assert bytes(packed) == bytes.fromhex(payload)
    assert packed.unpack().tolist() == values


def test_fp8_overflow_is_an_error_unless_chosen():
    values = np.array([464, 465, 1000], np.float32)
    with pytest.raises(nc.Error, match="index 1: 465") as caught:
        nc.pack(values, "float8_e4m3fn")
    assert caught.value.index == 1
    assert bytes(nc.pack(values, "float8_e4m3fn", overflow="native")).hex() == "7e7f7f"
    assert bytes(nc.pack(values, "float8_e4m3fn", overflow="saturate")).hex() == "7e7e7e"
