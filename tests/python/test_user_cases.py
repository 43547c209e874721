"""Cases that hurt people who pack arrays with other tools."""

import array
import os
import tracemalloc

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


def test_rows_are_padded_for_an_existing_core():
    rows = [[1, 2, 3], [4, 5, 6]]
    assert bytes(nc.pack(rows, "ap_int<5>", row_bits=8)).hex(" ") == "41 0c a4 18"
    back = nc.PackedArray.from_buffer(bytes.fromhex("410ca418"), "ap_int<5>", (2, 3), row_bits=8)
    assert back.unpack().tolist() == rows


def test_equal_payloads_keep_their_own_lengths(tmp_path):
    arrays = {"one": nc.pack([3], "ap_uint<2>"), "four": nc.pack([3, 0, 0, 0], "ap_uint<2>")}
    assert [bytes(packed) for packed in arrays.values()] == [b"\x03", b"\x03"]
    nc.save(tmp_path / "a.ncast", arrays)
    loaded = nc.load(tmp_path / "a.ncast")
    assert loaded["one"].unpack().tolist() == [3]
    assert loaded["four"].unpack().tolist() == [3, 0, 0, 0]


def test_negative_codes_come_back_negative():
    assert nc.PackedArray.from_codes([0xFC0], "ap_fixed<12,4>")[0] == -0.25
    assert nc.pack([-0.25], "ap_fixed<12,4>").codes().tolist() == [0xFC0]


@pytest.mark.parametrize("size", [0, 1, 63, 64, 65, 127, 128, 129])
def test_partial_bus_words_touch_nothing_past_the_payload(size, rng):
    values = rng.integers(-16, 16, 8 * size // 5)
    buffer = np.full(size + 64, 0xAA, np.uint8)
    packed = nc.pack(values, "ap_int<5>", out=buffer)
    assert packed.nbytes == size
    assert (buffer[size:] == 0xAA).all()
    assert not np.unpackbits(buffer[:size], bitorder="little")[5 * len(values) :].any()
    assert packed.unpack().tolist() == values.tolist()


def test_a_last_beat_is_padded_with_zeros():
    packed = nc.pack([1, 2, 3], "uint16", word_bits=32)
    assert bytes(packed).hex(" ", 4) == "01000200 03000000"
    assert packed.shape == (3,)


def test_packs_into_the_users_own_buffer(rng):
    values = rng.integers(0, 2048, 1001)
    buffer = np.zeros(nc.packed_size("ap_uint<11>", values.shape), np.uint8)
    assert len(buffer) == 1377
    packed = nc.pack(values, "ap_uint<11>", out=buffer)
    assert packed.payload.ctypes.data == buffer.ctypes.data
    assert packed.unpack().tolist() == values.tolist()
    with pytest.raises(nc.Error, match="1377 bytes are needed, but out has 1376"):
        nc.pack(values, "ap_uint<11>", out=buffer[1:])


def test_small_types_do_not_inflate():
    assert nc.pack([-3] * 1000, "ap_int<4>").nbytes == 500
    assert nc.pack([200] * 1000, "ap_uint<8>").nbytes == 1000


def test_a_million_floats_make_no_object_each(rng):
    values = rng.random(1_000_000, np.float32)
    out = np.empty_like(values)
    sources = [values, np.repeat(values, 2)[::2], memoryview(array.array("f", values.tobytes()))]
    for source, most_bytes in zip(sources, [0, values.nbytes, 0], strict=True):
        out[:] = 0
        tracemalloc.start()
        result = nc.pack(source, "float32").unpack(out=out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert result is out and np.array_equal(out, values)
        assert peak < most_bytes + 100_000


@pytest.mark.skipif("NARROWCAST_LARGE_TESTS" not in os.environ, reason="writes a 3 GiB file")
def test_an_array_of_3_gib_is_stored_with_64_bit_counts(tmp_path):
    payload = np.zeros(3 << 30, np.uint8)
    payload[-1] = 0x9C
    nc.save(tmp_path / "a.ncast", {"a": nc.PackedArray.from_buffer(payload, "ap_uint<4>", 6 << 30)})
    loaded = nc.load(tmp_path / "a.ncast")["a"]
    assert loaded.shape == (6 << 30,)
    assert loaded[-3:].unpack().tolist() == [0, 12, 9]
    (tmp_path / "a.ncast").unlink()


def test_counts_past_32_bits_reach_their_values():
    payload = np.zeros(3 << 30, np.uint8)  # pages that are never touched cost nothing
    payload[-1] = 0x9C
    packed = nc.PackedArray.from_buffer(payload, "ap_uint<4>", (3 << 20, 2048))
    assert packed.size == 6 << 30
    assert packed[[-1]].unpack()[0, -3:].tolist() == [0, 12, 9]


def test_a_short_payload_is_refused():
    with pytest.raises(nc.Error, match="9 values of ap_int<4> need 5 bytes, but there are 4"):
        nc.PackedArray.from_buffer(bytes(4), "ap_int<4>", 9)
