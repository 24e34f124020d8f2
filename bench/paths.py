"""Every verb through every door, on every kind of input. The floor is reading the input and doing no more."""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas  # noqa: F401  Its import is not what is timed.
from figures import OPSCOPE, Row, median_seconds, process_seconds, seconds
from inputs import recordings
from questions import askers
from reading import TRACES, V100, write_repeated

import opscope

sys.path.append(str(Path(__file__).parents[1] / "tests" / "python"))
from serving import serving

COMPARISONS = ("diff", "check")
#: Under this many seconds, a ratio is noise and nobody waits.
NOTICED = 0.03


def inputs(scratch: Path, gigabytes: float) -> Iterator[tuple[str, Path]]:
    yield "step-cuda", TRACES.parent / "made" / "step-cuda.json"
    for path in sorted(TRACES.iterdir()):
        yield path.name.split(".")[0], path
    yield from recordings(scratch)
    write_repeated(scratch / "large.json", 1000 * gigabytes)
    yield f"{gigabytes:g} GB", scratch / "large.json"


def commands(path: Path, scratch: Path) -> Iterator[tuple[str, list[object]]]:
    for extension in ("json", "pftrace", "opscope", "folded"):
        yield f"convert to .{extension}", ["convert", path, "-o", scratch / f"out.{extension}"]
    yield "report", ["report", path, "-o", scratch / "out.html"]


def timed_in_turn(verb: str, path: Path, command: list[object]) -> tuple[float, float]:
    """In Python and as a command. Of hundreds of single timings, the worst ratios are mostly noise."""

    def in_python() -> object:
        trace = opscope.load(path)
        if verb in COMPARISONS:
            return getattr(trace, verb)(opscope.load(path)).to_pandas()
        return dict(askers(trace))[verb]().to_pandas()

    rounds = [(seconds(in_python), process_seconds(command, 1, statuses=(0, 3))) for _ in range(7)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    return ours, theirs


def time_input(name: str, path: Path, scratch: Path) -> Iterator[Row]:
    times = 3 if path.stat().st_size < 2e6 else 1
    floor = process_seconds([OPSCOPE, "breakdown", path], 3)
    loading = median_seconds(lambda: opscope.load(path), times)
    with serving(path) as server:
        run = server.client.get("runs")["runs"][0]["name"]
        server.client.get("ask/breakdown", rank="0-99")
        for verb, ask in askers(opscope.load(path)):
            reads = 2 if verb in COMPARISONS else 1
            options = ["--scale", ".=0.5"] if verb == "what-if" else []
            command = [OPSCOPE, verb, *[path] * reads, *options, "-f", "csv"]
            in_cli = process_seconds(command, times, statuses=(0, 3))
            yield Row(f"`{verb}` of {name}", in_cli, "reading", reads * floor)
            in_python = reads * loading + median_seconds(lambda ask=ask: ask().to_pandas(), times)
            if in_python > max(NOTICED, 1.1 * in_cli):
                in_python, in_cli = timed_in_turn(verb, path, command)
            yield Row(f"`{verb}` of {name}, to a data frame", in_python, "the command", in_cli, share=1.2)
            # The server has read the trace already, and keeps its answers.
            server.client.connection.close()
            settings = {"base": run} if reads == 2 else {}
            yield Row(
                f"`{verb}` of {name}, by HTTP",
                seconds(lambda v=verb, s=settings: server.client.body(f"ask/{v}", **s)),
                "reading",
                reads * floor,
            )
    for label, command in commands(path, scratch):
        yield Row(f"`{label}` of {name}", process_seconds([OPSCOPE, *command], 1), "reading", floor)


def paths(scratch: Path, gigabytes: float) -> Iterator[Row]:
    rows = [row for name, path in inputs(scratch, gigabytes) for row in time_input(name, path, scratch)]
    noticed = sorted((row for row in rows if row.ours > NOTICED), key=lambda row: -row.ours / row.theirs)
    yield Row("paths timed", len(rows), unit="")
    yield from [row for row in noticed if row.share][:3]
    yield from [row for row in noticed if not row.share][:10]
    yield Row(
        "`sql` of nvidia-v100-train", process_seconds([OPSCOPE, "sql", V100, "select count(*) from work"], 3)
    )
    yield Row("`doctor`", process_seconds([OPSCOPE, "doctor"], 3))
    program = [sys.executable, "-c", "import torch; [torch.ones(4) for _ in range(10_000)]"]
    recorded = process_seconds([OPSCOPE, "record", "-o", scratch / "out.opscope", "--", *program], 5)
    yield Row("`record` of a short program", recorded, "the program", process_seconds(program, 5))
