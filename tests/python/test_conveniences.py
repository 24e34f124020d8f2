"""Help, shell completions and type stubs."""

import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
from manual import VERBS, help_examples
from support import ON_PATH


def test_every_verbs_help_has_an_example():
    assert {"summary", "what-if", "sql", "record", "view", "doctor"} <= set(VERBS)
    for verb in VERBS:
        assert f"opscope {verb} " in "".join(help_examples(verb))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("cr", "critical-path"),
        ("what-if t.json --s", "--scale --step --spread"),
        ("ops --by s", "shape stack"),
        ("ops --format m", "markdown"),
        ("ops t", ""),
    ],
)
def test_bash_completes(typed, offered):
    words = f"COMP_WORDS=(opscope {typed}); COMP_CWORD={len(typed.split())}"
    script = f"source <(opscope completions bash); {words}; _opscope; echo ${{COMPREPLY[*]}}"
    result = subprocess.run(["bash", "-c", script], capture_output=True, text=True, env=ON_PATH, check=True)
    assert result.stdout.strip() == offered


def test_zsh_completes_what_is_typed_at_its_prompt():
    typed = {
        "cr": "critical-path",
        "what-if t.json --sc": "what-if t.json --scale",
        "ops --by sh": "ops --by shape",
        "ops --format m": "ops --format markdown",
        "ops tr": "ops trace.json",
    }
    Path("trace.json").touch()
    # A comma writes the line down, and clears it.
    Path(".zshrc").write_text(
        "source <(opscope completions zsh)\n"
        "keep() { print -r -- $BUFFER >>lines; BUFFER= }\n"
        "zle -N keep && bindkey -e && bindkey , keep\n"
    )
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb") as tty:
        keys.write("".join(f"opscope {line}\t," for line in typed).encode() + b"exit\n")
        environment = ON_PATH | {"ZDOTDIR": ".", "TERM": "dumb"}
        subprocess.run(
            ["zsh", "-di"], stdin=tty, env=environment, start_new_session=True, timeout=60, check=True
        )
    assert [line.strip() for line in Path("lines").read_text().splitlines()] == [
        f"opscope {line}" for line in typed.values()
    ]


def test_a_type_checker_knows_each_analysis_and_its_options():
    Path("user.py").write_text(
        "import opscope\n"
        "trace = opscope.load('t.json')\n"
        "trace.what_if({'gemm': 0.5}, step=(1, 2)).notes\n"
        "trace.ops(by='size')\n"
        "trace.kernals()\n"
    )
    # The packages that opscope only mentions are large, and not the point.
    Path("mypy.ini").write_text(
        "[mypy]\n[mypy-torch.*,pandas.*,numpy.*,pyarrow.*,duckdb.*,distributed.*]\n"
        "follow_imports = skip\n"
        "follow_imports_for_stubs = true\n"
    )
    result = subprocess.run(
        [sys.executable, "-m", "mypy", "user.py"], capture_output=True, text=True, check=False
    )
    assert re.findall(r"user.py:(\d+): error", result.stdout) == ["4", "5"], result.stdout
