"""Named arrays in .ncast files."""

import os
from collections.abc import Mapping

from narrowcast import _core
from narrowcast._core import PackedArray
from narrowcast._errors import Error


def save(path: str | os.PathLike[str], arrays: Mapping[str, PackedArray]) -> None:
    """Writes the arrays to a .ncast file, which appears whole or not at all."""
    try:
        _core._save(path_bytes(path), dict(arrays))
    except Error:
        os.stat(os.path.dirname(os.path.realpath(path)))  # for Python's own FileNotFoundError
        raise


def load(path: str | os.PathLike[str]) -> dict[str, PackedArray]:
    """Maps a .ncast file. An array's data is read and verified when it is first used."""
    os.stat(path)
    return _core._load(path_bytes(path))


def path_bytes(path: str | os.PathLike[str]) -> bytes:
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError("embedded null byte")
    return b"./-" if name == b"-" else name  # to the library, "-" is a standard stream
