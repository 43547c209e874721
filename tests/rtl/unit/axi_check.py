"""Checks the shells' ports against cocotbext-axi on Icarus: another simulator, and others' AXI.

Run it with ./dev axi.
"""

import random
import re
import sys
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotb_tools.runner import get_results, get_runner
from cocotbext.axi import (
    AxiBus,
    AxiLiteBus,
    AxiLiteMaster,
    AxiRam,
    AxiStreamBus,
    AxiStreamFrame,
    AxiStreamSink,
    AxiStreamSource,
)

ROOT = Path(__file__).resolve().parents[3]
CONTROL, INPUT, INPUT_BYTES, OUTPUT, CAPACITY = 0x00, 0x30, 0x38, 0x40, 0x48
STATUS, OUTPUT_BYTES, JOBS = 0x80, 0x88, 0x94
OUTPUT_FULL, BAD_JOB = 10, 14
WORD = 128


def stall(*channels):
    for channel in channels:
        channel.set_pause_generator(iter(lambda: random.random() < 0.3, None))


def channels_of(port):
    write, read = port.write_if, port.read_if
    return write.aw_channel, write.w_channel, write.b_channel, read.ar_channel, read.r_channel


async def power_up(dut, clock, reset, prefix):
    reset.value = 0
    Clock(clock, 5, "ns").start()
    await ClockCycles(clock, 2)
    registers = AxiLiteMaster(AxiLiteBus.from_prefix(dut, prefix), clock)
    stall(*channels_of(registers))
    return registers


class Action:
    async def open(self, dut):
        dut.interrupt_ack.value = 0
        self.registers = await power_up(dut, dut.ap_clk, dut.ap_rst_n, "s_axi_ctrl_reg")
        bus = AxiBus.from_prefix(dut, "m_axi_host_mem")
        for channel, lock in [(bus.write.aw, "awlock"), (bus.read.ar, "arlock")]:
            delattr(channel, lock)  # OC-Accel's has AXI3's two bits
            del channel._signals[lock]
        self.memory = AxiRam(bus, dut.ap_clk, size=1 << 48)
        stall(*channels_of(self.memory))
        await ClockCycles(dut.ap_clk, 2)
        dut.ap_rst_n.value = 1
        return self

    async def run(self, data, capacity):
        """Returns the status and the output, and checks the bytes around the buffer."""
        source, target = ((page << 32) - WORD * random.randrange(40) for page in (5, 9))
        guard = b"\xa5" * 4096
        self.memory.write(source, data)
        self.memory.write(target - len(guard), guard + bytes(capacity) + guard)
        await self.registers.write_qword(INPUT, source)
        await self.registers.write_dword(INPUT_BYTES, len(data))
        await self.registers.write_qword(OUTPUT, target)
        for index, byte in enumerate(capacity.to_bytes(4, "little")):
            await self.registers.write_byte(CAPACITY + index, byte)
        await self.registers.write_dword(CONTROL, 1)
        while not await self.registers.read_dword(CONTROL) & 4:
            pass
        assert self.memory.read(target - len(guard), len(guard)) == guard
        assert self.memory.read(target + capacity, len(guard)) == guard
        size = await self.registers.read_dword(OUTPUT_BYTES)
        return await self.registers.read_dword(STATUS), self.memory.read(target, size)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def memory_copy(dut):
    action = await Action().open(dut)
    for size in [1, 127, 128, 129, 0, 4096, 20_000, 70_001]:
        data = random.randbytes(size)
        assert await action.run(data, size) == (0, data)
        if size:
            assert (await action.run(data, size - 1))[0] == OUTPUT_FULL


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def memory_patches(dut):
    def command(operation, argument, number):  # as in script.h
        return bytes([operation, argument, *number.to_bytes(2, "little")]).ljust(WORD, b"\0")

    action = await Action().open(dut)
    script, expected = b"", bytearray()
    for words in range(1, 200):
        script += command(1, 0, words)
        expected += words.to_bytes(2, "little") * (WORD // 2)
        if random.random() < 0.3:
            word = max(0, words - random.choice([1, 2, 50]))
            script += command(2, 0b0110, word)
            expected[word * WORD + 1 : word * WORD + 3] = b"\xff\xff"
    assert await action.run(script + command(3, 0, 0), len(expected)) == (0, expected)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def stream_copy(dut):
    registers = await power_up(dut, dut.aclk, dut.aresetn, "s_axi")
    source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), dut.aclk)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), dut.aclk)
    stall(source, sink)
    await ClockCycles(dut.aclk, 2)
    dut.aresetn.value = 1

    packets = [random.randbytes(size) for size in [1, 7, 8, 9, 16, 1001]]
    with_a_hole = AxiStreamFrame(bytes(100), tkeep=[int(i != 30) for i in range(100)])
    for packet in [*packets, with_a_hole, *packets, with_a_hole]:  # back to back
        await source.send(packet)
    for _ in range(2):
        for packet in packets:
            frame = await sink.recv()
            assert (frame.tdata, frame.tuser) == (packet, 0)
        assert (await sink.recv(compact=False)).tuser[-1] == 1
    await source.wait()
    await ClockCycles(dut.aclk, 10)
    assert await registers.read_dword(STATUS) == BAD_JOB
    assert await registers.read_dword(JOBS) == 2 << 16 | 14


def main(build: Path) -> int:
    rtl = ROOT / "rtl"
    copy = ROOT / "bench/copy/narrowcast_core.sv"
    script = Path(__file__).resolve().parent / "script/narrowcast_core.sv"
    library = [rtl / "nc_pkg.sv", rtl / "common/nc_fifo.sv", rtl / "common/nc_lane_count.sv"]
    library += sorted(rtl.glob("unit/*.sv"))
    passed = True
    for test, top, core in [
        ("memory_copy", "action_wrapper", copy),
        ("memory_patches", "action_wrapper", script),
        ("stream_copy", "narrowcast_stream", copy),
    ]:
        # Icarus 11 cannot read the $error that refuses a bad parameter.
        text = "".join(path.read_text() for path in [*library, core, rtl / f"shells/{top}.sv"])
        build.mkdir(parents=True, exist_ok=True)
        (build / f"{test}.sv").write_text(re.sub(r"\$error\(.*", "", text))
        runner = get_runner("icarus")
        runner.build(
            sources=[build / f"{test}.sv"],
            hdl_toplevel=top,
            build_dir=build / test,
            timescale=("1ns", "1ps"),
            always=True,
            log_file=build / f"{test}.build.log",
        )
        log = build / f"{test}.log"
        results = runner.test("axi_check", top, test_filter=test, seed=1, log_file=log)
        is_right = get_results(results) == (1, 0)
        print(f"{test}: {'passed' if is_right else f'FAILED, see {log}'}", flush=True)
        passed &= is_right
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
