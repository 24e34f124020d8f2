"""Reads a finished `torch.profiler` object.

It goes through the events and not through `export_chrome_trace`, which PyTorch allows only once.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from . import _core

_RUNTIME_CALLS = {
    "cuda_runtime": re.compile(r"(cuda|cu|hip)[A-Z]"),
    "xpu_runtime": re.compile(r"(ur|ze|pi)[A-Z]"),
}
_SYNC_MARKERS = {"Context Sync", "Event Sync", "Stream Sync", "Stream Wait Event"}
_MEMORY = "[memory]"


def _category(event: Any, name: str, on_device: bool) -> str:
    if hasattr(event, "activity_type"):
        return str(event.activity_type())
    # Releases of 2025 and before do not say.
    if event.is_user_annotation():
        return "gpu_user_annotation" if on_device else "user_annotation"
    if on_device:
        return (
            "cuda_sync"
            if name in _SYNC_MARKERS
            else {"Memcpy": "gpu_memcpy", "Memset": "gpu_memset"}.get(name[:6], "kernel")
        )
    return next((category for category, pattern in _RUNTIME_CALLS.items() if pattern.match(name)), "cpu_op")


def _arguments(event: Any, category: str, on_device: bool) -> dict[str, object]:
    arguments: dict[str, object] = {}
    if on_device or category.endswith(("_runtime", "_driver")):
        arguments = {"correlation": event.correlation_id(), "External id": event.linked_correlation_id()}
    elif category != "python_function":
        arguments = {"External id": event.correlation_id()}
    if on_device:
        stream = "sycl queue" if event.device_type().name == "XPU" else "stream"
        arguments |= {"device": event.device_index(), stream: event.device_resource_id()}
    elif event.is_async() or event.start_thread_id() != event.end_thread_id():
        arguments["Detached"] = True
    if shapes := event.shapes():
        arguments |= {"Input Dims": shapes, "Input type": event.dtypes()}
    if flops := event.flops():
        arguments["Flops"] = flops
    return arguments


def _chrome_events(results: Any) -> Iterator[str]:
    process = os.getpid()
    for event in results.events():
        name = event.name()
        if getattr(event, "is_hidden_event", bool)():
            continue
        on_device = event.device_type().name != "CPU"
        if name == _MEMORY:
            head = {"ph": "i", "cat": "cpu_instant_event", "pid": process}
            arguments: dict[str, object] = {
                "Bytes": event.nbytes(),
                "Device Id": event.device_index() if on_device else -1,
            }
            times = f'"ts":{event.start_ns()}e-3'
        else:
            category = _category(event, name, on_device)
            head = {"ph": "X", "cat": category, "pid": event.device_index() if on_device else process}
            arguments = _arguments(event, category, on_device)
            times = f'"ts":{event.start_ns()}e-3,"dur":{event.duration_ns()}e-3'
        rest = json.dumps({**head, "name": name, "tid": event.device_resource_id(), "args": arguments})
        yield f"{{{times},{rest[1:]}"


def job_of(source: Any) -> _core.Job:
    profiler = getattr(source, "profiler", source)
    if source is None or (profiler is not None and not hasattr(profiler, "kineto_results")):
        raise TypeError(
            f"opscope.load takes a path, a list of paths or a finished profiler, not {type(source).__name__}"
        )
    if profiler is None or profiler.kineto_results is None:
        raise _core.TraceError(
            "This profiler has not finished a cycle yet: load it after stop(), or in on_trace_ready"
        )
    # It imports torch, which anyone who has a profiler has done.
    from . import _process_group

    # The name keeps the list from being empty when nothing ran.
    named = json.dumps(
        {"ph": "M", "name": "process_name", "pid": os.getpid(), "tid": 0, "args": {"name": "python"}}
    )
    events = ",\n".join([named, *_chrome_events(profiler.kineto_results)])
    info = _process_group.describe()
    metadata = f'"distributedInfo":{json.dumps(info, default=str)},' if info else ""
    return _core.load_text(f'{{{metadata}"traceEvents":[{events}]}}', "torch.profiler")
