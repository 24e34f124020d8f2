"""`opscope doctor` runs this in the Python that would be recorded."""

import importlib
import platform
import sys

from .._core import version


def main(also_verify: bool) -> int:
    print(f"opscope    {version}\nPython     {platform.python_version()} at {sys.executable}", flush=True)
    try:
        importlib.import_module("torch")
    except (ImportError, OSError) as error:
        print(f"PyTorch    no: {error}. Traces can be analysed without it; to record, pip install torch")
        return 3 if also_verify else 0
    from .examine import examine

    return examine(also_verify)
