"""Where a job's traces are, and what reads them."""

from __future__ import annotations

import contextlib
from typing import NamedTuple, Protocol

from . import _core
from ._arguments import Arguments


class Files(Protocol):
    def reduce(self, analysis: str, arguments: Arguments) -> list[_core.Part]: ...

    def opened(self) -> contextlib.AbstractContextManager[_core.Sources]:
        """All of them, on this machine."""

    def with_captures(self, captures: Files) -> Files: ...


class LocalFiles(NamedTuple):
    sources: _core.Sources
    #: Where they were read from, if they are as they were there.
    paths: tuple[str, ...] = ()

    def reduce(self, analysis: str, arguments: Arguments) -> list[_core.Part]:
        return _core.Question(analysis, arguments).reduce(self.sources, True)

    def opened(self) -> contextlib.AbstractContextManager[_core.Sources]:
        return contextlib.nullcontext(self.sources)

    def with_captures(self, captures: Files) -> Files:
        with captures.opened() as sources:
            return LocalFiles(self.sources.with_captures(sources))
