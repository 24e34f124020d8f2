"""The manual's Python examples run, and its lists are complete."""

import gzip
import json
import re
from pathlib import Path

import pytest
import samples
from manual import PAGES, blocks
from support import ANALYSES, COMPARISONS, ROOT, write_json

import opscope

EXAMPLES = [(page, code) for page in PAGES for code in blocks(page, "python")]


@pytest.mark.parametrize(("page", "code"), EXAMPLES, ids=[page for page, _ in EXAMPLES])
def test_an_example_runs_and_leaves_a_result(page, code, capsys):
    Path("trace.json.gz").write_bytes(gzip.compress(json.dumps(samples.every_kind_of_event()).encode()))
    exec(code, {})
    assert "aten::" in capsys.readouterr().out or len(opscope.load("flight.opscope").ops()) > 0


@pytest.mark.parametrize("analysis", ANALYSES[1:] + COMPARISONS)
def test_the_listed_columns_are_the_tables_own(analysis):
    trace = opscope.load(write_json("t.json", samples.every_kind_of_event()))
    rows = re.findall(rf"^\| `{analysis}` \| `(\w+)` \|(.*)", (ROOT / "docs/analyses.md").read_text(), re.M)
    result = getattr(trace, analysis.replace("-", "_"))(*[trace] * (analysis in COMPARISONS))
    assert {name: re.findall(r"`(\w+)`", columns) for name, columns in rows} == {
        name: table.columns for name, table in result.tables.items()
    }
