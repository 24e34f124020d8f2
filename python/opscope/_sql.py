"""Queries, by DuckDB over Arrow."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from . import _core
from ._extras import needing
from .results import Note, Result

_MODEL_TABLES = ("events", "calls", "work", "args")
_INTEGERS = re.compile("U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER")
_CASTS = {"int": "BIGINT", "float": "DOUBLE", "bool": "BOOLEAN", "text": "VARCHAR"}


def _kind(sql_type: str) -> str:
    if _INTEGERS.fullmatch(sql_type):
        return "int"
    is_float = re.fullmatch(r"FLOAT|DOUBLE|DECIMAL\(.*\)", sql_type)
    return "float" if is_float else "bool" if sql_type == "BOOLEAN" else "text"


def _columns(relation: Any) -> list[tuple[str, str, list[Any]]]:
    kinds = [_kind(str(sql_type)) for sql_type in relation.types]
    rows = relation.project(
        ", ".join(f"#{at + 1}::{_CASTS[kind]}" for at, kind in enumerate(kinds))
    ).fetchall()
    names: list[str] = []
    for name in relation.columns:
        names.append(f"{name}_{len(names)}" if name in names else name)
    return [(name, kinds[at], [row[at] for row in rows]) for at, name in enumerate(names)]


def run_query(query: str, ask: Callable[[str, dict[str, list[str]]], Result]) -> Result:
    """Only the tables that the query reads are made."""
    with needing("duckdb", extra="sql"):
        import duckdb
    analyses = {name.replace("-", "_"): name for name, _, compares, _ in _core.analyses() if not compares}
    # Nothing is fetched behind the user's back.
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        notes: list[Note] = []
        made = set()
        while True:
            try:
                relation = database.sql(query)
                if relation is None:
                    raise _core.TraceError("the query gives no table")
                columns = _columns(relation)
                return Result(_core.report_of("sql", columns, [tuple(note) for note in notes]))
            except duckdb.Error as error:
                missing = re.match(r"Catalog Error: Table with name (\w+) does not exist", str(error))
                name = missing[1].lower() if missing else ""
                if name in made or name not in (*_MODEL_TABLES, *analyses):
                    listed = f"there is no table {name}; there are {', '.join([*_MODEL_TABLES, *analyses])}"
                    raise _core.TraceError(
                        listed if missing else " ".join(str(error).split("\n\n")[0].split())
                    ) from error
            made.add(name)
            result = ask("columns", {"table": [name]}) if name in _MODEL_TABLES else ask(analyses[name], {})
            database.register(name, result.to_arrow(name if name in result.tables else None))
            notes += [note for note in result.notes if note not in notes]
