"""opscope record, on scripts that know nothing of it."""

import os
import signal
import subprocess
import textwrap
from pathlib import Path

import pytest
from support import ON_LOOPBACK, OPSCOPE, calls_in, codes, column, read_json, run, torchrun, write_script

import opscope

MODEL = """
import os, signal, sys, time, torch
torch.manual_seed(0)
model = torch.nn.Linear(4, 4)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

def train(steps, net=model):
    for _ in range(steps):
        optimizer.zero_grad()
        loss = net(torch.ones(2, 4)).sum()
        loss.backward()
        optimizer.step()
    return loss.item()
"""


def script(body):
    return write_script(MODEL + textwrap.dedent(body))


def record(body, *options, output="t.opscope", status=0):
    return run("record", "-o", output, *options, "--", *script(body), status=status)


def steps_of(path="t.opscope"):
    return [row["step"] for row in opscope.load(path).steps()]


def test_a_run_is_recorded_and_left_as_it_is():
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("print('own site')")
    command = [*script("print(train(3), sys.argv[1:], input()); sys.exit(7)"), "-o", "--steps"]
    options = {"input": "typed", "env": os.environ | {"PYTHONPATH": "site"}}
    alone = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    result = run(
        "record",
        "-o",
        "my run.json.gz",
        "--shapes",
        "--stacks",
        "--memory",
        "--flops",
        "--",
        *command,
        status=7,
        **options,
    )
    assert result.stdout == alone.stdout
    assert "3 steps" in result.stderr
    assert result.stderr.endswith("Next: opscope view 'my run.json.gz'\n")
    assert steps_of("my run.json.gz") == [0, 1, 2]
    assert {"python_function", "cpu_instant_event"} < {
        event.get("cat") for event in read_json("my run.json.gz")["traceEvents"]
    }
    addmm = next(row for row in opscope.load("my run.json.gz").key_averages(True) if row.key == "aten::addmm")
    assert (addmm.count, addmm.flops, addmm.input_shapes[1]) == (3, 3 * 64, [2, 4])


def test_skip_and_steps_choose_whole_steps():
    record("train(9)", "--skip", 2, "--steps", 3)
    assert steps_of() == [2, 3, 4]
    assert calls_in("t.opscope")["aten::addmm"] == calls_in("t.opscope")["Optimizer.step#SGD.step"] == 3
    assert opscope.load("t.opscope").notes == []


def test_steps_contain_the_programs_own_ranges_and_count_one_optimizer():
    record("""
        second = torch.optim.Adam(model.parameters())
        for _ in range(3):
            with torch.profiler.record_function("iteration"):
                train(1)
                second.step()
        with torch.profiler.record_function("epoch"):
            train(3)
    """)
    assert steps_of() == [0, 1, 2, 3, 4, 5]
    events = opscope.load("t.opscope").events()
    assert [event.cpu_parent.name for event in events if event.name == "iteration"] == ["ProfilerStep*"] * 3
    assert (
        sum(row["self_cpu_ns"] for row in opscope.load("t.opscope").ops())
        <= next(iter(opscope.load("t.opscope").summary()["overview"]))["duration_ns"]
    )


def test_duration_ends_the_window():
    record("train(2); time.sleep(3); torch.ones(1).cos(); train(2)", "--skip", 1, "--duration", "1s")
    assert steps_of() == [1]
    assert "aten::cos" not in calls_in("t.opscope")


@pytest.mark.parametrize(
    ("start", "stop"),
    [
        ("torch.cuda.profiler.start()", "torch.cuda.cudart().cudaProfilerStop()"),
        ("import opscope; opscope.start()", "opscope.stop()"),
    ],
)
def test_the_script_chooses_capture_ranges(start, stop):
    record(f"train(1)\nfor _ in range(2):\n    {start}; train(2); {stop}; train(1)", "--capture-range")
    assert steps_of() == [1, 2, 4, 5]
    assert calls_in("t.opscope")["aten::addmm"] == 4


def test_a_signal_to_the_launcher_opens_and_closes_the_window():
    body = """
        def signalled(on):
            os.kill(os.getppid(), signal.SIGUSR1)
            while torch.autograd.profiler._is_profiler_enabled != on:
                time.sleep(0.01)
        train(2); signalled(True); train(2); signalled(False); train(2)
    """
    record(body, "--on-signal")
    assert steps_of() == [2, 3]


def test_termination_is_passed_on_both_ways():
    command = script("train(2); time.sleep(1); print('ready', flush=True); time.sleep(100)")
    with subprocess.Popen(
        [OPSCOPE, "record", "-o", "t.opscope", "--", *command], stdout=subprocess.PIPE
    ) as launcher:
        assert launcher.stdout.readline() == b"ready\n"
        launcher.terminate()
        assert launcher.wait(60) == -signal.SIGTERM
    assert steps_of() == [0, 1]


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSEGV])
def test_a_killed_run_keeps_all_but_its_last_second(death):
    body = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        train(50)
        with torch.profiler.record_function("never ends"):
            time.sleep(1)
            os.kill(os.getpid(), {int(death)})
    """
    assert "was the job killed?" in record(body, output="t.json", status=-death).stderr
    assert calls_in("t.json")["aten::addmm"] == 50
    assert calls_in("t.json")["never ends"] == 1
    assert codes(opscope.load("t.json").notes) == ["truncated"]


DISTRIBUTED = """
    def main(rank=None):
        store = "file://" + os.path.abspath("store")
        where = {} if rank is None else {"init_method": store, "rank": rank, "world_size": 2}
        torch.distributed.init_process_group("gloo", **where)
        train(2, torch.nn.parallel.DistributedDataParallel(model))
        torch.distributed.destroy_process_group()
        # Gloo's threads abort the process if they let go of a tensor while Python exits.
        import time; time.sleep(0.3)
"""


def assert_two_ranks(paths):
    trace = opscope.load(paths)
    assert [(row["rank"], row["step"]) for row in trace.steps()] == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert column(trace.ops(), "calls")["gloo:all_reduce"] == 4
    trace.select(rank=1).save("one.json")
    assert read_json("one.json")["distributedInfo"]["pg_config"][0]["ranks"] == [0, 1]


def test_torchrun_gives_a_file_per_rank():
    script(DISTRIBUTED + "    main()")
    result = run("record", "-o", "out", "--", *torchrun(2), "script.py", env=os.environ | ON_LOOPBACK)
    assert "Next: opscope view out\n" in result.stderr
    assert sorted(os.listdir("out")) == ["rank0.opscope", "rank1.opscope"]
    assert_two_ranks("out")


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_ranks_that_the_script_starts_get_files_too(method, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    start = f"torch.multiprocessing.start_processes(main, nprocs=2, start_method={method!r})"
    record(f"{DISTRIBUTED}    if __name__ == '__main__': {start}")
    assert sorted(map(str, Path().glob("*.opscope"))) == ["t.opscope", "t.rank0.opscope", "t.rank1.opscope"]
    assert_two_ranks(["t.rank0.opscope", "t.rank1.opscope"])


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_data_loader_workers_are_left_alone(method):
    body = f"""
        if __name__ == "__main__":
            workers = {{"num_workers": 2, "multiprocessing_context": {method!r}}}
            loader = torch.utils.data.DataLoader(torch.arange(8), batch_size=2, **workers)
            print(sum(batch.sum().item() for batch in loader))
    """
    assert record(body, "--stacks", "--memory", output="out").stdout == "28\n"
    assert os.listdir("out") == ["trace.opscope"]
    assert calls_in("out")["enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"] == 5


def test_last_keeps_the_end_of_the_run():
    record("torch.ones(1).cos(); time.sleep(1.5); train(2)", "--last", "500ms")
    assert "aten::cos" not in calls_in("t.opscope")
    assert codes(opscope.load("t.opscope").notes) == ["flight_window"]


def test_a_run_with_nothing_to_record_says_why_and_keeps_an_older_file():
    Path("t.opscope").write_text("older")
    assert (
        "no Python process imported torch" in run("record", "-o", "t.opscope", "--", "false", status=1).stderr
    )
    assert "after 5 optimizer steps" in record("train(1)", "--skip", 5).stderr
    assert "cannot be run" in run("record", "-o", "t.opscope", "--", "./missing", status=2).stderr
    assert Path("t.opscope").read_text() == "older"
