"""A recorder that can be left on: it keeps only the recent past, and writes it when something happens."""

from __future__ import annotations

import collections
import os
import signal as signals
import statistics
import sys
import threading
import time
from collections.abc import Iterable
from types import TracebackType
from typing import TYPE_CHECKING, Any

from .._arguments import Duration, nanoseconds
from ..trace import Path
from .choosing import choose_settings
from .files import convert_in_place, numbered, split_extension
from .messages import harmless, say
from .stepped import SteppedRecording

if TYPE_CHECKING:
    from torch.profiler import ProfilerActivity

_STEPS_REMEMBERED = 50
_STEPS_NEEDED = 5
#: A step that is slower by less than this is the scheduler's doing.
_LEAST_DELAY = 0.01
_SHORTEST_BRIDGE_CUT = 5.0


class flight_recorder:
    """Starts keeping the `last` stretch of time, in at most `memory_mb` megabytes.

    It writes a file on `dump()`, on `signal`, on an uncaught exception, and after a step that takes
    `slow_step` times the median. Those files are `output` with a reason and a number added.
    `options` are `profile`'s. As a context manager, it stops at the end of the block.
    """

    def __init__(
        self,
        output: Path = "flight.opscope",
        *,
        last: Duration = "30s",
        memory_mb: float = 64,
        signal: int | None = signals.SIGUSR1,
        slow_step: float | None = 3.0,
        activities: Iterable[ProfilerActivity] | None = None,
        **options: Any,
    ) -> None:
        last_ns = nanoseconds(last)
        if last_ns <= 0 or memory_mb < 1 or (slow_step is not None and slow_step <= 1):
            raise ValueError("last must be above 0, memory_mb at least 1, and slow_step above 1")
        self.output = os.path.abspath(output)
        #: The files written so far, but for those on a signal.
        self.dumps: list[str] = []
        self._last = last_ns / 1e9
        self._slow_step = slow_step
        self._step_times: collections.deque[float] = collections.deque(maxlen=_STEPS_REMEMBERED)
        self._step_began: float | None = None
        self._quiet_until = 0.0
        self._bridge_cut_at = time.monotonic()
        self._is_running = True
        settings = choose_settings(activities, all_threads=True, **options)
        self.recording = SteppedRecording(
            settings, keep_last_ns=last_ns, budget_bytes=int(memory_mb * 1e6), on_step=self._after_step
        )
        if signal is not None:
            self.recording.dump_on_signal(signal, f"{split_extension(self.output)[0]}-signal-")
        self._earlier_hooks = sys.excepthook, threading.excepthook
        sys.excepthook, threading.excepthook = self._on_exception, self._on_thread_exception
        self.recording.resume()

    def __enter__(self) -> flight_recorder:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is not None and not isinstance(error, SystemExit):
            self._dump_because("exception")
        self.stop()

    def dump(self, path: Path | None = None) -> str:
        """Writes the recent past, by default to `output`, and returns the file's path. Recording goes on."""
        if not self._is_running:
            raise RuntimeError("This flight recorder has been stopped")
        if path is None:
            path = numbered(self.output) if self.output in self.dumps else self.output
        path = os.fspath(path)
        self.recording.dump(path)
        convert_in_place(path)
        self.dumps.append(path)
        return path

    def step(self) -> None:
        """Ends a step, in a program with no optimizer. From then on, optimizers are not watched."""
        self.recording.step()

    def stop(self) -> None:
        """Stops recording and lets go of the past, without writing it."""
        self._is_running = False
        self.recording.stop()
        if sys.excepthook == self._on_exception:
            sys.excepthook = self._earlier_hooks[0]
        if threading.excepthook == self._on_thread_exception:
            threading.excepthook = self._earlier_hooks[1]

    def _dump_because(self, reason: str) -> None:
        if not self._is_running or not self.recording.is_ours:
            return
        with harmless("the flight recording could not be written"):
            say(f"wrote {self.dump(numbered(self.output, reason))}")

    def _after_step(self, number: int) -> None:
        now = time.monotonic()
        if self._step_began is not None:
            took = now - self._step_began
            if self._slow_step and len(self._step_times) >= _STEPS_NEEDED and now >= self._quiet_until:
                usual = statistics.median(self._step_times)
                if took > max(self._slow_step * usual, usual + _LEAST_DELAY):
                    say(f"step {number} took {took:.3g} s; the median is {usual:.3g} s")
                    self._dump_because("slow-step")
                    # One file per window is enough, and a job that has turned slow must not fill the disk.
                    self._quiet_until = now + self._last
            self._step_times.append(took)
        if now - self._bridge_cut_at > max(self._last / 2, _SHORTEST_BRIDGE_CUT):
            self.recording.collect_bridged()
            self._bridge_cut_at = now
        self._step_began = time.monotonic()

    def _on_exception(
        self, kind: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        self._earlier_hooks[0](kind, error, traceback)
        self._dump_because("exception")

    def _on_thread_exception(self, arguments: threading.ExceptHookArgs) -> None:
        self._earlier_hooks[1](arguments)
        if arguments.exc_type is not SystemExit:
            self._dump_because("exception")
