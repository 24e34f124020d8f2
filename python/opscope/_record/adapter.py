"""The RecordFunction adapter, which is compiled against the user's torch."""

from __future__ import annotations

import functools
from pathlib import Path

import torch

from .. import _core
from .compiled import BuildError, Library

_TORCH = Path(torch.__file__).parent
LIBRARY = Library(
    f"the recorder for torch {torch.__version__}",
    "record/torch/adapter/adapter.cpp",
    [
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        f"-I{_TORCH / 'include'}",
        *(f"-L{_TORCH / 'lib'}", "-lc10", "-ltorch_cpu"),
    ],
    (torch.__version__, torch.version.git_version, torch.__config__.show()),
)


@functools.cache
def load() -> _core.Adapter | str:
    """The adapter, or why there is none."""
    try:
        return LIBRARY.load(_core.load_adapter)
    except BuildError as error:
        return str(error)
    except _core.TraceError as error:
        return f"{LIBRARY.title} does not load ({error})"
