"""The bridge: PyTorch's own tracing, driven for the devices that it can profile."""

from __future__ import annotations

import dataclasses
import functools
import os
import tempfile
import threading
from collections.abc import Iterable

import torch
from torch.profiler import ProfilerActivity

from .. import _core
from .._torch_results import job_of
from .settings import Settings


def needs_of(all_settings: Iterable[Settings]) -> Settings:
    """One bridge that serves them all."""
    listed = list(all_settings)
    switches = (field.name for field in dataclasses.fields(Settings) if isinstance(field.default, bool))
    return Settings(
        frozenset().union(*(settings.activities for settings in listed)),
        (),
        source=None,
        **{name: any(getattr(settings, name) for settings in listed) for name in switches},
    )


@functools.cache
def _let_forked_children_exit() -> None:
    # Once it has run, Kineto has a destructor that waits for a thread which a child does not have.
    os.register_at_fork(after_in_child=_core.skip_destructors_at_exit)


class Bridge:
    """Runs from its making until `stop`, which must be called on the same thread."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.thread = threading.current_thread()
        self._profiler = torch.profiler.profile(
            activities=settings.activities,
            record_shapes=settings.record_shapes,
            profile_memory=settings.profile_memory,
            with_stack=settings.with_stack,
            with_flops=settings.with_flops,
            with_modules=settings.with_modules,
        )
        _let_forked_children_exit()
        self._profiler.start()

    def toggle(self, enable: bool, activities: set[ProfilerActivity]) -> None:
        if chosen := activities & self.settings.activities:
            self._profiler.toggle_collection_dynamic(enable, chosen)

    def stop(self) -> _core.Job:
        self._profiler.stop()
        if self.settings.with_flops:
            # PyTorch leaves these out of its export.
            return job_of(self._profiler)
        with tempfile.TemporaryDirectory(prefix="opscope-") as folder:
            path = os.path.join(folder, "bridge.json")
            self._profiler.export_chrome_trace(path)
            return _core.load([path])
