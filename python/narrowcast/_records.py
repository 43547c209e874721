"""Dense records, to and from NumPy's structured arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from narrowcast._core import PackedArray, _pack_columns, _unpack_columns
from narrowcast._types import Array, ArrayLike, Overflow


def columns_of(source: Any, prefix: str = "") -> dict[str, Any]:
    """A view of each member of a structured array, a mapping or a data frame, as "place.x"."""
    names = _member_names(source)
    if names is None:
        raise TypeError(
            f"records need a structured array or a dict of columns, not {type(source).__name__}"
        )
    columns = {}
    for name in names:
        column = source[name]
        if _member_names(column) is None:
            columns[f"{prefix}{name}"] = column
        else:
            columns.update(columns_of(column, f"{prefix}{name}."))
    return columns


def structured(columns: dict[str, Array]) -> Array:
    shape = next(iter(columns.values())).shape
    records = np.empty(shape, [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        records[name] = column
    return records


def _member_names(source: Any) -> list[Any] | None:
    if hasattr(source, "dtype"):
        names = getattr(source.dtype, "names", None)
        return None if names is None else list(names)
    return list(source.keys()) if hasattr(source, "keys") else None


@dataclass(frozen=True, repr=False)
class PackedRecords:
    """Records that each take the sum of their members' widths, the first member lowest."""

    __module__ = "narrowcast"

    types: dict[str, str]
    bits: PackedArray  # ap_uint<1>, with a last axis of a record's width

    @property
    def shape(self) -> tuple[int, ...]:
        return self.bits.shape[:-1]

    @property
    def width(self) -> int:
        return self.bits.shape[-1]

    @property
    def nbytes(self) -> int:
        return self.bits.nbytes

    def __len__(self) -> int:
        return self.shape[0]

    def __bytes__(self) -> bytes:
        return bytes(self.bits)

    def __repr__(self) -> str:
        return f"<narrowcast.PackedRecords of {self.types}, shape {self.shape}>"

    def columns(self, *names: str, threads: int | None = None) -> dict[str, Array]:
        """An array for each of these members, or of all."""
        wanted = dict.fromkeys(names or self.types)
        return _unpack_columns(self.types, self.bits, wanted, None, threads)

    def unpack(
        self, out: Any = None, *, overflow: Overflow | None = None, threads: int | None = None
    ) -> Any:
        """A structured array. `out` is one, or a dict of columns, with some of the members."""
        if out is not None:
            _unpack_columns(self.types, self.bits, columns_of(out), overflow, threads)
            return out
        return structured(self.columns(threads=threads))


def pack_records(
    records: Array | Mapping[str, ArrayLike],
    types: Mapping[str, str],
    *,
    overflow: Overflow | None = None,
    max_error: float | None = None,
    threads: int | None = None,
) -> PackedRecords:
    """Packs a structured array or columns. `types` has each member's type, lowest first."""
    types = dict(types)
    bits = _pack_columns(types, columns_of(records), overflow, max_error, threads)
    return PackedRecords(types, bits)
