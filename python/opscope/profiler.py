"""The `torch.profiler` API, on opscope's recorder."""

from __future__ import annotations

import json
import os
import socket
import time
import warnings
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import Any

from torch.profiler import ProfilerAction, ProfilerActivity, record_function, schedule

from . import _core
from ._record.background import BackgroundWriter
from ._record.choosing import choose_settings, supported_activities
from ._record.recording import Recording
from ._record.settings import Source
from .averages import EventList, stack_lines
from .trace import Path, Trace

__all__ = [
    "ProfilerAction",
    "ProfilerActivity",
    "profile",
    "record_function",
    "schedule",
    "supported_activities",
    "tensorboard_trace_handler",
]

_RECORDING = (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE)


def _wants_all_threads(config: Any) -> bool:
    """Reads an `_ExperimentalConfig`. Its `verbose` asks for stacks in the tables, which are always there."""
    if config is None:
        return False
    for all_threads in (False, True):
        options = {"profile_all_threads": True} if all_threads else {}
        if any(
            config.__getstate__() == type(config)(verbose=verbose, **options).__getstate__()
            for verbose in (False, True)
        ):
            return all_threads
    raise NotImplementedError("Of experimental_config, opscope honours only verbose and profile_all_threads")


class profile:
    """Records PyTorch's operators and device work. It takes the place of `torch.profiler.profile`.

    With no `activities`, it records all that this machine has. `source` says where device work comes from:
    `"bridge"`, PyTorch's own tracing and the default, or `"native"`, opscope's use of the vendor's library,
    which has been tested only against stand-ins. `opscope doctor` says what can run here.
    """

    def __init__(
        self,
        activities: Iterable[ProfilerActivity] | None = None,
        record_shapes: bool = False,
        *,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[[Any], object] | None = None,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        with_modules: bool = False,
        acc_events: bool = False,
        source: Source | None = None,
        experimental_config: Any = None,
        execution_trace_observer: None = None,
        use_cuda: None = None,
        custom_trace_id_callback: None = None,
        post_processing_timeout_s: None = None,
    ) -> None:
        refused = {
            "execution_trace_observer": execution_trace_observer,
            "use_cuda": use_cuda,
            "custom_trace_id_callback": custom_trace_id_callback,
            "post_processing_timeout_s": post_processing_timeout_s,
        }
        for name, value in refused.items():
            if value is not None:
                raise NotImplementedError(f"opscope.profile does not honour {name}")
        self._settings = choose_settings(
            activities,
            source,
            record_shapes=record_shapes,
            profile_memory=profile_memory,
            with_stack=with_stack,
            with_flops=with_flops,
            with_modules=with_modules,
            all_threads=_wants_all_threads(experimental_config),
        )
        self.activities = set(self._settings.activities)
        self.schedule = schedule or (lambda step: ProfilerAction.RECORD)
        self.record_steps = schedule is not None
        self.on_trace_ready = on_trace_ready
        self.acc_events = acc_events
        self.step_num = 0
        self.current_action = self.schedule(0)
        self._is_started = False
        self._recording: Recording | None = None
        self._step_range: record_function | None = None
        self._cycles: list[Trace] = []
        self._metadata: dict[str, str] = {}
        self._writer = BackgroundWriter()

    def __enter__(self) -> profile:
        self.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.stop()

    def start(self) -> None:
        if self._is_started:
            raise RuntimeError("This profiler is already running")
        self._is_started = True
        self._move(ProfilerAction.NONE, self.current_action)

    def step(self) -> None:
        """Says that the next step begins."""
        self.step_num += 1
        before, self.current_action = self.current_action, self.schedule(self.step_num)
        if self._is_started:
            self._move(before, self.current_action)

    def stop(self) -> None:
        """Ends recording, and waits for the files that `tensorboard_trace_handler` is still writing."""
        if self._is_started:
            self._is_started = False
            self._move(self.current_action, None)
        self._writer.finish()

    def _move(self, before: ProfilerAction, after: ProfilerAction | None) -> None:
        if self._step_range is not None:
            self._step_range.__exit__(None, None, None)
            self._step_range = None
        is_saved = before == ProfilerAction.RECORD_AND_SAVE or (
            before == ProfilerAction.RECORD and after is None
        )
        is_cut_off = (before == ProfilerAction.RECORD and after not in _RECORDING) or (
            before == ProfilerAction.WARMUP and after in (ProfilerAction.NONE, None)
        )
        if is_cut_off and after is not None:
            warnings.warn(f"Incorrect schedule: {before.name} followed by {after.name}", stacklevel=3)
        if self._recording is not None and (is_saved or is_cut_off):
            recording, self._recording = self._recording, None
            trace = recording.stop()
            # A warm-up that led nowhere does not take the place of the cycle before it.
            if before != ProfilerAction.WARMUP or not self._cycles:
                self._cycles = [*(self._cycles if self.acc_events else ()), trace]
            if is_saved and self.on_trace_ready is not None and recording.is_ours:
                self.on_trace_ready(self)
        if after in (ProfilerAction.NONE, None):
            return
        if self._recording is None:
            self._recording = Recording(self._settings)
            for key, value in self._metadata.items():
                self._recording.set_metadata(key, value)
            self._recording.warm_up()
        if after in _RECORDING:
            self._recording.resume()
            if self.record_steps:
                self._step_range = record_function(f"ProfilerStep#{self.step_num}")
                self._step_range.__enter__()

    def toggle_collection_dynamic(self, enable: bool, activities: Iterable[ProfilerActivity]) -> None:
        """Turns these activities off, or on again, within the current cycle."""
        if self._recording is not None:
            self._recording.toggle(enable, set(activities))

    def add_metadata(self, key: str, value: str) -> None:
        """Adds a text to the trace's metadata."""
        self.add_metadata_json(key, json.dumps(value))

    def add_metadata_json(self, key: str, value: str) -> None:
        """Adds JSON to the metadata of this cycle's trace and of those to come."""
        json.loads(value)
        self._metadata[key] = value
        if self._recording is not None:
            self._recording.set_metadata(key, value)

    preset_metadata_json = add_metadata_json

    @property
    def trace(self) -> Trace:
        """The last finished cycle, for opscope's own analyses."""
        if not self._cycles:
            raise RuntimeError(
                "This profiler has not finished a cycle yet: ask after stop(), or in on_trace_ready"
            )
        return self._cycles[-1]

    def _accumulated(self) -> Trace:
        job = (self._cycles or [self.trace])[0]._job
        for cycle in self._cycles[1:]:
            job = job.joined(cycle._job)
        return Trace(job)

    def key_averages(
        self,
        group_by_input_shape: bool = False,
        group_by_stack_n: int = 0,
        group_by_overload_name: bool = False,
    ) -> EventList:
        if group_by_overload_name:
            raise NotImplementedError("opscope does not record overload names")
        return self._accumulated().key_averages(group_by_input_shape, group_by_stack_n)

    def events(self) -> EventList:
        return self._accumulated().events()

    def export_chrome_trace(self, path: Path, use_python_export: bool = False) -> None:
        """Writes the last cycle. `use_python_export` only chooses between PyTorch's own writers."""
        self.trace.export_chrome_trace(path)

    def export_stacks(self, path: Path, metric: str = "self_cpu_time_total") -> None:
        if not self._settings.with_stack:
            raise RuntimeError("export_stacks() needs with_stack=True")
        _core.write_text(path, stack_lines(self._accumulated()._job, metric))

    def export_memory_timeline(self, path: Path, device: str | None = None) -> None:
        raise NotImplementedError(
            "PyTorch has deprecated export_memory_timeline. save('x.pftrace') has memory over time"
        )

    def save(self, path: Path) -> None:
        """Writes the last cycle in the format that the extension names, such as `.opscope`."""
        self.trace.save(path)


def tensorboard_trace_handler(
    dir_name: Path, worker_name: str | None = None, use_gzip: bool = False
) -> Callable[[profile], None]:
    """An `on_trace_ready` that writes each cycle into a folder, while training goes on.

    The files are complete when the profiler has stopped. One that cannot be written gives a warning.
    """

    def handler(prof: profile) -> None:
        worker = worker_name or f"{socket.gethostname()}_{os.getpid()}"
        folder = os.path.abspath(dir_name)
        path = os.path.join(folder, f"{worker}.{time.time_ns()}.pt.trace.json{'.gz' if use_gzip else ''}")
        trace = prof.trace

        def write() -> None:
            os.makedirs(folder, exist_ok=True)
            trace.export_chrome_trace(path)

        prof._writer.submit(write)

    return handler
