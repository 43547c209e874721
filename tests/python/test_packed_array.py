"""What a PackedArray does while it stays packed."""

import copy
import gc
import multiprocessing
import pickle
import sys
import threading

import numpy as np
import pytest

import narrowcast as nc

KINDS = [
    ("ap_fixed<11,4,AP_RND>", {}),
    ("float16", {}),
    ("ap_fixed<11,4>", {"encoding": "varint"}),
    ("ap_fixed<12,4>", {"lane_bits": 14, "word_bits": 64}),
    ("ap_int<5>", {"scale": "array"}),
    ("ap_int<4>", {"scale": "row"}),
    ("ap_uint<3>", {"scale": 16, "offset": True}),
    ("ap_int<6>", {"scale": "row", "encoding": "varint"}),
    ("mxfp4", {}),
]
KEYS = [
    2,
    -1,
    np.int32(3),
    np.s_[1:4],
    np.s_[4:1],
    np.s_[::-2],
    [4, 0, 0, 1, -1],
    [],
    np.array([[0, 1], [3, 2]], np.uint8),
    np.array([True, False, True, True, False]),
    np.s_[1, 2],
    np.s_[1, 2, 39],
    np.s_[:, 1:, 3:37:5],
    np.s_[..., 7],
    np.s_[[0, 2], :, [1, 5]],
    np.s_[None, 1],
    np.s_[...],
    (),
    np.eye(5, 3, dtype=bool),
]


@pytest.fixture(params=KINDS, ids=str)
def packed(request, rng):
    type, options = request.param
    return nc.pack(rng.normal(size=(5, 3, 40)).astype(np.float32), type, **options)


@pytest.fixture(params=["memory", "file"])
def held(request, packed, tmp_path):
    if request.param == "memory":
        return packed
    nc.save(tmp_path / "a.ncast", {"a": packed})
    return nc.load(tmp_path / "a.ncast")["a"]


def test_indexing_is_numpys(held):
    values = held.unpack()
    for key in KEYS:
        part = held[key]
        assert np.array_equal(part, values[key]), key
        if np.ndim(values[key]):
            assert np.array_equal(pickle.loads(pickle.dumps(part)), values[key]), key
    assert np.array_equal([row.unpack() for row in held], values)


@pytest.mark.parametrize("key", [5, -6, 2**70, [0, 5], (0, 3), (0, 0, 0, 0), 1.0, [True], "a"])
def test_a_bad_index_is_an_index_error(key):
    with pytest.raises(IndexError):
        nc.pack(np.ones((5, 3, 2)), "ap_int<3>")[key]


def test_a_slice_has_its_own_payload_and_shares_what_it_can():
    packed = nc.pack(np.arange(32).reshape(4, 8), "ap_uint<5>")
    assert np.shares_memory(packed[1:3].payload, packed.payload)
    assert bytes(packed[0, 1:4]) == bytes(nc.pack([1, 2, 3], "ap_uint<5>"))


def test_one_value_is_an_exact_number():
    assert nc.pack([2**64 - 1], "ap_uint<64>")[0] == 2**64 - 1


@pytest.mark.parametrize(("type", "options"), KINDS, ids=str)
@pytest.mark.parametrize("length", [37, 40])
def test_joining_loses_nothing(type, options, length, rng):
    parts = [nc.pack(rng.normal(size=(3, length)) / (1 + i), type, **options) for i in range(4)]
    values = [part.unpack() for part in parts]
    assert np.array_equal(nc.stack(iter(parts)), np.stack(values))
    assert np.array_equal(nc.concatenate(parts), np.concatenate(values))
    assert np.array_equal(
        nc.concatenate([parts[0][0], parts[1][0]]), [*values[0][0], *values[1][0]]
    )


def test_large_arrays_join_on_threads(rng):
    parts = [rng.integers(0, 16, count, np.uint8) for count in (700_000, 0, 2, 2_500_000, 10)]
    joined = nc.concatenate(nc.pack(part, "ap_uint<4>") for part in parts)
    assert np.array_equal(joined, np.concatenate(parts))


def test_only_like_arrays_join():
    one = nc.pack([1, 2], "ap_int<4>")
    with pytest.raises(nc.Error, match=r"item 1 has the shape \(1,\)"):
        nc.stack([one, one[:1]])
    with pytest.raises(nc.Error, match="cannot be joined"):
        nc.stack([one, nc.pack([1, 2], "ap_int<5>")])
    with pytest.raises(TypeError, match="item 1"):
        nc.stack([one, None])
    with pytest.raises(nc.Error, match="no arrays"):
        nc.stack([])


@pytest.mark.parametrize("protocol", [2, 5])
def test_pickles(held, protocol):
    for back in (pickle.loads(pickle.dumps(held, protocol)), copy.deepcopy(held)):
        assert (repr(back), bytes(back)) == (repr(held), bytes(held))
        assert back == held and back != held[1:]


def test_an_error_pickles_with_its_place():
    with pytest.raises(ValueError) as caught:
        nc.pack([0, 9], "ap_int<4>")
    back = pickle.loads(pickle.dumps(caught.value))
    assert (type(back), back.index, str(back)) == (nc.Error, 1, str(caught.value))


def test_scales_and_offsets_explain_the_values(rng):
    packed = nc.pack(rng.normal(size=(4, 20)), "ap_uint<6>", scale=8, offset=True)
    assert packed.scales.shape == packed.offsets.shape == (4, 3)
    scales, offsets = (np.repeat(x, 8, axis=1)[:, :20] for x in (packed.scales, packed.offsets))
    assert np.allclose(packed.codes() * scales + offsets, packed.unpack(), rtol=0, atol=1e-15)
    assert nc.pack([6.0, 24.0], "mxfp4").scales.astype(float).tolist() == [4]
    assert nc.pack([1], "int8").scales is None


@pytest.mark.parametrize(("type", "options"), KINDS, ids=str)
def test_an_array_is_rebuilt_from_its_parts(type, options, rng):
    values = rng.normal(size=(3, 40))
    size = nc.packed_size(type, values.shape, dtype=values.dtype, **options)
    packed = nc.pack(values, type, out=bytearray(size), **options)
    assert packed.nbytes == size or packed.encoding == "varint"
    parts = {**options, "scales": packed.scales, "offsets": packed.offsets}
    parts.pop("offset", None)
    assert nc.PackedArray.from_buffer(bytes(packed), packed.type, packed.shape, **parts) == packed


def test_an_array_is_packed_into_again(rng):
    first, second = rng.normal(size=(2, 3, 40))
    packed = nc.pack(first, "ap_int<4>", scale="row")
    assert nc.pack(second, "ap_int<4>", scale="row", out=packed) is packed
    assert packed == nc.pack(second, "ap_int<4>", scale="row")
    with pytest.raises(nc.Error, match="type, shape or layout"):
        nc.pack(second[:2], "ap_int<4>", scale="row", out=packed)
    with pytest.raises(nc.Error, match="pack or pin_memory allocated"):
        nc.pack([1], "uint8", out=nc.PackedArray.from_buffer(b"\0", "uint8", 1))


def test_views_keep_their_memory_alive():
    buffer = bytearray(b"\x21\x43")
    payload = nc.PackedArray.from_buffer(buffer, "ap_uint<4>", 4)[2:].payload
    gc.collect()
    with pytest.raises(BufferError):
        buffer.clear()
    assert payload.tolist() == [0x43] and not payload.flags.writeable
    del payload
    buffer.clear()


def test_a_view_follows_a_buffer_whose_padding_is_not_zero():
    received = bytearray(b"\xff\xff")
    view = nc.PackedArray.from_buffer(received, "ap_uint<4>", 3)
    received[:] = b"\x21\xf3"
    assert view.unpack().tolist() == [1, 2, 3] and bytes(view) == b"\x21\x03"


def test_twelve_bits_in_sixteen_bit_lanes_are_int16(rng):
    values = rng.integers(-2048, 2048, 100).astype("<i2")
    assert bytes(nc.pack(values, "ap_int<12>", lane_bits=16)) == values.tobytes()
    received = np.zeros_like(values)
    view = nc.PackedArray.from_buffer(received, "ap_fixed<12,4>", 100, lane_bits=16)
    received[:] = values  # as a DMA would
    assert np.array_equal(view.unpack(), values / 256)


def test_42_values_to_a_word(rng):
    values = rng.integers(0, 4096, 100).tolist()
    words = [sum(v << 12 * i for i, v in enumerate(values[at : at + 42])) for at in (0, 42, 84)]
    payload = b"".join(word.to_bytes(64, "little") for word in words)
    assert bytes(nc.pack(values, "ap_uint<12>", word_bits=512)) == payload
    back = nc.PackedArray.from_buffer(payload, "ap_uint<12>", 100, word_bits=512)
    assert back.unpack().tolist() == values
    with pytest.raises(nc.Error, match="need 128 bytes in this layout, but there are 192"):
        nc.PackedArray.from_buffer(payload, "ap_uint<12>", 84, word_bits=512)


def pack_on_threads(count):
    return nc.pack(np.arange(count) % 32, "ap_uint<5>", threads=4)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_survive_fork():
    expected = pack_on_threads(1 << 20)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(pack_on_threads, [1 << 20]).get(60) == expected


@pytest.mark.parametrize("work", [lambda x, p: nc.pack(x, p.type), lambda x, p: p.unpack(out=x)])
def test_large_work_releases_the_gil(work):
    values = np.ones(1 << 20)
    packed = nc.pack(values, "posit<16,1>")
    gate, ran = threading.Lock(), []
    gate.acquire()
    thread = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only a release lets the other thread run
    try:
        thread.start()
        gate.release()
        for _ in range(1000):
            if not ran:
                work(values, packed)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.skipif(nc.gpu_count() > 0, reason="there is a GPU")
def test_without_a_gpu_the_error_says_so():
    packed = nc.pack([1], "int8")
    assert packed.to("cpu") is packed
    for use in (packed.pin_memory, lambda: packed.to("cuda")):
        with pytest.raises(nc.Error, match="CUDA"):
            use()
