#!/usr/bin/env python3
"""Times ncast on a CSV file beside the readers of pandas and pyarrow, where they are installed.

    bench/tables.py build/release/bin/ncast [--mb 100] [--threads 1]

ncast's time includes packing, measuring the error and writing a file; the others only read.
"""

import argparse
import importlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

MEMBERS = ["ap_uint<32> id", "ap_int<12> adc", "float32 x", "float32 y", "float32 weight"]
BYTES_PER_ROW = 51


def write_inputs(rows: int) -> dict[str, list[float]]:
    random = np.random.default_rng(1)
    columns = {
        "id": np.arange(rows).tolist(),
        "adc": random.integers(-2048, 2048, rows).tolist(),
        "x": random.normal(0, 100, rows).round(3).tolist(),
        "y": random.normal(0, 1, rows).round(7).tolist(),
        "weight": random.random(rows).tolist(),
    }
    with open("in.csv", "w") as file:
        file.write(",".join(columns) + "\n")
        file.writelines(
            ",".join(map(str, row)) + "\n" for row in zip(*columns.values(), strict=True)
        )
    members = "".join(f"{member} = {number};" for number, member in enumerate(MEMBERS, 1))
    Path("in.proto").write_text(f"""syntax = "proto3";
        message Row {{ {members} }}
        message Dense {{ repeated Row rows = 1 [encoding = DENSE]; }}
        message List {{ repeated Row rows = 1; }}""")
    return columns


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def report(name: str, work: Callable[[], object], repeats: int = 3) -> None:
    times = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), cpu_seconds()
        work()
        times.append((time.perf_counter() - wall, cpu_seconds() - cpu))
    print(f"{name:40}{min(t[0] for t in times):8.2f}{min(t[1] for t in times):8.2f}", flush=True)


def time_rivals(threads: int) -> None:
    try:
        pandas, arrow, arrow_csv = map(
            importlib.import_module, ("pandas", "pyarrow", "pyarrow.csv")
        )
    except ImportError:
        print("pandas or pyarrow is not installed")
        return
    arrow.set_cpu_count(threads)
    options = arrow_csv.ReadOptions(use_threads=threads > 1)
    report(f"pyarrow {arrow.__version__} read_csv", lambda: arrow_csv.read_csv("in.csv", options))
    report(f"pandas {pandas.__version__} read_csv", lambda: pandas.read_csv("in.csv"))
    table = arrow_csv.read_csv("in.csv")
    report("pyarrow write_csv", lambda: arrow_csv.write_csv(table, "out.csv"), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ncast", type=os.path.abspath)
    parser.add_argument("--mb", type=int, default=100, help="the file's size")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()

    def ncast(line: str) -> Callable[[], object]:
        command = [arguments.ncast, *line.split(), "--threads", str(arguments.threads)]
        return lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True)

    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        os.chdir(folder)
        columns = write_inputs(arguments.mb * 10**6 // BYTES_PER_ROW)
        ncast("pack in.csv --type float64 -o exact.ncast")()
        ncast("unpack exact.ncast -o out.npz")()
        if any(np.load("out.npz")[name].tolist() != values for name, values in columns.items()):
            sys.exit("wrong values")
        print(f"{os.path.getsize('in.csv') / 1e6:.0f} MB; best seconds{'wall':>28}{'CPU':>8}")
        report("pack --type float32", ncast("pack in.csv --type float32 -o x.ncast"))
        for message, name in [
            ("Dense", "dense records"),
            ("List", "a repeated message"),
            ("Row", "a record for each row"),
        ]:
            report(
                f"pack to {name}",
                ncast(f"pack in.csv --schema in.proto --message {message} -o x.ncast"),
                2,
            )
        report("unpack to CSV", ncast("unpack exact.ncast -o out.csv"), 1)
        time_rivals(arguments.threads)


if __name__ == "__main__":
    main()
