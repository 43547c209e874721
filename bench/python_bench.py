#!/usr/bin/env python3
"""Times the Python package beside its peers, after checking that they give the same answers.

    python_bench.py [--ncast PROGRAM] [--mega N ...] [SECTION ...]

Rivals take turns, and each one's best time counts. The sections on the CPU use one thread.
"""

import argparse
import ctypes
import importlib.util
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import narrowcast as nc

Array = NDArray[Any]
Work = Callable[[], object]
RNG = np.random.default_rng(1)


def best_times(*rivals: Work) -> list[float]:
    best = [float("inf")] * len(rivals)
    start, rounds = time.perf_counter(), 0
    while rounds < 3 or time.perf_counter() - start < 0.3:
        rounds += 1
        for index, work in enumerate(rivals):
            # A short call is repeated, so that each rival finds its own data in the cache.
            repeats = 3 if best[index] < 0.01 else 1
            best[index] = min(best[index], *timeit.repeat(work, number=1, repeat=repeats))
    return best


def report(job: str, ours: float, peer: str, theirs: float, target: float | None) -> None:
    ratio = theirs / ours
    verdict = "" if target is None else f"target {target}x{'' if ratio >= target else ', MISSED'}"
    times = f"{1e3 * ours:9.3f} ms  {peer:<24}{1e3 * theirs:9.3f} ms"
    print(f"  {job:<38}{times}{ratio:8.2f}x  {verdict}", flush=True)


def race(job: str, ours: Work, peer: str, theirs: Work, target: float | None = None) -> None:
    our_time, their_time = best_times(ours, theirs)
    report(job, our_time, peer, their_time, target)


def check(found: Any, expected: Any) -> None:
    if not np.array_equal(found, expected):
        sys.exit("the answers differ")


def normal(count: int) -> Array:
    return RNG.standard_normal(count, np.float32).clip(-5, 5)


class Ours:
    """One array's four calls."""

    def __init__(self, values: Array, type: str) -> None:
        self.values, self.type = values, type
        self.packed = self.pack_new()
        self.back = self.unpack_new()

    def pack(self) -> object:
        return nc.pack(self.values, self.type, threads=1, out=self.packed)

    def unpack(self) -> object:
        return self.packed.unpack(out=self.back, threads=1)

    def pack_new(self) -> nc.PackedArray:
        return nc.pack(self.values, self.type, threads=1)

    def unpack_new(self) -> Array:
        return self.packed.unpack(self.values.dtype, threads=1)


def small_float(values: Array, name: str) -> None:
    ours = Ours(values, name)
    narrow = values.astype(getattr(ml_dtypes, name))
    back = narrow.astype(np.float32)
    check(ours.packed.codes(), narrow.view(f"u{narrow.itemsize}"))
    check(ours.back, back)
    is_wide = name == "bfloat16"
    to, out_of, peer = f"to {name}", f"from {name}", "ml_dtypes"
    race(to, ours.pack, peer, lambda: np.copyto(narrow, values, "unsafe"), 1.7 if is_wide else 20)
    race(out_of, ours.unpack, peer, lambda: np.copyto(back, narrow), None if is_wide else 20)
    if is_wide:
        race(out_of, ours.unpack, "memcpy of float32", lambda: np.copyto(back, values), 0.9)
    race(f"{to}, allocating", ours.pack_new, peer, lambda: values.astype(narrow.dtype))
    race(f"{out_of}, allocating", ours.unpack_new, peer, lambda: narrow.astype(np.float32))


def floats(count: int) -> None:
    values = normal(count)
    for name in ("float8_e4m3fn", "float8_e5m2", "float6_e3m2fn", "float4_e2m1fn", "bfloat16"):
        small_float(values, name)


def custom(count: int) -> None:
    import apytypes

    apytypes.reset_thread_pool(1)
    fixed, floating = apytypes.APyFixedArray.from_array, apytypes.APyFloatArray.from_array
    single = normal(count)

    def compare(values: Array, type: str, convert: Callable[[Array], Any]) -> None:
        ours = Ours(values, type)
        check(ours.back, convert(values).to_numpy())
        # APyTypes cannot write into an array that exists.
        job = f"{values.dtype} to {type.replace(',AP_RND_INF', '')}"
        reused, new, theirs = best_times(ours.pack, ours.pack_new, lambda: convert(values))
        report(job, reused, "APyTypes, allocating", theirs, 5)
        report(f"{job}, allocating", new, "APyTypes", theirs, 5)

    for values in (single, single.astype(np.float64)):
        compare(values, "ap_fixed<12,4,AP_RND_INF>", lambda x: fixed(x, int_bits=4, frac_bits=8))
        compare(values, "floatx<6,9>", lambda x: floating(x, exp_bits=6, man_bits=9))


class WordPacker:
    """The fastest NumPy that we could write: eight values to a word, in place, within the cache."""

    BLOCK = 1 << 14
    # Each step joins pairs of fields: the mask of the lower ones, and how far the upper ones move.
    STEPS = ((0x00FF00FF00FF00FF, 3), (0x0000FFFF0000FFFF, 6), (0x00000000FFFFFFFF, 12))

    def __init__(self, count: int) -> None:
        self.payload = np.zeros(count // 8 * 5 + 3, np.uint8)
        self.groups: Array = np.ndarray(count // 8, "<u8", self.payload.data, strides=5)
        self.low, self.high = np.empty((2, self.BLOCK), np.uint64)

    def blocks(self, values: Array) -> Iterator[tuple[Array, Array]]:
        words = values.view(np.uint64).reshape(-1, self.BLOCK)
        return zip(words, self.groups.reshape(-1, self.BLOCK), strict=True)

    def pack(self, values: Array) -> None:
        low, high = self.low, self.high
        for words, groups in self.blocks(values):
            for mask, shift in self.STEPS:
                np.bitwise_and(words, ~np.uint64(mask), out=high)
                words = np.bitwise_and(words, np.uint64(mask), out=low)
                high >>= shift
                low |= high
            groups[:] = low

    def unpack(self, values: Array) -> None:
        for words, groups in self.blocks(values):
            words[:] = groups
            for mask, shift in reversed(self.STEPS):
                field = mask & ~(mask << (shift // 3 * 5)) & (2**64 - 1)
                np.left_shift(words, shift, out=self.high)
                self.high &= np.uint64(field << (shift // 3 * 8))
                words &= np.uint64(field)
                words |= self.high


def integers(count: int) -> None:
    values = RNG.integers(0, 32, count, np.uint8)
    ours, tuned, back = Ours(values, "ap_uint<5>"), WordPacker(count), np.empty_like(values)
    payload = ours.packed.payload

    def packbits() -> Array:
        bits = np.unpackbits(values, bitorder="little").reshape(-1, 8)[:, :5]
        return np.packbits(bits, bitorder="little")

    def unpackbits() -> Array:
        bits = np.unpackbits(payload, bitorder="little").reshape(-1, 5)
        return np.packbits(bits, axis=1, bitorder="little").ravel()

    tuned.pack(values)
    tuned.unpack(back)
    for found in (ours.back, back, unpackbits()):
        check(found, values)
    for found in (tuned.payload[:-3], packbits()):
        check(found, payload)
    race("to 5 bits", ours.pack, "NumPy on words", lambda: tuned.pack(values), 10)
    race("from 5 bits", ours.unpack, "NumPy on words", lambda: tuned.unpack(back), 10)
    race("to 5 bits, allocating", ours.pack_new, "np.packbits", packbits, 10)
    race("from 5 bits, allocating", ours.unpack_new, "np.unpackbits", unpackbits, 10)


def overhead(count: int) -> None:
    library = ctypes.CDLL(str(Path(nc.__file__).parents[1] / "libpython_baseline.so"))
    library.time_codec.restype = ctypes.c_double
    ours = Ours(normal(count), "float8_e4m3fn")
    for job, work, values in (("pack", ours.pack, ours.values), ("unpack", ours.unpack, ours.back)):
        places = [ctypes.c_void_p(array.ctypes.data) for array in (values, ours.packed.payload)]
        call = (ours.type.encode(), places[0], ctypes.c_uint64(count), places[1], job == "unpack")
        times = [
            (timeit.timeit(work, number=1), library.time_codec(*call))
            for _ in range(max(10, (200 << 20) // count))
        ]
        in_python, in_cpp = np.min(times, axis=0)
        report(f"{job} fp8", in_python, "C++", in_cpp, round(1 / 1.1, 2))


def small_calls() -> None:
    values = normal(16)
    for type in ("ap_fixed<12,4>", "float8_e4m3fn"):
        names = {"nc": nc, "x": values, "t": type, "p": nc.pack(values, type), "y": values.copy()}
        for call in ("nc.pack(x, t)", "nc.pack(x, t, out=p)", "p.unpack()", "p.unpack(out=y)"):
            micros = 1e3 * min(timeit.repeat(call, number=1000, repeat=50, globals=names))
            print(f"  {call:<22}{type:<16}{micros:6.2f} us  target 2{', MISSED' * (micros >= 2)}")


def start_up(program: str) -> None:
    command = [program, "type", "ap_int<5>"]
    runs = timeit.repeat(lambda: subprocess.check_output(command), number=1, repeat=50)
    print(f"  ncast type: best {1e3 * min(runs):.1f} ms, median {1e3 * np.median(runs):.1f} ms")
    print("  target 20 ms")


def to_gpu(count: int) -> None:
    import torch

    values, fp8 = torch.from_numpy(normal(count)), torch.float8_e4m3fn
    pinned = torch.empty(count, dtype=fp8, pin_memory=True)
    there = torch.empty(count, dtype=fp8, device="cuda")
    rivals: dict[str, Callable[[], Any]] = {
        "ours": lambda: torch.from_dlpack(nc.pack(values, "float8_e4m3fn", device="cuda")),
        "cast, then copy": lambda: values.to(fp8).cuda(),
        "reused pinned buffer": lambda: there.copy_(pinned.copy_(values), non_blocking=True),
        "copy, then cast on GPU": lambda: values.cuda().to(fp8),
    }
    for work in rivals.values():
        check(work().view(torch.uint8).cpu(), values.to(fp8).view(torch.uint8))

    def best(work: Work) -> float:
        time.sleep(0.3)  # PyTorch's threads spin for a while after their work
        return min(timeit.repeat(lambda: (work(), torch.cuda.synchronize()), number=1, repeat=20))

    times = {name: best(work) for name, work in rivals.items()}
    ours = times.pop("ours")
    for (peer, theirs), target in zip(times.items(), (5, 1.5, None), strict=True):
        report("CPU tensor to fp8 on the GPU", ours, peer, theirs, target)


def loader() -> None:
    """Images of 3 x 224 x 224 in batches of 64, from memory to bfloat16 on the GPU, if any."""
    import torch

    has_gpu = nc.gpu_count() > 0
    pixels = RNG.integers(0, 16, (4096 if has_gpu else 512, 3, 224, 224), np.uint8)

    def deliver(batch: Any) -> Any:
        batch = batch.to("cuda" if has_gpu else "cpu", non_blocking=True)
        if torch.is_tensor(batch):
            return batch.to(torch.bfloat16)
        if has_gpu:
            return torch.from_dlpack(batch.unpack("bfloat16"))
        return batch.unpack(out=torch.empty(batch.shape, dtype=torch.bfloat16))

    datasets = {
        "bfloat16": torch.from_numpy(pixels).to(torch.bfloat16),
        "uint8": torch.from_numpy(pixels),
        **{type: nc.pack(pixels, type) for type in ("ap_uint<8>", "ap_uint<5>", "ap_uint<4>")},
    }
    for workers in (0, 4 if has_gpu else 1):
        for name, dataset in datasets.items():
            batches = torch.utils.data.DataLoader(
                dataset,
                64,
                sampler=(order := RNG.permutation(len(pixels)).tolist()),
                num_workers=workers,
                persistent_workers=workers > 0,
                collate_fn=nc.collate,
                pin_memory=has_gpu,
            )
            check(deliver(next(iter(batches))).cpu().float(), pixels[order[:64]])

            def epoch(batches: Any = batches) -> None:
                for batch in batches:
                    last = deliver(batch)
                last.sum().item()

            rate = len(pixels) / min(timeit.repeat(epoch, number=1, repeat=4))
            print(f"  {workers} workers, {name:<12}{rate:10.0f} images/s", flush=True)


def main() -> None:
    sized = {work.__name__: work for work in (floats, custom, integers, overhead, to_gpu)}
    others: dict[str, Work] = {"small_calls": small_calls, "loader": loader}
    with_torch = ("to_gpu", "loader")  # only when named
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ncast", default="ncast")
    parser.add_argument("--mega", type=int, action="append", help="values, in units of 2^20")
    parser.add_argument("sections", nargs="*", help=", ".join([*sized, *others, "start_up"]))
    given = parser.parse_args()
    others["start_up"] = lambda: start_up(given.ncast)
    if unknown := set(given.sections) - {*sized, *others}:
        parser.error(f"there is no section {unknown.pop()}")
    for name in given.sections or [name for name in [*sized, *others] if name not in with_torch]:
        if name in with_torch and not importlib.util.find_spec("torch"):
            print(f"{name}: skipped, without PyTorch")
        elif name == "to_gpu" and nc.gpu_count() == 0:
            print(f"{name}: skipped, without a GPU")
        elif name in others:
            print(name)
            others[name]()
        else:
            for mega in given.mega or (1, 64):
                print(f"{name}, {mega}M values")
                sized[name](mega << 20)


if __name__ == "__main__":
    main()
