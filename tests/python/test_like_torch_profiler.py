"""Live recordings, against torch.profiler's of the same work."""

import collections
import gc
import json
import pickle
import re
import threading
import warnings
from pathlib import Path

import models
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from resnet18 import resnet18
from support import codes, column, read_json

import opscope
from opscope import ProfilerAction, ProfilerActivity

MODELS = [models.cnn, models.transformer]
BOTH = (opscope.profiler, torch.profiler)


def recorded(api, work, **options):
    gc.collect()
    with api.profile(**options) as prof:
        work()
    return prof


def figures(averages, *keys):
    """PyTorch 2.13 also lists Python frames, which are a separate tree here."""
    rows = (row for row in averages if not re.match(r"<built-in|nn\.Module|.*\(\d+\): ", row.key))
    return {(row.key, str(row.input_shapes)): [getattr(row, key) for key in keys] for row in rows}


def exported(prof):
    prof.export_chrome_trace("t.json")
    return json.loads(Path("t.json").read_text())


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "options",
    [{}, {"record_shapes": True}, {"with_flops": True, "record_shapes": True}, {"with_stack": True}],
    ids=str,
)
def test_names_counts_shapes_and_flops(model, options):
    step = model()
    ours, theirs = (
        figures(recorded(api, step, **options).key_averages(group_by_input_shape=True), "count", "flops")
        for api in BOTH
    )
    assert list(ours.items()) == list(theirs.items())
    assert any("Backward" in name for name, _ in ours)
    assert any(flops for _, flops in ours.values()) == ("with_flops" in options)


@pytest.mark.parametrize("model", MODELS)
def test_memory_by_operator_and_its_peak(model):
    results = []
    for api in BOTH:
        step = model()
        prof = recorded(api, lambda step=step: (step(), step()), profile_memory=True)
        changes = sorted(
            (event["ts"], event["args"]["Total Allocated"], event["args"]["Bytes"])
            for event in exported(prof)["traceEvents"]
            if event["name"] == "[memory]"
        )
        peak = max(total for _, total, _ in changes) - (changes[0][1] - changes[0][2])
        results.append(
            (peak, figures(prof.key_averages(), "count", "cpu_memory_usage", "self_cpu_memory_usage"))
        )
        # Blocks that are freed while nothing watches would stay in PyTorch's books.
        with api.profile(profile_memory=True):
            del step
            gc.collect()
    assert results[0] == results[1]
    assert results[0][0] > 10_000


def test_inputs_and_autograd_links_are_exported_as_torch_does():
    step = models.transformer()
    results = []
    for api in BOTH:
        events = exported(recorded(api, step, record_shapes=True))["traceEvents"]
        calls = {(event["tid"], event["ts"]): event for event in events if event.get("cat") == "cpu_op"}
        arrows = collections.defaultdict(dict)
        for event in (event for event in events if event.get("cat") == "fwdbwd"):
            arrows[event["id"]][event["ph"]] = calls[event["tid"], event["ts"]]["name"]
        inputs = [
            [
                calls[key]["name"],
                *(calls[key]["args"].get(arg) or [] for arg in ("Input Dims", "Input type", "Input Strides")),
            ]
            for key in sorted(calls)
        ]
        results.append((inputs, sorted((arrow["s"], arrow["f"]) for arrow in arrows.values())))
    assert results[0] == results[1]
    assert ("aten::addmm", "AddmmBackward0") in results[0][1]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("order", ["load first", "export first"])
def test_torchs_own_trace_gives_torchs_self_times(model, order):
    prof = recorded(torch.profiler, model())
    live = opscope.load(prof) if order == "load first" else None
    prof.export_chrome_trace("t.json")
    for trace in (opscope.load("t.json"), live or opscope.load(prof)):
        assert column(trace.ops(), "calls") == {row.key: row.count for row in prof.key_averages()}
        assert column(trace.ops(), "self_cpu_ns") == {
            row.key: pytest.approx(row.self_cpu_time_total * 1000, abs=1) for row in prof.key_averages()
        }


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"sort_by": "cpu_time_total", "row_limit": 5, "header": "Title", "max_name_column_width": 20},
        {"sort_by": "self_cuda_time_total"},
    ],
    ids=str,
)
def test_the_table_is_torchs_to_the_character(arguments):
    prof = recorded(torch.profiler, models.cnn(), record_shapes=True, profile_memory=True, with_flops=True)
    ours, theirs = (
        source.key_averages(group_by_input_shape=True).table(**arguments)
        for source in (opscope.load(prof), prof)
    )

    def rounded(text):
        # Sums of floats may round the last digit of a time either way. Releases differ in "Kb" and "KB".
        return re.sub(r"(\d\.\d*?)\d(us|ms|%)", r"\1#\2", text.lower()).splitlines()

    differing = [pair for pair in zip(rounded(ours), rounded(theirs), strict=True) if pair[0] != pair[1]]
    assert all(re.sub(r"\d", "#", a) == re.sub(r"\d", "#", b) for a, b in differing)
    assert len(differing) <= len(rounded(ours)) // 10


def test_threads_are_the_ones_that_torch_sees():
    @torch.jit.script
    def forked(x):
        return torch.jit.wait(torch.jit.fork(torch.tanh, x))

    def work():
        forked(torch.ones(2))
        thread = threading.Thread(target=lambda: torch.ones(2).cos())
        thread.start()
        thread.join()

    for _ in range(3):
        work()
    ours, theirs = (recorded(api, work) for api in BOTH)
    assert figures(ours.key_averages(), "count") == figures(theirs.key_averages(), "count")
    threads = {event.name: event.thread for event in ours.events()}
    assert threads["aten::tanh"] != threads["aten::ones"] == threading.get_native_id()
    everywhere = recorded(
        opscope, work, experimental_config=torch._C._profiler._ExperimentalConfig(profile_all_threads=True)
    )
    assert "aten::cos" in column(everywhere.trace.ops(), "calls")


def test_our_clock_and_thread_ids_line_up_with_the_bridges():
    @torch.jit.script
    def forked(x):
        return torch.jit.wait(torch.jit.fork(torch.mm, x, x))

    step, x = models.cnn(), torch.ones(50, 50)
    with torch.profiler.profile() as theirs, opscope.profile() as ours:
        for _ in range(20):
            step()
            forked(x)
    starts = []
    for prof in (ours, theirs):
        prof.export_chrome_trace("t.json")
        document = read_json("t.json")
        calls = (event for event in document["traceEvents"] if event.get("cat") == "cpu_op")
        starts.append(
            sorted(
                (e["pid"], e["tid"], int(e["ts"] * 1000) + document["baseTimeNanoseconds"], e["name"])
                for e in calls
            )
        )
    assert [(pid, tid, name) for pid, tid, _, name in starts[0]] == [
        (pid, tid, name) for pid, tid, _, name in starts[1]
    ]
    assert len({tid for _, tid, _, _ in starts[0]}) > 1
    # Our callback runs just after theirs. The median is safe from a thread that was put aside in between.
    gaps = sorted(a[2] - b[2] for a, b in zip(*starts, strict=True))
    assert abs(gaps[len(gaps) // 2]) < 5000


def callbacks(api, schedule, steps, **options):
    seen = []

    def ready(prof):
        seen.append((prof.step_num, {row.key: row.count for row in prof.key_averages()}))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with api.profile(schedule=schedule, on_trace_ready=ready, **options) as prof:
            for step in range(steps):
                with api.record_function(f"work {step}"):
                    seen.append(prof.current_action)
                prof.step()
    return seen


few = st.integers(0, 3)


@pytest.mark.filterwarnings("ignore:Profiler won't be using warmup")
@given(few, few, st.integers(1, 3), few, few, st.integers(0, 14), st.booleans())
def test_any_schedule_gives_the_same_callbacks(wait, warmup, active, repeat, skip_first, steps, accumulate):
    schedule = opscope.schedule(wait=wait, warmup=warmup, active=active, repeat=repeat, skip_first=skip_first)
    ours, theirs = (callbacks(api, schedule, steps, acc_events=accumulate) for api in BOTH)
    assert ours == theirs


def test_a_cycle_that_a_schedule_drops_warns_and_is_not_delivered():
    actions = [ProfilerAction.RECORD, ProfilerAction.NONE]
    delivered = []
    with (
        pytest.warns(UserWarning, match="RECORD followed by NONE"),
        opscope.profile(schedule=actions.__getitem__, on_trace_ready=delivered.append) as prof,
    ):
        prof.step()
    assert delivered == []


def test_a_last_warm_up_leaves_the_cycle_before_it():
    with opscope.profile(schedule=opscope.schedule(wait=0, warmup=1, active=1)) as prof:
        prof.step(), prof.step()
    assert [row["step"] for row in prof.trace.steps()] == [1]


def test_events_form_torchs_tree():
    def tree(prof):
        return [
            (
                e.name,
                e.input_shapes,
                e.cpu_parent and e.cpu_parent.name,
                [child.name for child in e.cpu_children],
            )
            for e in prof.events()
        ]

    step = models.cnn()
    ours, theirs = (recorded(api, step, record_shapes=True) for api in BOTH)
    assert tree(ours) == tree(theirs)
    assert all(
        event.time_range.elapsed_us() == pytest.approx(event.cpu_time_total) for event in ours.events()
    )


def test_averages_can_be_pickled_and_totalled_as_torchs_can():
    step = models.cnn()
    ours, theirs = (recorded(api, step).key_averages() for api in BOTH)
    sent = pickle.loads(pickle.dumps(ours))
    assert sent.table() == ours.table()
    assert sent.total_average().count == sum(row.count for row in theirs)
    with pytest.raises(RuntimeError, match="only its rows"):
        sent.key_averages()


def test_stacks_are_torchs():
    model, x = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2)), torch.ones(2)
    verbose = torch._C._profiler._ExperimentalConfig(verbose=True)
    ours, theirs = (
        recorded(api, lambda: model(x), with_stack=True, experimental_config=verbose) for api in BOTH
    )
    stacks = [
        {tuple(row.stack) for row in prof.key_averages(group_by_stack_n=7) if row.key == "aten::linear"}
        for prof in (ours, theirs)
    ]
    assert stacks[0] == stacks[1]
    assert {stack[3] for stack in stacks[0]} == {"nn.Module: Linear_0", "nn.Module: Linear_1"}
    assert "Source Location" in ours.key_averages(group_by_stack_n=2).table()
    ours.export_stacks("stacks.txt")
    assert re.search(
        r"test_stacks_are_torchs;.*;nn.Module:_Linear_1;.*<built-in_function_linear> \d+\n",
        Path("stacks.txt").read_text(),
    )


def test_with_modules_alone_gives_only_the_modules():
    model = torch.nn.Sequential(torch.nn.ReLU())
    prof = recorded(opscope, lambda: model(torch.ones(2)), with_modules=True)
    assert next(event.stack for event in prof.events() if event.name == "aten::relu") == [
        "nn.Module: ReLU_0",
        "nn.Module: Sequential_0",
    ]


def test_toggling_metadata_and_the_decorator():
    @opscope.record_function("decorated")
    def work(operator):
        operator(x)

    x = torch.ones(2)
    with opscope.profile() as prof:
        prof.add_metadata("note", 'a "b" \\')
        prof.add_metadata_json("sizes", "[1, 2]")
        work(torch.sin)
        prof.toggle_collection_dynamic(False, [ProfilerActivity.CPU])
        work(torch.cos)
        prof.toggle_collection_dynamic(True, [ProfilerActivity.CPU])
        work(torch.tan)
    assert column(prof.trace.ops(), "calls") == {"decorated": 2, "aten::sin": 1, "aten::tan": 1}
    document = exported(prof)
    assert (document["note"], document["sizes"]) == ('a "b" \\', [1, 2])


@pytest.mark.parametrize(
    "handler", [opscope.tensorboard_trace_handler, torch.profiler.tensorboard_trace_handler]
)
def test_the_tensorboard_handler_writes_each_cycle(handler):
    step = models.cnn()
    with opscope.profile(
        schedule=opscope.schedule(wait=1, warmup=1, active=2, repeat=2),
        on_trace_ready=handler("log/run", "w", use_gzip=True),
    ) as prof:
        for _ in range(9):
            step()
            prof.step()
    files = sorted(Path("log/run").glob("w.*.pt.trace.json.gz"))
    assert [[row["step"] for row in opscope.load(file).steps()] for file in files] == [[2, 3], [6, 7]]


def test_an_activity_that_is_missing_is_named_and_the_rest_recorded():
    missing = next(
        activity
        for activity in (ProfilerActivity.XPU, ProfilerActivity.CUDA)
        if activity not in opscope.supported_activities()
    )
    with pytest.warns(UserWarning, match=f"{missing.name} activity is not available"):
        prof = recorded(opscope, lambda: torch.ones(1), activities=[ProfilerActivity.CPU, missing])
    assert "aten::ones" in column(prof.trace.ops(), "calls")
    assert codes(prof.trace.notes) == ["activity_missing"]


@pytest.mark.parametrize(
    "options",
    [
        {"execution_trace_observer": object()},
        {"custom_trace_id_callback": str},
        {"experimental_config": torch._C._profiler._ExperimentalConfig(profiler_metrics=["x"])},
        {"made_up": 1},
    ],
    ids=lambda options: next(iter(options)),
)
def test_an_argument_that_is_not_honoured_raises(options):
    with pytest.raises((NotImplementedError, TypeError), match=next(iter(options))):
        opscope.profile(**options)


def test_the_calls_of_pytorchs_recipe_and_tensorboard_tutorial():
    model, images, tables = resnet18(), torch.randn(1, 3, 64, 64), []

    def ready(prof):
        tables.append(
            prof.key_averages(group_by_stack_n=5).table(sort_by="self_cuda_time_total", row_limit=2)
        )
        for key in ("cpu_time_total", "xpu_time_total", "self_cpu_memory_usage", "cpu_memory_usage"):
            tables.append(prof.key_averages(group_by_input_shape=True).table(sort_by=key, row_limit=10))
        prof.export_chrome_trace(f"trace_{prof.step_num}.json")
        opscope.profiler.tensorboard_trace_handler("./log/resnet18")(prof)

    schedule = torch.profiler.schedule(wait=1, warmup=1, active=2)
    prof = opscope.profiler.profile(
        activities=[ProfilerActivity.CPU],
        schedule=schedule,
        on_trace_ready=ready,
        record_shapes=True,
        profile_memory=True,
        with_stack=True,
    )
    prof.start()
    for _ in range(8):
        model(images)
        prof.step()
    prof.stop()
    assert len(tables) == 10
    assert "Source Location" in tables[0]
    assert "Self CPU Mem" in tables[3]
    for path, cycles in (("trace_8.json", 1), ("log", 2)):
        assert column(opscope.load(path).ops(), "calls")["aten::conv2d"] == 20 * 2 * cycles


def test_compiled_regions_are_recorded():
    compiled, x = torch.compile(lambda x: x.sin() + 1, backend="aot_eager"), torch.ones(3)
    compiled(x)
    ours, theirs = (figures(recorded(api, lambda: compiled(x)).key_averages(), "count") for api in BOTH)
    assert ours == theirs
    assert any(name.startswith("Torch-Compiled Region") for name, _ in ours)


@pytest.mark.gpu
@pytest.mark.parametrize("model", MODELS)
def test_device_work_has_torchs_kernels_and_owners(model):
    step = model("xpu" if torch.xpu.is_available() else "cuda")
    ours, theirs = (opscope.load(recorded(api, step)) for api in BOTH)
    launches = [
        collections.Counter((row["name"], row["op"]) for row in trace.launches()) for trace in (ours, theirs)
    ]
    assert launches[0] == launches[1]
    assert launches[0]
    assert all(op is not None for _, op in launches[0])
