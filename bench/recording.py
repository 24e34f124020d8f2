"""Recording, beside torch.profiler."""

import contextlib
import ctypes
import dataclasses
import functools
import statistics
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from figures import Row, run_measured, seconds

import opscope
from opscope._doctor import verify
from opscope._record import adapter

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
from resnet18 import resnet18

PEER = "torch.profiler"
MANY = 200_000


def add(count: int) -> float:
    """Seconds per call."""
    a, b, function = torch.ones(4), torch.ones(4), torch.add
    start = time.perf_counter()
    for _ in range(count):
        function(a, b)
    return (time.perf_counter() - start) / count


@functools.cache
def floor_library() -> ctypes.PyDLL:
    arguments = [*adapter.LIBRARY.arguments, f"-I{sysconfig.get_path('include')}"]
    source = str(Path(__file__).with_name("floor.cpp").resolve())
    return dataclasses.replace(adapter.LIBRARY, title="the floor", source=source, arguments=arguments).load(
        ctypes.PyDLL
    )


@contextlib.contextmanager
def floor(
    record_shapes: bool = False, profile_memory: bool = False, with_stack: bool = False
) -> Iterator[None]:
    floor_library().start(record_shapes, profile_memory, with_stack)
    yield
    floor_library().stop()


def added_costs(work: Callable[[], float], rounds: int, *contexts: Callable[[], Any]) -> list[float]:
    """The bare time, then what each context adds: medians over rounds that run them in turn."""
    times: list[list[float]] = []
    for _ in range(rounds):
        times.append([])
        for context in (contextlib.nullcontext, *contexts):
            with context():
                times[-1].append(work())
    added = (statistics.median(row[at] - row[0] for row in times) for at in range(1, len(contexts) + 1))
    return [statistics.median(row[0] for row in times), *added]


def after_many(profiler: Any, finish: Callable[[Any], object], **options: Any) -> float:
    prof = profiler.profile(**options)
    prof.start()
    add(MANY)
    took = seconds(lambda: finish(prof))
    if "schedule" in options:
        prof.stop()
    return took


def recording(scratch: Path) -> Iterator[Row]:
    with opscope.profile():
        pass
    for label, option in (
        ("plain", None),
        ("shapes", "record_shapes"),
        ("memory", "profile_memory"),
        ("stacks", "with_stack"),
    ):
        options = {option: True} if option else {}
        _, least, ours, theirs = added_costs(
            lambda: add(20_000),
            61,
            lambda o=options: floor(**o),
            lambda o=options: opscope.profile(**o),
            lambda o=options: torch.profiler.profile(**o),
        )
        yield Row(f"added per operator, {label}", ours, PEER, theirs, share=1 / 3)
        yield Row("its floor: callbacks that only read the clock", least, PEER, theirs)

    @contextlib.contextmanager
    def streamed() -> Iterator[None]:
        opscope.start(scratch / "streamed.opscope")
        yield
        opscope.stop()

    _, ours, theirs = added_costs(lambda: add(MANY), 11, streamed, torch.profiler.profile)
    yield Row(f"added per operator, plain, while {MANY:,} stream to a file", ours, PEER, theirs)

    waiting = torch.profiler.schedule(wait=10**9, warmup=1, active=1)
    bare, ours = added_costs(lambda: add(20_000), 41, lambda: opscope.profile(schedule=waiting))
    yield Row("added per operator while a schedule waits", ours, "the operator", bare, share=0.02)

    def beside(work: str, target: float, measure: Callable[[Any], float]) -> Row:
        ours = statistics.median(measure(opscope.profiler) for _ in range(5))
        return Row(f"{work}, {MANY:,} operators", ours, PEER, measure(torch.profiler), speedup=target)

    yield beside(
        "stop and `key_averages().table()`",
        100,
        lambda api: after_many(api, lambda p: (p.stop(), p.key_averages().table())),
    )
    yield beside(
        "stop and export",
        5,
        lambda api: after_many(api, lambda p: (p.stop(), p.export_chrome_trace(str(scratch / "t.json")))),
    )

    def one_cycle(step: int) -> Any:
        return torch.profiler.ProfilerAction.NONE if step else torch.profiler.ProfilerAction.RECORD_AND_SAVE

    yield beside(
        "`step()` with the TensorBoard handler",
        20,
        lambda api: after_many(
            api,
            lambda p: p.step(),
            schedule=one_cycle,
            on_trace_ready=api.tensorboard_trace_handler(str(scratch)),
        ),
    )


def devices(scratch: Path) -> Iterator[Row]:
    command = [sys.executable, Path(__file__).with_name("ingest.py")]
    printed = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=True).stdout
    yield Row(
        "CPU time per device record, from a CUPTI double", float(printed), "5 million a second", 2e-7, share=1
    )


def launch_bound(device: str) -> Iterator[Row]:
    activity = getattr(opscope.ProfilerActivity, device.upper())
    result = verify.compare(activity, lambda: verify.launch_bound_step(device))
    if result.differences:
        sys.exit("\n".join(["The native source and the bridge differ:", *result.differences]))
    work = "added to a launch-bound step by the native source"
    yield Row(work, result.native_adds, PEER, result.torch_adds, share=verify.MOST_ADDED_SHARE)


def training(on_gpu: bool) -> Iterator[Row]:
    device = ("xpu" if torch.version.xpu else "cuda") if on_gpu else "cpu"
    if on_gpu:
        # First, since torch.profiler may keep the vendor's API.
        yield from launch_bound(device)
    model = resnet18().to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images, labels = torch.randn(4, 3, 128, 128, device=device), torch.randint(1000, (4,), device=device)

    def step() -> float:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        return loss.item()

    step()
    bare, ours, theirs = added_costs(lambda: seconds(step), 101, opscope.profile, torch.profiler.profile)
    name = getattr(torch, device).get_device_name() if on_gpu else "the CPU"
    yield Row(f"added to a ResNet-18 training step on {name}", ours, "the step", bare, share=0.02)
    yield Row("the same", ours, PEER, theirs)


ENDURE = """
import resource, sys, torch, opscope
opscope.flight_recorder(last="1h", memory_mb=8) if sys.argv[1] == "flight" else opscope.start(sys.argv[1])
a = torch.ones(4)
for million in range(10):
    for _ in range(1_000_000):
        torch.add(a, a)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)
"""


def endurance(scratch: Path) -> Iterator[Row]:
    for label, target in (("to disk", scratch / "long.opscope"), ("in an 8 MB flight recorder", "flight")):
        peaks = [float(line) for line in run_measured([sys.executable, "-c", ENDURE, target])[0].split()]
        yield Row(
            f"peak memory after 10 million operators, {label}",
            peaks[-1],
            "after 1 million",
            peaks[0],
            share=1.05,
            unit="MB",
        )
