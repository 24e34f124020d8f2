"""Python's values for the options that the command line takes as text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import SupportsFloat, TypeAlias

from . import _core

Arguments: TypeAlias = dict[str, list[str]]
Duration: TypeAlias = str | float

#: Each option's name, and the kind of value that it takes: none for a flag.
Options: TypeAlias = Mapping[str, str]

FILTERS: Options = {name: kind for name, kind, _ in _core.filters()}

# `from` is a keyword.
_RENAMED = {"from": "start", "to": "end"}


def python_name(option: str) -> str:
    return _RENAMED.get(option, option.replace("-", "_"))


def _time(duration: object) -> str:
    return f"{float(duration):.9f}s" if isinstance(duration, SupportsFloat) else str(duration)


def nanoseconds(duration: Duration) -> int:
    """From seconds, or from a text like `250ms`."""
    return _core.parse_duration(_time(duration))


def _text(value: object) -> str:
    if isinstance(value, re.Pattern):
        raise TypeError(f"a pattern is given as text, in RE2's syntax, not as {value!r}")
    return str(value)


def _texts(name: str, kind: str, value: object) -> list[str]:
    if value is None:
        return []
    if not kind:
        return ["true"] if value else []
    if kind == "TIME":
        return [_time(value)]
    if isinstance(value, Mapping):
        return [f"{_text(pattern)}={factor}" for pattern, factor in value.items()]
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [_text(value)]
    items = [_text(item) for item in value]
    if kind not in ("LIST", "N[-M]"):
        return items
    # As text, it would mean all.
    if not items:
        raise ValueError(f"{name} is empty; leave it out to take all")
    if kind == "LIST":
        return [",".join(items)]
    return ["-".join([items[0], items[-1]] if isinstance(value, range) and value.step == 1 else items)]


def as_arguments(caller: str, options: Options, given: Mapping[str, object]) -> Arguments:
    known = {python_name(option): option for option in options}
    if unknown := given.keys() - known.keys():
        raise TypeError(f"{caller}() takes no {min(unknown)!r}; it takes {', '.join(known)}")
    return {known[name]: _texts(name, options[known[name]], value) for name, value in given.items()}
