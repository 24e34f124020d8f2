"""The code that the manual and `--help` show."""

import re

from markdown_it import MarkdownIt
from support import ROOT, run

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
VERBS = re.findall(r"^  ([a-z][a-z-]*)  ", run("--help").stdout, re.M)


def _tokens(page):
    return MarkdownIt("js-default").parse(PAGES[page].read_text())


def blocks(page, *languages):
    return [token.content for token in _tokens(page) if token.type == "fence" and token.info in languages]


def spans(page):
    """The code within sentences and tables."""
    return [
        part.content for token in _tokens(page) for part in token.children or [] if part.type == "code_inline"
    ]


def transcript(page):
    """Each `$ command`, and the lines that are shown under it."""
    entries = [entry.splitlines() for block in blocks(page, "") for entry in re.split(r"(?m)^\$ ", block)[1:]]
    return [(command, [line for line in shown if line.strip(" .")]) for command, *shown in entries]


def help_examples(verb):
    return re.findall(r"^Example: (.*)", run(verb, "--help").stdout, re.M)
