"""The same tables from threads, a Dask cluster, an S3 server and a web server, all on loopback."""

import contextlib
import functools
import http.server
import os
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest
from paper import Paper
from support import OPSCOPE, ROOT, answer, codes, run, shared

import opscope

QUESTIONS = ("summary", "kernels", "collectives", "stragglers", "critical_path", "what_if", "tree")
RCLONE = ROOT / "build/rclone/bin/rclone"


def tables(trace):
    results = {question: getattr(trace, question)() for question in QUESTIONS}
    return {
        (question, name): table.to_dict()
        for question, result in results.items()
        for name, table in result.tables.items()
        if name != "clocks"
    }


@pytest.fixture(scope="module")
def expected():
    return tables(opscope.load(shared("nvidia-ranks")))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def started(*command, port=None):
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            deadline = time.monotonic() + 60
            while port:
                assert process.poll() is None
                assert time.monotonic() < deadline
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield process
        finally:
            process.kill()


def test_a_dask_cluster_that_loses_a_worker(expected):
    from distributed import Client

    dask, port = Path(OPSCOPE).with_name("dask"), free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [dask, "worker", address, *local, "--no-nanny", "--nthreads", 1, "--local-directory", "."]
    with (
        started(dask, "scheduler", *local, "--port", port, port=port),
        started(*worker) as first,
        started(*worker) as second,
        Client(address, set_as_default=False) as client,
    ):
        client.wait_for_workers(2, timeout=60)
        path = shared("nvidia-ranks")
        assert tables(opscope.load(path, client=client)) == expected
        assert answer("ops", path, "--cluster", address, "--by", "phase") == answer(
            "ops", path, "--by", "phase"
        )
        replay = ["ops", shared("amd-vllm-graph-replay"), "--capture", shared("amd-vllm-graph-capture")]
        assert answer(*replay, "--cluster", address) == answer(*replay)

        # The worker that opens this pipe dies in the middle of its rank. The other then finds a file there.
        os.mkfifo("rank-1.json.gz")
        files = [path / "rank-0.json.gz", Path("rank-1.json.gz").absolute()]

        def kill_the_reader():
            with open("rank-1.json.gz", "wb"):
                pipe = os.path.realpath("rank-1.json.gz")
                (reader,) = (
                    p
                    for p in (first, second)
                    if pipe in map(os.path.realpath, Path(f"/proc/{p.pid}/fd").iterdir())
                )
                os.replace(shutil.copy(path / "rank-1.json.gz", "whole"), "rank-1.json.gz")
                reader.kill()
                reader.wait()

        killer = threading.Thread(target=kill_the_reader, daemon=True)
        killer.start()
        assert tables(opscope.load(files, client=client)) == expected
        assert [first.poll(), second.poll()].count(None) == 1


def test_an_s3_server(expected, monkeypatch):
    if not RCLONE.exists():
        pytest.skip("needs rclone, which ./dev setup installs with micromamba")
    shutil.copytree(shared("nvidia-ranks"), "root/bucket/run", copy_function=shutil.copyfile)
    os.chmod("root/bucket/run", 0o755)
    Path("root/bucket/run/rank-2.json").write_text("")
    port = free_port()
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ACCESS_KEY_ID": "test-key",
        "AWS_SECRET_ACCESS_KEY": "test-secret",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(name, value)
    with started(
        RCLONE,
        "serve",
        "s3",
        "root",
        "--addr",
        f"127.0.0.1:{port}",
        "--auth-key",
        "test-key,test-secret",
        "--config",
        "",
        port=port,
    ):
        trace = opscope.load("s3://bucket/run")
        assert tables(trace) == expected
        assert "s3://bucket/run/rank-2.json is empty" in str(trace.notes)
        assert answer("kernels", "s3://bucket/run/*.gz") == answer("kernels", shared("nvidia-ranks"))
        run("convert", "s3://bucket/run", "--rank", 1, "-o", "one.opscope")
        assert opscope.load("one.opscope").ranks == [1]
        assert (
            "s3://bucket/gone.json cannot be opened" in run("ops", "s3://bucket/gone.json", status=2).stderr
        )


@contextlib.contextmanager
def serving_files(folder, handler=http.server.SimpleHTTPRequestHandler):
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(handler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_web_server_and_no_secret_in_a_note():
    with serving_files(shared("nvidia-ranks")) as address:
        result = answer("kernels", *(f"{address}/rank-{rank}.json.gz?signature=secret" for rank in range(3)))
    assert result["tables"] == answer("kernels", shared("nvidia-ranks"))["tables"]
    assert "unreadable_file" in codes(result["notes"])
    assert "secret" not in str(result)


def sources_of(paths):
    try:
        return [
            os.path.relpath(row["source"].removeprefix("file://")) for row in opscope.load(paths).clocks()
        ]
    except (OSError, opscope.TraceError) as error:
        return type(error)


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["job"], ["job/a.json", "job/b[1].json", "job/deep/c.json", "job/odd*.json", "job/odder.json"]),
        (["job/deep/"], ["job/deep/c.json"]),
        (["job/.old"], ["job/.old/e.json"]),
        (["job/?.json"], ["job/a.json"]),
        (["job/[!a]*r.json"], ["job/odder.json"]),
        (["job/*d*.json"], ["job/odd*.json", "job/odder.json"]),
        (["job/.*.json"], ["job/.d.json"]),
        (["job/*/*.json"], ["job/deep/c.json"]),
        (["job/**/*.json"], ["job/deep/c.json"]),
        (["job/d*"], ["job/deep/c.json"]),
        (["job/b[1].json"], ["job/b[1].json"]),
        (["job/odd*.json"], ["job/odd*.json"]),
        (["job/a.json", "job/none*"], FileNotFoundError),
        (["job/a.json", "job/none"], FileNotFoundError),
        (["empty"], opscope.TraceError),
    ],
    ids=str,
)
def test_a_path_and_its_url_mean_the_same_files(paths, expected):
    os.mkdir("empty")
    names = ["a", "b[1]", "deep/c", "odd*", "odder", ".d", ".old/e"]
    for rank, name in enumerate(names):
        Path("job", name).parent.mkdir(parents=True, exist_ok=True)
        Paper(distributedInfo={"rank": rank}).op("aten::mm", 0, 10).save(f"job/{name}.json")
    assert sources_of(paths) == expected
    assert sources_of([f"file://{os.getcwd()}/{path}" for path in paths]) == expected


def test_a_capture_is_fetched_once_for_all_ranks_and_questions():
    fetched = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            fetched.append(self.path)

    replay, capture = shared("amd-vllm-graph-replay"), shared("amd-vllm-graph-capture")
    with serving_files(replay.parent, Handler) as address:
        trace = opscope.load(3 * [f"{address}/{replay.name}"], capture=f"{address}/{capture.name}")
        assert list(trace.ops()) == list(opscope.load(replay, capture=capture).ops())
        trace.kernels()
    assert (fetched.count(f"/{replay.name}"), fetched.count(f"/{capture.name}")) == (6, 1)


@pytest.mark.parametrize(
    ("module", "extra", "command"),
    [
        ("fsspec", "remote", ["ops", "s3://bucket/run"]),
        ("distributed", "cluster", ["ops", "t.json", "--cluster", "tcp://127.0.0.1:1"]),
        ("duckdb", "sql", ["sql", "t.json", "select 1"]),
    ],
)
def test_a_missing_extra_is_named(module, extra, command):
    shutil.copy(shared("step-cuda"), "t.json")
    Path(f"{module}.py").write_text("raise ImportError")
    (line,) = run(*command, status=2, env=os.environ | {"PYTHONPATH": "."}).stderr.splitlines()
    assert f"pip install 'opscope[{extra}]'" in line
