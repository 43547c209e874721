"""The schema that the tests of messages share."""

from pathlib import Path

import numpy as np

import narrowcast as nc

PATH = Path(__file__).with_name("every_kind.proto")
SCHEMA = nc.load_schema(PATH)


def plain(value):
    """With lists for arrays, so that == compares all of it."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def hits(count):
    random = np.random.default_rng(count)
    records = np.zeros(
        count, [("energy", ">i4"), ("place", [("x", "i1"), ("y", "f4")]), ("is_real", "?")]
    )
    records["energy"] = random.integers(0, 2048, count)
    records["place"]["x"] = random.integers(-32, 32, count)
    records["place"]["y"] = random.integers(-99, 99, count) / 4
    records["is_real"] = random.integers(0, 2, count)
    return records
