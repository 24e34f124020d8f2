"""One recording: a session in the core, and the sources that feed it."""

from __future__ import annotations

import atexit
import dataclasses
import functools
import json
import os
import threading
from collections.abc import Callable

import torch
from torch.profiler import ProfilerActivity

from .. import _core, _marker_library, _process_group
from ..trace import Path, Trace
from . import adapter, frames
from .files import convert_in_place
from .hooks import wrap
from .messages import say
from .native_devices import NativeDevices
from .profiler_seat import seat
from .settings import Settings

_live: list[Recording] = []
_said: set[str] = set()


def _tell_compiled_code() -> None:
    """Code from torch.compile names its kernels only while this flag is set."""
    is_on = torch._C._autograd._profiler_enabled() or any(recording.is_recording for recording in _live)
    torch.autograd.profiler._set_is_profiler_enabled(is_on)


@functools.cache
def _keep_flag_past_other_profilers() -> None:
    wrap(torch.autograd.profiler, "_run_on_profiler_stop", after=_tell_compiled_code)


class Recording:
    """It is made paused. In a forked child it does nothing."""

    def __init__(
        self, settings: Settings, *, output: Path | None = None, keep_last_ns: int = 0, budget_bytes: int = 0
    ) -> None:
        self.output = None if output is None else os.path.abspath(output)
        if self.output is not None and not os.access(os.path.dirname(self.output), os.W_OK):
            raise OSError(f"{output} cannot be written: its folder is missing or read-only")
        self.is_recording = False
        self._settings = settings
        self._process = os.getpid()
        self._callback: int | None = None
        self._has_frames = False
        self._is_seated = False
        self._group: dict[str, object] = {}
        self._trace: Trace | None = None
        self._finishing = threading.Lock()
        self._job: _core.Job | None = None

        operators = adapter.load() if settings.has_cpu else None
        self._adapter = None if isinstance(operators, str) else operators
        is_native = self._adapter is not None
        self.native = settings if is_native else None
        self._bridges_operators = isinstance(operators, str)
        self._session = _core.Session(
            memory=is_native and settings.profile_memory,
            frames=is_native and settings.with_stack,
            modules=is_native and settings.with_modules,
            journal=self.output,
            keep_last_ns=keep_last_ns,
            budget_bytes=budget_bytes,
        )
        self.devices = NativeDevices(settings.native_devices, self._session, self.note)
        _live.append(self)
        for option, is_on in dataclasses.asdict(settings).items():
            if is_on is True:
                self.set_metadata(option, "1")
        if settings.missing:
            self._session.add_note("activity_missing", settings.describe_missing())
        if isinstance(operators, str):
            self.note(
                "bridge_only",
                f"Operators come from PyTorch's own tracing, with its cost and limits: {operators}.",
            )

    @property
    def bridged(self) -> Settings | None:
        settings, held = self._settings, self.devices.held.keys()
        if self._bridges_operators:
            return dataclasses.replace(settings, activities=settings.activities - frozenset(held))
        left = settings.devices - frozenset(held)
        return Settings(left) if left else None

    @property
    def is_ours(self) -> bool:
        return os.getpid() == self._process

    @property
    def has_calls(self) -> bool:
        return self._session.has_calls()

    def _is_live(self) -> bool:
        return self._trace is None and self.is_ours

    def note(self, code: str, message: str) -> None:
        """Says what the trace will lack, now and in the trace."""
        if message not in _said:
            _said.add(message)
            say(message)
        self._session.add_note(code, message)

    def add_bridged(self, job: _core.Job) -> None:
        self._session.add_bridged(job)

    def set_metadata(self, key: str, json_text: str) -> None:
        if self._is_live():
            self._session.set_metadata(key, json_text)

    def describe_process_group(self) -> None:
        # What was learnt stays known after the group is destroyed.
        self._group |= _process_group.describe()
        if self._group:
            self.set_metadata("distributedInfo", json.dumps(self._group, default=str))

    def warm_up(self) -> None:
        """Starts the sources that are slow to start. What they see before `resume` is left out."""
        if not self._is_seated and self._is_live():
            self._is_seated = True
            seat.join(self)

    def release_sources(self) -> None:
        if self._is_seated and self._is_live():
            self._is_seated = False
            seat.leave(self)

    def resume(self) -> None:
        if self.is_recording or not self._is_live():
            return
        self.warm_up()
        settings = self._settings
        self.is_recording = True
        self.describe_process_group()
        _keep_flag_past_other_profilers()
        _tell_compiled_code()
        _marker_library.connect().take_roctx()
        if self._adapter is not None:
            self._callback = self._adapter.attach(
                self._session.slot, settings.record_shapes, settings.with_flops, settings.all_threads
            )
            if settings.with_stack or settings.with_modules:
                self._has_frames = frames.acquire()
                if not self._has_frames:
                    self.note(
                        "other_profiler", "Python frames are missing: another profiler has Python's hook."
                    )
        self._session.resume()
        if self._has_frames:
            _core.record_open_frames(self._session.slot)

    def end_window(self) -> None:
        """The part of `pause` that any thread may call."""
        if self._is_live():
            self._session.pause(end_calls=True)

    def pause(self) -> None:
        if not self.is_recording or not self._is_live():
            return
        self.end_window()
        self.is_recording = False
        if self._adapter is not None and self._callback is not None:
            self._adapter.detach(self._callback)
        if self._has_frames:
            frames.release()
        self._callback, self._has_frames = None, False
        _tell_compiled_code()

    def toggle(self, enable: bool, activities: set[ProfilerActivity]) -> None:
        if not self.is_recording or not self._is_live():
            return
        if self.bridged is not None:
            seat.toggle(enable, activities)
        self.devices.toggle(enable, activities)
        if ProfilerActivity.CPU in activities and enable:
            self._session.resume()
        elif ProfilerActivity.CPU in activities:
            self._session.pause(end_calls=False)

    def collect_bridged(self) -> None:
        """Takes what the bridge holds, which otherwise grows until the recording stops."""
        if self.bridged is not None and self._is_seated and self._is_live():
            seat.reseat()

    def dump(self, path: Path) -> None:
        self.describe_process_group()
        self.collect_bridged()
        if self._is_live():
            self.devices.collect()
        self._session.dump(path)

    def dump_on_signal(self, signal: int, stem: str) -> None:
        self._session.dump_on_signal(signal, stem)

    def stop(self) -> Trace:
        if self._trace is not None:
            return self._trace
        if not self.is_ours:
            return Trace(self._finish)
        self.pause()
        self.describe_process_group()
        self.release_sources()
        self._session.stop()
        _live.remove(self)
        _tell_compiled_code()
        self._trace = Trace(self._finish if self.output is None else self._close_file(self.output))
        return self._trace

    def _finish(self) -> _core.Job:
        # The thread that writes a trace and the one that asks about it may both come here.
        with self._finishing:
            if self._job is None:
                self._job = self._session.finish()
            return self._job

    def _close_file(self, output: str) -> _core.Job | Callable[[], _core.Job]:
        failures = [note.message for note in Trace(self._finish).notes if note.code == "write_failed"]
        for message in failures:
            say(message)
        if not failures and os.path.exists(output):
            try:
                if (job := convert_in_place(output)) is not None:
                    return job
            except (OSError, _core.TraceError) as error:
                say(f"{output} stays in the .opscope format: {error}")
        return lambda: _core.load([output])


@atexit.register
def _stop_all() -> None:
    for recording in _live[::-1]:
        recording.stop()


os.register_at_fork(after_in_child=_live.clear)
