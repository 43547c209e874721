"""Arrays on a GPU, against the same calls on the CPU."""

import os
import pickle

import numpy as np
import pytest

import narrowcast as nc

if nc.gpu_count() == 0:
    pytest.skip("no GPU", allow_module_level=True)
torch = pytest.importorskip("torch")

KINDS = [
    ("ap_fixed<11,4>", {}),
    ("float8_e4m3fn", {}),
    ("ap_fixed<11,4>", {"encoding": "varint"}),
    ("ap_uint<3>", {"scale": 16, "offset": True}),
    ("mxfp4", {}),
]
BUSY_CYCLES = 200_000_000  # a tenth of a second, in which unordered work would overtake


def fetch(array):
    return torch.from_dlpack(array).cpu().numpy()


@pytest.mark.parametrize(("type", "options"), KINDS, ids=str)
@pytest.mark.parametrize("shape", [(), (0, 3), (5, 37), (3001, 1001)])
def test_every_way_gives_the_cpus_bits(type, options, shape, rng):
    values = np.array(rng.uniform(1, 4, shape), np.float32)
    packed = nc.pack(values, type, **options)
    for sent in (
        packed.to("cuda"),
        packed.pin_memory().to(torch.device("cuda", 0), non_blocking=True),
        nc.pack(values, type, device="cuda", **options),
        nc.pack(torch.from_numpy(values).cuda(), type, **options),
    ):
        assert (sent.type, sent.shape, sent.nbytes) == (packed.type, shape, packed.nbytes)
        assert sent.to("cpu") == packed
        assert np.array_equal(fetch(sent.unpack()), packed.unpack())


@pytest.mark.parametrize("name", ["bool", "int16", "bfloat16", "complex64", "float8_e4m3fn"])
def test_strided_tensors_of_each_kind(name):
    tensor = torch.arange(12.0).reshape(3, 4).to(getattr(torch, name)).cuda().T
    type = "ap_uint<1>" if name == "bool" else "float16"
    assert torch.from_dlpack(nc.pack(tensor, type).unpack()).tolist() == tensor.tolist()
    assert nc.pack(tensor, type, device="cpu") == nc.pack(tensor.cpu(), type)


def test_torch_shares_the_memory_and_keeps_it():
    values = nc.pack([1, 2, 3], "ap_int<5>").to("cuda").unpack(torch.bfloat16)
    first, second = torch.from_dlpack(values), torch.from_dlpack(values)
    assert first.data_ptr() == second.data_ptr() and first.dtype == torch.bfloat16
    del values, second
    for _ in range(200):
        nc.pack([7, 7, 7], "ap_int<5>").to("cuda").unpack("bfloat16")
    nc.release_gpu_memory()
    assert first.tolist() == [1, 2, 3]


def test_fp8_is_a_tensor_as_it_is():
    values = torch.randn(3_000_001)
    tensor = torch.from_dlpack(nc.pack(values, "float8_e4m3fn", device="cuda"))
    assert tensor.dtype == torch.float8_e4m3fn
    assert torch.equal(tensor.cpu().float(), values.to(tensor.dtype).float())
    with pytest.raises(BufferError, match="unpack"):
        nc.pack([1], "ap_int<5>", device="cuda").__dlpack__()


def keep_busy(stream):
    with torch.cuda.stream(stream):
        torch.cuda._sleep(BUSY_CYCLES)


def test_each_step_waits_for_the_stream_before_it(rng):
    copying, unpacking, using = (torch.cuda.Stream() for _ in range(3))
    for is_warm in (False, True):  # first calls allocate, which waits for everything
        values = rng.integers(-16, 16, 1 << 20)
        pinned = nc.pack(values, "ap_int<5>").pin_memory()
        keep_busy(copying)
        result = pinned.to("cuda", copying, non_blocking=True).unpack(stream=unpacking)
        assert not (is_warm and copying.query())
        del pinned
        nc.pack(0 * values, "ap_int<5>").pin_memory()  # must not get the memory in flight
        with torch.cuda.stream(using):
            assert np.array_equal(fetch(result), values)


def test_packing_waits_for_the_producer():
    stream = torch.cuda.Stream()
    tensor = torch.zeros(1000, device="cuda")
    for value in (1, 2):
        keep_busy(stream)
        with torch.cuda.stream(stream):
            packed = nc.pack(tensor.fill_(value), "ap_int<5>")
        assert (packed.to("cpu").unpack() == value).all()


def test_dropped_memory_outlasts_its_readers():
    stream = torch.cuda.Stream()
    ones, twos = (nc.pack([value] * 1000, "int8").to("cuda") for value in (1, 2))
    for _ in range(2):
        keep_busy(stream)
        with torch.cuda.stream(stream):
            copy = torch.from_dlpack(ones.unpack()).clone()
        for _ in range(200):
            twos.unpack()
        stream.synchronize()
        assert (copy == 1).all()


def test_out_on_either_side():
    pinned = nc.pack([0, 0], "ap_int<5>").pin_memory()
    assert nc.pack([1, 2], "ap_int<5>", out=pinned).is_pinned()
    assert pickle.loads(pickle.dumps(pinned)) == pinned
    out = torch.zeros(2, device="cuda")
    assert pinned.to("cuda").unpack(out=out) is out and out.tolist() == [1, 2]
    with pytest.raises(TypeError, match="on a GPU"):
        pinned.unpack(out=out)
    with pytest.raises(TypeError, match="on the GPU"):
        pinned.to("cuda").unpack(out=np.zeros(2))
    with pytest.raises(nc.Error, match="contiguous"):
        pinned.to("cuda").unpack(out=torch.zeros(4, device="cuda")[::2])


@pytest.mark.parametrize("place", ["cpu", "cuda"])
def test_errors_and_warnings_are_the_cpus(place):
    values = torch.zeros(3_000_000, device=place)
    values[-2] = 1000
    with pytest.raises(nc.Error, match="index 2999998: 1000"):
        nc.pack(values, "float8_e4m3fn", device="cuda")
    with pytest.raises(nc.Error, match="index 2999998: 1000"):
        nc.pack(values, "int16", device="cuda").unpack("int8")
    with pytest.warns(nc.FlushedToZeroWarning):
        nc.pack(values * 1e-9, "float8_e4m3fn", device="cuda")


def test_cupy():
    cupy = pytest.importorskip("cupy")
    values = cupy.arange(12, dtype="float32").reshape(3, 4).T
    packed = nc.pack(values, "ap_uint<4>", stream=cupy.cuda.Stream())
    assert cupy.array_equal(cupy.from_dlpack(packed.unpack()), values)


def test_jax():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax = pytest.importorskip("jax")
    values = jax.numpy.arange(12, dtype="bfloat16").reshape(3, 4).T
    packed = nc.pack(values, "ap_uint<4>")
    assert (jax.numpy.from_dlpack(packed.unpack("bfloat16")) == values).all()
    on_cpu = jax.device_put(values, jax.devices("cpu")[0])
    assert nc.pack(on_cpu, "ap_uint<4>") == packed.to("cpu")
    with pytest.raises(nc.Error, match="read-only"):
        packed.to("cpu").unpack(out=on_cpu)
    with pytest.raises(nc.Error, match="read-only"):
        packed.unpack(out=values)


def test_a_gpu_that_is_out_of_memory_says_so_and_goes_on_working():
    total = torch.cuda.mem_get_info()[1] // 64 * 64
    bits = nc.PackedArray.from_buffer(np.zeros(total // 64 + 1, "u1"), "ap_uint<1>", total // 8 + 8)
    with pytest.raises(nc.Error, match="the GPU is out of memory"):
        bits.to("cuda").unpack("float64")
    assert fetch(nc.pack([1, 2], "int8").to("cuda").unpack()).tolist() == [1, 2]
    nc.release_gpu_memory()
