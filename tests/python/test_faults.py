"""Ctrl-C in long calls, a full disk, and files that change under their arrays."""

import mmap
import os
import resource
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import narrowcast as nc
from narrowcast import kernels


@pytest.fixture
def ctrl_c():
    """Presses Ctrl-C once a call has worked for a little, and checks that it ends there."""

    def interrupt(call):
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        start = time.process_time()
        with pytest.raises(KeyboardInterrupt):
            try:
                call()
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        # Each call would take minutes, and a call that ran to its end would raise this too.
        assert time.process_time() - start < 5

    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    yield interrupt
    signal.signal(signal.SIGALRM, before)


def zeros(shape, dtype):
    """Its pages cost nothing until they are written."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    no_reserve = 0x4000
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE | no_reserve)
    return np.frombuffer(memory, dtype).reshape(shape)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_packing_and_unpacking(ctrl_c, threads):
    values = zeros(2**35, "f8")
    payload = zeros(2**32, "u1")
    packed = nc.PackedArray.from_buffer(payload, "ap_uint<1>", 2**35)
    ctrl_c(lambda: nc.pack(values, "ap_uint<1>", threads=threads, out=payload))
    ctrl_c(lambda: packed.unpack(out=zeros(2**35, "u1"), threads=threads))
    assert nc.pack([1, 2, 3] * 100_000, "int8").unpack().sum() == 600_000


def test_ctrl_c_ends_suggest(ctrl_c):
    ctrl_c(lambda: nc.suggest(zeros(2**34, "f4")))


def test_ctrl_c_ends_kernels_within_a_step(ctrl_c):
    a = zeros((1000, 2**23), "f4")
    ctrl_c(lambda: kernels.gemm(a, a.T))
    market = {"spot": 1, "strike": 1, "maturity": 1, "rate": 0, "v0": 0.1, "kappa": 1}
    market |= {"theta": 0.1, "xi": 0.1, "rho": 0}
    for device in ["cpu", "flow"]:
        ctrl_c(lambda: kernels.heston(**market, paths=10**6, steps=10**6, device=device))  # noqa: B023
    u = zeros((20_000, 8, 8, 8), "f4")
    g = zeros((20_000, 8, 8, 8, 6), "f4")
    ctrl_c(lambda: kernels.ax(u, g, np.eye(8), device="flow"))


def test_ctrl_c_ends_a_save_that_waits_for_its_reader(ctrl_c, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    idle_reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    packed = nc.pack(np.zeros(2**22, "i1"), "int8")
    ctrl_c(lambda: nc.save(tmp_path / "pipe", {"x": packed}))
    os.close(idle_reader)


@pytest.fixture
def saved(tmp_path, rng):
    path = tmp_path / "x.ncast"
    nc.save(path, {"x": nc.pack(rng.integers(0, 100, (3, 1_000_000)), "int8")})
    return path


def test_a_full_disk_keeps_the_old_file(saved):
    before = saved.read_bytes()
    arrays = {"y": nc.load(saved)["x"]}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) - 1, limits[1]))
    try:
        with pytest.raises(nc.Error, match="x.ncast: cannot write: File too large"):
            nc.save(saved, arrays)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(saved.parent.iterdir()) == [saved]
    assert saved.read_bytes() == before


def test_a_loaded_file_that_is_cut_short_raises(saved):
    x = nc.load(saved)["x"]
    x.unpack()
    os.truncate(saved, 1000)
    for use in [x.unpack, x.codes, lambda: bytes(x), lambda: x[2], lambda: x[[2, 0]]]:
        with pytest.raises(nc.Error, match="x.ncast: byte 1000: the file was cut short"):
            use()


def test_a_loaded_file_that_is_cut_short_within_unpack_raises(saved):
    x = nc.load(saved)["x"]
    cutter = threading.Timer(0.01, os.truncate, (saved, 1000))
    cutter.start()
    with pytest.raises(nc.Error, match="the file was cut short"):
        while True:
            x.unpack("f8")
    cutter.join()


def test_a_loaded_file_that_is_overwritten_never_gives_other_values(saved):
    os.utime(saved, (0, 0))
    x = nc.load(saved)["x"]
    values = x.unpack()
    os.utime(saved, (1, 1))
    assert np.array_equal(x.unpack(), values)
    other = saved.with_name("other.ncast")
    nc.save(other, {"x": nc.pack(values + 1, "int8")})
    saved.write_bytes(other.read_bytes())
    with pytest.raises(nc.Error, match="checksum"):
        x.unpack()


def test_a_view_of_a_file_that_is_cut_short_names_the_file(saved):
    program = (
        "import os, resource, sys, narrowcast as nc;"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        "view = nc.load(sys.argv[1])['x'].payload; os.truncate(sys.argv[1], 0); view[-1]"
    )
    done = subprocess.run([sys.executable, "-c", program, saved], capture_output=True, check=False)
    assert done.returncode == -signal.SIGBUS
    assert f"narrowcast: {saved}: the file was cut short" in done.stderr.decode()


def test_input_past_a_limit_is_refused_in_little_memory(tmp_path):
    program = """
import resource, numpy as np, narrowcast as nc
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, used + 2**30))
open("m.proto", "w").write('syntax = "proto3"; message M { M m = 1; repeated ap_int<64> x = 2; }')
schema = nc.load_schema("m.proto")
loop = {}
loop["m"] = loop
for call in [
    lambda: nc.load_schema("/dev/zero"),
    lambda: schema.encode("M", loop),
    lambda: schema.decode("M", b"\\x1b" * 2**20),
    lambda: schema.encode("M", {"x": np.zeros(2**28, "i1")}),
    lambda: nc.PackedArray.from_buffer(b"0", "int8", (1,) * 33),
    lambda: nc.PackedArray.from_buffer(b"0", "int8", (2**29, 2**28)),
]:
    try:
        call()
    except nc.Error as error:
        print(str(error).splitlines()[0])
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, check=False, cwd=tmp_path, text=True
    )
    assert done.returncode == 0, done.stderr
    limits = ["16 MiB", "100", "100", "2 GiB", "32 axes", "2^56"]
    for message, limit in zip(done.stdout.splitlines(), limits, strict=True):
        assert limit in message


def test_a_name_in_an_error_does_not_steer_the_terminal(tmp_path):
    path = tmp_path / "\x1b[31m.ncast"
    path.write_bytes(b"not packed")
    with pytest.raises(nc.Error, match=r"\?\[31m") as raised:
        nc.load(path)
    assert raised.value.file == str(path)
