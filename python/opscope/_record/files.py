"""Naming and finishing the files that recordings write."""

import itertools
import os

from .. import _core


def split_extension(path: str) -> tuple[str, str]:
    stem, extension = os.path.splitext(path)
    if extension in (".gz", ".zst"):
        stem, inner = os.path.splitext(stem)
        return stem, inner + extension
    return stem, extension


def numbered(path: str, reason: str = "") -> str:
    """The first free name like `run-2.opscope` or `run-exception-1.opscope`."""
    stem, extension = split_extension(path)
    names = (
        f"{stem}-{reason}{'-' if reason else ''}{number}{extension}"
        for number in itertools.count(1 if reason else 2)
    )
    return next(name for name in names if not os.path.exists(name))


def convert_in_place(path: str) -> _core.Job | None:
    """A recording is written as .opscope, under its final name. This gives it the format of that name.

    Returns the trace if that format cannot be read back.
    """
    format_name = _core.format_of_path(path)
    if not format_name or path.endswith(".opscope"):
        return None
    job = _core.load([path])
    job.write(path, "", "")
    return None if format_name in ("chrome", "opscope") else job
