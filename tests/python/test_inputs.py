"""Arrays as they come, and as they are asked for."""

import array
import ctypes
import warnings

import ml_dtypes
import numpy as np
import pytest

import narrowcast as nc

DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
SMALL_FLOATS = [name for name in dir(ml_dtypes) if name.startswith(("float4", "float6", "float8"))]
SMALL_INTEGERS = [name for name in dir(ml_dtypes) if name.startswith(("int", "uint"))]
NAMED_FLOATS = ["e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz"]


class OnlyDLPack:
    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()


def unaligned(values):
    copy = np.empty(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def read_only(values):
    return np.broadcast_to(values, values.shape)


LAYOUTS = [
    np.asfortranarray,
    unaligned,
    read_only,
    memoryview,
    OnlyDLPack,
    lambda x: x.astype(x.dtype.newbyteorder(">")),
    lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    lambda x: x[::-1, :, ::-1].copy()[::-1, :, ::-1],
    lambda x: OnlyDLPack(np.asfortranarray(x)),
]


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_layout_gives_the_same_bits(dtype, rng):
    values = rng.integers(0, 128, (3, 5, 7)).astype(dtype)
    bits = np.unpackbits(values.astype("u1").reshape(-1, 1), axis=1, count=7, bitorder="little")
    expected = np.packbits(bits, bitorder="little").tobytes()
    for layout in [*LAYOUTS, np.ndarray.tolist]:
        packed = nc.pack(layout(values), "ap_uint<7>")
        assert (packed.shape, bytes(packed)) == (values.shape, expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_out_may_have_any_layout(dtype, rng):
    values = rng.integers(0, 128, (3, 5, 7))
    packed = nc.pack(values, "ap_uint<7>")
    for layout in set(LAYOUTS) - {read_only}:
        out = layout(np.zeros(values.shape, dtype))
        assert packed.unpack(out=out) is out
        assert np.array_equal(out.values if isinstance(out, OnlyDLPack) else out, values)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (0, 3), (1,) * 32])
@pytest.mark.parametrize("options", [{}, {"scale": "row"}, {"encoding": "varint"}, {"row_bits": 8}])
def test_any_rank_and_empty_arrays(shape, options):
    values = np.full(shape, 7.0)
    assert np.array_equal(nc.pack(values, "ap_int<4>", **options).unpack(), values)


def test_other_sources():
    for source in (range(3), (0, 1, 2), b"\0\1\2", array.array("h", [0, 1, 2])):
        assert nc.pack(source, "ap_uint<2>").unpack().tolist() == [0, 1, 2]
    assert nc.pack((ctypes.c_double * 2)(1, 2), "float16").unpack().tolist() == [1, 2]
    assert nc.pack(np.float16(1.5), "float16")[()] == 1.5
    assert nc.pack(nc.pack([1, 2], "ap_int<3>"), "float16").unpack().tolist() == [1, 2]


@pytest.mark.parametrize("dtype", ["c8", "c16", ">c8"])
def test_complex_numbers_are_a_last_axis(dtype):
    values = np.array([[1 + 2j, 3 - 4j], [0.5j, -1]], dtype).T
    packed = nc.pack(values, "ap_fixed<8,4>")
    assert packed.shape == (2, 2, 2)
    assert packed.unpack("float32")[1, 0].tolist() == [3, -4]
    assert np.array_equal(packed.unpack(), values)
    assert np.array_equal(packed[1].unpack(), values[1])
    assert np.array_equal(packed[..., 1].unpack(), values.imag)
    with pytest.raises(nc.Error, match="last axis of 2"):
        nc.pack([1, 2, 3], "int8").unpack("complex64")


def test_booleans():
    packed = nc.pack(np.array([True, False, True]), "ap_uint<1>")
    assert bytes(packed) == b"\5" and packed.unpack().dtype == bool
    with pytest.raises(nc.Error, match="index 1: 2"):
        nc.pack([1, 2], "ap_uint<2>").unpack(bool)


@pytest.mark.parametrize("name", [*SMALL_FLOATS, *SMALL_INTEGERS, "bfloat16"])
def test_every_code_of_ml_dtypes_is_read_exactly(name):
    dtype = np.dtype(getattr(ml_dtypes, name))
    bits = (ml_dtypes.iinfo if "int" in name else ml_dtypes.finfo)(dtype).bits
    values = np.arange(1 << bits).astype(f"u{dtype.itemsize}").view(dtype)[::-1]
    with np.errstate(invalid="ignore"):
        expected = values.astype(np.float64)
    assert np.array_equal(nc.pack(values, "float64").unpack(), expected, equal_nan=True)


@pytest.mark.parametrize(
    "name", [*(f"float8_{kind}" for kind in NAMED_FLOATS), "float6_e2m3fn", "float4_e2m1fn"]
)
def test_small_floats_round_and_come_back_as_ml_dtypes(name, rng):
    values = rng.uniform(-6, 6, 1000).astype(np.float32)
    expected = values.astype(getattr(ml_dtypes, name))
    for packed in (nc.pack(values, name), nc.pack(values, "float32")):
        result = packed.unpack(name)
        assert result.dtype == expected.dtype and result.tobytes() == expected.tobytes()
    assert np.array_equal(nc.pack(values, name).codes(), expected.view(np.uint8))


def test_unpacks_as_int4_and_bfloat16():
    packed = nc.pack(range(-8, 8), "ap_int<5>")
    for dtype in (ml_dtypes.int4, ml_dtypes.bfloat16):
        assert packed.unpack(dtype).tobytes() == np.arange(-8, 8).astype(dtype).tobytes()


def test_nothing_is_cast_on_the_way_in():
    for values in ([2**63 + 1, 1], np.array([2**63 + 1, 1], ">u8")):
        assert nc.pack(values, "ap_uint<64>").unpack().tolist() == [2**63 + 1, 1]
    just_over_a_tie = 1 + 2.0**-11 + 2.0**-40  # float32 would make it a tie
    assert nc.pack([just_over_a_tie], "float16")[0] == 1 + 2.0**-10


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([2**63 + 1, -1], "no dtype holds both"),
        ([2**53 + 1, 0.5], "no dtype holds both"),
        ([2**64], "object"),
        (None, "object"),
        (["1"], "dtype is <U1"),
        (np.ones(2, np.longdouble), "up to 64 bits"),
        (np.zeros(2, "datetime64[s]"), "datetime64"),
        (np.zeros(2, [("a", "i4")]), "schema, or pack_records"),
        (np.ma.array([1, 2], mask=[0, 1]), "mask"),
    ],
)
def test_what_would_lose_data_is_refused(values, message):
    with pytest.raises(TypeError, match=message):
        nc.pack(values, "float64")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"type": "ap_int<65>"}, nc.Error, "1 to 64"),
        ({"type": np.int8}, TypeError, "type must be a str"),
        ({"overflow": "wrap"}, nc.Error, "'saturate'"),
        ({"encoding": "zip"}, nc.Error, "'varint'"),
        ({"scale": 0.5}, TypeError, "scale must be"),
        ({"scale": True}, TypeError, "scale must be"),
        ({"scale": 0}, nc.Error, "scale must be from 1"),
        ({"type": "mxfp4", "scale": "row"}, nc.Error, "own scales"),
        ({"threads": -1}, nc.Error, "threads"),
        ({"max_error": "1"}, TypeError, "number"),
        ({"max_error": 0.01}, nc.Error, "index 1: 0.3 becomes 0.25"),
        ({"lane_bits": 4}, nc.Error, "a lane of"),
        ({"out": b"12"}, nc.Error, "read-only"),
        ({"out": [0, 0]}, TypeError, "buffer"),
        ({"out": np.zeros(4, "u1")[::2]}, nc.Error, "contiguous"),
        ({"out": np.zeros(4, object)}, TypeError, "object"),
        ({"device": "tpu"}, nc.Error, "'cuda:N'"),
    ],
)
def test_bad_options_name_their_cause(options, error, message):
    with pytest.raises(error, match=message):
        nc.pack([1, 0.3], **{"type": "ap_fixed<6,4>", **options})


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"dtype": "int8"}, nc.Error, r"index 3: 300"),
        ({"dtype": ">f4"}, TypeError, "byte order"),
        ({"dtype": str}, TypeError, "cannot be unpacked"),
        ({"out": np.empty((2, 2), "f4"), "dtype": "f8"}, TypeError, "out holds float32"),
        ({"out": np.empty((4, 1))}, nc.Error, r"shape \(4, 1\)"),
        ({"out": read_only(np.empty(4))}, nc.Error, "read-only"),
        ({"out": OnlyDLPack(read_only(np.empty(4)))}, (nc.Error, BufferError), "read-?only"),
        ({"out": [0] * 4}, TypeError, "out must be an array"),
    ],
)
def test_bad_destinations_name_their_cause(options, error, message):
    with pytest.raises(error, match=message):
        nc.pack([[1, 2], [3, 300]], "ap_int<10>").unpack(**options)


def test_out_may_not_overlap_the_input():
    values = np.ones(64, np.float32)
    with pytest.raises(nc.Error, match="shares memory"):
        nc.pack(values, "float16", out=values)
    with pytest.raises(nc.Error, match="shares memory"):
        nc.PackedArray.from_buffer(values[:32], "float16", 64).unpack(out=values)


@pytest.mark.parametrize("options", [{}, {"encoding": "varint"}, {"lane_bits": 16}])
@pytest.mark.parametrize("type", ["ap_fixed<8,4,AP_RND>", "float4_e2m1fn"])
def test_warns_only_if_all_that_was_not_zero_becomes_so(type, options):
    values = np.zeros(100_000)
    with warnings.catch_warnings(action="error"):
        nc.pack(values, type, **options)
        nc.pack(-values, type, **options)
        values[[50_000, -1]] = -0.002, 1
        nc.pack(values, type, **options)
    values[-1] = 0
    with pytest.warns(nc.FlushedToZeroWarning, match=r"ap_fixed<\d,-7> fits them") as caught:
        nc.pack(values, type, **options)
    assert caught[0].filename == __file__


LONG_VIEWS = [
    lambda x: x.T,
    lambda x: x[::-1, 1::2],
    lambda x: x.reshape(6, 25, 131).transpose(1, 0, 2),
    lambda x: np.broadcast_to(x[0], x.shape),
]


@pytest.mark.parametrize("view", LONG_VIEWS)
@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "float64"])
def test_long_strided_arrays_pack_as_their_copies_do(view, dtype):
    values = view(np.random.default_rng(1).integers(-9, 9, (150, 131)).astype(dtype))
    for type, options in [
        ("ap_int<5>", {}),
        ("mxfp4", {}),
        ("int8", {"scale": "array"}),
        ("ap_uint<6>", {"scale": "row", "offset": True}),
    ]:
        packed = nc.pack(values, type, **options)
        assert packed == nc.pack(values.copy(), type, **options)
        out = np.zeros((*values.shape, 2))
        assert packed.unpack(out=out[..., 1]).base is out
        assert (out[..., 1] == packed.unpack("float64")).all() and not out[..., 0].any()


def test_long_strided_arrays_are_judged_as_their_copies_are():
    values = np.full((100, 100), 1e-9).T
    with pytest.warns(nc.FlushedToZeroWarning):
        nc.pack(values, "ap_fixed<8,4>")
    values[70, 3] = 8
    with pytest.raises(nc.Error, match="index 7003"):
        nc.pack(values, "ap_fixed<8,4>")
    shared = np.arange(20_000).astype(np.uint8)
    expected = shared[::-2].copy()
    packed = nc.pack(shared[::-2], "uint8", out=shared)
    assert (packed.unpack(out=shared[::-2]) == expected).all()


def test_only_zeros_and_ones_unpack_as_bools():
    values = np.arange(21) % 2
    assert (nc.pack(values, "float32").unpack("bool") == values).all()
    for index, odd in (3, 2), (20, 2), (5, -1):
        values[index] = odd
        packed = nc.pack(values, "int16")
        with pytest.raises(nc.Error, match=rf"index {index}: .* ap_uint<1>"):
            packed.unpack("bool")
        assert (packed.unpack("bool", overflow="saturate") == values.clip(0, 1)).all()
        values[index] = 0
