"""What the native program cannot do alone: SQL, URLs and clusters.

It has checked the command line, and passes the verb and then each option's name and value.
"""

from __future__ import annotations

import contextlib
import sys
from collections import defaultdict
from typing import Any

from . import _core
from ._extras import needing
from .trace import Trace, load

_BAD_INPUT = 2


def _connect(address: str) -> Any:
    with needing("distributed", extra="cluster"):
        from distributed import Client
    return Client(address, timeout=10, set_as_default=False)


def _run(verb: str, arguments: dict[str, list[str]]) -> int:
    def take(name: str) -> str:
        return "".join(arguments.pop(name, []))

    if verb == "convert":
        paths, output, format_name, weight = (
            arguments.pop("path"),
            take("output"),
            take("format"),
            take("weight"),
        )
        trace = load(paths)
        with trace._files.opened() as sources:
            job = sources.hold(arguments)
        job.write(output, format_name, weight)
        for note in Trace(job).notes:
            print(f"opscope: {_core.printable(note.message)}", file=sys.stderr)
        return 0
    format_name, table, top, cluster, query = map(take, ("format", "table", "top", "cluster", "query"))
    capture = take("capture") or None
    with _connect(cluster) if cluster else contextlib.nullcontext() as client:
        base, *others = (
            load(paths, client=client, capture=capture)
            for name in ("path", "new")
            if (paths := arguments.pop(name, []))
        )
        result = base._query(query, arguments) if verb == "sql" else base._ask(verb, arguments, *others)
    result._report.show(format_name, table, int(top) if top else None)
    return result.status


def main() -> int:
    if len(sys.argv) < 4 or len(sys.argv) % 2:
        print("opscope-python is run by opscope. See: opscope --help", file=sys.stderr)
        return _BAD_INPUT
    arguments = defaultdict(list)
    for name, value in zip(sys.argv[2::2], sys.argv[3::2], strict=True):
        arguments[name].append(value)
    try:
        return _run(sys.argv[1], dict(arguments))
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # Each back end has its own, and status 1 would mean a regression.
        message = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        print(f"opscope: {_core.printable(message or type(error).__name__)}", file=sys.stderr)
        return _BAD_INPUT
