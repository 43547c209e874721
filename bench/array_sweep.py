#!/usr/bin/env python3
"""Times arrays of every family and dtype through Python and ncast, and ranks the slowest.

    array_sweep.py build/release/bin/ncast [--all] [--list] [--only REGEX]

Each is set beside NumPy where that can do the job, and beside int32 to ap_int<12> for each byte
read and written, after the interface's fixed cost. Times are CPU times, on one thread.
"""

import argparse
import math
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from ranking import Ranking

import narrowcast as nc

Array = NDArray[Any]
Work = Callable[[], object]

DTYPES = [
    *("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
]
ROW = 1000


@dataclass(frozen=True)
class Type:
    name: str
    top: float = 7  # of the values that it is given
    error: float = 0  # the most that it may move one, as a share of the largest
    numpy: str | None = None  # the dtype that has the same values
    options: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return " ".join([self.name, *(f"{key}={value}" for key, value in self.options.items())])


def integer(width: int, signed: bool = True) -> Type:
    signed &= width > 1
    name = f"{'' if signed else 'u'}int"
    twin = f"{name}{width}" if width in (8, 16, 32, 64) else None
    return Type(f"ap_{name}<{width}>", 2 ** (width - signed) - 1, numpy=twin)


def scaled(name: str, error: float, **options: Any) -> Type:
    return Type(name, 100, error, options=options)


OTHER_TYPES = [
    *(Type("ap_fixed<12,4>", error=2**-8), Type("ap_fixed<16,8>", 100, 2**-8)),
    *(Type("ap_fixed<40,12,AP_RND_CONV,AP_SAT>", 100, 2**-28), Type("floatx<6,9>", 100, 2**-9)),
    *(Type(name, 100, 2**-7, name) for name in ("float16", "bfloat16", "float32", "float64")),
    *(Type("float8_e4m3fn", 100, 2**-3), Type("float4_e2m1fn", 6, 0.25)),
    *(Type("posit<8,1>", error=2**-3), Type("posit<32,2>", error=2**-24)),
    *(scaled("mxfp8_e4m3", 0.25), scaled("mxfp4", 0.5), scaled("mxint8", 2**-5)),
    *(scaled("int8", 2**-6, scale=scale) for scale in ("array", "row")),
    *(scaled("ap_uint<4>", 2**-3, scale=32, offset=True), scaled("float8_e4m3fn", 0.1, scale=128)),
]


@dataclass(frozen=True)
class Case:
    type: Type
    dtype: str
    count: int
    order: str = "contiguous"
    encoding: str = "dense"
    is_skewed: bool = False

    def __str__(self) -> str:
        notes = [self.order, self.encoding, "skewed" * self.is_skewed]
        unusual = (note for note in notes if note not in ("contiguous", "dense", ""))
        return ", ".join([f"{self.dtype} as `{self.type}`", *unusual])

    def values(self) -> Array:
        dtype = np.dtype(ml_dtypes.bfloat16 if self.dtype == "bfloat16" else self.dtype)
        is_float = "float" in self.dtype
        limit = 2 ** (ml_dtypes.finfo(dtype).nmant + 1) if is_float else 1
        top = min(self.type.top, np.iinfo(dtype).max if dtype.kind in "iu" else limit)
        values = np.random.default_rng(1).random(min(self.count, ROW * ROW // 10))
        if self.is_skewed:
            values = np.exp2(values**8 * np.log2(top + 1.0)) - 1
        else:
            values *= min(top + (top == 1), top * 2.0) * (1 - 2**-40)
        if "uint" not in self.type.name and dtype.kind not in "bu":
            values[::3] *= -1
        if not is_float or self.type.error == 0:
            values = np.trunc(values)
        array = np.resize(values.astype(dtype), self.count).reshape(-1, min(ROW, self.count))
        if self.order == "strided":
            return np.repeat(array, 2, axis=1)[:, ::2]
        return np.asfortranarray(array) if self.order == "Fortran order" else array

    def check(self, values: Array, back: Array) -> None:
        values, back = values[:200], back[:200]  # which is all that differs
        if self.type.error == 0:
            is_right = np.array_equal(values, back)
        else:
            given = values.astype(np.float64)
            # Unpacking rounds too.
            step = 2**-7 if "float" in self.dtype else 0.5 / np.abs(given).max()
            step *= values.itemsize <= 2 or "float" not in self.dtype
            bound = np.abs(given).max() * (self.type.error + step + 2**-23)
            is_right = bool(np.abs(back.astype(np.float64) - given).max() <= bound)
        if not is_right:
            sys.exit(f"wrong values: {self}")


def cases(count: int, widths: list[int], is_thorough: bool) -> Iterator[Case]:
    """The tuned neighbour comes first."""
    integers = [integer(width) for width in widths] + [integer(8, signed=False)]
    yield Case(integer(12), "int32", count)
    for type in integers + OTHER_TYPES:
        usual = "int32" if type.error == 0 else "float32"
        for dtype in DTYPES if is_thorough else [usual]:
            yield Case(type, dtype, count)
    for type in integer(1), integer(8), integer(12), OTHER_TYPES[4]:
        for dtype in DTYPES if is_thorough or type.numpy == "int8" else ["int32"]:
            if not is_thorough:
                yield Case(type, dtype, count)
            for order in "strided", "Fortran order":
                yield Case(type, dtype, count, order)
    for type in [*map(integer, (5, 20, 64)), OTHER_TYPES[0], OTHER_TYPES[3]]:
        for dtype in ("int8", "uint16", "int32", "int64", "float32") if is_thorough else ["int64"]:
            for is_skewed in False, True:
                yield Case(type, dtype, count, encoding="varint", is_skewed=is_skewed)


def in_numpy(case: Case, values: Array) -> tuple[Work, Work] | None:
    """NumPy's way there and back, into arrays that exist wherever it can."""
    if case.encoding != "dense":
        return None
    back = np.empty(values.shape, values.dtype)
    if case.type.numpy:
        narrow = values.astype(case.type.numpy, order="C")
        return (
            lambda: np.copyto(narrow, values, "unsafe"),
            lambda: np.copyto(back, narrow, "unsafe"),
        )
    if case.type.name == "ap_uint<1>" and values.dtype.kind in "biu":
        bits = np.packbits(values, bitorder="little")

        def unpack_bits() -> Array:
            truths = np.unpackbits(bits, bitorder="little")
            return truths.view(back.dtype) if back.itemsize == 1 else truths.astype(back.dtype)

        return lambda: np.packbits(values, bitorder="little"), unpack_bits
    if case.type.name == "int8" and case.dtype in ("float32", "float64"):
        axis = 1 if case.type.options["scale"] == "row" else None
        codes = np.empty(values.shape, np.int8)

        def quantise() -> Array:
            scales: Array = np.abs(values, out=back).max(axis, keepdims=True) / 127
            np.copyto(codes, np.rint(np.divide(values, scales, out=back), out=back), "unsafe")
            return scales

        scales = quantise()
        return quantise, lambda: np.multiply(codes, scales, out=back)
    return None


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def in_turns(works: Sequence[Work | None], calls: int = 1, turns: int = 5) -> list[float]:
    """The median time of each. They take turns, as a shared machine's speed drifts."""

    def time_of(work: Work | None) -> float:
        if work is None:
            return math.nan
        start = cpu_seconds()
        for _ in range(calls):
            work()
        return (cpu_seconds() - start) / calls

    times = [[time_of(work) for work in works] for _ in range(1 + turns)]
    return [float(median) for median in np.median(times[1:], axis=0)]


class Interface:
    def __init__(self, name: str) -> None:
        self.against_numpy = Ranking(f"{name} against NumPy", 1.1)
        self.against_neighbour = Ranking(f"{name} for each byte, against its tuned case", 4)
        self.fixed: dict[str, float] = {}
        self.tuned: dict[tuple[str, int], float] = {}

    def add(self, case: Case, job: str, size: int, ours: float, peer: float, fixed: float) -> None:
        """The first case of each count is the tuned one."""
        self.fixed[job] = min(fixed, self.fixed.get(job, fixed))
        if case.count >= Ranking.LEAST_JUDGED:
            ours -= fixed
            tuned = self.tuned.setdefault((job, case.count), ours / size)
            self.against_neighbour.add(str(case), case.count, job, ours, tuned * size)
        if not math.isnan(peer):
            self.against_numpy.add(str(case), case.count, job, ours, peer)


def calls_for(count: int) -> int:
    """Enough for the clock, and for most calls to find their arrays in the cache."""
    return 200 if count <= ROW else 3 if count <= ROW * ROW else 1


def through_python(case: Case, results: Interface) -> None:
    values = case.values()
    options = {**case.type.options, "encoding": case.encoding, "threads": 1}
    packed = nc.pack(values, case.type.name, **options)
    room = nc.packed_size(case.type.name, values.shape, encoding=options["encoding"])
    out = np.empty(max(room, packed.nbytes), np.uint8)
    back = np.empty_like(values) if case.order != "strided" else values.base.copy()[:, ::2]  # type: ignore[union-attr]
    overflow: Any = "saturate" if packed.scales is not None else None
    works: list[Work] = [
        lambda: nc.pack(values, case.type.name, out=out, **options),
        lambda: packed.unpack(out=back, threads=1, overflow=overflow),
    ]
    back[...] = 0
    works[1]()
    case.check(values, back)
    peers = in_numpy(case, values)
    for index, job in enumerate(("pack", "unpack")):
        is_same_job = job == "pack" or case.order == "contiguous"
        peer = peers[index] if peers and is_same_job else None
        ours, theirs = in_turns([works[index], peer], calls_for(case.count))
        fixed = results.fixed.get(job, ours)  # that of the first case, which is the smallest
        results.add(case, job, values.nbytes + packed.nbytes, ours, theirs, fixed)


def convert_in_numpy(source: str, dtype: Any, target: str) -> Work:
    return lambda: np.save(target, np.load(source, mmap_mode="r").astype(dtype, "C", copy=False))


def removing(path: str, work: Work) -> Work:
    """Only a file that takes another's place is flushed to the disk."""
    return lambda: (os.path.exists(path) and os.remove(path), work())  # type: ignore[func-returns-value]


def through_files(case: Case, results: Interface) -> None:
    values = case.values()

    def save() -> None:
        nc.save("x.ncast", {"x": nc.pack(values, case.type.name, threads=1)})

    def load() -> Array:
        return nc.load("x.ncast")["x"].unpack(values.dtype, threads=1)

    def save_in_numpy() -> None:
        np.save("x.npy", values.astype(case.type.numpy, copy=False))

    def load_in_numpy() -> Array:
        return np.asarray(np.load("x.npy").astype(values.dtype, copy=False))

    saves = [removing("x.ncast", save), removing("x.npy", save_in_numpy)]
    for job, works in ("save", saves), ("load", [load, load_in_numpy]):
        ours, peer = in_turns(works)
        results.against_numpy.add(str(case), case.count, job, ours, peer)
    case.check(values, load())


def through_ncast(program: str, case: Case, results: Interface) -> None:
    values = case.values()
    np.save("in.npy", values)
    pack = ["pack", "in.npy", "--type", case.type.name, "--encoding", case.encoding]
    for key, value in case.type.options.items():
        pack += (
            ["--offset"]
            if value is True
            else [f"--{key if value in ('array', 'row') else 'block'}={value}"]
        )
    pack += ["--dtype=bfloat16"] * (case.dtype == "bfloat16")
    unpack = ["unpack", "x.ncast", "--dtype", case.dtype, "--overflow=saturate"]
    peers: list[Work | None] = [None, None]
    if case.type.numpy and case.encoding == "dense" and "bfloat16" not in str(case):
        peers[0] = removing("x.npy", convert_in_numpy("in.npy", case.type.numpy, "x.npy"))
        peers[1] = removing("y.npy", convert_in_numpy("x.npy", case.dtype, "y.npy"))

    def running(words: list[str], output: str) -> Work:
        line = [program, *words, "--threads=1", "-o", output]
        return removing(output, lambda: subprocess.run(line, stdout=subprocess.DEVNULL, check=True))

    # The program's start varies by as much as the smaller jobs take, so it is timed beside each.
    np.save("few.npy", np.arange(10, dtype=np.int32))
    starts = [
        running(["pack", "few.npy", "--type", "ap_int<12>"], "few.ncast"),
        running(["unpack", "few.ncast"], "few.raw"),
    ]
    works = [running(pack, "x.ncast"), running(unpack, "out.raw")]
    for job, *turns in zip(("pack", "unpack"), works, peers, starts, strict=True):
        ours, theirs, fixed = in_turns(turns)
        size = values.nbytes + os.path.getsize("x.ncast")
        results.add(case, job, size, ours, theirs, fixed)
    case.check(values, np.fromfile("out.raw", values.dtype).reshape(values.shape))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ncast", type=os.path.abspath)
    parser.add_argument(
        "--all", action="store_true", help="every width, and every dtype through ncast"
    )
    parser.add_argument("--list", action="store_true", help="print every case, not the worst")
    parser.add_argument("--only", default="", help="the cases, as in 'ncast int8 as', that match")
    given = parser.parse_args()
    warnings.simplefilter("ignore", nc.FlushedToZeroWarning)
    widths = list(range(1, 65)) if given.all else [1, 5, 8, 12, 16, 20, 32, 40, 64]
    tuned = Case(integer(12), "int32", 10)

    def chosen(interface: str, large: int, is_thorough: bool) -> Iterator[Case]:
        sample = [tuned, Case(integer(8), "int32", 0), Case(OTHER_TYPES[6], "float32", 0)]
        sample += [Case(type, "float32", 0) for type in OTHER_TYPES[4::4]]
        for count in 10, ROW, large, 100_000_000:
            all = (replace(case, count=count) for case in sample)
            if count == large or (count <= ROW and interface == "Python"):
                all = (case for case in cases(count, widths, is_thorough and count == large))
            yield next(all)
            yield from (case for case in all if re.search(given.only, f"{interface} {case}"))

    python, ncast = Interface("Python"), Interface("`ncast`")
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        os.chdir(folder)
        for case in chosen("Python", 1_000_000, is_thorough=True):
            through_python(case, python)
            is_plain = case == Case(case.type, case.dtype, case.count) and "bfloat" not in str(case)
            if is_plain and case.type.numpy and case.dtype in ("int32", "float32"):
                through_files(case, python)
        # A million values take less time than the program's start varies by.
        for case in chosen("ncast", 4_000_000, is_thorough=given.all):
            if case.order != "strided":
                through_ncast(given.ncast, case, ncast)
    for results in python, ncast:
        results.against_numpy.print(given.list)
        results.against_neighbour.print(given.list)
    for name, results in ("Python", python), ("`ncast`", ncast):
        costs = (f"{job} {seconds * 1e6:,.2f} us" for job, seconds in results.fixed.items())
        print(f"The fixed cost of {name}: {', '.join(costs)}.")


if __name__ == "__main__":
    main()
