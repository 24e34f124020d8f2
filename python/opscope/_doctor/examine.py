"""What `opscope doctor` says once it has found PyTorch."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator

import torch
from torch.profiler import ProfilerActivity

from .. import _core
from .._record import adapter
from .._record.choosing import open_native_sources, supported_activities
from .._record.vendors import VENDORS, Vendor, open_tracer
from . import verify

_DIFFERS, _CANNOT_TELL = 1, 3
_MOST_DIFFERENCES = 10


def _show(title: str, lines: Iterator[str] | list[str]) -> None:
    for at, line in enumerate(lines):
        print(f"{title if at == 0 else '':<11}{_core.printable(line)}", flush=True)


def _native_problem(activity: ProfilerActivity) -> str | None:
    """Starts the source, since only that shows whether it can run."""
    tracer = open_tracer(activity)
    if isinstance(tracer, str):
        return tracer
    session = _core.Session(False, False, False, None, 0, 0)
    try:
        session.attach(tracer, watches_graphs=False)
    except _core.TraceError as error:
        return str(error)
    finally:
        session.stop()
    return None


def _describe_native(vendor: Vendor) -> Iterator[str]:
    problem, tracer, loaded = (
        _native_problem(vendor.activity),
        open_tracer(vendor.activity),
        vendor.loaded_api(),
    )
    if problem is not None or isinstance(tracer, str) or loaded is None:
        yield f"native: no: {problem}"
        return
    yield f"native: yes, {tracer.version} in {loaded[1]}"
    if not vendor.is_proven:
        yield 'Choose it with source="native" or --source native. It has been tested only against a stand-in;'
        yield "to check it here: opscope doctor --verify"


def _describe(vendor: Vendor, supported: set[ProfilerActivity]) -> Iterator[str]:
    if not vendor.is_built_in:
        yield f"no: this PyTorch is not built for it; install one for {vendor.name} GPUs"
    elif not getattr(torch, vendor.activity.name.lower()).is_available():
        yield f"no: PyTorch sees no device; check the driver with {vendor.lister}"
    elif vendor.activity not in supported:
        yield "no: this PyTorch was built without device profiling; install an official build"
    else:
        yield f"bridge: yes, PyTorch's own tracing{'' if vendor.is_proven else ' (the default)'}"
        yield from _describe_native(vendor)


def _judge(result: verify.Comparison) -> Iterator[str]:
    if result.differences:
        yield "FAILED: the native source and the bridge differ"
        yield from result.differences[:_MOST_DIFFERENCES]
        if len(result.differences) > _MOST_DIFFERENCES:
            yield f"and {len(result.differences) - _MOST_DIFFERENCES} more"
        return
    yield f"passed: the same {result.work} kernels, copies and fills, with the same owners"
    verdict = "passed" if result.is_cheap else "FAILED"
    step, ours, theirs = (
        f"{time * 1e6:,.0f} µs" for time in (result.step, result.native_adds, result.torch_adds)
    )
    yield f"{verdict}: it adds {ours} to a step of {step}; the limit is half of torch.profiler's {theirs}"


def _verify(supported: set[ProfilerActivity]) -> int:
    ready = [
        vendor
        for vendor in VENDORS
        if vendor.is_built_in and vendor.activity in supported and _native_problem(vendor.activity) is None
    ]
    if not ready:
        print("\nNothing to verify: no native source can run here.")
        return _CANNOT_TELL
    # Kineto logs every start and stop.
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")
    status = 0
    for vendor in ready:
        print(f"\nComparing the native {vendor.name} source with the bridge", flush=True)
        make_step = functools.partial(verify.launch_bound_step, vendor.activity.name.lower())
        result = verify.compare(vendor.activity, make_step)
        _show(vendor.name, _judge(result))
        if result.differences or not result.is_cheap:
            status = _DIFFERS
    return status


def examine(also_verify: bool) -> int:
    _show("PyTorch", [torch.__version__])
    open_native_sources(None, "native")
    operators, supported = adapter.load(), supported_activities()
    fallback = f"yes, but through the bridge, at torch.profiler's cost: {operators}"
    _show("Operators", [fallback if isinstance(operators, str) else "yes, with opscope's own recorder"])
    for vendor in VENDORS:
        _show(vendor.name, _describe(vendor, supported))
    for activity in supported - {ProfilerActivity.CPU, *(vendor.activity for vendor in VENDORS)}:
        _show(activity.name, ["bridge: yes, PyTorch's own tracing"])
    return _verify(supported) if also_verify else 0
