"""What only hardware can show. `./dev test --gpu` runs these."""

import pytest
from support import WITH_TEST_MODULES, exported, run, run_python

pytestmark = pytest.mark.gpu


def test_doctor_verifies_the_native_source():
    assert "passed: the same" in run("doctor", "--verify").stdout


@pytest.mark.parametrize("model", ["cnn", "transformer"])
def test_a_model_has_torchs_kernels_and_owners(model):
    script = f"""
        import models, opscope, torch
        from opscope._doctor import verify
        ours = opscope.profile(source="native")
        step = models.{model}("xpu" if torch.xpu.is_available() else "cuda")
        with ours:
            step()
        with torch.profiler.profile() as theirs:
            step()
        print(verify.differences(ours.trace, opscope.load(theirs)))
    """
    assert run_python(script, env=WITH_TEST_MODULES).stdout == "[]\n"


def test_a_real_graph_keeps_its_operator():
    script = """
        import opscope, torch
        prof = opscope.profile(source="native")
        graph, x = torch.cuda.CUDAGraph(), torch.ones(3, 5, device="cuda")
        with torch.cuda.graph(graph):
            x.sin()
        with prof:
            graph.replay()
        prof.save("graph.json")
    """
    run_python(script)
    captured = [
        (one["args"]["captured op"], one["args"]["captured dims"]) for one in exported("graph.json", "kernel")
    ]
    assert ("aten::sin", [[3, 5]]) in captured
