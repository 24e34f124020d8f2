"""What only Python has: its values as options, its imports, and its forks."""

import os
import re
from pathlib import Path

import numpy
import pytest
from paper import Paper
from support import WITH_TEST_MODULES, run_python

import opscope


@pytest.fixture
def job():
    """Three ranks of four steps, of 100 µs each."""
    os.mkdir("job")
    for rank in range(3):
        Paper(distributedInfo={"rank": rank}).steps(0, 100, 200, 300, 400).save(f"job/{rank}.json")
    return opscope.load("job")


@pytest.mark.parametrize(
    ("filters", "ranks", "steps"),
    [
        ({"rank": numpy.array([0, 2]), "step": numpy.int64(3)}, [0, 2], [3]),
        ({"rank": range(2), "step": range(1, 4)}, [0, 1], [1, 2, 3]),
        ({"rank": 1, "step": (0, 2)}, [1], [0, 1, 2]),
        ({"rank": "2", "start": numpy.float32(200e-6)}, [2], [2, 3]),
    ],
)
def test_ranges_and_numpys_values_are_filters(job, filters, ranks, steps):
    rows = [(row["rank"], row["step"]) for row in job.steps(**filters)]
    assert rows == [(rank, step) for rank in ranks for step in steps]


@pytest.mark.parametrize(("value", "rows"), [(0, 1), (numpy.False_, 1), (None, 1), (1, 3), (True, 3)])
def test_a_flag_follows_its_values_truth(job, value, rows):
    assert len(job.ops(per_rank=value)) == rows


def test_a_value_that_would_be_misread_is_refused(job):
    with pytest.raises(ValueError, match="rank is empty"):
        job.steps(rank=[])
    with pytest.raises(TypeError, match="as text"):
        job.ops(name=re.compile("Step"))


def test_any_iterable_of_paths_loads_and_a_result_acts_as_its_table(job):
    steps = opscope.load(Path("job").glob("[01].json")).steps(step=2)
    assert (steps.columns[:2], steps.to_dict()["rank"]) == (["rank", "step"], [0, 1])
    with pytest.raises(opscope.TraceError, match="empty"):
        opscope.load(Path("job").glob("*.gz"))


def test_a_query_or_a_wrong_source_imports_neither_pandas_nor_torch(job):
    script = """
        import sys, opscope
        print(*opscope.load("job").sql("select count(*) as n from calls join steps using (rank)"))
        try:
            opscope.load(None)
        except TypeError:
            print({"pandas", "torch"} & sys.modules.keys())
    """
    assert run_python(script).stdout == "{'n': 48}\nset()\n"


def test_a_forked_child_that_exits_leaves_the_view_its_files(job):
    script = """
        import os, sys, opscope, serving
        view = opscope.load("job").select(rank=1).view(browser=False)
        if os.fork() == 0:
            sys.exit()
        os.wait()
        steps = serving.Client(view.url).get("ask/steps")["answer"]["tables"]["steps"]
        print(len(steps), len(os.listdir("tmp")))
    """
    os.mkdir("tmp")
    assert run_python(script, env=WITH_TEST_MODULES | {"TMPDIR": "tmp"}).stdout == "4 1\n"
    assert os.listdir("tmp") == []
