"""Messages from Python, beside Python's own protobuf. One thread; every answer is checked first.

The peer gets ordinary packed varints, and for each step the quickest of its ways.
"""

import argparse
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from google.protobuf import __version__ as protobuf_version
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.internal import api_implementation

import narrowcast as nc

ORDINARY = """
syntax = "proto3";
message Numbers { repeated sint32 values = 1; }
message Place { double north = 1; double east = 2; }
message Reading { uint64 time = 1; uint32 sensor = 2; float level = 3; string unit = 4; }
message Report { string name = 1; Place place = 2; repeated Reading readings = 3; }
message Labels { repeated string tags = 1; map<string, int32> counts = 2; }
"""
# Twenty single fields and four lists.
WIDE = "".join(f"{'repeated' if n > 20 else ''} int32 f{n} = {n};" for n in range(1, 25))
ORDINARY += f"message Wide {{ {WIDE} }}"
NARROW = (
    'syntax = "proto3"; message Numbers { repeated ap_int<12> values = 1 [encoding = VARINT]; }'
)
TARGET = 30

Work = Callable[[], object]


def stock_class(schema: nc.Schema, name: str) -> Any:
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(schema.descriptors).file:
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def best_times(works: list[Work], calls: int, rounds: int) -> list[float]:
    """In CPU time, and in turns, so that a busy machine costs each of them alike."""
    timers = [timeit.Timer(work, timer=time.thread_time) for work in works]
    turns = [[timer.timeit(calls) / calls for timer in timers] for _ in range(rounds)]
    return [min(times) for times in zip(*turns, strict=True)]


def time_peer(values: Any, schema: nc.Schema, rounds: int) -> tuple[float, float]:
    numbers = stock_class(schema, "Numbers")
    data = schema.encode("Numbers", {"values": values})
    encoders: list[Work] = [
        lambda: numbers(values=values.tolist()).SerializeToString(),
        lambda: numbers(values=memoryview(values)).SerializeToString(),
        lambda: numbers(values=values).SerializeToString(),
    ]

    def decode() -> Any:
        return np.asarray(numbers.FromString(data).values, np.int32)

    assert all(encode() == data for encode in encoders) and (decode() == values).all()
    return min(best_times(encoders, 1, rounds)), best_times([decode], 1, 4 * rounds)[0]


def time_ours(values: Any, schema: nc.Schema, reuse: bool, rounds: int) -> list[float]:
    fields = {"values": values}
    data = schema.encode("Numbers", fields)
    buffer = bytearray(len(data))
    out = {"values": np.empty_like(values)} if reuse else None

    def encode() -> object:
        if reuse:
            return schema.encode_into("Numbers", fields, buffer, threads=1)
        return schema.encode("Numbers", fields, threads=1)

    def decode() -> Any:
        return schema.decode("Numbers", data, out=out, threads=1)["values"]

    assert encode() == (len(data) if reuse else data) and (not reuse or buffer == data)
    assert (decode() == values).all()
    return best_times([encode, decode], 1, 8 * rounds)


def long_arrays(count: int) -> None:
    # Of one and two bytes each, in no order that a branch predictor could learn.
    values = np.random.default_rng(0).normal(0, 100, count).astype(np.int32)
    rounds = 5 if count < 10_000_000 else 1
    ordinary = nc.parse_schema(ORDINARY)
    peer = time_peer(values, ordinary, rounds)
    print(f"\n{count} int32 values as varints, in ms; the target is {TARGET}x there and back")
    print(f"{'':26}{'encode':>9}{'':8}{'decode':>9}{'':8}{'both':>7}")
    print(f"{'protobuf':26}{peer[0] * 1e3:9.2f}{'':8}{peer[1] * 1e3:9.2f}")
    for name, schema in ("sint32", ordinary), ("ap_int<12>", nc.parse_schema(NARROW)):
        for reuse in True, False:
            ours = time_ours(values, schema, reuse, rounds)
            steps = "".join(f"{a * 1e3:9.2f}{b / a:7.1f}x" for a, b in zip(ours, peer, strict=True))
            label = f"{name}, {'reused' if reuse else 'allocating'}"
            print(f"{label:26}{steps}{sum(peer) / sum(ours):6.1f}x")


def read_reading(m: Any) -> dict[str, Any]:
    return {"time": m.time, "sensor": m.sensor, "level": m.level, "unit": m.unit}


def read_report(m: Any) -> dict[str, Any]:
    place = m.place
    return {
        "name": m.name,
        "place": {"north": place.north, "east": place.east},
        "readings": [read_reading(each) for each in m.readings],
    }


def small_message(
    label: str, name: str, fields: dict[str, Any], read: Callable[[Any], dict[str, Any]]
) -> None:
    schema = nc.parse_schema(ORDINARY)
    stock = stock_class(schema, name)
    data = stock(**fields).SerializeToString()
    assert stock.FromString(schema.encode(name, fields)) == stock(**fields)
    decoded = schema.decode(name, data)
    np.testing.assert_equal({key: decoded[key] for key in fields}, read(stock.FromString(data)))
    works: list[Work] = [
        lambda: schema.encode(name, fields),
        lambda: stock(**fields).SerializeToString(),
        lambda: schema.decode(name, data),
        lambda: read(stock.FromString(data)),
        lambda: stock.FromString(data),
    ]
    print(f"{label:26}" + "".join(f"{t * 1e9:10.0f}" for t in best_times(works, 200, 30)))


def small_messages() -> None:
    print("\nSmall messages from and to a dict, in ns; the last column reads no field")
    titles = "encode", "protobuf", "decode", "protobuf", "parse"
    print(f"{'':26}" + "".join(f"{title:>10}" for title in titles))
    reading = {"time": 1_700_000_000_000, "sensor": 17, "level": 0.75, "unit": "kPa"}
    report = {"name": "ridge", "place": {"north": 36.5, "east": -84.25}, "readings": [reading] * 8}
    small_message("4 single fields", "Reading", reading, read_reading)
    small_message("nested, 35 fields", "Report", report, read_report)
    small_message("1 field of 24", "Wide", {"f1": 5}, lambda m: {"f1": m.f1})
    words = [f"word {number}" for number in range(16)]
    labels = {"tags": words, "counts": dict.fromkeys(words, 1)}
    small_message(
        "16 strings, a map of 16",
        "Labels",
        labels,
        lambda m: {"tags": list(m.tags), "counts": dict(m.counts)},
    )
    lists = {"a list of 16": [*range(16)], "a list of 256": [*range(256)]}
    for label, values in (lists | {"an array of 16": np.arange(16)}).items():
        small_message(
            label, "Numbers", {"values": values}, lambda m: {"values": np.asarray(m.values)}
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[1 << 20, 1 << 26])
    counts = parser.parse_args().counts
    print(f"protobuf {protobuf_version} ({api_implementation.Type()}), measured")
    for count in counts:
        long_arrays(count)
    small_messages()


if __name__ == "__main__":
    main()
