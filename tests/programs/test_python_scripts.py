"""Python programs in LunCoSim's form."""

import pytest

from programs.benches import bench, branches, example, fault_of
from twins import problems, run, samples

WATTS = "float outputs:watts"


@pytest.mark.parametrize(("line", "watts"), [("", 0), ("float inputs:duty = 0.5", 100)])
def test_the_number_in_get_is_the_default(tmp_path, line, watts):
    twin = bench(tmp_path / "a twin é", example("programs.md", "python", 1), line)
    (twin / "p.py").write_bytes(b"\xef\xbb\xbf" + (twin / "p.py").read_bytes().replace(b"\n", b"\r\n"))
    assert run(twin, 1, trust=True).ports["/P.watts"] == watts


def test_outputs_last_and_variables_do_not(tmp_path):
    source = 'outputs["n"] = outputs.get("n", 0) + 1\noutputs["kept"] = "k" in dir()\nk = 1\n'
    twin = bench(tmp_path, source + 'if outputs["n"] == 3: outputs["late"] = 5', "float outputs:late = 2")
    shown = samples(run(twin, 0.3, trust=True))
    assert [shown[f"/P.{it}"].tolist() for it in ("n", "kept", "late")] == [[1, 2, 3, 4], [0] * 4, [2, 2, 5, 5]]
    whole, branch, replayed = branches(twin)
    assert (branch, replayed) == (whole, 0)


def test_names_that_it_works_out_are_those_of_the_prim(tmp_path):
    source = 'for name, value in inputs.items():\n    outputs[name + "2"] = 2 * value'
    assert run(bench(tmp_path, source, "float inputs:a = 4", "float outputs:a2"), 1, trust=True).ports["/P.a2"] == 8


@pytest.mark.parametrize(
    ("source", "line", "code"),
    [
        ('outputs["wats"] = 1', f"{WATTS} = 0", "missing-port"),
        ('outputs["watts"] = inputs.get("dutty", 0)', "float inputs:duty = 1", "unknown-input"),
        ('outputs["watts"] = inputs["duty"]', "", "unconnected-input"),
        ('outputs["a"] = inputs["a"]', "", "python"),
        ('outputs["a b"] = 1', "", "python"),
    ],
)
def test_a_name_that_does_not_match_is_refused(tmp_path, capsys, source, line, code):
    assert [it[0] for it in problems(capsys, bench(tmp_path, source, line), "--trust")] == [code]


@pytest.mark.parametrize(
    ("source", "line", "words"),
    [
        ('if inputs.get("on", 0): outputs["watts"] = 1', WATTS, "did not set its output watts"),
        (
            'if inputs.get("on", 0): outputs["watts"] = 1\nelse: outputs["wats"] = 1',
            f"{WATTS} = 0",
            "did not set its output watts",
        ),
        ("outputs.update(dict(wats=1))", f"{WATTS} = 0", "did you mean watts?"),
        ('outputs["watts"] = [1]', WATTS, "set watts to [1]"),
        ('outputs["watts"] = nothing', WATTS, "NameError"),
    ],
)
def test_an_output_is_never_a_silent_zero(tmp_path, source, line, words):
    code, _, message = fault_of(bench(tmp_path, source, line))
    assert code == "python" and words in message
