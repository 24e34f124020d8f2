"""`key_averages()` and `events()`, in the shape that `torch.profiler` gives them."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import _core
from .averages_table import format_table, format_time
from .results import Table

_ALL_FRAMES = 1 << 20


class Interval(NamedTuple):
    start: float
    end: float

    def elapsed_us(self) -> float:
        return self.end - self.start


@functools.lru_cache(maxsize=4096)
def _parse_shapes(text: str) -> list[Any]:
    shapes = json.loads(text) if text else []
    if not isinstance(shapes, list):
        return []
    # PyTorch shows a list of tensors as an input with no shape.
    return [
        [] if isinstance(shape, list) and shape and isinstance(shape[0], list) else shape for shape in shapes
    ]


class FunctionEventAvg:
    """The sum of the events with one key. Times are in microseconds."""

    _SUMMED = (
        "count",
        "cpu_time_total",
        "self_cpu_time_total",
        "cpu_memory_usage",
        "self_cpu_memory_usage",
        "device_memory_usage",
        "self_device_memory_usage",
        "flops",
    )

    def __init__(
        self,
        key: str,
        input_shapes: Any = "",
        stack: str = "",
        runs_on: str = "CPU",
        is_user_annotation: bool = False,
    ) -> None:
        self.key = key
        self.input_shapes = input_shapes
        self.stack = stack.split("\n") if stack else []
        self.runs_on = runs_on
        self.is_user_annotation = is_user_annotation
        self.count = self.flops = 0
        self.cpu_time_total = self.self_cpu_time_total = 0.0
        self.cpu_memory_usage = self.self_cpu_memory_usage = 0
        self.device_memory_usage = self.self_device_memory_usage = 0
        self.first_start = float("inf")
        #: By device type, such as "CUDA".
        self.device_times: dict[str, float] = {}
        self.self_device_times: dict[str, float] = {}

    @property
    def device_time_total(self) -> float:
        return sum(self.device_times.values())

    @property
    def self_device_time_total(self) -> float:
        return sum(self.self_device_times.values())

    @property
    def cpu_time(self) -> float:
        return self.cpu_time_total / max(self.count, 1)

    @property
    def device_time(self) -> float:
        return self.device_time_total / max(self.count, 1)

    @property
    def device_type(self) -> Any:
        from torch._C._autograd import DeviceType

        return getattr(DeviceType, "PrivateUse1" if self.runs_on == "PRIVATEUSE1" else self.runs_on)

    def __getattr__(self, name: str) -> Any:
        """PyTorch's other spellings: `self_cuda_time_total`, `cpu_time_str` and the like."""
        if name.endswith("_str"):
            return format_time(getattr(self, name.removesuffix("_str")))
        for device in ("cuda", "xpu", "privateuse1"):
            if device in name:
                return getattr(self, name.replace(device, "device"))
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def add(self, other: FunctionEventAvg) -> FunctionEventAvg:
        for name in self._SUMMED:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for device, time in other.device_times.items():
            self._add_device_time(device, time, other.self_device_times[device])
        self.first_start = min(self.first_start, other.first_start)
        return self

    def _add_device_time(self, device: str, total: float, own: float) -> None:
        self.device_times[device] = self.device_times.get(device, 0) + total
        self.self_device_times[device] = self.self_device_times.get(device, 0) + own

    def _add_row(self, row: dict[str, Any], with_host_figures: bool) -> None:
        if row["device_type"]:
            self._add_device_time(
                row["device_type"], row["device_total_ns"] / 1000, row["self_device_ns"] / 1000
            )
        if not with_host_figures:
            return
        self.first_start = min(self.first_start, row["first_start_ns"] / 1000)
        self.count += row["calls"]
        self.cpu_time_total += row["cpu_total_ns"] / 1000
        self.self_cpu_time_total += row["self_cpu_ns"] / 1000
        self.cpu_memory_usage += row["cpu_bytes"]
        self.self_cpu_memory_usage += row["self_cpu_bytes"]
        self.device_memory_usage += row["device_bytes"]
        self.self_device_memory_usage += row["self_device_bytes"]
        self.flops += row["flops"]

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} key={_core.printable(self.key)} count={self.count} "
            f"self_cpu_time={self.self_cpu_time_total_str} cpu_time={self.cpu_time_str} "
            f"self_device_time={self.self_device_time_total_str} input_shapes={self.input_shapes}>"
        )


class FunctionEvent(FunctionEventAvg):
    """One call, or one piece of device work. Its times count from the start of the trace."""

    def __init__(self, *key: Any) -> None:
        super().__init__(*key)
        self.name = self.key
        self.id = 0
        self.thread: int | str = 0
        self.cpu_parent: FunctionEvent | None = None
        self.cpu_children: list[FunctionEvent] = []

    @property
    def time_range(self) -> Interval:
        length = self.cpu_time_total if self.runs_on == "CPU" else self.device_time_total
        return Interval(self.first_start, self.first_start + length)


class EventList(list[FunctionEventAvg]):
    def __init__(self, events: Iterable[FunctionEventAvg], job: _core.Job | None = None) -> None:
        super().__init__(events)
        self._job = job

    def __reduce__(self) -> tuple[type[EventList], tuple[list[FunctionEventAvg]]]:
        """Ranks send their rows to one another. The trace stays behind."""
        return EventList, (list(self),)

    @property
    def self_cpu_time_total(self) -> float:
        return sum(event.self_cpu_time_total for event in self)

    def total_average(self) -> FunctionEventAvg:
        return functools.reduce(FunctionEventAvg.add, self, FunctionEventAvg("Total"))

    def key_averages(self, group_by_input_shapes: bool = False, group_by_stack_n: int = 0) -> EventList:
        if self._job is None:
            raise RuntimeError("A copy has only its rows: call key_averages() before copying or pickling")
        return averages_of(self._job, group_by_input_shapes, group_by_stack_n)

    def table(
        self,
        sort_by: str | None = None,
        row_limit: int = 100,
        max_src_column_width: int | None = 75,
        max_name_column_width: int | None = 55,
        max_shapes_column_width: int | None = 80,
        header: str | None = None,
        top_level_events_only: bool = False,
        time_unit: str | None = None,
    ) -> str:
        """PyTorch's table. `sort_by` takes its keys, such as `self_cuda_time_total`."""
        return format_table(
            self,
            sort_by=sort_by,
            row_limit=row_limit,
            widest={
                "name": max_name_column_width,
                "shapes": max_shapes_column_width,
                "source": max_src_column_width,
            },
            header=header,
            top_level_only=top_level_events_only,
            time_unit=time_unit,
        )

    def __str__(self) -> str:
        return self.table()


def _gather(job: _core.Job, by_shapes: bool, frames: int, each_call: bool) -> EventList:
    rows = Table(job.key_averages(by_shapes, frames, each_call))
    found: dict[tuple[Any, ...], FunctionEventAvg] = {}
    calls: dict[int, FunctionEvent] = {}
    first_device_type = None
    for row in rows:
        if first_device_type is None:
            first_device_type = row["device_type"]
        shapes = _parse_shapes(row["shapes"]) if by_shapes else ""
        runs_on = row["device_type"] if row["on_device"] else "CPU"
        described = (row["name"], shapes, row["stack"], runs_on, bool(row["is_annotation"]))
        key = (row["call"], row["name"], str(shapes), *described[2:])
        event = found.get(key)
        if event is None:
            event = found[key] = FunctionEvent(*described) if each_call else FunctionEventAvg(*described)
            if isinstance(event, FunctionEvent):
                _place(event, len(found), row, calls)
        event._add_row(row, with_host_figures=row["on_device"] or row["device_type"] == first_device_type)
    return EventList(sorted(found.values(), key=lambda event: event.first_start), job)


def _place(event: FunctionEvent, number: int, row: dict[str, Any], calls: dict[int, FunctionEvent]) -> None:
    event.id = number
    if row["on_device"]:
        return
    event.thread = int(row["thread"]) if row["thread"].isdecimal() else row["thread"]
    event.cpu_parent = calls.get(row["parent"])
    if event.cpu_parent is not None:
        event.cpu_parent.cpu_children.append(event)
    calls[row["call"]] = event


def averages_of(job: _core.Job, by_shapes: bool = False, frames: int = 0) -> EventList:
    return _gather(job, bool(by_shapes), min(frames, _ALL_FRAMES), each_call=False)


def events_of(job: _core.Job) -> EventList:
    return _gather(job, True, _ALL_FRAMES, each_call=True)


def stack_lines(job: _core.Job, metric: str) -> str:
    """What `export_stacks` writes: Python stacks, outermost frame first, and whole microseconds."""
    if metric not in {
        f"self_{device}_time_total" for device in ("cpu", "device", "cuda", "xpu", "privateuse1")
    }:
        raise ValueError(f"metric should be self_cpu_time_total or self_device_time_total, not {metric!r}")
    separators = str.maketrans(" ;\t", "___")
    lines = []
    for row in averages_of(job, frames=_ALL_FRAMES):
        if row.stack and (value := int(getattr(row, metric))) > 0:
            frames = (_core.printable(frame).translate(separators) for frame in reversed(row.stack))
            lines.append(f"{';'.join(frames)} {value}\n")
    return "".join(lines)
