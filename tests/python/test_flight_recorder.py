import os
import signal
import time
from pathlib import Path

import pytest
import torch
from support import calls_in, codes, read_json, run_python

import opscope


def wait_for(path):
    deadline = time.monotonic() + 60
    while not os.path.exists(path):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_dump_has_the_recent_past_and_recording_goes_on():
    x = torch.ones(1)
    with opscope.flight_recorder("f.json", last="1s") as recorder:
        x.cos()
        assert "aten::cos" in calls_in(recorder.dump())
        time.sleep(1.5)
        with opscope.record_function("still running"):
            x.sin()
            second = recorder.dump()
    assert Path(second).name == "f-2.json"
    assert calls_in(second) == {"aten::sin": 1, "still running": 1}
    assert codes(read_json(second)["opscopeNotes"]) == ["flight_window"]


def test_the_budget_bounds_what_is_kept_and_the_rest_is_counted():
    x, total = torch.ones(1), 600_000
    with opscope.flight_recorder(last="1h", memory_mb=2, signal=None) as recorder:
        for _ in range(total // 1000):
            for _ in range(1000):
                x.neg_()
            # The buffers are not what is tested here, so the collector is let catch up.
            assert recorder.recording.has_calls
        path = recorder.dump()
    assert os.path.getsize(path) < 1.1e6
    (note,) = opscope.load(path).notes
    assert note.code == "flight_budget"
    assert note.count + calls_in(path)["aten::neg_"] == total


def test_a_signal_dumps_and_reaches_the_programs_own_handler():
    seen = []
    earlier = signal.signal(signal.SIGUSR1, lambda *_: seen.append(1))
    try:
        with opscope.flight_recorder("f.opscope"):
            torch.ones(1)
            os.kill(os.getpid(), signal.SIGUSR1)
            wait_for("f-signal-1.opscope")
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    assert seen == [1]
    assert "aten::ones" in calls_in("f-signal-1.opscope")


def test_a_slow_step_is_dumped_once():
    optimizer = torch.optim.SGD([torch.ones(1, requires_grad=True)])
    with opscope.flight_recorder("f.opscope", slow_step=20) as recorder:
        for step in range(12):
            time.sleep(0.6 if step in (8, 10) else 0.02)
            optimizer.step()
    assert [Path(path).name for path in recorder.dumps] == ["f-slow-step-1.opscope"]
    steps = list(opscope.load(recorder.dumps[0]).steps())
    assert (steps[-1]["step"], steps[-1]["duration_ns"] > 0.5e9) == (8, True)


def test_an_exception_dumps():
    with pytest.raises(ZeroDivisionError), opscope.flight_recorder("block.opscope"):
        _ = 1 / torch.zeros(1, dtype=torch.int).item()
    assert "aten::zeros" in calls_in("block-exception-1.opscope")
    result = run_python(
        "import opscope, torch; opscope.flight_recorder(); torch.ones(2) @ torch.ones(3)", status=1
    )
    assert "RuntimeError" in result.stderr
    assert "aten::matmul" in calls_in("flight-exception-1.opscope")
