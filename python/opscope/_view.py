"""`opscope view`, started from Python."""

from __future__ import annotations

import contextlib
import html
import importlib.metadata
import os
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable, Sequence

#: Writes traces into a folder: a recording, a selection or a remote trace has no files for the server.
Save = Callable[[str], None]


class View:
    """A running server. A notebook shows its page. It stops with `close()`, or with this process."""

    def __init__(self, traces: Sequence[str] | Save, port: int, height: int, browser: bool | None) -> None:
        self._height = height
        with contextlib.ExitStack() as stack:
            words = ["view", "port", str(port), "until-input-ends", ""]
            words += ["browser", ""] * ("ipykernel" not in sys.modules if browser is None else browser)
            for path in [_saved(traces, stack)] if callable(traces) else traces:
                words += ["path", path]
            # In a session of its own, it survives the interrupt of a notebook's cell.
            server = stack.enter_context(
                subprocess.Popen(
                    [_program(), *words],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                    start_new_session=True,
                )
            )
            stack.callback(server.terminate)
            self.url: str = server.stdout.readline().strip() if server.stdout else ""
            if not self.url:
                raise OSError(f"the server did not start{f'; is port {port} free?' if port else ''}")
            # A notebook goes on showing the page after its result is dropped, so this follows the class.
            self._stop = weakref.finalize(View, _close_in, os.getpid(), stack.pop_all())

    def close(self) -> None:
        self._stop()

    def __enter__(self) -> View:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<View at {self.url}>"

    def _repr_html_(self) -> str:
        url = html.escape(self.url)
        return (
            f'<iframe src="{url}" title="opscope" style="width: 100%; height: {self._height}px; border: 0">'
            f'</iframe><a href="{url}" target="_blank" rel="noreferrer">Open in a tab</a>'
        )


def _saved(save: Save, stack: contextlib.ExitStack) -> str:
    # A TemporaryDirectory would be removed by any forked child that exits.
    scratch = tempfile.mkdtemp(prefix="opscope-")
    stack.callback(shutil.rmtree, scratch, ignore_errors=True)
    folder = os.path.join(scratch, "trace")
    os.mkdir(folder)
    save(folder)
    return folder


def _close_in(owner: int, stack: contextlib.ExitStack) -> None:
    """A forked child that exits must leave its parent's server alone."""
    if os.getpid() == owner:
        stack.close()


def _program() -> str:
    files = importlib.metadata.files("opscope") or []
    return str(next(file for file in files if file.name == "opscope-view").locate())
