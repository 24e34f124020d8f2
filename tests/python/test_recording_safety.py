"""The watched program gets the same results, and the recording survives."""

import cProfile
import ctypes
import gc
import os
import signal
import threading
import weakref
from pathlib import Path

import models
import pytest
import torch
from native_code import SITE, build
from support import WITH_TEST_MODULES, calls_in, codes, read_json, run_python

import opscope

EVERYTHING = {"record_shapes": True, "profile_memory": True, "with_stack": True, "with_flops": True}


def test_results_are_unchanged_and_nothing_is_left_behind():
    def losses():
        step = models.transformer()
        return [step() for _ in range(3)]

    alone = losses()
    threads = len(os.listdir("/proc/self/task"))
    with opscope.profile(**EVERYTHING) as prof:
        assert losses() == alone
        module = torch.nn.ReLU()
        module(torch.ones(1))
        alive = weakref.ref(module)
        del module
        gc.collect()
        assert alive() is None
    assert calls_in(prof)["forward"] == 4
    assert len(os.listdir("/proc/self/task")) <= threads
    assert not torch.autograd.profiler._is_profiler_enabled


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_unusual_inputs():
    with opscope.profile(**EVERYTHING) as prof, opscope.record_function("n" * 100_000 + "é"):
        nested = torch.nested.nested_tensor([torch.ones(2), torch.ones(3)]) * 2
        jagged = torch.nested.nested_tensor([torch.ones(2), torch.ones(3)], layout=torch.jagged) * 2
        sparse = torch.eye(2).to_sparse_csr() @ torch.ones(2, 1)
        many = torch.cat([torch.ones([1] * 60)] * 29) * 1j
    assert (nested[1].sum(), jagged.values().sum(), sparse.sum(), many.numel()) == (6, 10, 2, 29)
    assert {"aten::cat", "aten::matmul"} < set(calls_in(prof))
    prof.export_chrome_trace("t.json")
    assert read_json("t.json")["traceEvents"]


def test_a_subclass_is_not_asked_for_its_sizes():
    asked = []

    class Wrapper(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
            asked.append(str(function))
            return torch.ones(2, 3)

    wrapped = torch.Tensor._make_wrapper_subclass(
        Wrapper, (2, 3), dispatch_sizes_strides_policy="sizes", dispatch_layout=True
    )
    with opscope.profile(record_shapes=True) as prof:
        torch.ops.aten.neg.default(wrapped)
    assert asked == ["aten.neg.default"]
    assert [event.input_shapes for event in prof.events() if event.name == "aten::neg"] == [[[2, 3]]]


def test_an_exception_passes_through_and_what_ran_is_kept():
    prof = opscope.profile(**EVERYTHING)
    with (
        pytest.raises(RuntimeError, match="shapes cannot be multiplied"),
        prof,
        opscope.record_function("failing"),
    ):
        torch.mm(torch.ones(2, 3), torch.ones(2, 3))
    assert calls_in(prof)["aten::mm"] == calls_in(prof)["failing"] == 1


def test_nested_and_overlapping_recordings_each_get_their_own():
    x = torch.ones(1)
    outer, inner = opscope.profile(**EVERYTHING), opscope.profile(**EVERYTHING)
    outer.start()
    x.sin()
    inner.start()
    x.cos()
    outer.stop()
    x.tan()
    inner.stop()
    assert (calls_in(outer), calls_in(inner)) == (
        {"aten::sin": 1, "aten::cos": 1},
        {"aten::cos": 1, "aten::tan": 1},
    )
    assert {row.key: row.cpu_memory_usage for row in inner.key_averages()}["aten::tan"] == 4


@pytest.mark.parametrize("ours_outside", [True, False])
def test_beside_torch_profiler_both_see_the_operators(ours_outside):
    x = torch.ones(1)
    ours, theirs = opscope.profile(profile_memory=True), torch.profiler.profile(profile_memory=True)
    outer, inner = (ours, theirs) if ours_outside else (theirs, ours)
    with outer:
        with inner:
            x.cos()
        x.tan()
    assert {row.key: row.cpu_memory_usage for row in theirs.key_averages()}["aten::cos"] == 4
    assert calls_in(ours)["aten::cos"] == 1
    assert codes(ours.trace.notes) == ["other_profiler"]
    assert {row.key: row.cpu_memory_usage for row in outer.key_averages()}["aten::tan"] == 4


def test_another_python_profiler_keeps_its_hook():
    with cProfile.Profile() as python_profiler, opscope.profile(with_stack=True) as prof:
        torch.ones(1)
    assert any("ones" in str(entry.code) for entry in python_profiler.getstats())
    assert "aten::ones" in calls_in(prof)


def test_a_recording_may_be_stopped_from_another_thread():
    first = opscope.profile(profile_memory=True)
    first.start()
    torch.ones(1)
    stopper = threading.Thread(target=first.stop)
    stopper.start()
    stopper.join()
    for api in (opscope, torch.profiler):
        with api.profile() as second:
            torch.ones(1)
        assert calls_in(second) == calls_in(first)


def test_start_and_stop_record_every_thread_to_a_file():
    step = models.cnn()
    opscope.start("t.opscope", record_shapes=True)
    threads = [threading.Thread(target=torch.arange, args=(3,)) for _ in range(20)]
    for thread in threads:
        thread.start()
        thread.join()
    step(), step()
    trace = opscope.stop()
    assert calls_in(trace) == calls_in("t.opscope")
    assert calls_in(trace)["aten::arange"] == 40
    assert [row["step"] for row in trace.steps()] == [0, 1]


@pytest.mark.parametrize("output", ["t.json.gz", "t.pftrace", "t.folded"])
def test_stop_gives_the_trace_whatever_the_files_format(output):
    x = torch.ones(1)
    opscope.start(output)
    x.sin()
    assert calls_in(opscope.stop()) == {"aten::sin": 1}
    assert b"OPSCOPE" not in Path(output).read_bytes()[:8]


def test_a_signal_toggles_recording():
    earlier = signal.getsignal(signal.SIGUSR2)
    opscope.toggle_on_signal("t.opscope", signal.SIGUSR2)
    x = torch.ones(1)
    for operator in (x.sin, x.cos, x.tan, x.exp):
        signal.raise_signal(signal.SIGUSR2)
        operator()
    signal.signal(signal.SIGUSR2, earlier)
    assert (calls_in("t.opscope"), calls_in("t-2.opscope")) == ({"aten::sin": 1}, {"aten::tan": 1})


@pytest.mark.parametrize("through_bridge", [False, True])
def test_a_forked_child_exits_and_does_not_spoil_the_file(through_bridge, tmp_path, monkeypatch):
    if through_bridge:
        monkeypatch.setenv("CXX", "false")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    run_python("""
        import os, sys, opscope, torch
        opscope.start("t.opscope", with_stack=True, profile_memory=True)
        with opscope.profile():
            for _ in range(5):
                torch.ones(1)
                if os.fork() == 0:
                    torch.zeros(1)
                    sys.exit(3)
                assert os.waitstatus_to_exitcode(os.wait()[1]) == 3
    """)
    assert calls_in("t.opscope")["aten::ones"] == 5
    assert "aten::zeros" not in calls_in("t.opscope")
    assert codes(opscope.load("t.opscope").notes) == (["bridge_only"] if through_bridge else [])


def test_a_full_disk_costs_only_the_rest_of_the_recording():
    result = run_python("""
        import resource, time, opscope, torch
        x = torch.zeros(1)
        opscope.start("t.opscope")
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        x.sin(), time.sleep(1)
        for _ in range(100_000):
            x.add_(1)
        opscope.stop()
        print(x.item())
    """)
    assert result.stdout == "100000.0\n"
    assert "could not be kept" in result.stderr
    assert "aten::sin" in calls_in("t.opscope")
    assert codes(opscope.load("t.opscope").notes) == ["truncated"]


def test_a_handler_that_cannot_write_only_warns(tmp_path):
    (tmp_path / "log").touch()
    with (
        pytest.warns(RuntimeWarning, match="could not save"),
        opscope.profile(on_trace_ready=opscope.tensorboard_trace_handler("log")),
    ):
        torch.ones(1)


@pytest.mark.parametrize(
    ("compiler", "reason"), [("no-such-compiler", "no C++ compiler"), ("false", "does not build")]
)
def test_without_an_adapter_the_bridge_takes_over(compiler, reason, tmp_path):
    script = """
        import opscope, torch, models
        step = models.cnn()
        options = {"with_flops": True, "schedule": opscope.schedule(wait=1, warmup=1, active=2)}
        tables = []
        for api in (opscope, torch.profiler):
            with api.profile(**options) as prof:
                for _ in range(4):
                    step(), prof.step()
            rows = prof.key_averages(True)
            tables.append({(row.key, str(row.input_shapes)): (row.count, row.flops) for row in rows})
            if api is opscope:
                assert [note.code for note in prof.trace.notes] == ["bridge_only"]
        assert tables[0] == tables[1] and len(tables[0]) > 50
    """
    variables = {"CXX": compiler, "XDG_CACHE_HOME": str(tmp_path)}
    assert reason in run_python(script, env=WITH_TEST_MODULES | variables).stderr


def test_collectives_carry_their_sizes_and_groups():
    library = ctypes.CDLL(
        build("collective.cpp", "collective.so", f"-L{SITE / 'torch/lib'}", "-lc10", "-ltorch_cpu")
    )
    found = []
    for api in (opscope, torch.profiler):
        with api.profile() as prof:
            library.report_collective()
        prof.export_chrome_trace("t.json")
        found += [
            event["args"]
            for event in read_json("t.json")["traceEvents"]
            if event["name"] == "record_param_comms"
        ]
    keys = (
        "Collective name",
        "In msg nelems",
        "dtype",
        "Group size",
        "Process Group Name",
        "Process Group Ranks",
    )
    assert (
        [found[0][key] for key in keys]
        == [found[1][key] for key in keys]
        == ["allreduce", 1024, "Float", 4, "0", "[0, 1, 2, 3]"]
    )
