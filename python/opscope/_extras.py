"""The packages that opscope can use, and does not require."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needing(module: str, extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(f"This needs {module}: pip install 'opscope[{extra}]'") from error
