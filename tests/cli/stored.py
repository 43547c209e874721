"""The files that version 1 wrote, and the values that went into them.

Every later version must read them, so neither they nor expected.json are ever written anew.
"""

import json
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).resolve().parent / "version1"
_EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())


def _array(dtype, shape, values):
    if np.dtype(dtype).kind == "c":
        return np.array(values, "f8").reshape(shape).view("c16")[..., 0].astype(dtype)
    return np.array([float(v) if isinstance(v, str) else v for v in values], dtype).reshape(shape)


ARRAY_FILES = {
    file: {name: _array(**array) for name, array in entry["arrays"].items()}
    for file, entry in _EXPECTED.items()
    if "arrays" in entry
}
RECORD_FILES = {file: entry for file, entry in _EXPECTED.items() if "records" in entry}
