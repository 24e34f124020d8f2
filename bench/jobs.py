"""Jobs of many ranks."""

import gzip
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from figures import OPSCOPE, Row, median_seconds, process_seconds, run_measured
from reading import TRACES, V100

import opscope
from opscope import _core

sys.path.append(str(Path(__file__).parents[1] / "tests" / "python"))
from support import run_job

HTA = """
import sys, time
from hta.trace_analysis import TraceAnalysis
start = time.perf_counter()
analysis = TraceAnalysis(trace_dir=sys.argv[1])
analysis.get_temporal_breakdown(visualize=False)
analysis.get_gpu_kernel_breakdown(visualize=False)
analysis.get_comm_comp_overlap(visualize=False)
print(time.perf_counter() - start)
"""


def write_ranks(source: Path, folder: Path, ranks: int) -> Path:
    """Copies that differ in their rank, which is in the first gzip member. The second is the same for all."""
    text = gzip.decompress(source.read_bytes())
    rank = re.search(rb'"rank": ?(\d+)', text)
    assert rank
    tail = gzip.compress(text[rank.end() :], 6)
    folder.mkdir()
    for number in range(ranks):
        head = gzip.compress(text[: rank.start(1)] + str(number).encode())
        (folder / f"{number}.json.gz").write_bytes(head + tail)
    return folder


def large_job(scratch: Path) -> Iterator[Row]:
    job = write_ranks(V100, scratch / "large", 64)
    # HTA keeps every rank in memory.
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    hta_ranks = min(64, memory // 300_000_000)
    fewer = write_ranks(V100, scratch / "fewer", hta_ranks)
    output, hta_memory = run_measured([sys.executable, "-c", HTA, fewer])
    ours = process_seconds([OPSCOPE, "summary", fewer], 3)
    yield Row(
        f"`summary` of {hta_ranks} ranks of nvidia-v100-train",
        ours,
        "HTA",
        float(output.split()[-1]),
        speedup=30,
    )
    yield Row("its peak memory", run_measured([OPSCOPE, "summary", fewer])[1], "HTA", hta_memory, unit="MB")
    for verb in ("stragglers", "critical-path", "what-if"):
        yield Row(
            f"peak memory of `{verb}`, 64 ranks",
            run_measured([OPSCOPE, verb, job])[1],
            "the limit",
            1000,
            share=1,
            unit="MB",
        )

    question = _core.Question("stragglers", {})
    parts = question.reduce(_core.open([str(job)]), True)
    yield Row("`stragglers`: merging the 64 parts", median_seconds(lambda: question.finish(parts, []), 3))
    yield Row("one part, as it is sent", len(parts[0].__getstate__()) / 1e6, unit="MB")


def jobs(scratch: Path) -> Iterator[Row]:
    yield from large_job(scratch)
    few, many = (
        write_ranks(TRACES / "nvidia-ranks/rank-0.json.gz", scratch / str(ranks), ranks)
        for ranks in (128, 1024)
    )
    times = [process_seconds([OPSCOPE, "summary", folder], 3) for folder in (few, many)]
    yield Row("`summary` of 1,024 small ranks", times[1], "of 128", times[0], share=8 * 1.2)

    run_job("ddp_job.py", 4, scratch)
    # The ranks shared one clock, so any offset is an error.
    errors = [abs(row["offset_ns"]) for run in scratch.glob("*-*") for row in opscope.load(run).clocks()]
    yield Row(
        "largest error of a clock offset, 4 live Gloo ranks", max(errors) / 1e9, "the limit", 1e-3, share=1
    )
