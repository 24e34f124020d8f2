"""The shell commands of the manual and of `--help` run as they are written."""

import json
import os
import re
import shlex
import shutil
import string
import struct
import subprocess
from pathlib import Path

import pytest
from manual import PAGES, VERBS, blocks, help_examples, spans, transcript
from paper import Paper
from serving import serving
from support import ON_LOOPBACK, ON_PATH, ROOT, column, run, shared, torchrun

import opscope

TRAIN = """
import os, time, torch
model = torch.nn.Linear(4, 4)
if "RANK" in os.environ:
    torch.distributed.init_process_group("gloo")
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(36):
    model(torch.ones(4)).sum().backward()
    time.sleep({pause})
    optimizer.step()
"""
FILES = ["trace.json.gz", "before.json.gz", "after.json.gz", "main.opscope", "branch.opscope"]
FOLDERS = ["run", "logs"]
#: Their commands follow from one another, so they have tests of their own.
TUTORIAL = "tutorial.md"
(RECIPE,) = [block for page in PAGES for block in blocks(page, "sh") if "git checkout" in block]


def is_whole(span):
    """A span that names no file, like `opscope record --source native`, only mentions a command."""
    return any(word.rstrip("/") in FILES + FOLDERS for word in span.split())


def is_ours(line):
    return line.startswith("opscope ")


def commands():
    found = [example for verb in VERBS for example in help_examples(verb)]
    for page in PAGES.keys() - {TUTORIAL}:
        found += [line for block in blocks(page, "sh") if block != RECIPE for line in block.splitlines()]
        found += [span for span in spans(page) if is_whole(span)]
    return sorted({shlex.join(shlex.split(line, comments=True)) for line in found if is_ours(line)})


def mentions():
    lines = [line for page in PAGES for line in spans(page) + "".join(blocks(page, "")).splitlines()]
    return sorted({line for line in lines if is_ours(line)})


def shell(script, statuses=(0,), **variables):
    environment = os.environ | ON_LOOPBACK | ON_PATH | variables
    result = subprocess.run(
        ["bash", "-ec", script], capture_output=True, text=True, env=environment, timeout=300, check=False
    )
    assert result.returncode in statuses, result.stderr
    return result


def ten_steps(rank):
    paper = Paper(distributedInfo={"rank": rank, "world_size": 4}).steps(*range(0, 1001, 100))
    for start in range(0, 1000, 100):
        paper.op("aten::mm", start + 10, start + 30, dims=[[8, 8], [8, 8]])
        paper.kernel("gemm", start + 15, start + 20, start + 50)
        paper.kernel("ncclKernel_AllReduce", start + 40, start + 50 + rank, start + 90)
    return paper


def write_traces():
    for folder in FOLDERS:
        os.mkdir(folder)
        for rank in range(4):
            ten_steps(rank).save(f"{folder}/rank{rank}.json")
    trace = ten_steps(0).load()
    for file in FILES:
        trace.save(file)


def check_view(words):
    # The port that is shown may be taken.
    words = ["0" if before == "--port" else word for before, word in zip(["", *words], words, strict=False)]
    with serving(*words) as server:
        assert server.client.get("ask/ops")["answer"]["tables"]["ops"]


def check_record(command, output):
    Path("train.py").write_text(TRAIN.format(pause=0))
    # Two ranks show as much as eight.
    on_two_ranks, is_job = re.subn(r"torchrun --nproc-per-node \d+", shlex.join(torchrun(2)), command)
    shell(on_two_ranks)
    trace = opscope.load(output)
    assert trace.ranks == [0, 1][: 1 + is_job]
    steps = re.search(r"--steps (\d+)", command)
    assert len(trace.steps(rank=0)) == (int(steps[1]) if steps else 36)


def check_remote(command):
    """It names another host. The parser takes it, and it stops where it would import a client."""
    for module in ("distributed", "fsspec"):
        Path(f"{module}.py").write_text("raise ImportError")
    assert "pip install 'opscope[" in shell(command, statuses=[2], PYTHONPATH=".").stderr


@pytest.mark.parametrize("command", commands())
def test_a_command_runs(command):
    _, verb, *words = shlex.split(command)
    output = words[words.index("-o") + 1] if "-o" in words else None
    if "://" in command:
        check_remote(command)
    elif verb == "record":
        check_record(command, output)
    elif verb == "doctor":
        # With no GPU, there is nothing to verify.
        assert "PyTorch" in shell(command, statuses=[0, 3]).stdout
    else:
        write_traces()
        if verb == "view":
            check_view(words)
        else:
            printed = shell(command).stdout
            assert Path(output).read_bytes() if output else printed


@pytest.mark.parametrize("mention", mentions())
def test_a_mention_has_a_real_verb_and_real_options(mention):
    """These stand for many commands, like `opscope view|report PATH... [OPTIONS]`."""
    options = re.findall(r"(?<![\w-])--?[a-z][\w-]*", mention.partition(" -- ")[0])
    for verb in mention.split()[1].replace("ANALYSIS", "ops").split("|"):
        assert verb in [*VERBS, "--help", "--version"]
        known = re.findall(r"(?m)(?:^  |,)(--?[a-z][\w-]*)", run(verb, "--help").stdout)
        assert set(options) - {verb} <= set(known)


def test_the_readme_shows_what_the_command_prints():
    shutil.copy(shared("nvidia-v100-train"), "trace.json.gz")
    ((command, shown),) = transcript("README.md")
    assert [line for line in shell(command).stdout.splitlines() if line in shown] == shown


def test_the_ci_recipe_fails_a_branch_that_is_slower():
    git = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    git["GIT_CONFIG_GLOBAL"] = os.devnull
    shell("git init -b main", **git)
    for pause, branch in ((0, "git add ."), (0.04, "git checkout -b slower")):
        Path("train.py").write_text(TRAIN.format(pause=pause))
        shell(f"{branch}; git commit -am {pause}", **git)
    assert "regression" in shell(RECIPE, statuses=[1], **git).stdout


def write_tiny_distilgpt2():
    """`from_pretrained` prefers a folder of the model's name, and makes up the weights that it lacks."""
    folder = Path("distilbert/distilgpt2")
    folder.mkdir(parents=True)
    tokens = ["<|endoftext|>", "Ġ", *string.ascii_letters, *string.punctuation]
    config = {"model_type": "gpt2", "n_embd": 16, "n_head": 2, "n_layer": 1, "vocab_size": 1000}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.json").write_text(json.dumps({token: at for at, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("")
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", 2) + b"{}")


def wording(line):
    """A line without its figures, which are another model's and another machine's."""
    return re.sub(r"[-+]?\d[\d.,]*(%| [nµm]?s\b)?|[█-▏ ]", "", line)


def test_the_tutorial():
    write_tiny_distilgpt2()
    os.symlink(ROOT / "examples", "examples")
    for command, shown in transcript(TUTORIAL):
        # Whether five tiny steps show a regression depends on the machine's noise.
        is_check = command.startswith("opscope check")
        result = shell(command, statuses=[0, 1, 3] if is_check else [0], HF_HUB_OFFLINE="1")
        printed = set(map(wording, (result.stdout + result.stderr).splitlines()))
        headings = [line for line in shown if not line.startswith(" ") or not re.search(r"\d", line)]
        if is_check:
            assert "the median went from" in result.stdout
        else:
            assert set(map(wording, headings)) <= printed
    (view,) = [span for span in spans(TUTORIAL) if is_ours(span)]
    check_view(view.split()[2:])

    before, padded, after = (opscope.load(f"{name}.opscope") for name in ("before", "padded", "after"))
    logits = "[[256,16],[16,1000]]"
    assert [logits in trace.ops("shape")["ops"].to_dict()["shapes"] for trace in (before, padded)] == [
        True,
        False,
    ]
    assert [column(trace.ops(), "calls").get("aten::_fused_adamw_") for trace in (padded, after)] == [None, 5]
