"""Finding the shared traces, running programs, and reading what they give."""

import functools
import gzip
import json
import multiprocessing
import os
import subprocess
import sys
import textwrap
import traceback
from decimal import Decimal
from pathlib import Path

import pytest

import opscope
from opscope import _core

ROOT = Path(__file__).parents[2]
TRACES = ROOT.parent / "shared" / "traces"
OPSCOPE = str(Path(sys.executable).with_name("opscope"))
WITH_TEST_MODULES = os.environ | {"PYTHONPATH": os.path.dirname(__file__)}
ON_PATH = {"PATH": f"{Path(OPSCOPE).parent}:{os.environ['PATH']}"}
#: Keeps the ranks of a job off the network.
ON_LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}
FIRST_ANALYSES = ("summary", "breakdown", "kernels", "ops", "launches", "steps")
ANALYSES = tuple(name for name, _, compares, _ in _core.analyses() if not compares)
COMPARISONS = ("diff", "check")


def shared(name):
    """A trace's path by its name, such as `step-cuda` or `nvidia-ranks/rank-0`."""
    if not TRACES.is_dir():
        pytest.skip("needs ../shared/traces")
    return next(
        path
        for path in (
            TRACES / "real" / f"{name}.json.gz",
            TRACES / "made" / f"{name}.json",
            TRACES / "real" / name,
        )
        if path.exists()
    )


def names_in(*folders):
    """Without the shared traces there is one name, so that the test is reported as skipped."""
    paths = [
        path.relative_to(TRACES / folder) for folder in folders for path in (TRACES / folder).rglob("*.json*")
    ]
    return sorted(str(path).split(".")[0] for path in paths) or ["missing"]


def read_json(path):
    """With every digit kept."""
    content = Path(path).read_bytes()
    return json.loads(
        gzip.decompress(content) if str(path).endswith(".gz") else content,
        parse_float=Decimal,
        parse_constant=pytest.fail,
    )


def write_json(path, document):
    Path(path).write_text(json.dumps(document))
    return Path(path)


def run(*arguments, status=0, **options):
    result = subprocess.run(
        [OPSCOPE, *map(str, arguments)], capture_output=True, text=True, check=False, timeout=120, **options
    )
    assert result.returncode == status, result.stderr
    return result


def answer(analysis, *paths, **options):
    return json.loads(run(analysis, *paths, "--format", "json", **options).stdout)


def codes(notes):
    return [note["code"] if isinstance(note, dict) else note.code for note in notes]


def tables_of(trace):
    return {
        analysis: {name: table.to_dict() for name, table in getattr(trace, analysis)().tables.items()}
        for analysis in FIRST_ANALYSES
    }


def column(rows, key):
    return {row["name"]: row[key] for row in rows}


def calls_in(source):
    return column(opscope.load(source).ops(), "calls")


def exported(trace, category):
    opscope.load(trace).save("exported.json")
    return [event for event in read_json("exported.json")["traceEvents"] if event.get("cat") == category]


def write_script(source, name="script.py"):
    Path(name).write_text(textwrap.dedent(source))
    return [sys.executable, name]


def run_python(source, status=0, **options):
    result = subprocess.run(
        write_script(source), capture_output=True, text=True, check=False, timeout=300, **options
    )
    assert result.returncode == status, result.stderr
    return result


def forked(test):
    """Runs a test in a process of its own, since a vendor's library cannot be unloaded."""

    @functools.wraps(test)
    def in_child(**arguments):
        def body():
            try:
                test(**arguments)
            except BaseException:
                Path("failure").write_text(traceback.format_exc())

        child = multiprocessing.get_context("fork").Process(target=body)
        child.start()
        child.join(120)
        child.kill()
        assert not Path("failure").exists(), Path("failure").read_text()
        assert child.exitcode == 0

    return in_child


def torchrun(ranks):
    """The command, up to its script. It needs `ON_LOOPBACK` in its environment."""
    local = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={ranks}"]
    return [sys.executable, "-m", "torch.distributed.run", *local]


def run_job(script, ranks, folder):
    """One of the scripts beside this file."""
    command = [*torchrun(ranks), Path(__file__).with_name(script)]
    options = {"cwd": folder, "env": os.environ | ON_LOOPBACK, "timeout": 300}
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return folder
