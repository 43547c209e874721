import asyncio
import gc
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import weakref

import numpy as np
import pytest
from kinds import SCHEMA, hits, plain

import narrowcast as nc

GRID = np.random.default_rng(0).integers(0, 2048, (300, 64))
PATIENCE = 60  # seconds, for what should happen at once


@pytest.fixture
def cpu():
    with nc.Device("cpu") as device:
        yield device


@pytest.fixture(params=["cpu", "cuda"])
def any_device(request):
    try:
        device = nc.Device(request.param)
    except nc.Error as error:
        pytest.skip(str(error))
    with device:
        yield device


def on_tiles(kernel, **options):
    return nc.Accelerator(SCHEMA, "Tile", "Tile", cpu=kernel, **options)


class Gate:
    """A kernel that stays until it is let go."""

    def __init__(self):
        self.entered, self.opened = threading.Event(), threading.Event()
        self.gave_up = False

    def __call__(self, chunk):
        self.entered.set()
        self.gave_up = not self.opened.wait(PATIENCE)
        return {"elevation": [1]}


def test_arrays_come_back_with_their_figures(any_device):
    arrays = {"grid": nc.pack(GRID, "ap_uint<11>"), "few": nc.pack([1] * 8, "ap_int<4>")}
    trip = any_device.send(arrays)
    assert trip.sent == trip.received == (19208, 19200 * 11 + 32, 19200 * 11 // 8 + 4)
    assert trip.gain == 19208 * 4 / trip.sent.bytes
    assert trip.goodput == trip.sent.useful_bits / trip.seconds
    assert trip.cycles is None


def test_a_message_comes_back(any_device):
    fields = {"name": "a", "elevation": GRID, "hits": hits(10), "parts": [{"samples": [1.5]}]}
    trip = any_device.send(fields, SCHEMA, "Tile")
    assert trip.sent.useful_bits == 19200 * 11 + 10 * 34 + 32


@pytest.mark.skipif("NARROWCAST_LARGE_TESTS" not in os.environ, reason="it builds a model")
@pytest.mark.skipif(shutil.which("verilator") is None, reason="no Verilator")
def test_the_rtl_device_counts_cycles_and_runs_a_model_by_its_path(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    schema = nc.parse_schema('syntax = "proto3"; message Grid { repeated ap_uint<11> v = 1; }')
    with nc.Device("rtl") as device:
        trip = device.send({"v": GRID}, schema, "Grid", bus_bits=64)
        (model,) = tmp_path.glob("narrowcast/*.so")
        output = device.run(nc.Accelerator(schema, "Grid", "Grid", rtl_model=model), {"v": GRID})
    assert (trip.seconds, trip.bus_bits) == (None, 64)
    assert trip.cycles.total > trip.sent.useful_bits / 64
    np.testing.assert_array_equal(output["v"], GRID)


@pytest.mark.parametrize("given", [GRID, nc.pack(GRID, "ap_uint<11>")], ids=["numpy", "packed"])
def test_a_python_kernel_sees_rows_and_its_outputs_are_joined(cpu, given):
    def kernel(chunk):
        rows = chunk["elevation"]
        assert (rows == GRID[chunk.first_row :][: len(rows)]).all()
        return {"slope": rows / 256 * chunk["samples"][0], "steps": [chunk.index], "zoom": 3}

    accelerator = on_tiles(kernel, cut="rows", uncut=["samples"])
    job = cpu.submit(accelerator, {"elevation": given, "samples": [-1.0]}, chunk_values=1024)
    output, stats = job.result(PATIENCE), job.stats()
    np.testing.assert_array_equal(output["slope"], GRID / -256)
    assert stats.chunks > 1
    assert (output["steps"].tolist(), output["zoom"]) == (list(range(stats.chunks)), 3)
    assert stats.sent.values == GRID.size + 1


@pytest.mark.parametrize("cut", ["none", "each_array"])
def test_every_kind_of_array_passes_through_a_kernel(cpu, cut):
    fields = {
        "name": "ridge",
        "elevation": nc.pack(GRID, "ap_uint<11>"),
        "hits": hits(70),
        "blob": b"abc",
        "parts": [{"zoom": 1, "steps": GRID, "samples": [0.5]}],
    }
    output = cpu.run(on_tiles(lambda chunk: chunk, cut=cut), fields)
    assert plain(output) == plain(SCHEMA.decode("Tile", SCHEMA.encode("Tile", fields)))


def test_failures_reach_the_caller_and_leave_the_device_usable(cpu):
    with pytest.raises(ZeroDivisionError):
        cpu.run(on_tiles(lambda chunk: 1 / 0, cut="rows"), {"elevation": GRID}, chunk_values=64)
    with pytest.raises(nc.Error, match="field elevation, index 1: -1"):
        cpu.run(on_tiles(lambda chunk: None), {"elevation": np.array([0, -1])})
    with pytest.raises(nc.Error, match="field slope, index 0: 99"):
        cpu.run(on_tiles(lambda chunk: {"slope": [99]}), {})
    with pytest.raises(nc.Error, match="two chunks returned different values"):
        disagreeing = on_tiles(lambda chunk: {"zoom": chunk.index % 2}, cut="rows")
        cpu.run(disagreeing, {"elevation": GRID}, chunk_values=1024)
    with pytest.raises(nc.Error, match="a kernel cannot use a Device"):
        cpu.run(on_tiles(lambda chunk: cpu.run(on_tiles(dict), {})), {})
    with pytest.raises(nc.Error, match="no kernel for the cpu device"):
        cpu.run(on_tiles(None), {})
    assert cpu.run(on_tiles(dict), {"zoom": 2})["zoom"] == 2


def test_a_job_times_out_while_its_kernel_runs_on(cpu):
    gate = Gate()
    with pytest.raises(TimeoutError, match="timed out after 0.01 s") as raised:
        cpu.run(on_tiles(gate), {}, timeout=0.01)
    assert isinstance(raised.value, nc.Error)
    assert cpu.run(on_tiles(dict), {"zoom": 2})["zoom"] == 2
    gate.opened.set()


def test_jobs_are_futures_that_can_be_cancelled(cpu):
    gate = Gate()
    running, waiting, last = (cpu.submit(on_tiles(kernel), {}) for kernel in (gate, gate, dict))
    assert gate.entered.wait(PATIENCE)
    with pytest.raises(TimeoutError):
        last.result(timeout=0.001)
    assert waiting.cancel() and not running.cancel()
    gate.opened.set()
    with pytest.raises(nc.Error, match="cancelled"):
        running.result(PATIENCE)

    async def later():
        return await asyncio.wrap_future(last)

    assert asyncio.run(later())["zoom"] == 0


def test_a_callback_cannot_wait_for_its_own_device(cpu, caplog):
    gate = Gate()
    cpu.submit(on_tiles(gate), {}).add_done_callback(lambda job: cpu.run(on_tiles(dict), {}))
    gate.opened.set()
    cpu.close()
    assert "callback cannot wait" in caplog.text


def test_a_job_holds_its_arrays_and_its_device_only_while_it_needs_them():
    gate, grid, device = Gate(), GRID.copy(), nc.Device()
    held, worker = weakref.ref(grid), device._worker
    device.submit(on_tiles(gate), {})
    job = device.submit(on_tiles(dict), {"elevation": grid})
    del grid, device
    gc.collect()
    gate.opened.set()
    np.testing.assert_array_equal(job.result(PATIENCE)["elevation"], GRID)
    worker.join(PATIENCE)
    assert not worker.is_alive() and held() is None


def test_ctrl_c_ends_a_wait(cpu):
    gate = Gate()

    def interrupt(chunk):
        time.sleep(0.05)  # for the main thread to fall asleep
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return gate(chunk)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            cpu.run(on_tiles(interrupt), {})
        assert not gate.gave_up
    finally:
        signal.signal(signal.SIGINT, before)
        gate.opened.set()


def test_a_program_may_end_with_jobs_under_way():
    program = """if True:
        import time, narrowcast as nc
        schema = nc.parse_schema('syntax = "proto3"; message M {}')
        slow = nc.Accelerator(schema, "M", cpu=lambda chunk: time.sleep(0.05))
        device = nc.Device()
        jobs = [device.submit(slow, {}, timeout=0.001) for _ in range(10_000)]
        jobs[0].exception()"""
    ended = subprocess.run(
        [sys.executable, "-c", program], check=False, capture_output=True, timeout=PATIENCE
    )
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_misuse_is_explained(cpu):
    with pytest.raises(nc.Error, match="the devices are cpu, cuda, rtl"):
        nc.Device("gpu")
    with pytest.raises(TypeError, match="w is no PackedArray"):
        cpu.send({"w": GRID})
    with pytest.raises(nc.Error, match="cut must be"):
        cpu.run(on_tiles(dict, cut="columns"), {})
    cpu.close()
    with pytest.raises(nc.Error, match="closed"):
        cpu.send({})
