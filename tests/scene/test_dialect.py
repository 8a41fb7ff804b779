"""Where LunCoSim and OpenUSD differ, a prim means what its own layer's author meant."""

import pytest

from luncosim_runtime.kinds.table import kinds_for
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.read import Stage
from luncosim_runtime.scene.twin import read_twin
from physics.stages import BODY, SOLID, box, prim
from twins import HEADER, MOON, problems, write_twin

CUBE = prim("Cube", "Cube", "double size = 1", api=[SOLID])
OFF = prim("Cube", "Off", "double size = 1", "bool physics:collisionEnabled = false", api=[SOLID])
CARGO = prim("Xform", "Cargo", "bool physics:rigidBodyEnabled = false", CUBE, api=[BODY])
GROUP = prim("Xform", "Group", "bool physics:collisionEnabled = true", prim("Cube", "Plain"), api=[SOLID])


def body(*lines):
    return prim("Xform", "B", *lines, api=[BODY])


@pytest.mark.parametrize(
    ("part", "in_openusd", "in_luncosim"),
    [
        (prim("Cube", "B", "double size = 1", api=[BODY]), (1, 0.004), (1000, 1000 / 6)),
        (body(CUBE, OFF), (1000, 1000 / 6), (2000, 2000 / 6)),
        (body(CUBE, CARGO), (2000, 2000 / 6), (1000, 1000 / 6)),
        (box("B", "point3f physics:centerOfMass = (0, 2, 0)", mass=6), (6, 25), (6, 1)),
        (body(GROUP), (8000, 32000 / 6), (1, 0.004)),
        (body(GROUP.replace("def Cube", f"{CUBE}\ndef Cube")), (1000, 1000 / 6), (1000, 1000 / 6)),
    ],
)
def test_mass_and_inertia_follow_the_layers_dialect(tmp_path, part, in_openusd, in_luncosim):
    twin = write_twin(tmp_path / "twin", 'def "B" (references = @lunco://part.usda@</B>)\n{\n}' + MOON)
    for files, expected in (({}, in_openusd), ({"models/LunCo/package.mo": ""}, in_luncosim)):
        library = write_twin(tmp_path / "library", "", {"part.usda": HEADER + part, **files})
        mission = Stage(twin / "scene.usda", Assets(read_twin(twin), [library]), {}, (), kinds_for).read({})
        (found,) = mission.mechanics.bodies
        assert not mission.diagnostics
        assert (found.mass, found.inertia[0][0]) == pytest.approx(expected)


def test_a_density_with_no_collider_to_fill_is_refused(tmp_path, capsys):
    twin = write_twin(tmp_path, prim("Cube", "B", "float physics:density = 500", api=[BODY]))
    assert problems(capsys, twin) == [("bad-value", "scene.usda", "float physics:density = 500")]
