"""The package reads what version 1 wrote."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import narrowcast as nc

STORED = runpy.run_path(Path(__file__).parents[1] / "cli" / "stored.py")
FOLDER, ARRAY_FILES, RECORD_FILES = (STORED[k] for k in ["FOLDER", "ARRAY_FILES", "RECORD_FILES"])


def as_json(value):
    """Without the fields that are zero or empty, which Python gives and JSON may leave out."""
    if isinstance(value, np.void):
        nested = {}
        for name in value.dtype.names:
            outer, _, inner = name.rpartition(".")
            (nested.setdefault(outer, {}) if outer else nested)[inner] = value[name].item()
        return as_json(nested)
    if isinstance(value, dict):
        fields = {name: as_json(field) for name, field in value.items()}
        return {name: field for name, field in fields.items() if field}
    if isinstance(value, np.ndarray) and not value.dtype.names:
        return value.tolist()
    if isinstance(value, list | np.ndarray):
        return [as_json(item) for item in value]
    return value


@pytest.mark.parametrize("file", ARRAY_FILES)
def test_named_arrays(file):
    loaded = nc.load(FOLDER / file)
    assert list(loaded) == list(ARRAY_FILES[file])
    for name, array in ARRAY_FILES[file].items():
        np.testing.assert_array_equal(loaded[name].unpack(), array, name, strict=True)


@pytest.mark.parametrize("file", RECORD_FILES)
def test_records(file):
    entry = RECORD_FILES[file]
    if "schema" in entry:
        schema = nc.load_schema(FOLDER / entry["schema"])
        found = [schema.decode(entry["message"], (FOLDER / file).read_bytes())]
    elif entry.get("is_cut"):
        with pytest.warns(RuntimeWarning, match="cut off"):
            found = list(nc.RecordFile(FOLDER / file, recover=True))
    else:
        found = list(nc.RecordFile(FOLDER / file))
    assert as_json(found) == as_json(entry["records"])
