#!/usr/bin/env python3
"""Times ncast on a large array beside a plain copy of the file, and measures its heap.

    bench/files.py build/release/bin/ncast [--mib 3072] [--only WORD]

Each command runs with its heap limited to the target, and each result is compared with the source.
The files go to $TMPDIR or /var/tmp, which needs room for four times the array.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

MIB = 1 << 20
HEAP_TARGET = 256 * MIB
ROW = 1 << 14
ROWS_AT_ONCE = 256


def rows_from(first: int, count: int) -> NDArray[np.integer]:
    """Values of 11 bits that depend on both indices."""
    row = np.arange(first, first + count, dtype="u4")[:, None]
    return np.asarray((row * 40503 + np.arange(ROW, dtype="u4") * 2654435761) >> 7 & 2047)


def write_source(path: str, rows: int, dtype: str, fortran: bool) -> None:
    shape = (ROW, rows) if fortran else (rows, ROW)
    with open(path, "wb") as file:
        header = {"descr": np.dtype(dtype).str, "fortran_order": fortran, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for first in range(0, rows, ROWS_AT_ONCE):
            rows_from(first, ROWS_AT_ONCE).astype(dtype).tofile(file)


def check(path: str, rows: int, fortran: bool, tolerance: float) -> None:
    found = np.load(path, mmap_mode="r")
    found = found.T if fortran else found
    if found.shape != (rows, ROW):
        sys.exit(f"wrong shape: {found.shape}")
    for first in range(0, rows, ROWS_AT_ONCE):
        expected = rows_from(first, ROWS_AT_ONCE).astype(found.dtype)
        if not np.abs(found[first : first + ROWS_AT_ONCE] - expected).max() <= tolerance:
            sys.exit(f"wrong values from row {first}")


def run(*command: str) -> tuple[float, int]:
    """Returns the seconds, and the most private memory that was seen: heap, stacks and data."""
    limits = ["prlimit", f"--data={HEAP_TARGET}", f"--stack={MIB}"]
    os.sync()
    start = time.perf_counter()
    process = subprocess.Popen([*limits, *command], stdout=subprocess.DEVNULL)
    heap = 0
    while process.poll() is None:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmData:"):
                heap = max(heap, int(line.split()[1]) * 1024)
        time.sleep(0.005)
    if process.returncode != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return time.perf_counter() - start, heap


def time_case(ncast: str, rows: int, name: str, dtype: str, options: str, tolerance: float) -> None:
    fortran = name == "Fortran order"
    source = "in.npy"
    write_source(source, rows, dtype, fortran)
    copy, _ = run("cp", "--reflink=never", source, "copy.npy")
    os.remove("copy.npy")
    if name.endswith(".npz"):
        method = zipfile.ZIP_DEFLATED if name.startswith("deflated") else zipfile.ZIP_STORED
        with zipfile.ZipFile("in.npz", "w", method, compresslevel=1) as archive:
            archive.write(source)
        os.remove(source)
        source = "in.npz"
    pack, pack_heap = run(ncast, "pack", source, "-o", "x.ncast", *options.split())
    os.remove(source)
    unpack, unpack_heap = run(ncast, "unpack", "x.ncast", "-o", "out.npy")
    check("out.npy", rows, fortran, tolerance)
    os.remove("x.ncast")
    os.remove("out.npy")
    print(
        f"{name:16}{copy:8.2f}{pack:8.2f}{unpack:8.2f}"
        f"{pack_heap / MIB:11.0f}{unpack_heap / MIB:13.0f}",
        flush=True,
    )


def time_small(ncast: str) -> None:
    np.save("small.npy", np.arange(1000, dtype="i2"))
    for line in [
        "type ap_int<5> 3",
        "pack small.npy --type ap_uint<11> -o small.ncast",
        "unpack small.ncast -o small.npy",
        "inspect small.ncast",
    ]:
        seconds = []
        for _ in range(21):
            start = time.perf_counter()
            subprocess.run([ncast, *line.split()], stdout=subprocess.DEVNULL, check=True)
            seconds.append(time.perf_counter() - start)
        print(f"{1000 * statistics.median(seconds):5.1f} ms (20)  ncast {line}")


CASES = [
    ("dense", "<i4", "--type ap_uint<11>", 0),
    ("fp8", "<f4", "--type float8_e5m2", 128),
    ("scaled per array", "<f4", "--type ap_int<8> --scale array", 8.1),
    ("scaled per block", "<f4", "--type ap_uint<8> --block 32 --offset", 4.1),
    ("varint", "<i4", "--type ap_uint<11> --encoding varint", 0),
    ("big-endian", ">i4", "--type ap_uint<11>", 0),
    ("Fortran order", "<i4", "--type ap_uint<11>", 0),
    ("stored .npz", "<i4", "--type ap_uint<11>", 0),
    ("deflated .npz", "<i4", "--type ap_uint<11>", 0),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ncast", type=os.path.abspath)
    parser.add_argument("--mib", type=int, default=3072, help="the array's size")
    parser.add_argument("--only", default="", help="run the cases that have this in their name")
    arguments = parser.parse_args()
    rows = max(1, arguments.mib * MIB // (4 * ROW * ROWS_AT_ONCE)) * ROWS_AT_ONCE
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        os.chdir(folder)
        time_small(arguments.ncast)
        print(f"\n{rows * ROW * 4 // MIB} MiB; seconds, and heap in MiB ({HEAP_TARGET // MIB})")
        print(f"{'':16}{'cp':>8}{'pack':>8}{'unpack':>8}{'pack heap':>11}{'unpack heap':>13}")
        for case in CASES:
            if arguments.only in case[0]:
                time_case(arguments.ncast, rows, *case)


if __name__ == "__main__":
    main()
