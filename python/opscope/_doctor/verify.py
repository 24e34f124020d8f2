"""Compares a native source with PyTorch's own tracing, on the device at hand."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.profiler import ProfilerActivity

from ..profiler import profile
from ..trace import Trace

#: Of the time that torch.profiler adds to a step.
MOST_ADDED_SHARE = 0.5
_TIMED_STEPS = 50
_FAULTS = ("native_unavailable", "dropped_device_records", "launches_without_work")

Step = Callable[[], object]


def launch_bound_step(device: str) -> Step:
    """A training step of many tiny kernels, with a copy each way."""
    model = nn.Sequential(*(part for _ in range(32) for part in (nn.Linear(32, 32), nn.ReLU()))).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    inputs = torch.randn(8, 32)

    def step() -> float:
        optimizer.zero_grad()
        loss = model(inputs.to(device)).square().mean()
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def _work_and_owners(trace: Trace) -> collections.Counter[tuple[str, object]]:
    """Each tracer has its own words for a copy's direction."""
    names = ((str(row["name"]), row["op"]) for row in trace.launches())
    return collections.Counter(
        (name.split()[0] if name.startswith(("Memcpy", "Memset")) else name, op) for name, op in names
    )


def differences(native: Trace, reference: Trace) -> list[str]:
    """Empty if both have the same device work, launched by the same operators."""
    ours, theirs = _work_and_owners(native), _work_and_owners(reference)
    found = [note.message for note in native.notes if note.code in _FAULTS]
    if not ours:
        return [*found, "The native source recorded no device work."]
    return found + [
        f"{name} in {op or 'no operator'}: {ours[name, op]} native, {theirs[name, op]} through PyTorch"
        for name, op in sorted(ours | theirs, key=str)
        if ours[name, op] != theirs[name, op]
    ]


def _step_seconds(step: Step, context: contextlib.AbstractContextManager[Any]) -> float:
    times = []
    with context:
        for _ in range(_TIMED_STEPS):
            start = time.perf_counter()
            step()
            times.append(time.perf_counter() - start)
    return statistics.median(times)


@dataclasses.dataclass
class Comparison:
    work: int
    differences: list[str]
    #: Seconds: a step, then what each profiler adds to it.
    step: float
    native_adds: float
    torch_adds: float

    @property
    def is_cheap(self) -> bool:
        return self.native_adds <= MOST_ADDED_SHARE * self.torch_adds


def compare(activity: ProfilerActivity, make_step: Callable[[], Step]) -> Comparison:
    """Needs a process in which PyTorch's profiler has not run, since that may keep the vendor's API."""
    activities = [ProfilerActivity.CPU, activity]
    # Before the step, which starts the device.
    native = profile(activities, source="native")
    step = make_step()
    _step_seconds(step, contextlib.nullcontext())
    bare = _step_seconds(step, contextlib.nullcontext())
    ours = _step_seconds(step, profile(activities, source="native"))
    with native:
        step()
    theirs = _step_seconds(step, torch.profiler.profile(activities=activities))
    with profile(activities, source="bridge") as bridge:
        step()
    found = differences(native.trace, bridge.trace)
    return Comparison(len(native.trace.launches()), found, bare, ours - bare, theirs - bare)
