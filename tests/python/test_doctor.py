"""`opscope doctor`, with the vendors' real libraries and no GPU, and with a double."""

import ctypes
import functools
import os
from pathlib import Path

import pytest
import torch
from doubles import Double, build_doubles, pretend_built_for, without_kineto
from native_code import NVIDIA, PTI, needs_pti
from support import codes, column, forked, run, shared

import opscope
from opscope import ProfilerActivity
from opscope._doctor import verify
from opscope._doctor.examine import examine


def examined(capsys, also_verify=False):
    capsys.readouterr()
    return examine(also_verify), capsys.readouterr().out


@pytest.mark.parametrize(
    ("build", "library", "answer"),
    [
        ("cuda", NVIDIA.parent / "lib/libcupti.so.13", "CUPTI finds no NVIDIA driver or device"),
        (
            "cuda",
            NVIDIA.parents[2] / "triton/backends/nvidia/lib/cupti/libcupti.so.12",
            "CUPTI finds no NVIDIA",
        ),
        pytest.param("xpu", PTI.parent / "lib/libpti_view.so", "PTI finds no Level Zero", marks=needs_pti),
        ("hip", None, "has not loaded librocprofiler-sdk.so or libroctracer64"),
    ],
)
@forked
def test_the_real_libraries_have_every_symbol_and_no_device(build, library, answer, capsys):
    # On a machine that has a GPU, this hides it.
    os.environ |= {"CUDA_VISIBLE_DEVICES": "", "PTI_ROOT": str(PTI.parent)}
    if library is not None:
        ctypes.CDLL(library)
    pretend_built_for(build)
    status, printed = examined(capsys)
    assert (status, f"native: no: {answer}" in printed.replace("this PyTorch ", "")) == (0, True), printed


@forked
def test_doctor_names_the_library_and_fails_a_source_that_misses_work(capsys):
    folder = Path.cwd()
    build_doubles(folder, ["cupti"])
    Double("cupti", folder)
    without_kineto()
    verify.launch_bound_step = lambda device: functools.partial(torch.ones, 1)
    status, printed = examined(capsys, also_verify=True)
    assert "native: yes, CUPTI 13." in printed
    assert str(folder / "libcupti.so.13") in printed
    assert (status, "FAILED" in printed, "recorded no device work" in printed) == (1, True, True)


def test_verify_compares_kernels_and_owners():
    cuda = opscope.load(shared("step-cuda"))
    assert verify.differences(cuda, cuda) == []
    Path("moved.json").write_text(shared("step-cuda").read_text().replace("aten::relu", "aten::gelu"))
    assert verify.differences(opscope.load("moved.json"), cuda) == [
        "relu in aten::gelu: 1 native, 0 through PyTorch",
        "relu in aten::relu: 0 native, 1 through PyTorch",
    ]
    assert verify.launch_bound_step("cpu")() > 0


@pytest.mark.skipif(torch.accelerator.is_available(), reason="needs a machine with no GPU")
def test_with_no_device_the_cpu_is_recorded_and_doctor_says_why():
    assert opscope.supported_activities() == {ProfilerActivity.CPU}
    with opscope.profile(source="native") as prof:
        torch.ones(1)
    assert (codes(prof.trace.notes), column(prof.trace.ops(), "calls")["aten::ones"]) == ([], 1)
    with pytest.raises(ValueError, match="native or bridge"):
        opscope.profile(source="cupti")
    lines = run("doctor", "--verify", status=3).stdout.splitlines()
    assert "Operators  yes, with opscope's own recorder" in lines
    assert [line.split()[:2] for line in lines[4:7]] == [["NVIDIA", "no:"], ["AMD", "no:"], ["Intel", "no:"]]
