"""Each fault, planted, is the top advice; mended, it is gone."""

import gc
import itertools
import os
import time

import pytest
import torch
from paper import Paper

import opscope


def findings(trace):
    return [row["finding"] for row in trace.advice()]


def recorded(work, **options):
    # A collection of pytest's heap would outlast these scripts.
    gc.disable()
    with opscope.profile(**options) as prof:
        work()
    gc.enable()
    return prof.trace


MATRIX = torch.randn(256, 256)


def heavy():
    return MATRIX @ MATRIX @ MATRIX


class Samples(torch.utils.data.Dataset):
    def __init__(self, delay):
        self.delay = delay

    def __len__(self):
        return 8

    def __getitem__(self, index):
        time.sleep(self.delay)
        return index


def loading(is_faulty):
    def train():
        for _ in torch.utils.data.DataLoader(Samples(0.1 if is_faulty else 0)):
            for _ in range(1 if is_faulty else 20):
                heavy()

    return train


def reading(is_faulty):
    return lambda: (
        sum(value.item() for value in MATRIX.flatten()[:20_000]) if is_faulty else heavy().sum().item()
    )


def looping(is_faulty):
    return lambda: [row * 2 + 1 for row in MATRIX.view(-1, 4)] if is_faulty else heavy() * 2 + 1


def updating(is_faulty):
    weights = torch.randn(512, 512, requires_grad=True)
    weights.grad = torch.ones_like(weights)
    optimizer = torch.optim.AdamW([weights], fused=not is_faulty)
    optimizer.step()
    return lambda: [optimizer.step() for _ in range(5)]


def compiling(is_faulty):
    torch.compiler.reset()
    compiled = torch.compile(lambda x, label: x @ x * len(label), backend="eager")
    compiled(MATRIX, "a")
    return lambda: [compiled(MATRIX, label if is_faulty else "a") for label in ("bb", "ccc")]


@pytest.mark.parametrize(
    ("script", "finding"),
    [
        (loading, "data_loader"),
        (reading, "syncs"),
        (looping, "small_operators"),
        (updating, "unfused_optimizer"),
        (compiling, "recompiles"),
    ],
)
def test_a_fault_in_a_live_script(script, finding):
    assert findings(recorded(script(True)))[0] == finding
    assert findings(recorded(script(False))) == []


def test_a_finding_has_its_place_in_the_code_and_leads_the_summary():
    trace = recorded(loading(True), with_stack=True)
    top = next(iter(trace.summary()["advice"]))
    assert top["finding"] == "data_loader"
    assert top["location"].endswith(": train")
    assert "num_workers" in top["action"]


def syncs(is_faulty):
    """Each kernel takes 100 µs, and so does the host's work between them."""
    paper = Paper()
    for at in range(10):
        start = at * (210 if is_faulty else 100)
        paper.op("aten::sum", start, start + 10).kernel("sum", start, start + 10, start + 110)
        if is_faulty:
            paper.op("aten::item", start + 10, start + 112).call(
                "cudaStreamSynchronize", start + 10, start + 112
            )
    return paper


def launches(is_faulty):
    paper = Paper()
    for start in range(0, 4000, 20):
        paper.op("aten::add", start, start + 15).kernel(
            "add", start + 5, start + 12, start + (14 if is_faulty else 32)
        )
    return paper


def uploads(is_faulty):
    name = f"Memcpy HtoD ({'Pageable' if is_faulty else 'Pinned'} -> Device)"
    paper = (
        Paper().op("aten::copy_", 0, 410 if is_faulty else 10).kernel(name, 0, 10, 400, category="gpu_memcpy")
    )
    if is_faulty:
        paper.call("cudaStreamSynchronize", 10, 405)
    return paper.kernel("work", 410, 420, 1000)


def product(dtype, columns):
    return Paper().op("aten::mm", 0, 20, [[64, 64], [64, columns]], [dtype] * 2).kernel("gemm", 5, 20, 1000)


def allocations(is_faulty):
    return Paper().call("cudaMalloc", 0, 400 if is_faulty else 4).kernel("work", 400, 410, 1000)


def communication(is_faulty):
    return (
        Paper()
        .kernel("work", 0, 10, 500 if is_faulty else 1000)
        .kernel("ncclAllReduce", 10, 500, 1000, stream=8)
    )


@pytest.mark.parametrize(
    ("paper", "finding", "saving"),
    [
        # The host's 108 µs a round would run beside the kernels, and the last takes 110 more.
        (syncs, "syncs", 2002 - (9 * 108 + 110)),
        (launches, "launch_bound", None),
        # Its call costs nothing, the copy takes half as long, and the kernel follows it at once.
        (uploads, "pageable_copies", 1000 - (5 + 195 + 580)),
        (lambda is_faulty: product("float" if is_faulty else "c10::Half", 64), "fp32_matmuls", 490),
        (lambda is_faulty: product("c10::Half", 50_257 if is_faulty else 50_304), "unaligned_shapes", 490),
        (allocations, "allocator_stalls", 400),
        (communication, "exposed_communication", 500),
    ],
)
def test_a_fault_on_a_device(paper, finding, saving):
    top = next(iter(paper(True).load().advice()))
    assert top["finding"] == finding
    assert saving is None or top["saving_ns"] == saving * 1000
    assert findings(paper(False).load()) == []


def generation(lengths):
    """A pass is one product, which takes 10 µs for each row."""
    paper, start = Paper(), 0
    for rows in lengths:
        paper.op("aten::mm", start, start + 10 * rows, [[rows, 64], [64, 64]])
        start += 10 * rows
    return paper.load()


def test_generation_without_a_cache_repeats_its_earlier_rows():
    (top,) = generation(range(4, 13)).advice()
    # Each of the 8 later passes needs one row, of its 5 to 12.
    assert (top["finding"], top["saving_ns"]) == ("growing_inputs", (68 - 8) * 10_000)
    assert "from 4 to 12 rows" in top["message"]


@pytest.mark.parametrize(
    "lengths",
    [[4] + [1] * 20, range(4, 12), range(12, 3, -1), [4, 5, 7, 8, 9, 12, 13, 15, 16, 20, 21, 22]],
    ids=["cached", "too few", "shrinking", "sorted batches"],
)
def test_other_lengths_are_not_growth(lengths):
    assert findings(generation(lengths)) == []


def steps_of(durations):
    return Paper().steps(0, *itertools.accumulate(durations)).load()


def test_steps_that_keep_getting_slower():
    (top,) = steps_of(range(100, 220, 10)).advice()
    # The first quarter's median is 110 µs, and ten steps are slower by 10 to 100.
    assert (top["finding"], top["saving_ns"]) == ("slowing_steps", 550_000)
    assert "from 110 µs in the first quarter to 200 µs" in top["message"]


@pytest.mark.parametrize(
    "durations",
    [
        [100, 101, 102, 103, 104, 105, 300, 301, 302, 303, 304, 305],
        [50, 100, 400, 50, 120, 400, 50, 140, 400, 50, 160, 400],
        range(210, 90, -10),
    ],
    ids=["one jump", "noise", "faster"],
)
def test_other_steps_are_not_slowing(durations):
    assert findings(steps_of(durations)) == []


def accused(ranks, delay_of):
    """Of 20 steps of 1 ms. A rank computes for 200 µs and its delay, and then waits for the others."""
    os.mkdir("job")
    for rank in range(ranks):
        paper = Paper(distributedInfo={"rank": rank, "world_size": ranks}).steps(*range(0, 21_000, 1000))
        for step in range(20):
            at = 1000 * step
            done = at + 200 + delay_of(rank, step)
            paper.kernel("gemm", at, at + 10, done).kernel("ncclAllReduce", at + 20, done, at + 900)
        paper.save(f"job/{rank}.json")
    return [row["rank"] for row in opscope.load("job").stragglers() if row["is_straggler"]]


@pytest.mark.parametrize(
    ("ranks", "late_steps", "others_delay", "expected"),
    [
        # Chance gives one of two ranks all 13 long waits once in 4,096 times.
        (2, 13, 60, [0]),
        # It gives one of them 13 of 20 one time in four, and one of four ranks once in 1,400.
        (2, 13, 500, []),
        (4, 13, 500, [0]),
        (4, 9, 500, []),
    ],
)
def test_a_rank_is_accused_of_what_chance_does_not_explain(ranks, late_steps, others_delay, expected):
    def delay_of(rank, step):
        if step < late_steps:
            return 500 * (rank == 0)
        return others_delay * (rank == 1 + step % (ranks - 1))

    assert accused(ranks, delay_of) == expected


@pytest.mark.parametrize(("loading", "verdict"), [(400, "host-bound"), (200, "compute-bound")])
def test_operators_in_a_loader_do_not_make_a_run_compute_bound(loading, verdict):
    paper = Paper().range("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 0, loading)
    advice = list(paper.op("aten::rand", 0, loading).op("aten::mm", loading, 1000).load().summary()["advice"])
    assert [row["finding"] for row in advice] == ["data_loader", verdict]
    assert advice[0]["saving_ns"] == loading * 1000
