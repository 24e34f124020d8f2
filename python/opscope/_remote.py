"""Traces at URLs, and traces that a Dask cluster reads."""

from __future__ import annotations

import contextlib
import dataclasses
import errno
import functools
import os
import re
import tempfile
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from . import _core
from ._arguments import Arguments
from ._extras import needing
from ._files import Files

_WEB = ("http://", "https://")


class _File(NamedTuple):
    filesystem: Any
    path: str
    name: str
    #: It was found in a folder, and need not be a trace.
    is_optional: bool

    def fetch(self, target: str) -> tuple[str, str, bool]:
        if getattr(self.filesystem, "local_file", False):
            return self.path, self.name, self.is_optional
        self.filesystem.get_file(self.path, target)
        return target, self.name, self.is_optional


def _matches(filesystem: Any, pattern: str) -> list[str]:
    """As a shell has it: `*` stays within a folder, and fits no leading dot."""
    pattern = re.sub(r"\*+", "*", pattern)

    def is_hidden(path: str) -> bool:
        names = zip(path.split("/"), pattern.split("/"), strict=False)
        return any(name.startswith(".") and not wanted.startswith(".") for name, wanted in names)

    return sorted(path for path in filesystem.glob(pattern) if not is_hidden(path))


def _list(url: str, storage_options: dict[str, Any]) -> Iterator[_File]:
    """By the rules of `list_files` in src/formats/read_job.cpp. A test holds the two together."""
    with needing("fsspec", extra="remote"):
        import fsspec
    with needing(f"fsspec's back end for {url.partition('://')[0]}", extra="remote"):
        filesystem, path = fsspec.core.url_to_fs(url, **storage_options)
    # In a web address, a question mark is no pattern, and only fetching tells whether a file is there.
    is_web = url.startswith(_WEB)
    is_file_or_folder = "*" not in path.partition("?")[0] if is_web else filesystem.exists(path)
    matches = [path] if is_file_or_folder else _matches(filesystem, path)
    if not matches:
        raise FileNotFoundError(
            errno.ENOENT, f"{_without_secrets(url)} cannot be opened: No such file or directory"
        )
    for match in matches:
        is_folder = match.endswith("/") if is_web else filesystem.isdir(match)
        for found in sorted(filesystem.find(match)) if is_folder else [match]:
            if "/." not in found[len(match.rstrip("/")) :]:
                name = filesystem.unstrip_protocol(found) if "://" in url else found
                yield _File(filesystem, found, _without_secrets(name), is_folder)


def _without_secrets(url: str) -> str:
    """Names go into reports, and a signed address is a password."""
    if not url.startswith(_WEB):
        return url
    scheme, _, rest = url.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def _fault(file: _File, error: Exception) -> str:
    # The error's own text may repeat the address.
    status = getattr(error, "status", None)
    return f"{file.name} cannot be fetched: {type(error).__name__}{f' ({status})' if status else ''}"


@dataclasses.dataclass(frozen=True)
class _Captures:
    """Each task on a worker gets a copy, and the copies are equal."""

    files: Files = dataclasses.field(compare=False)
    identity: uuid.UUID = dataclasses.field(default_factory=uuid.uuid4)


_reading_captures = threading.Lock()


@functools.lru_cache(maxsize=1)
def _read_captures(captures: _Captures) -> _core.Sources:
    """Once in each process, for all its ranks."""
    with captures.files.opened() as sources:
        return sources.hold({}).sources()


def _open_fetched(fetched: list[tuple[str, str, bool]], captures: _Captures | None) -> _core.Sources:
    sources = _core.open_fetched(fetched)
    if captures is None:
        return sources
    with _reading_captures:
        held = _read_captures(captures)
    return sources.with_captures(held)


def _reduce_file(
    file: _File, analysis: str, arguments: Arguments, is_whole_job: bool, captures: _Captures | None
) -> _core.Part:
    """Runs on a thread here, or on a worker."""
    with tempfile.TemporaryDirectory(prefix="opscope-") as folder:
        try:
            fetched = file.fetch(os.path.join(folder, "trace"))
        except Exception as error:  # Each back end has its own.
            return _core.unreadable(file.name, _fault(file, error))
        sources = _open_fetched([fetched], captures)
        return _core.Question(analysis, arguments).reduce(sources, is_whole_job)[0]


class RemoteFiles(NamedTuple):
    """Files at URLs, or that a Dask cluster reads. Each question fetches them anew."""

    files: list[_File]
    client: Any
    captures: _Captures | None = None

    @classmethod
    def at(cls, urls: list[str], client: Any, storage_options: dict[str, Any]) -> RemoteFiles:
        files = [file for url in urls for file in _list(url, storage_options)]
        if not files:
            raise _core.TraceError(f"{_without_secrets(urls[0])} holds no trace")
        return cls(files, client)

    def reduce(self, analysis: str, arguments: Arguments) -> list[_core.Part]:
        task = functools.partial(
            _reduce_file,
            analysis=analysis,
            arguments=arguments,
            is_whole_job=len(self.files) == 1,
            captures=self.captures,
        )
        if self.client is None:
            with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
                return list(threads.map(task, self.files))
        from distributed import KilledWorker

        # A file is no argument of its task, so that Dask looks for nothing inside it.
        futures = [self.client.submit(functools.partial(task, file), pure=False) for file in self.files]
        lost = {
            at: _core.unreadable(file.name, f"{file.name} ended every worker that read it")
            for at, (file, future) in enumerate(zip(self.files, futures, strict=True))
            if isinstance(future.exception(), KilledWorker)
        }
        parts = iter(self.client.gather([future for at, future in enumerate(futures) if at not in lost]))
        return [lost[at] if at in lost else next(parts) for at in range(len(futures))]

    @contextlib.contextmanager
    def opened(self) -> Iterator[_core.Sources]:
        with tempfile.TemporaryDirectory(prefix="opscope-") as folder:
            fetched = []
            for at, file in enumerate(self.files):
                try:
                    fetched.append(file.fetch(os.path.join(folder, str(at))))
                except Exception as error:  # Each back end has its own.
                    raise _core.TraceError(_fault(file, error)) from error
            yield _open_fetched(fetched, self.captures)

    def with_captures(self, captures: Files) -> Files:
        # A worker can be sent the list of files, but not the client.
        sendable = captures._replace(client=None) if isinstance(captures, RemoteFiles) else captures
        return self._replace(captures=_Captures(sendable))
