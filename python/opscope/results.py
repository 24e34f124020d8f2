"""What an analysis returns: tables, and notes on what was repaired or is doubtful."""

from __future__ import annotations

import array
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core
from ._extras import needing

if TYPE_CHECKING:
    import pandas
    import pyarrow

_NULL = -(2**63)


class Note(NamedTuple):
    code: str
    count: int  # type: ignore[assignment]  # The name that the JSON output has; it hides tuple.count.
    message: str


class Table:
    """Rows with the columns of `--format json`: times in integer nanoseconds. Iterating gives dicts."""

    def __init__(self, table: _core.Table) -> None:
        self._table = table
        self._types = dict(table.columns())

    @property
    def name(self) -> str:
        return self._table.name

    @property
    def columns(self) -> list[str]:
        return list(self._types)

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        return f"<Table {self.name}: {len(self):,} rows of {', '.join(self.columns)}>"

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (
            dict(zip(self._types, row, strict=True)) for row in zip(*self.to_dict().values(), strict=True)
        )

    def to_dict(self) -> dict[str, list[Any]]:
        """A list per column."""
        texts = self._table.texts()
        columns: dict[str, list[Any]] = {}
        for key, kind in self._types.items():
            cells = memoryview(self._table.cells(key))
            values: Any = cells.cast("d" if kind == "float" else "q")
            if kind in ("text", "bool"):
                values = (
                    None if cell == _NULL else texts[cell] if kind == "text" else bool(cell)
                    for cell in values
                )
            columns[key] = [
                None if cell == _NULL else value for cell, value in zip(cells.cast("q"), values, strict=True)
            ]
        return columns

    def to_pandas(self) -> pandas.DataFrame:
        with needing("pandas", extra="pandas"):
            import numpy
            import pandas
        texts = pandas.Series(self._table.texts(), dtype=str).array
        columns = {}
        for key, kind in self._types.items():
            cells: Any = numpy.frombuffer(self._table.cells(key), numpy.int64)
            missing = cells == _NULL
            if kind == "text":
                cells = texts.take(numpy.where(missing, -1, cells), allow_fill=True)
            elif kind == "float":
                cells = numpy.where(missing, numpy.nan, cells.view(numpy.float64))
            elif kind == "bool":
                cells = pandas.arrays.BooleanArray(cells > 0, missing) if missing.any() else cells > 0
            elif missing.any():
                cells = pandas.arrays.IntegerArray(cells, missing)
            columns[key] = cells
        return pandas.DataFrame(columns, copy=False)

    def to_arrow(self) -> pyarrow.Table:
        with needing("pyarrow", extra="arrow"):
            import pyarrow as arrow
            from pyarrow import compute

        # Arrow imports pandas when it is first given a Python value, which takes longer than most queries.
        def of(kind: Any, length: int, *buffers: Any) -> Any:
            return arrow.Array.from_buffers(kind, length, [None, *map(arrow.py_buffer, buffers)])

        offsets, joined = self._table.joined_texts()
        texts = of(arrow.large_string(), len(offsets) // 8 - 1, offsets, joined)
        null = of(arrow.int64(), 1, array.array("q", [_NULL]))[0]
        columns = []
        for key, kind in self._types.items():
            cells = of(arrow.int64(), len(self), self._table.cells(key))
            cells = compute.if_else(compute.equal(cells, null), arrow.NA, cells)
            if kind == "text":
                cells = texts.take(cells)
            elif kind != "int":
                cells = cells.view(arrow.float64()) if kind == "float" else cells.cast(arrow.bool_())
            columns.append(cells)
        return arrow.Table.from_arrays(columns, self.columns)


class Result:
    """An analysis's tables and notes. It prints as the command line does.

    It acts as its first table, or a summary as its `ops`. Index it by name for another.
    """

    def __init__(self, report: _core.Report) -> None:
        self._report = report
        self.tables = {table.name: Table(table) for table in map(report.table, range(len(report)))}
        self.notes = [Note(*note) for note in report.notes()]
        #: What the command would exit with. Only `check` gives anything but 0.
        self.status = report.status
        self._main = report.main_table or next(iter(self.tables))

    def __getitem__(self, name: str) -> Table:
        if name not in self.tables:
            raise KeyError(f"there is no table {name!r}; there are {', '.join(self.tables)}")
        return self.tables[name]

    @property
    def columns(self) -> list[str]:
        return self[self._main].columns

    def __len__(self) -> int:
        return len(self[self._main])

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self[self._main])

    def to_dict(self, table: str | None = None) -> dict[str, list[Any]]:
        return self[table or self._main].to_dict()

    def to_pandas(self, table: str | None = None) -> pandas.DataFrame:
        return self[table or self._main].to_pandas()

    def to_arrow(self, table: str | None = None) -> pyarrow.Table:
        return self[table or self._main].to_arrow()

    def __repr__(self) -> str:
        return self._report.terminal().rstrip("\n")

    def _repr_html_(self) -> str:
        return self._report.html()
