"""Writes traces while the program goes on."""

import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor


class BackgroundWriter:
    """One write at a time, in order. One that fails gives a warning."""

    def __init__(self) -> None:
        self._thread: ThreadPoolExecutor | None = None
        self._writes: list[Future[None]] = []

    def submit(self, write: Callable[[], None]) -> None:
        self._report_failures()
        # Each trace that waits is held in memory, so a slow disk must slow the recording down.
        for earlier in self._writes[:-1]:
            earlier.exception()
        self._thread = self._thread or ThreadPoolExecutor(1, "opscope-writer")
        self._writes.append(self._thread.submit(write))

    def finish(self) -> None:
        if self._thread is not None:
            self._thread.shutdown()
            self._thread = None
        self._report_failures()

    def _report_failures(self) -> None:
        for write in [write for write in self._writes if write.done()]:
            self._writes.remove(write)
            if (error := write.exception()) is not None:
                warnings.warn(f"opscope could not save a trace: {error}", RuntimeWarning, stacklevel=4)
