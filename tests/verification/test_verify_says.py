"""What `verify` takes as its target, and what it says beside a pass."""

import pytest

from luncosim_tui.cli import main
from twins import HEADER, MANIFEST, MODELS, command, program, write_twin

SCENE = program("M", "Ramp.mo")
MODEL = """package P {
    part def Rig { attribute y; attribute z; }
    requirement <R> r { subject s : Rig; assume constraint { s.z < 1.5 } require constraint { s.y < 5 } }
    requirement <R> twin;
    verification def V { subject s : Rig; objective { verify r; } }
}"""
CASE = "case: V\nscene: {}\nuntil: {}\nmeasures:\n  s.y: {{port: /M.y}}\n  s.z: {{port: /M.y, take: max}}\n"


@pytest.fixture
def twin(tmp_path):
    files = {
        "twin.toml": MANIFEST + '[sysml]\npaths = ["req"]\n',
        "Ramp.mo": MODELS["Ramp.mo"],
        "long.usda": HEADER + SCENE,
        "spare.usda": HEADER + SCENE,
        "req/p.sysml": MODEL,
        "req/a.verify.yaml": CASE.format("scene.usda", 1),
        "req/b.verify.yaml": CASE.format("long.usda", 2),
    }
    return write_twin(tmp_path, SCENE, files)


def test_a_scene_as_the_target_means_its_cases(twin, capsys):
    code, reply = command(capsys, "verify", twin / "spare.usda")
    assert (code, [it["code"] for it in reply["diagnostics"]]) == (1, ["no-cases"])
    for scene, expected in (("scene.usda", (0, "pass")), ("long.usda", (1, "vacuous"))):
        code, reply = command(capsys, "verify", twin / scene)
        assert (code, reply["requirements"][0]["status"]) == expected


def test_a_vacuous_case_and_a_repeated_id_are_told(twin, capsys):
    assert main(["verify", str(twin)]) == 0
    said = "".join(capsys.readouterr())
    assert "vacuous in V (req/b.verify.yaml)" in said
    assert "R is also the id at" in said
