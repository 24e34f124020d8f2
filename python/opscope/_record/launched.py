"""The part of `opscope record` that runs inside each of the program's Python processes."""

from __future__ import annotations

import atexit
import contextlib
import itertools
import json
import multiprocessing.util
import os
import signal
import threading
from typing import Any

from .choosing import choose_settings
from .files import split_extension
from .flight import flight_recorder
from .hooks import wrap
from .messages import harmless, say
from .stepped import SteppedRecording
from .window_calls import take_window_calls

current: Launched | None = None


def _claim_output(folder: str, request: dict[str, Any]) -> str:
    """Picks a name that no other process of this run has, and leaves it for the launcher to find."""
    rank = os.environ.get("RANK", "")
    is_rank = rank.isdecimal() and os.environ.get("WORLD_SIZE") != "1"
    others = (f"process{number}" for number in itertools.count(1))
    for name in itertools.chain([f"rank{rank}" if is_rank else "trace"], others):
        if request["is_folder"]:
            path = os.path.join(request["output"], f"{name}.opscope")
        else:
            stem, extension = split_extension(request["output"])
            path = request["output"] if name == "trace" else f"{stem}.{name}{extension}"
        with contextlib.suppress(FileExistsError), open(os.path.join(folder, "claims", name), "xb") as claim:
            # A file from an earlier run must not pass for this one's.
            claim.write(b"%d\n%s" % (os.stat(path).st_ino if os.path.exists(path) else 0, os.fsencode(path)))
            return path
    raise AssertionError


class Launched:
    """This process's recording, and the window that the command line chose."""

    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, "request.json"), encoding="utf-8") as file:
            self._request = request = json.load(file)
        self.awaits_ranges: bool = request["capture_range"]
        self.output = _claim_output(folder, request)
        self._flight: flight_recorder | None = None
        self._is_over = False
        self._opened_at_step = 0
        self._timer: threading.Timer | None = None
        if request["last_ns"]:
            self._flight = flight_recorder(
                self.output,
                last=f"{request['last_ns']}ns",
                memory_mb=request["memory_mb"],
                **request["options"],
            )
            self.recording = self._flight.recording
            return
        settings = choose_settings(None, all_threads=True, **request["options"])
        self.recording = SteppedRecording(settings, output=self.output, on_step=self._after_step)
        self.recording.describe_process_group()
        if self.awaits_ranges:
            take_window_calls(self.open, self.close)
        elif request["on_signal"]:
            signal.signal(signal.SIGUSR1, self._toggle)
        elif request["skip"] == 0:
            self.open()

    def open(self) -> None:
        if self.recording.is_recording:
            return
        self._is_over = False
        self._opened_at_step = self.recording.steps_done
        self.recording.resume()
        if self._request["duration_ns"]:
            self._timer = threading.Timer(self._request["duration_ns"] / 1e9, self._run_out)
            self._timer.daemon = True
            self._timer.start()

    def close(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self.recording.pause()
        self.recording.release_sources()
        if not self.awaits_ranges and not self._request["on_signal"]:
            self.recording.stop()

    def finish(self) -> None:
        if not self.recording.is_ours:
            return
        flight, self._flight = self._flight, None
        with harmless("the flight recording could not be written"):
            if flight is not None and flight.recording.has_calls:
                flight.dump(self.output)
        self.recording.stop()

    def discard(self) -> None:
        self._flight = None
        had_calls = self.recording.is_ours and self.recording.has_calls
        self.recording.stop()
        if had_calls:
            with contextlib.suppress(OSError):
                os.remove(self.output)

    def _toggle(self, *signal_and_frame: object) -> None:
        with harmless("the signal could not be served"):
            (self.close if self.recording.is_recording else self.open)()

    def _run_out(self) -> None:
        # The bridge can be stopped only by the thread that started it, so the rest waits for a step.
        self._is_over = True
        self.recording.end_window()

    def _after_step(self, number: int) -> None:
        done, skip, steps = number + 1, self._request["skip"], self._request["steps"]
        if number == 0:
            self.recording.describe_process_group()
        if self.recording.is_recording:
            if self._is_over or (steps and done - self._opened_at_step >= steps):
                self.close()
        elif done == skip:
            self.open()
        elif done == skip - 1:
            self.recording.warm_up()


def _begin(folder: str) -> None:
    global current
    try:
        current = Launched(folder)
    except Exception as error:
        say(f"this process is not recorded: {error}")
        return
    atexit.register(current.finish)
    # A forked process ends without running atexit.
    multiprocessing.util.Finalize(None, current.finish, exitpriority=0)


def attach(folder: str) -> None:
    """Called when torch has been imported."""
    import torch.distributed
    from torch.utils.data._utils import worker

    def on_process_group() -> None:
        if current is None or not torch.distributed.is_initialized():
            return
        if not current.recording.is_ours:
            _begin(folder)
        current.recording.describe_process_group()

    def on_worker() -> None:
        if current is not None:
            current.discard()

    _begin(folder)
    # A data-loader worker that was spawned looks like any other process until it gets here.
    wrap(worker, "_worker_loop", before=on_worker)
    if torch.distributed.is_available():
        # A forked child is recorded from the moment that it turns out to be a rank.
        wrap(
            torch.distributed.distributed_c10d,
            "_update_default_pg",
            before=on_process_group,
            after=on_process_group,
        )
