#!/usr/bin/env python3
"""Runs each ncast command and Python entry at a usual size and at ten times that.

    scaling.py build/release/bin/ncast [--times N] [--only WORD] [--list]

A job's growth is that of its CPU time, or its peak memory, beyond what it takes for a tiny input.
What comes back from each round trip is compared with what went in.
"""

import argparse
import csv
import json
import os
import pickle
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ranking import print_table

import narrowcast as nc

MOST_GROWTH = 20  # ten times the data also leaves the caches
LEAST_SECONDS = 0.005  # less is noise
TINY = 10

ROW = """
message Row { uint64 time = 1; ap_int<12> adc = 2; float level = 3; string unit = 4; bool ok = 5; }
message Hit { ap_uint<32> time = 1; ap_int<12> adc = 2; float32 level = 3; bool ok = 4; }
"""


def write_schema(text: str) -> None:
    Path("in.proto").write_text(f'syntax = "proto3"; {text}')


def write_json(*messages: object) -> None:
    Path("in.jsonl").write_text("".join(json.dumps(message) + "\n" for message in messages))


def write_csv(rows: list[dict[str, Any]]) -> None:
    lines = [",".join(rows[0]), *(",".join(map(str, row.values())).lower() for row in rows)]
    Path("in.csv").write_text("\n".join(lines) + "\n")


def hits(count: int) -> list[dict[str, Any]]:
    return [
        {"time": 7 * i + 1, "adc": i % 2000 + 1, "level": i % 999 + 0.25, "ok": True}
        for i in range(count)
    ]


def readings(count: int) -> list[dict[str, Any]]:
    return [{**hit, "time": str(hit["time"]), "unit": "pascal"} for hit in hits(count)]


def fields(form: str, count: int) -> str:
    # Protobuf keeps the numbers from 19,000 for itself.
    return "".join(form.format(i=i, number=i + 1 + i // 18999 * 1000) for i in range(count))


def rows(count: int) -> None:
    write_csv(hits(count))


def columns(count: int) -> None:
    write_csv([{f"c{i}": (i + row) % 100 for i in range(count)} for row in range(8)])


def arrays(count: int) -> None:
    named: dict[str, Any] = {f"layer.{i}.bias": np.arange(16, dtype="i2") for i in range(count)}
    np.savez("in.npz", **named)


def records(count: int) -> None:
    write_schema(ROW + "message M { Row row = 1; }")
    write_json(*({"row": row} for row in readings(count)))


def records_with_arrays(count: int) -> None:
    write_schema("message M { uint32 id = 1; repeated ap_uint<11> adc = 2; }")
    write_json(*({"id": i + 1, "adc": [i % 2048] * 16} for i in range(count)))


def one_message(field: str, value: Callable[[int], object]) -> Callable[[int], None]:
    def write(count: int) -> None:
        write_schema(ROW + f"message List {{ repeated Row rows = 1; }} message M {{ {field} }}")
        write_json({"items": value(count)})

    return write


def wide(count: int) -> None:
    write_schema(f"message M {{ {fields('int32 f{i} = {number};', count)} }}")
    write_json(*[{f"f{i}": i + 1 for i in reversed(range(count))}] * 8)


def array_fields(count: int) -> None:
    write_schema(f"message M {{ {fields('repeated ap_int<9> f{i} = {number};', count)} }}")
    write_json({f"f{i}": [i % 200] * 8 for i in range(count)})


def list_fields(count: int) -> None:
    write_schema(ROW + f"message M {{ {fields('repeated Hit f{i} = {number};', count)} }}")
    write_json({f"f{i}": hits(2) for i in range(count)})


def optional_fields(count: int) -> None:
    write_schema(f"message M {{ {fields('oneof o{i} {{ int32 f{i} = {number}; }}', count)} }}")
    write_json(*[{f"f{i}": i for i in range(count)}] * 8)


def types(count: int) -> None:
    each = fields("message T{i} {{ repeated ap_int<5> a = 1; M m = 2; }}", count)
    write_schema(each + "message M { int32 id = 1; }")
    write_json({"id": 1})


def enum(count: int) -> None:
    values = fields("V{i} = {i};", count)
    write_schema(f"enum E {{ {values} }} message M {{ repeated E items = 1; }}")
    write_json({"items": [f"V{i}" for i in range(count)] * 8})


SCHEMA = "--schema in.proto --message M"
# A line that starts with an ncast command's name is one, and any other is Python.
TABLE = [
    "pack in.csv --type float32 -o a.ncast",
    "unpack a.ncast -o back.csv",
    "suggest in.csv -o in.proto --message M",
    f"pack in.csv {SCHEMA} -o m.ncast",
    "unpack m.ncast -o again.csv",
    "unpack m.ncast -o out.npz",
]
ARRAYS = [
    "pack in.npz --type ap_int<9> -o a.ncast",
    *(f"unpack a.ncast -o {name}" for name in ("back.npz", "out.safetensors", "out.json")),
    "pack out.safetensors --type ap_int<9> -o b.ncast",
    "pack out.json --type ap_int<9> -o b.ncast",
    *("inspect a.ncast", "send a.ncast", "suggest in.npz -o in.proto --message M --report r.html"),
    f"pack in.npz {SCHEMA} -o m.ncast",
    *("unpack m.ncast -o again.npz", "inspect m.ncast", "send m.ncast"),
    *("nc.load('m.ncast')", "nc.save('b.ncast', nc.load('a.ncast'))"),
    "nc.stack(list(nc.load('a.ncast').values()))",
    "nc.Device('cpu').send(nc.load('a.ncast'))",
]
MESSAGES = [
    f"pack in.jsonl {SCHEMA} -o m.ncast",
    *(f"unpack m.ncast -o {name}" for name in ("back.jsonl", "out.csv")),
    *("inspect m.ncast", "send m.ncast"),
    "pickle.dump(list(nc.RecordFile('m.ncast')), open('m.pickle', 'wb'))",
    "copy_records('m.ncast', 'b.ncast')",
]
TO_ARRAYS = ["unpack m.ncast -o out.npz"]
FROM_CSV = [f"pack out.csv {SCHEMA} -o b.ncast"]
COMPILE = ["compile in.proto --cpp cpp --proto plain", "nc.load_schema('in.proto')"]


@dataclass
class Subject:
    name: str
    usual: int
    write: Callable[[int], None]
    jobs: list[str]


def listed(name: str, field: str, value: Callable[[int], object], more: list[str]) -> Subject:
    return Subject(name, 10_000, one_message(field, value), MESSAGES + more)


SUBJECTS = [
    Subject("rows", 20_000, rows, TABLE),
    Subject("columns", 1_000, columns, TABLE),
    Subject("arrays", 1_000, arrays, ARRAYS),
    Subject("records", 10_000, records, MESSAGES + TO_ARRAYS + FROM_CSV),
    Subject("records with arrays", 5_000, records_with_arrays, MESSAGES + TO_ARRAYS),
    listed("repeated messages", "repeated Row items = 1;", readings, FROM_CSV),
    listed("dense records", "repeated Hit items = 1 [encoding = DENSE];", hits, TO_ARRAYS),
    listed("strings", "repeated string items = 1;", lambda n: ["pascal"] * n, TO_ARRAYS),
    listed(
        "map entries",
        "map<int32, Row> items = 1;",
        lambda count: {str(key): row for key, row in enumerate(readings(count))},
        FROM_CSV,
    ),
    listed(
        "messages in a oneof",
        "oneof kind { List items = 1; int32 none = 2; }",
        lambda count: {"rows": readings(count)},
        FROM_CSV,
    ),
    Subject("fields", 1_000, wide, MESSAGES + TO_ARRAYS + FROM_CSV + COMPILE),
    Subject("array fields", 1_000, array_fields, MESSAGES + TO_ARRAYS + COMPILE),
    Subject("list fields", 500, list_fields, MESSAGES + FROM_CSV),
    Subject("oneofs", 500, optional_fields, MESSAGES + COMPILE),
    Subject("message types", 500, types, MESSAGES[:2] + COMPILE),
    Subject("enum values", 1_000, enum, MESSAGES + FROM_CSV + COMPILE),
]


def copy_records(source: str, target: str) -> None:
    file = nc.RecordFile(source)
    with nc.RecordWriter(target, file.schema, file.type) as writer:
        for record in file:
            writer.write(record)


def contents(path: Path) -> object:
    if path.suffix == ".npz":
        return {name: array.tolist() for name, array in np.load(path).items()}
    with path.open() as file:
        return list(csv.reader(file) if path.suffix == ".csv" else map(json.loads, file))


def check_round_trips() -> None:
    for back in [*Path().glob("back.*"), *Path().glob("again.*")]:
        if contents(back) != contents(back.with_stem("in")):
            sys.exit(f"{back} is not what went in")


def in_child(name: str, work: Callable[[], object]) -> tuple[float, float]:
    """Returns the CPU seconds and the peak MiB. This process stays small, as children inherit."""
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        output = os.open("output.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(output, 1), os.dup2(output, 2)
        try:
            work()
        except BaseException as error:  # noqa: BLE001  (a child must not return)
            print(error, flush=True)
            os._exit(1)
        os._exit(0)
    _, status, usage = os.wait4(child, 0)
    if status != 0:
        sys.exit(f"{name} failed: {Path('output.txt').read_text()[-500:]}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def is_command(job: str) -> bool:
    return job.split()[0].isalpha()


def measure(ncast: str, subject: Subject, count: int) -> Iterable[tuple[float, float]]:
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        os.chdir(folder)
        in_child(subject.name, lambda: subject.write(count))
        for job in subject.jobs:

            def work(job: str = job) -> object:
                if is_command(job):
                    os.execv(ncast, [ncast, *job.split()])
                return eval(job, {"nc": nc, "pickle": pickle, "copy_records": copy_records})

            yield in_child(job, work)
        in_child(subject.name, check_round_trips)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ncast", type=os.path.abspath)
    parser.add_argument("--times", type=float, default=1, help="multiplies every size")
    parser.add_argument("--only", default="", help="run the subjects that have this in their name")
    parser.add_argument("--list", action="store_true", help="print every job, not the worst")
    given = parser.parse_args()
    start, results = time.perf_counter(), []
    for subject in (subject for subject in SUBJECTS if given.only in subject.name):
        usual = round(subject.usual * given.times)
        runs = [list(measure(given.ncast, subject, n)) for n in (TINY, usual, 10 * usual)]
        for job, tiny, small, large in zip(subject.jobs, *runs, strict=True):
            # A child starts with this process's memory, under which a small job's may hide.
            growth = np.subtract(large, tiny) / np.maximum(
                np.subtract(small, tiny), (LEAST_SECONDS, tiny[1])
            )
            label = f"`{'ncast ' * is_command(job)}{job.replace(SCHEMA, '--schema')}`"
            figures = f"{large[0]:.2f}", f"{growth[0]:.1f}", f"{large[1]:.0f}", f"{growth[1]:.1f}"
            results.append((growth.max(), [f"{10 * usual:,} {subject.name}", label, *figures]))
    if not given.list:
        results.sort(key=lambda result: -result[0])
    beyond = sum(growth > MOST_GROWTH for growth, _ in results)
    print(f"Of {len(results)} jobs, {beyond} grow over {MOST_GROWTH} times for ten times the size")
    print(f"(measured, in {time.perf_counter() - start:.0f} s).\n")
    print_table(
        ["Size", "Job", "CPU seconds", "Growth", "Peak MiB", "Growth"],
        [row for _, row in results[: None if given.list else max(beyond, 5)]],
    )


if __name__ == "__main__":
    main()
