"""Plays a GPU: loads a double of a vendor's library as PyTorch would, and feeds it events."""

import contextlib
import ctypes
import dataclasses
import enum
import itertools
import os
import random
import re
import shutil
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from native_code import AMD, NVIDIA, PTI, build
from support import read_json
from torch.profiler import ProfilerActivity

from opscope import _core

Kind = enum.IntEnum("Kind", "call driver_call kernel copy fill node clone damage", start=0)
KINDS = {"cuda_runtime": Kind.call, "xpu_runtime": Kind.call, "cuda_driver": Kind.driver_call}
KINDS |= {"kernel": Kind.kernel, "gpu_memcpy": Kind.copy, "gpu_memset": Kind.fill}
#: In a HIP stream's handle.
CAPTURING = 1 << 20
NUMBERS = "id start end correlation thread device stream object original bytes registers"


class Event(ctypes.Structure):
    _fields_ = (
        ("kind", ctypes.c_uint64),
        ("name", ctypes.c_char_p),
        *((name, ctypes.c_uint64) for name in NUMBERS.split()),
        *((name, ctypes.c_uint32 * 3) for name in ("grid", "block")),
        *((name, ctypes.c_char) for name in ("source", "target")),
    )


class Knobs(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int64) for name in ("skew", "origin")),
        ("drift", ctypes.c_double),
        *((name, ctypes.c_uint64) for name in ("dropped", "version")),
        *(
            (name, ctypes.c_bool)
            for name in ("is_held", "refuses_options", "fails_to_start", "fails_to_flush")
        ),
        ("is_tracing", ctypes.c_bool),
    )


@dataclasses.dataclass
class Library:
    file: str
    #: The attribute of `torch.version`.
    build: str
    #: How its calls' names start, and its plain launch.
    prefix: str
    launch: str
    #: For each kind of call, the header with their ids and the pattern of an enumerator.
    ids: dict


LIBRARIES = {
    "cupti": Library(
        "libcupti.so.13",
        "cuda",
        "cuda",
        "cudaLaunchKernel",
        {
            Kind.call: (NVIDIA / "cupti_runtime_cbid.h", "CUPTI_RUNTIME_TRACE_CBID_"),
            Kind.driver_call: (NVIDIA / "cupti_driver_cbid.h", "CUPTI_DRIVER_TRACE_CBID_"),
        },
    ),
    "roctracer": Library(
        "libroctracer64.so",
        "hip",
        "hip",
        "hipLaunchKernel",
        {Kind.call: (AMD / "hip/amd_detail/hip_prof_str.h", "HIP_API_ID_")},
    ),
    "rocprofiler": Library(
        "librocprofiler-sdk.so.1",
        "hip",
        "hip",
        "hipLaunchKernel",
        {Kind.call: (AMD / "rocprofiler-sdk/hip/runtime_api_id.h", "ROCPROFILER_HIP_RUNTIME_API_ID_")},
    ),
    "pti": Library("libpti_view.so.0.10", "xpu", "ur", "urEnqueueKernelLaunch", {}),
}


def build_doubles(folder, names):
    def build_one(name):
        build(f"doubles/{name}.cpp", folder / LIBRARIES[name].file, "-pthread", "-fno-gnu-unique")

    with ThreadPoolExecutor() as pool:
        list(pool.map(build_one, names))


def enumerators(header, prefix):
    """By name. One with no value follows the one before."""
    found, value = {}, -1
    for name, given in re.findall(rf"^\s*{prefix}(\w+)\s*(?:=\s*(-?\d+))?\s*,", header.read_text(), re.M):
        found[name] = value = int(given) if given else value + 1
    return {name: value for name, value in found.items() if 0 <= value < 2048 and not name.isupper()}


def pretend_built_for(build):
    """Makes this process's PyTorch claim a device. Returns the module for it."""
    activity = ProfilerActivity.XPU if build == "xpu" else ProfilerActivity.CUDA
    supported = torch.profiler.supported_activities() | {activity}
    torch.profiler.supported_activities = lambda: supported
    if build == "hip":
        torch.version.cuda = None
    setattr(torch.version, build, "1.0")
    module = getattr(torch, activity.name.lower())
    module.is_available = lambda: True
    return module


def without_kineto():
    """This PyTorch has no device tracing of its own, so a bridge gets the CPU in its place."""
    real = torch.profiler.profile
    asked = []

    def profile(activities, **options):
        asked.append(set(activities))
        return real(activities=[ProfilerActivity.CPU], **options)

    torch.profiler.profile = profile
    return asked


class Double:
    """It changes PyTorch for good, so it needs a process of its own."""

    def __init__(self, name, folder):
        self.name, self.library = name, LIBRARIES[name]
        self.is_hip = self.library.build == "hip"
        path = Path(folder, self.library.file)
        self._code = ctypes.CDLL(path)
        if runtime := {"hip": "libamdhip64.so", "xpu": "libze_loader.so.1"}.get(self.library.build):
            ctypes.CDLL(shutil.copy(path, Path(runtime).absolute()))
        if name == "cupti" and _core.loaded_library("libcupti") != path:
            # A PyTorch for CUDA has loaded the real one first.
            find = _core.loaded_library
            _core.loaded_library = lambda prefix: path if prefix == "libcupti" else find(prefix)
        os.environ["PTI_ROOT"] = str(PTI.parent)
        self.knobs = Knobs.in_dll(self._code, "knobs")
        self.knobs.origin = time.monotonic_ns()
        self._ids = {}
        for kind, (header, prefix) in self.library.ids.items():
            for call, number in enumerators(header, prefix).items():
                self._code.double_name_call(ctypes.c_uint64(kind), ctypes.c_uint64(number), call.encode())
                self._ids[re.sub(r"_v\d{4,}$", "", call)] = number
        self._texts = {}
        self.correlations = itertools.count(1)
        #: Work that the device reports once it has been waited for.
        self.unfinished = []
        self._become_torchs_device(pretend_built_for(self.library.build))

    def _become_torchs_device(self, module):
        def synchronize(device=None):
            self.play(self.unfinished)
            self.unfinished = []

        module.synchronize = synchronize
        module.is_initialized = torch._C._cuda_hasPrimaryContext = lambda *device: True
        module.device_count = module.memory_reserved = lambda *device: 1
        module.current_device = module.is_current_stream_capturing = lambda: 0
        module.get_device_properties = lambda device: types.SimpleNamespace(
            name="Double", total_memory=1 << 30
        )
        module.device = lambda device: contextlib.nullcontext()
        module._sleep = lambda cycles: self.launch("spin_kernel")

    def text(self, name):
        """At an address that lasts, as a vendor's names are."""
        return ctypes.addressof(self._texts.setdefault(name, ctypes.create_string_buffer(name.encode())))

    def event(self, kind, name="", **fields):
        own = {"thread": threading.get_native_id(), "stream": 7, "id": self._ids.get(name, 0)}
        if self.name == "cupti" and kind <= Kind.driver_call:
            own["original"] = threading.get_ident() % 2**32
        return Event(kind, ctypes.c_char_p(self.text(name)), **(own | fields))

    def play(self, events):
        array = events if isinstance(events, ctypes.Array) else (Event * len(events))(*events)
        self._code.double_play(array, ctypes.c_size_t(len(array)))

    def call(self, name, **fields):
        """Makes a call now, and returns it. A name without the vendor's prefix gets it."""
        name = name if name[0].islower() else self.library.prefix + name
        start = time.monotonic_ns()
        call = self.event(Kind.call, name, start=start, correlation=next(self.correlations), **fields)
        call.end = time.monotonic_ns()
        self.play([call])
        return call

    def work(self, call, name, kind=Kind.kernel, delay=0, **fields):
        """Ten microseconds of work for a call."""
        times = {"start": call.end + delay, "end": call.end + delay + 10_000}
        place = {"correlation": call.correlation, "device": call.device, "stream": call.stream}
        return self.event(kind, name, **(times | place | fields))

    def launch(self, name, **fields):
        handle = {"original": self.text(name)} if self.is_hip else {}
        call = self.call(self.library.launch, **handle, **fields)
        self.unfinished.append(self.work(call, name, **fields))
        return call

    def events_of(self, path):
        """The calls and work of a trace with one device, in random order, as if it began now."""
        records = [record for record in read_json(path)["traceEvents"] if record.get("cat") in KINDS]
        origin = min(record["ts"] for record in records)
        places = {
            record["args"]["correlation"]: record["args"] for record in records if "device" in record["args"]
        }
        events = []
        for record in records:
            args = record["args"]
            place = args if "device" in args else places.get(args["correlation"], {})
            start = int((record["ts"] - origin) * 1000)
            source, target = re.search(r"(\w)to(\w)|$", record["name"]).groups("?")
            events.append(
                self.event(
                    KINDS[record["cat"]],
                    record["name"],
                    start=start,
                    end=start + int(record["dur"] * 1000),
                    correlation=args["correlation"],
                    stream=place.get("stream", place.get("sycl queue", 0)),
                    source=source.encode(),
                    target=target.encode(),
                )
            )
        random.Random(0).shuffle(events)
        now = time.monotonic_ns()
        for event in events:
            event.start += now
            event.end += now
        return events

    def replay(self, path):
        events = self.events_of(path)
        time.sleep(max(0, max(event.end for event in events) - time.monotonic_ns()) / 1e9)
        self.play(events)


class Graph:
    """In place of torch.cuda.CUDAGraph."""

    def __init__(self, double, number):
        self.double, self.number, self.kernels = double, number, []
        self.stream = CAPTURING + number

    def capture_begin(self):
        self.double.call("StreamBeginCapture", stream=self.stream)

    def add(self, kernel):
        double, node = self.double, self.number + len(self.kernels)
        self.kernels.append(kernel)
        double.launch(kernel, stream=self.stream)
        double.unfinished.pop()
        if not double.is_hip:
            double.play([double.event(Kind.node, object=node)])

    def capture_end(self):
        double, first = self.double, self.number
        double.call("StreamEndCapture", stream=self.stream, object=first)
        if double.is_hip:
            double.call("GraphInstantiateWithFlags", object=-first, original=first)
        else:
            nodes = range(first, first + len(self.kernels))
            double.play([double.event(Kind.clone, object=-node, original=node) for node in nodes])

    def replay(self):
        double = self.double
        call = double.call("GraphLaunch", object=-self.number)
        work = [
            double.work(call, kernel, delay=10_000 * at, object=-self.number - at)
            for at, kernel in enumerate(self.kernels)
        ]
        double.unfinished += reversed(work)
        time.sleep(0.001)
