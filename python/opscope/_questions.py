"""A method for each analysis of the registry. cmake/write_stubs.py gives the wheel their types."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from . import _core
from ._arguments import FILTERS, Arguments, as_arguments, python_name
from .results import Result


class Questions:
    def _answer(self, analysis: str, arguments: Arguments, new: object, capture: object) -> Result:
        raise NotImplementedError

    if TYPE_CHECKING:

        def __getattr__(self, analysis: str) -> Callable[..., Result]: ...


def _add_analysis(name: str, help_text: str, compares: bool, options: list[tuple[str, str, str]]) -> None:
    method = python_name(name)
    own = {option: kind for option, kind, _ in options}
    in_order = ["new"] * compares + [python_name(option) for option in own]

    def analysis(self: Questions, /, *values: object, capture: object = None, **given: object) -> Result:
        if len(values) > len(in_order):
            raise TypeError(f"{method}() takes its filters by keyword")
        given.update(zip(in_order, values, strict=False))
        new = given.pop("new", None) if compares else None
        if compares and new is None:
            raise TypeError(f"{method}() needs the new run, to hold against this one")
        return self._answer(name, as_arguments(method, {**own, **FILTERS}, given), new, capture)

    lines = [
        f"{python_name(option)}: {about}{f' ({value})' if '|' in value else ''}"
        for option, value, about in options + _core.filters()
    ]
    analysis.__name__ = method
    analysis.__qualname__ = f"Trace.{method}"
    analysis.__doc__ = "\n".join(
        [f"{help_text}.\n", *["new: The later run; this is the base"] * compares, *lines]
    )
    setattr(Questions, method, analysis)


for _analysis in _core.analyses():
    _add_analysis(*_analysis)
