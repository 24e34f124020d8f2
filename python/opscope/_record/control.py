"""One start and stop for every vendor, from code or by a signal."""

from __future__ import annotations

import os
import signal as signals
from collections.abc import Iterable
from types import FrameType
from typing import TYPE_CHECKING, Any

from ..trace import Path, Trace
from . import adapter, launched
from .choosing import choose_settings
from .files import numbered
from .messages import harmless, say
from .stepped import SteppedRecording

if TYPE_CHECKING:
    from torch.profiler import ProfilerActivity

_running: SteppedRecording | None = None


def start(
    output: Path | None = None, *, activities: Iterable[ProfilerActivity] | None = None, **options: Any
) -> None:
    """Starts recording every thread, with steps found from the optimizer.

    With `output`, the recording goes to that file as it runs: memory stays flat, and a crash loses only the
    last moment. `options` are `profile`'s: `record_shapes`, `profile_memory`, `with_stack`, `with_flops`,
    `with_modules` and `source`. Under `opscope record --capture-range`, this opens that window instead.
    """
    global _running
    if launched.current is not None and launched.current.awaits_ranges:
        launched.current.open()
        return
    if _running is not None and _running.is_ours:
        raise RuntimeError("opscope.start() has been called already")
    _running = SteppedRecording(choose_settings(activities, all_threads=True, **options), output=output)
    _running.resume()


def stop() -> Trace | None:
    """Ends what `start` began, and returns the trace; under `opscope record --capture-range`, None."""
    global _running
    if launched.current is not None and launched.current.awaits_ranges:
        launched.current.close()
        return None
    if _running is None:
        raise RuntimeError("opscope.stop() needs an opscope.start() before it")
    recording, _running = _running, None
    return recording.stop()


def toggle_on_signal(
    output: Path,
    signal: int = signals.SIGUSR1,
    *,
    activities: Iterable[ProfilerActivity] | None = None,
    **options: Any,
) -> None:
    """From now on, the signal starts a recording, and the next one stops it.

    The first goes to `output`, and later ones to numbered files beside it. Call this on the main thread.
    """
    settings = choose_settings(activities, all_threads=True, **options)
    # It may have to be compiled, which the signal must not wait for.
    adapter.load()
    output = os.path.abspath(output)
    process = os.getpid()
    recording: SteppedRecording | None = None

    def toggle(number: int, frame: FrameType | None) -> None:
        nonlocal recording
        # A signal to the whole group reaches data-loader workers too.
        if os.getpid() != process:
            return
        with harmless("the signal could not be served"):
            if recording is None:
                recording = SteppedRecording(
                    settings, output=numbered(output) if os.path.exists(output) else output
                )
                recording.resume()
                say(f"recording to {recording.output}")
            else:
                ending, recording = recording, None
                ending.stop()
                say(f"stopped recording to {ending.output}")

    signals.signal(signal, toggle)
