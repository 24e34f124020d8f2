"""Builds the small libraries in native/."""

import subprocess
import sysconfig
from pathlib import Path

import pytest
from support import ROOT

SITE = Path(sysconfig.get_path("platlib"))
AMD = SITE / "triton/backends/amd/include"
NVIDIA = SITE / "nvidia/cu13/include"
PTI = ROOT / "build/pti/include"
HEADERS = [ROOT / "src", SITE / "torch/include", AMD, NVIDIA, PTI]
needs_pti = pytest.mark.skipif(not PTI.is_dir(), reason="needs PTI's headers; see ./dev setup")


def build(source, target, *flags):
    command = ["c++", "-std=c++20", "-shared", "-fPIC", "-DNDEBUG", "-D__HIP_PLATFORM_AMD__"]
    command += [f"-I{folder}" for folder in HEADERS]
    subprocess.run([*command, Path(__file__).with_name("native") / source, "-o", target, *flags], check=True)
    return str(Path(target).absolute())
