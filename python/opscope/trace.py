"""Loading a trace, and what can be asked of it."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from . import _core
from ._arguments import FILTERS, Arguments, Duration, as_arguments
from ._files import Files, LocalFiles
from ._questions import Questions
from .results import Note, Result

if TYPE_CHECKING:
    from ._view import View
    from .averages import EventList

Path: TypeAlias = str | os.PathLike[str]


class Trace(Questions):
    """One process's trace, or a job's ranks. Each analysis of the command line is a method."""

    def __init__(self, source: _core.Job | Callable[[], _core.Job] | Files) -> None:
        self._source = source

    @functools.cached_property
    def _job(self) -> _core.Job:
        """All ranks, in memory. A recording is linked, or read back, only when it is asked about."""
        if isinstance(self._source, _core.Job):
            return self._source
        if callable(self._source):
            return self._source()
        with self._source.opened() as sources:
            return sources.hold({})

    @functools.cached_property
    def _files(self) -> Files:
        if isinstance(self._source, _core.Job) or callable(self._source):
            return LocalFiles(self._job.sources())
        return self._source

    def _ask(self, analysis: str, arguments: Arguments, new: Trace | None = None) -> Result:
        question = _core.Question(analysis, arguments)
        parts = self._files.reduce(analysis, arguments)
        return Result(question.finish(parts, [] if new is None else new._files.reduce(analysis, arguments)))

    def _answer(self, analysis: str, arguments: Arguments, new: object, capture: object) -> Result:
        return load(self, capture=capture)._ask(
            analysis, arguments, None if new is None else load(new, capture=capture)
        )

    @functools.cached_property
    def _listing(self) -> Result:
        return self._ask("columns", {})

    @property
    def ranks(self) -> list[int]:
        return sorted({row["rank"] for row in self._listing})

    @property
    def notes(self) -> list[Note]:
        """All that was repaired, skipped or is doubtful."""
        return self._listing.notes

    def __repr__(self) -> str:
        files = list(self._listing)
        what = _core.printable(files[0]["source"]) if len(files) == 1 else f"{len(files)} files"
        return f"<Trace of {what}: {sum(file['events'] for file in files):,} events>"

    def _repr_html_(self) -> str:
        return self._ask("summary", {})._repr_html_()

    def key_averages(self, group_by_input_shape: bool = False, group_by_stack_n: int = 0) -> EventList:
        """The rows of `torch.profiler`'s table."""
        from .averages import averages_of

        return averages_of(self._job, group_by_input_shape, group_by_stack_n)

    def events(self) -> EventList:
        """Every call and piece of device work, as `torch.profiler` lists them."""
        from .averages import events_of

        return events_of(self._job)

    def view(self, *, port: int = 0, height: int = 720, browser: bool | None = None) -> View:
        """Serves the browser view. A notebook shows it, `height` pixels high; elsewhere a browser opens."""
        from ._view import View

        paths = self._files.paths if isinstance(self._files, LocalFiles) else ()
        is_on_disk = paths and all(map(os.path.exists, paths))
        return View(paths if is_on_disk else self._save_each, port, height, browser)

    def _save_each(self, folder: str) -> None:
        whole = Trace(self._job)
        for row in whole._listing:
            rank, window = row["rank"], row.get("window", 0)
            whole.select(rank=rank, window=window).save(f"{folder}/rank{rank}.window{window}.opscope")

    def sql(self, query: str, **filters: object) -> Result:
        """Runs DuckDB's SQL over `events`, `calls`, `work`, `args`, and tables like `kernels`."""
        return self._query(query, as_arguments("sql", FILTERS, filters))

    def _query(self, query: str, filters: Arguments) -> Result:
        from ._sql import run_query

        return run_query(query, lambda analysis, arguments: self._ask(analysis, filters | arguments))

    def select(
        self,
        *,
        rank: int | Sequence[int] | None = None,
        window: int | None = None,
        step: int | tuple[int, int] | None = None,
        start: Duration | None = None,
        end: Duration | None = None,
    ) -> Trace:
        """Some ranks, cut to a step, to steps from first to last, or to a time window.

        Times count from the trace's start, in seconds or as text like `"250ms"`.
        """
        cuts = {"rank": rank, "window": window, "step": step, "start": start, "end": end}
        with self._files.opened() as sources:
            return Trace(sources.hold(as_arguments("select", FILTERS, cuts)))

    def save(
        self,
        path: Path,
        *,
        format: Literal["chrome", "perfetto", "opscope", "folded", "speedscope"] | None = None,
        weight: Literal["cpu", "device"] | None = None,
    ) -> None:
        """Writes the format that the extension names: `.opscope`, `.json`, `.pftrace`, `.folded` or
        `.speedscope.json`. A final `.gz` or `.zst` compresses it. `weight` is for the last two formats.
        Several ranks become one trace, on one clock."""
        self._job.write(path, format or "", weight or "")

    def export_chrome_trace(self, path: Path) -> None:
        """Writes Chrome JSON, whatever the extension. A final `.gz` or `.zst` compresses it."""
        self.save(path, format="chrome")


def _open(source: object, client: Any, storage_options: dict[str, Any]) -> Trace:
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source, Iterable):
        paths = [os.fspath(path) for path in source]
        if not paths:
            raise _core.TraceError("the list of paths is empty")
        if client is None and not any("://" in path for path in paths):
            return Trace(LocalFiles(_core.open(paths), tuple(map(os.path.abspath, paths))))
        from ._remote import RemoteFiles

        return Trace(RemoteFiles.at(paths, client, storage_options))
    if isinstance(source, Trace):
        return source
    if isinstance(getattr(type(source), "trace", None), property):
        return load(source.trace)  # type: ignore[attr-defined]
    from ._torch_results import job_of

    return Trace(job_of(source))


def load(
    source: object,
    *,
    client: Any = None,
    storage_options: dict[str, Any] | None = None,
    capture: object = None,
) -> Trace:
    """Reads a file, a folder or pattern of ranks, a URL, a list of those, or a finished profiler.

    With a Dask `client`, its workers read the ranks. `storage_options` go to fsspec. `capture` is a recording
    of graphs' capture, which gives their replays operators and shapes.

    Raises `OSError` if a file cannot be opened, and `TraceError` if there is no readable trace.
    """
    trace = _open(source, client, storage_options or {})
    if capture is None:
        return trace
    captures = _open(capture, getattr(trace._files, "client", None), storage_options or {})._files
    return Trace(trace._files.with_captures(captures))
