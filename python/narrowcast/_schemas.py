"""Loads schemas, and reads and writes the records of .ncast files."""

import os
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from types import TracebackType
from typing import Any, Self, overload

from narrowcast._core import Schema, _RecordIndex, _RecordSink
from narrowcast._errors import Error
from narrowcast._files import path_bytes
from narrowcast._types import Encoding, Fields, Overflow, Path


def _folders(include: Iterable[Path] | Path) -> list[str]:
    folders = [include] if isinstance(include, str | os.PathLike) else include
    return [os.fsdecode(path_bytes(folder)) for folder in folders]


def load_schema(path: Path, include: Iterable[Path] | Path = ()) -> Schema:
    """Reads a .proto file in the short or the plain form. `include` has the imports' folders."""
    return Schema._load(path_bytes(path), _folders(include))


def parse_schema(text: str, include: Iterable[Path] | Path = ()) -> Schema:
    """The same for a schema's text."""
    return Schema._parse(text, _folders(include))


class RecordFile(Sequence[dict[str, Any]]):
    """The records of a mapped .ncast file, each decoded when it is asked for.

    `schema` stands in for the file's own. `recover` reads the complete records of a file that was
    cut off, and warns. `packed`, `defaults` and `array_names` are as in Schema.decode.
    """

    def __init__(
        self,
        path: Path,
        schema: Schema | None = None,
        *,
        recover: bool = False,
        packed: bool = False,
        defaults: bool = False,
        array_names: bool = False,
    ) -> None:
        self._index = _RecordIndex(path_bytes(path), recover)
        self._options = (packed, defaults, array_names)
        self.schema = self._index.schema() if schema is None else schema
        self.type = self._index.type
        if self._index.fault is not None:
            warnings.warn(self._index.fault, RuntimeWarning, stacklevel=2)

    def __len__(self) -> int:
        return len(self._index)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        decode, schema, (packed, defaults, names) = self._index.decode, self.schema, self._options
        return (decode(index, schema, packed, defaults, names) for index in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, index: slice) -> list[dict[str, Any]]: ...
    def __getitem__(self, index: int | slice) -> dict[str, Any] | list[dict[str, Any]]:
        try:
            chosen = range(len(self))[index]
        except IndexError:
            raise IndexError(f"there is no record {index} among {len(self)}") from None
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        return self._index.decode(chosen, self.schema, *self._options)


class RecordWriter:
    """Writes messages of one type to a .ncast file, which appears whole when it is closed.

    If `live`, each record reaches the file or pipe as it is written, and a recording that is there
    already is continued. An exception that leaves the `with` block discards any other file.
    """

    def __init__(self, path: Path, schema: Schema, type: str, *, live: bool = False) -> None:
        self._sink: _RecordSink | None = None
        self._lock = threading.Lock()
        self._schema = schema
        self._type = type
        self._live = live
        self._sink = _RecordSink(path_bytes(path), schema, type, live)

    def write(
        self,
        fields: Fields,
        *,
        overflow: Overflow | None = None,
        encoding: Encoding | None = None,
        max_error: float | None = None,
    ) -> None:
        message = self._schema.encode(
            self._type, fields, overflow=overflow, encoding=encoding, max_error=max_error
        )
        with self._lock:
            if self._sink is None:
                raise Error("the file is closed")
            self._sink.add(message)

    def close(self) -> None:
        with self._lock:
            sink, self._sink = self._sink, None
        if sink is not None:
            sink.finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is not None and not self._live:
            self._sink = None
        self.close()

    def __del__(self) -> None:
        if self._sink is not None and not self._live:
            warnings.warn("a RecordWriter was never closed, so it wrote no file", stacklevel=1)
