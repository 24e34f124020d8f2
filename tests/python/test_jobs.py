"""Several ranks as one job."""

import os
import random
import shutil
from pathlib import Path

import pytest
from paper import Paper, micros
from support import answer, codes, column, read_json, run, run_job, shared

import opscope


@pytest.fixture(scope="module")
def live_runs(tmp_path_factory):
    return run_job("ddp_job.py", 4, tmp_path_factory.mktemp("ddp"))


@pytest.mark.parametrize("profiler", ["opscope", "torch"])
def test_a_live_straggler_and_its_cause(live_runs, profiler):
    slow = opscope.load(live_runs / f"{profiler}-slow")
    worst, *others = slow.stragglers()
    assert (worst["rank"], worst["is_straggler"], worst["cause_kind"]) == (2, True, "data loader")
    assert not any(row["is_straggler"] for row in others)
    top = next(iter(slow.advice()))
    assert (top["finding"], top["rank"]) == ("straggler", 2)
    path = next(iter(slow.critical_path()))
    assert (path["rank"], path["name"][:21]) == (2, "enumerate(DataLoader)")
    assert {row["finding"] for row in opscope.load(live_runs / f"{profiler}-even").advice()}.isdisjoint(
        {"straggler", "hang"}
    )


def test_live_exposed_communication(live_runs):
    assert next(iter(opscope.load(live_runs / "opscope-even").advice()))["finding"] == "exposed_communication"
    assert "exposed_communication" not in {
        row["finding"] for row in opscope.load(live_runs / "unsynced").advice()
    }


def test_planted_clock_offsets_change_no_answer(live_runs):
    original = opscope.load(live_runs / "torch-slow")
    os.mkdir("skewed")
    planted = {rank: random.Random(rank).randrange(-(10**9), 10**9) for rank in original.ranks}
    for path in (live_runs / "torch-slow").iterdir():
        document, text = read_json(path), path.read_text()
        base = document["baseTimeNanoseconds"]
        Path("skewed", path.name).write_text(
            text.replace(str(base), str(base + planted[document["distributedInfo"]["rank"]]))
        )
    skewed = opscope.load("skewed")
    for analysis in ("stragglers", "collectives", "critical_path", "advice"):
        assert list(getattr(skewed, analysis)()) == list(getattr(original, analysis)())
    # How near the ranks' own offsets come to 0 depends on the scheduler: see ./dev bench.
    for found, own in zip(skewed.clocks(), original.clocks(), strict=True):
        assert found["offset_ns"] - own["offset_ns"] == planted[found["rank"]] - planted[0]


def test_a_hung_jobs_flight_recordings_name_the_missing_rank():
    os.mkdir("hung")
    run_job("hung_job.py", 2, ".")
    (hang,) = opscope.load("hung").stragglers()["hang"]
    assert (hang["name"], hang["waiting_ranks"], hang["missing_ranks"]) == ("all_reduce", "0", "1")
    assert "save_checkpoint" in run("summary", "hung").stdout


def rank_of_three(rank, skew=0, first_step=0):
    """Three steps of 1,000 µs. Rank 1 computes for 500 µs and the others for 200; the transfer takes 100."""
    paper = Paper(distributedInfo={"rank": rank, "world_size": 3}, baseTimeNanoseconds=10**18 + skew)
    for step in range(first_step, first_step + 3):
        at = 1000 * step
        done = at + (510 if rank == 1 else 210)
        sent = {
            "Collective name": "allreduce",
            "In msg nelems": 250_000,
            "dtype": "Float",
            "Group size": 3,
            "Process Group Name": "0",
            "Seq": step,
        }
        paper.range(f"ProfilerStep#{step}", at, at + 1000).kernel("gemm", at, at + 10, done)
        paper.op("record_param_comms", at + 20, at + 40, **sent).kernel("ncclKernel", at + 25, done, at + 610)
        paper.call("cudaDeviceSynchronize", at + 50, at + 615)
    return paper


@pytest.fixture
def job():
    os.mkdir("job")
    for rank, skew in enumerate((0, 900_000_000, -400_000_000)):
        rank_of_three(rank, skew).save(f"job/{'cab'[rank]}.json")
    return opscope.load("job")


def test_a_job_on_paper(job):
    assert [row["offset_ns"] for row in job.clocks()] == [0, 900_000_000, -400_000_000]
    assert codes(job.clocks().notes) == ["clocks_aligned"]
    keys = (
        "name",
        "ranks",
        "last_rank",
        "size_bytes",
        "wait_ns",
        "transfer_ns",
        "algorithm_bytes_per_s",
        "bus_bytes_per_s",
    )
    assert [[row[key] for key in keys] for row in job.collectives()] == [
        ["all_reduce", 3, 1, 10**6, 300_000, 100_000, 10e9, pytest.approx(10e9 * 4 / 3)]
    ] * 3
    worst = next(iter(job.stragglers()))
    assert [worst[key] for key in ("rank", "late_ns", "late_steps", "cause", "cause_ns")] == [
        1,
        900_000,
        "0-2",
        "gemm",
        900_000,
    ]
    assert [(row["finding"], row["saving_ns"]) for row in job.advice()] == [
        ("straggler", 900_000),
        ("exposed_communication", 300_000),
    ]


def test_the_path_and_a_replay_cross_ranks(job):
    path = {(row["rank"], row["name"]): row["on_path_ns"] / 1000 for row in job.critical_path()}
    assert (path[1, "gemm"], sum(path.values())) == (1500, 3000)
    assert (0, "gemm") not in path
    # Half of rank 1's 500 µs in each step; or half of the transfer, and none of the wait.
    for rule, predicted in (("gemm=1", 3000), ("gemm=0.5", 2250), ("nccl=0.5", 2850)):
        assert [row["predicted_ns"] / 1000 for row in job.what_if(rule)] == [predicted]


def test_ranks_together_apart_and_as_a_spread(job):
    assert micros(job.kernels(), "total_ns")["gemm"] == 2700
    assert micros(job.kernels(rank=[0, 2]), "total_ns")["gemm"] == 1200
    assert micros(job.kernels(per_rank=True, name="gemm"), "total_ns", by="rank") == {0: 600, 1: 1500, 2: 600}
    spread = answer("breakdown", "job/*.json", "--spread")["tables"]["breakdown"]
    assert micros(spread, "compute_ns", by="statistic") == {"min": 600, "median": 600, "max": 1500}


def test_convert_merges_ranks_on_one_clock(job):
    run("convert", "job", "--rank", "1-2", "--step", 1, "-o", "merged.json")
    merged = opscope.load("merged.json")
    assert micros(merged.breakdown(), "compute_ns", by="device") == {1000: 500, 2000: 200}
    assert {row["start_ns"] + row["duration_ns"] for row in merged.launches(name="nccl")} == {610_000}
    assert column(merged.ops(), "self_device_ns")["record_param_comms"] == 500_000
    assert merged.notes == []


def test_missing_repeated_unreadable_and_later_files_are_named(job):
    os.remove("job/b.json")
    shutil.copy("job/a.json", "job/copy.json")
    Path("job/rank2.json").write_text("")
    for rank in (0, 1):
        rank_of_three(rank, (0, 900_000_000)[rank], first_step=10).save(f"job/later{rank}.json")
    result = answer("collectives", *sorted(Path("job").iterdir()))
    assert [(row["window"], row["step"], row["ranks"]) for row in result["tables"]["collectives"]] == [
        (step // 10, step, 2) for step in (0, 1, 2, 10, 11, 12)
    ]
    notes = {note["code"]: note["message"] for note in result["notes"]}
    assert "copy.json" in notes["duplicate_rank"]
    assert "rank2.json" in notes["unreadable_file"]
    assert notes["missing_ranks"].endswith(": 2.")
    assert "--window" in notes["several_windows"]
    assert [row["step"] for row in opscope.load("job").steps(rank=1, window=1)] == [10, 11, 12]


def test_a_device_collective_that_one_rank_never_entered():
    os.mkdir("job")
    for rank in range(3):
        paper = rank_of_three(rank).op("aten::sort" if rank == 2 else "aten::item", 3100, 9000)
        if rank != 2:
            paper.op(
                "record_param_comms",
                3020,
                3040,
                **{"Collective name": "_allgather_base", "Process Group Name": "0", "Seq": 3},
            )
        paper.save(f"job/{rank}.json")
    (hang,) = opscope.load("job").stragglers()["hang"]
    assert [hang[key] for key in ("name", "number", "waiting_ranks", "missing_ranks")] == [
        "all_gather",
        3,
        "0-1",
        "2",
    ]
    assert "aten::sort" in hang["message"]


@pytest.mark.parametrize("kernel", ["ncclDevKernel_SendRecv", "rcclGenericKernel", "xccl_p2p", "oneccl_send"])
def test_a_pipelines_messages_and_bubbles(kernel):
    os.mkdir("job")
    first, second = (Paper(distributedInfo={"rank": rank, "world_size": 2}).steps(0, 1000) for rank in (0, 1))
    first.kernel("stage", 0, 10, 400).op(
        "record_param_comms", 10, 20, **{"Collective name": "send", "Dst Rank": 1}
    )
    first.kernel(kernel, 12, 400, 450).save("job/0.json")
    second.op("record_param_comms", 0, 10, **{"Collective name": "recv", "Src Rank": 0}).kernel(
        kernel, 2, 10, 450
    )
    second.kernel("stage", 20, 450, 900).save("job/1.json")
    job = opscope.load("job")
    (message,) = job.collectives()
    assert [message[key] for key in ("name", "ranks", "last_rank", "wait_ns")] == ["send_recv", 2, 0, 390_000]
    assert micros(job.overlap(), "bubble_ns", by="rank") == {0: 50, 1: 440}


def test_a_frameworks_own_all_reduce_is_one():
    os.mkdir("job")
    for rank, start in enumerate((10, 40)):
        paper = Paper(distributedInfo={"rank": rank, "world_size": 2})
        paper.kernel("void vllm::cross_device_reduce_1stage<float, 2>()", 0, start, 50).save(
            f"job/{rank}.json"
        )
    (row,) = opscope.load("job").collectives()
    assert [row[key] for key in ("name", "last_rank", "wait_ns")] == ["all_reduce", 1, 30_000]


def test_sizes_and_bandwidths_of_real_collectives():
    broadcast, _, all_reduce, *_ = opscope.load(shared("nvidia-nccl")).collectives()
    # 53,120 floats in 30.975 µs; and with two ranks an all-reduce's bus rate is its algorithm's.
    assert (broadcast["size_bytes"], broadcast["bus_bytes_per_s"]) == (
        212_480,
        pytest.approx(212_480 / 30.975e-6),
    )
    assert (all_reduce["size_bytes"], all_reduce["group_size"]) == (2_049_000 * 4, 2)
    assert all_reduce["bus_bytes_per_s"] == all_reduce["algorithm_bytes_per_s"]

    # Each of the two ranks was sampled by itself, so most collectives are in one of them only.
    shared_ones = [
        row
        for row in opscope.load(shared("nvidia-ranks")).collectives()
        if row["ranks"] == 2 and row["step"] == 551
    ]
    assert [
        (row["name"], row["size_bytes"], row["last_rank"], row["transfer_ns"] / 1000) for row in shared_ones
    ] == [
        ("all_to_all", 339_738_624, 1, 57_924),
        ("all_reduce", 19_618_307 * 4, 1, 8_370),
        ("all_gather", 16_777_216 * 128, pytest.approx(0, abs=1), pytest.approx(42_600, abs=150)),
    ]
    assert shared_ones[1]["bus_bytes_per_s"] == pytest.approx(19_618_307 * 4 / 8_370e-6 * 2 * 127 / 128)
