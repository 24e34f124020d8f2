"""The native device sources, against doubles of the vendors' libraries."""

import ctypes
import json
import os
import threading
import time
from pathlib import Path

import pytest
import torch
from doubles import LIBRARIES, Double, Graph, Kind, build_doubles, without_kineto
from native_code import PTI, needs_pti
from support import (
    TRACES,
    WITH_TEST_MODULES,
    column,
    exported,
    forked,
    run,
    run_python,
    shared,
    write_script,
)

import opscope
from opscope import ProfilerActivity
from opscope._record import vendors
from opscope._record.vendors import open_tracer

WITH_SYNCS = ["cupti", "roctracer", "rocprofiler"]
ALL = [*WITH_SYNCS, pytest.param("pti", marks=needs_pti)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("doubles")
    build_doubles(made, LIBRARIES if PTI.is_dir() else WITH_SYNCS)
    # What loads slowly does so here, and not in each child.
    with opscope.profile(), torch.profiler.profile():
        operator_that(lambda: None, "first")(torch.ones(1))
    return made


def native(**options):
    return opscope.profile(source="native", **options)


def notes_of(trace):
    """By code, but for the one that every native trace has."""
    found = {note.code: note for note in opscope.load(trace).notes}
    del found["native_unproven"]
    return found


def owners(trace):
    return [(row["name"], row["op"]) for row in opscope.load(trace).launches()]


def operator_that(body, name):
    """A live PyTorch operator, `demo::NAME`."""

    @torch.library.custom_op(f"demo::{name}", mutates_args=())
    def operator(x: torch.Tensor) -> None:
        body()

    # From PyTorch 2.14, calling `operator` itself can bypass the dispatcher and every profiler.
    return getattr(torch.ops.demo, name)


@pytest.fixture
def replayed(trace):
    return shared(trace), json.loads((TRACES / "expected" / f"{trace}.json").read_text())


@pytest.mark.parametrize(
    ("name", "trace"),
    [
        ("cupti", "nvidia-nccl"),
        ("cupti", "nvidia-h100-qwen"),
        ("roctracer", "amd-mi300-resnet"),
        ("roctracer", "amd-vllm-graph-replay"),
        ("rocprofiler", "amd-mi300-qwen"),
        pytest.param("pti", "step-xpu", marks=needs_pti),
    ],
)
@forked
def test_a_replay_out_of_order_on_a_skewed_clock_gives_the_traces_tables(name, folder, replayed):
    path, expected = replayed
    double = Double(name, folder)
    double.knobs.skew, double.knobs.refuses_options = -250_000_000, True
    with native() as prof:
        double.replay(path)
    # A device's number is PyTorch's, which the trace need not have used.
    keys = expected["breakdown"][0].keys() - {"device"}
    assert [{key: row[key] for key in keys} for row in prof.trace.breakdown()] == [
        {key: row[key] for key in keys} for row in expected["breakdown"]
    ]
    renamed = {"__amd_rocclr_copyBuffer": "Memcpy DtoD (Device -> Device)"} if name == "rocprofiler" else {}
    for key in ("calls", "total_ns"):
        ours = {renamed.get(row["name"], row["name"]): row[key] for row in prof.trace.kernels()}
        assert ours == column(expected["kernels"], key)
    # Launch delays hold the two clocks together, so a repair would show here.
    assert sorted(row["delay_ns"] for row in prof.trace.launches()) == sorted(
        row["delay_ns"] for row in opscope.load(path).launches()
    )


@pytest.mark.parametrize(("name", "has_pthreads"), [*((name, False) for name in WITH_SYNCS), ("cupti", True)])
@forked
def test_launches_belong_to_the_live_operators_of_their_threads(name, folder, has_pthreads):
    check_owners(Double(name, folder), has_pthreads)


@needs_pti
@forked
def test_cuda_and_xpu_share_a_process_and_their_correlation_ids(folder):
    cuda, xpu = Double("cupti", folder), Double("pti", folder)
    check_owners(xpu, has_pthreads=False)
    ids = []
    on_cuda = operator_that(lambda: ids.append(cuda.launch("on_cuda").correlation), "cuda")
    on_xpu = operator_that(lambda: ids.append(xpu.launch("on_xpu").correlation), "xpu")
    with native() as prof:
        cuda.correlations, xpu.correlations = iter([1000]), iter([1000])
        on_cuda(torch.ones(1))
        on_xpu(torch.ones(1))
    assert ids == [1000, 1000]
    assert owners(prof) == [("on_cuda", "demo::cuda"), ("on_xpu", "demo::xpu")]
    assert len(prof.trace.breakdown()) == 2


def check_owners(double, has_pthreads):
    double.knobs.skew, double.knobs.refuses_options = 250_000_000, has_pthreads
    x = torch.ones(1)
    inner = operator_that(lambda: double.launch("_Z4reluPf"), "inner")
    outer = operator_that(lambda: (double.launch("gemm"), inner(x), double.launch("bias")), "outer")
    opscope.start("run.opscope", source="native")
    outer(x)
    thread = threading.Thread(target=inner, args=[x])
    thread.start()
    thread.join()
    double.launch("bare")
    trace = opscope.stop()
    assert owners(trace) == [
        ("gemm", "demo::outer"),
        ("relu(float*)", "demo::inner"),
        ("bias", "demo::outer"),
        ("relu(float*)", "demo::inner"),
        ("bare", None),
    ]
    assert "Double" in str(trace.summary())
    assert not double.knobs.is_tracing


@pytest.mark.parametrize("name", ALL)
@forked
def test_warm_up_is_left_out_even_where_it_runs_inside_the_window(name, folder):
    double = Double(name, folder)
    with native(schedule=opscope.schedule(wait=1, warmup=1, active=1)) as prof:
        assert not double.knobs.is_tracing
        prof.step()
        assert double.knobs.is_tracing
        early = double.call(double.library.launch)
        prof.step()
        late = double.launch("wanted")
        double.play([double.work(early, "warm-up", start=late.start, end=late.end)])
        prof.step()
    assert list(column(prof.trace.kernels(), "calls")) == ["wanted"]
    assert notes_of(prof).keys() <= {"device_fault"}


@pytest.mark.parametrize("name", ALL)
@forked
def test_a_clock_that_drifts_is_followed(name, folder):
    double = Double(name, folder)
    double.knobs.drift, double.knobs.refuses_options = 0.01, True
    with native() as prof:
        first = double.launch("first")
        time.sleep(0.2)
        second = double.launch("second")
    # Unconverted, this would be 2 ms off.
    ours = [row["start_ns"] for row in prof.trace.launches()]
    assert ours[1] - ours[0] == pytest.approx(second.end - first.end, abs=20_000)


@pytest.mark.parametrize("name", WITH_SYNCS)
@forked
def test_work_has_its_geometry_size_device_and_arrow(name, folder):
    double = Double(name, folder)
    shape = {"grid": (8, 16, 5), "block": (128, 2, 1), "bytes": 12544, "registers": 122, "device": 3}
    with native() as prof:
        double.launch("gemm", **shape)
        if double.is_hip:
            double.unfinished.append(
                double.work(double.call("ExtModuleLaunchKernel", **shape), "ext", **shape)
            )
        copy = double.call("MemcpyAsync", bytes=4096, device=3)
        double.unfinished.append(double.work(copy, "", Kind.copy, bytes=4096, source=b"H", target=b"D"))
    for kernel in exported(prof, "kernel")[: 2 if double.is_hip else 1]:
        args = kernel["args"]
        assert (args["grid"], args["block"], args["shared memory"]) == ([8, 16, 5], [128, 2, 1], 12544)
        assert (args["device"], args.get("registers per thread")) == (3, None if name == "roctracer" else 122)
    copies = {
        "cupti": [("Memcpy HtoD (Pageable -> Device)", 4096)],
        "roctracer": [("Memcpy HtoD (Host -> Device)", 4096)],
        "rocprofiler": [],
    }
    assert [(event["name"], event["args"]["bytes"]) for event in exported(prof, "gpu_memcpy")] == copies[name]
    arrows = [(event["ph"], event["pid"]) for event in exported(prof, "ac2g")]
    assert arrows == len(prof.trace.launches()) * [("s", os.getpid()), ("f", 3)]


@pytest.mark.parametrize("name", WITH_SYNCS)
@forked
def test_syncs_say_what_they_waited_for(name, folder):
    double = Double(name, folder)
    with native() as prof:
        double.launch("producer", stream=20, device=1)
        double.call("EventRecord", object=5, stream=24, device=1)
        recorded = double.call("EventRecord", object=5, stream=20, device=1)
        double.call("StreamWaitEvent", object=5, stream=24, device=1)
        double.call("EventRecord", object=5, stream=24, device=1)
        double.launch("consumer", stream=24, device=1)
        time.sleep(0.001)
        double.call("EventSynchronize", object=6)
        double.call("StreamSynchronize", stream=24, device=1)
        double.call("DeviceSynchronize")
    producer, consumer = (row["stream"] for row in prof.trace.launches())
    syncs = {event["name"]: event["args"] for event in exported(prof, "cuda_sync")}
    assert list(syncs) == ["Stream Wait Event", "Event Sync", "Stream Sync", "Context Sync"]
    wait = syncs["Stream Wait Event"]
    assert (wait["device"], wait["stream"], wait["wait_on_stream"]) == (1, consumer, producer)
    assert wait["wait_on_cuda_event_record_corr_id"] == recorded.correlation
    assert syncs["Event Sync"]["wait_on_cuda_event_record_corr_id"] == -1
    assert (syncs["Stream Sync"]["stream"], syncs["Context Sync"]["stream"]) == (consumer, -1)
    assert producer != consumer


@pytest.mark.parametrize("name", WITH_SYNCS)
@forked
def test_a_replayed_kernel_keeps_the_operator_and_shapes_of_its_capture(name, folder):
    double = Double(name, folder)
    torch.cuda.CUDAGraph = Graph
    unseen, before, during = (Graph(double, number) for number in (100, 200, 300))
    linear = operator_that(lambda: (graph.add("gemm"), graph.add("bias")), "linear")
    attend = operator_that(lambda: graph.add("gemm"), "attend")

    def capture():
        graph.capture_begin()
        linear(torch.ones(2, 3))
        attend(torch.ones(4, dtype=torch.int32))
        graph.capture_end()

    graph = unseen
    capture()
    prof = native()
    graph = before
    capture()
    assert not double.knobs.is_tracing
    with prof:
        graph = during
        capture()
        for graph in (before, before, during, unseen):
            graph.replay()
    kernels = sorted(exported(prof, "kernel"), key=lambda kernel: kernel["ts"])
    captured = [
        [kernel["args"].get(f"captured {key}") for key in ("op", "dims", "types")] for kernel in kernels
    ]
    once = [*2 * [["demo::linear", [[2, 3]], ["float"]]], ["demo::attend", [[4]], ["int"]]]
    assert captured == 3 * once + 3 * [[None, None, None]]
    calls = {row["name"]: (row["calls"], row["self_device_ns"]) for row in prof.trace.ops()}
    # Each has one call at the capture in the window, and one in each of the three replays that are known.
    assert (calls["demo::linear"], calls["demo::attend"]) == (
        (4, pytest.approx(60_000, abs=100)),
        (4, pytest.approx(30_000, abs=100)),
    )
    assert notes_of(prof)["graph_not_captured"].count == 3
    assert "launches_without_work" not in notes_of(prof)


@pytest.mark.parametrize("name", ALL)
@forked
def test_what_is_lost_is_counted(name, folder):
    double = Double(name, folder)
    with native() as prof:
        double.launch("kept")
        for _ in range(3):
            double.call(double.library.launch)
        call = double.call(double.library.launch)
        double.unfinished += [double.work(call, "untimed", start=0, end=0), double.event(Kind.damage)]
        double.knobs.dropped, double.knobs.fails_to_flush = 17, True
    notes = notes_of(prof)
    assert list(column(prof.trace.kernels(), "calls")) == ["kept"]
    assert (notes["launches_without_work"].count, notes["untimed_work"].count) == (3, 1)
    if name in ("cupti", "rocprofiler"):
        assert notes["dropped_device_records"].count == 17
    faults = " ".join(note.message for note in prof.trace.notes if note.code == "device_fault")
    damage = {
        "cupti": "INVALID_KIND",
        "roctracer": "Unknown command",
        "rocprofiler": "layout",
        "pti": "INTERNAL",
    }
    assert damage[name] in faults
    assert " answered " in faults


@pytest.mark.parametrize(
    ("name", "knob", "value", "reason"),
    [
        ("cupti", "is_held", True, "CUPTI is held by Nsight Systems"),
        ("cupti", "version", 18, "CUPTI API 18 has records of an unknown layout"),
        ("cupti", "version", 140000, "CUPTI 14.0 has records of an unknown layout"),
        ("cupti", "fails_to_start", True, "CUPTI answered CUPTI_ERROR_UNKNOWN"),
        ("roctracer", "version", 5, "roctracer 5.1 does not fit"),
        ("roctracer", "fails_to_start", True, "roctracer answered"),
        ("rocprofiler", "is_held", True, "set ROCP_TOOL_LIBRARIES=/"),
        ("rocprofiler", "version", 2, "rocprofiler-sdk 2.0 does not fit"),
        ("rocprofiler", "fails_to_start", True, "rocprofiler-sdk answered"),
        pytest.param("pti", "version", 1, "PTI 1.10 does not fit", marks=needs_pti),
        pytest.param("pti", "fails_to_start", True, "PTI answered", marks=needs_pti),
    ],
)
@forked
def test_a_source_that_cannot_run_says_why_and_leaves_it_to_the_bridge(name, folder, knob, value, reason):
    double, asked = Double(name, folder), without_kineto()
    setattr(double.knobs, knob, value)
    with native() as prof:
        assert not double.knobs.is_tracing
        torch.ones(1)
    (note,) = prof.trace.notes
    assert (note.code, reason in note.message) == ("native_unavailable", True), note
    assert asked == [{ProfilerActivity.XPU if name == "pti" else ProfilerActivity.CUDA}]
    assert "aten::ones" in column(prof.trace.ops(), "calls")


@forked
def test_the_bridge_is_the_default_and_has_the_vendor_while_it_runs(folder):
    double, asked = Double("cupti", folder), without_kineto()
    with native() as outer:
        double.launch("before")
        with opscope.profile():
            assert (asked, double.knobs.is_tracing) == ([{ProfilerActivity.CUDA}], False)
        double.launch("after")
    assert {"before", "after"} <= column(outer.trace.kernels(), "calls").keys()
    assert "another recording uses the bridge" in notes_of(outer)["native_unavailable"].message


@forked
def test_recordings_share_a_source_and_make_way_for_torch_profiler(folder):
    double = Double("cupti", folder)
    with native() as outer:
        double.launch("first")
        with native() as inner:
            double.launch("shared")
        with torch.profiler.profile(activities=[ProfilerActivity.CPU]):
            assert not double.knobs.is_tracing
        for enable, kernel in ((False, "toggled off"), (True, "last")):
            outer.toggle_collection_dynamic(enable, [ProfilerActivity.CUDA])
            double.launch(kernel)
            torch.cuda.synchronize()
    assert [name for name, _ in owners(inner)] == ["shared"]
    assert [name for name, _ in owners(outer)] == ["first", "shared", "last"]
    assert list(notes_of(outer)) == ["other_profiler"]


@forked
def test_work_reaches_a_file_and_a_flight_recording_as_the_program_runs(folder):
    double = Double("cupti", folder)
    opscope.start("running.opscope", source="native")
    with opscope.flight_recorder(source="native") as recorder:
        double.launch("gemm")
        torch.cuda.synchronize()
        for _ in range(600):
            time.sleep(0.1)
            if Path("running.opscope").exists() and len(opscope.load("running.opscope").kernels()) > 0:
                break
        assert owners("running.opscope") == [("gemm", None)]
        double.launch("relu")
        torch.cuda.synchronize()
        double.launch("still running")
        dumped = recorder.dump()
        assert owners(dumped) == [("gemm", None), ("relu", None)]
        assert notes_of(dumped)["launches_without_work"].count == 1
    opscope.stop()


@forked
def test_a_forked_child_leaves_the_source_alone(folder):
    double = Double("cupti", folder)
    with native() as prof:
        if (child := os.fork()) == 0:
            double.launch("in the child")
            os._exit("forked" not in open_tracer(ProfilerActivity.CUDA))
        assert os.waitpid(child, 0)[1] == 0
        double.launch("in the parent")
    assert owners(prof) == [("in the parent", None)]


def test_the_record_command_takes_a_source(folder):
    # A real library comes with torch, so the double must be there before the recording begins.
    script = f"""
        import sys
        launcher, sys.meta_path[:1] = sys.meta_path[0], []
        import doubles, torch
        double = doubles.Double("cupti", {str(folder)!r})
        launcher.find_spec.__globals__["_attach"]()
        torch.ones(1), double.launch("gemm")
    """
    result = run(
        "record",
        "-o",
        "run.opscope",
        "--source",
        "native",
        "--",
        *write_script(script),
        env=WITH_TEST_MODULES,
    )
    assert "tested only against a stand-in" in result.stderr
    assert owners("run.opscope") == [("gemm", None)]


def test_the_library_is_left_alone_once_it_unloads(folder):
    script = f"""
        import ctypes, doubles, opscope
        double = doubles.Double("cupti", {str(folder)!r})
        opscope.start(source="native")
        print(double.knobs.is_tracing, flush=True)
        ctypes.CDLL(None).exit(7)
    """
    assert run_python(script, status=7, env=WITH_TEST_MODULES).stdout == "True\n"


@forked
def test_rocprofiler_can_take_the_source_as_a_tool_of_its_own(folder):
    double = Double("rocprofiler", folder)
    double.knobs.is_held = True
    tool = ctypes.CDLL(open_tracer(ProfilerActivity.CUDA).split("ROCP_TOOL_LIBRARIES=")[1])
    # What the library does with that variable, in the next run.
    double.knobs.is_held = False
    ctypes.CDLL(folder / double.library.file).rocprofiler_force_configure(tool.rocprofiler_configure)
    vendors._open.cache_clear()
    check_owners(double, has_pthreads=False)
