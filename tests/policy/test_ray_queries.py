import math

import pytest
from pytest import approx

from luncosim_core.commands import CommandError, Height
from luncosim_runtime.rhai import RhaiError
from policy.yard import yard


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    with yard(tmp_path_factory.mktemp("rays")) as made:
        yield made


def test_a_script_and_an_operator_get_the_same_answers(scene):
    hit = scene('query("Raycast", #{origin: [5, 1, 0], dir: [3, 0, 0], max: 50})')
    assert hit == scene("raycast([5, 1, 0], [3, 0, 0], 50)")
    assert (hit["distance"], hit["point"], hit["normal"]) == (approx(6), approx([11, 1, 0]), approx([-1, 0, 0]))
    assert scene.send("Raycast", origin=[5, 1, 0], dir=[3, 0, 0], max=50).entity == hit["entity"]
    assert scene('query("Raycast", #{origin: [5, 1, 0], dir: [1, 0, 0], max: 5})') == {"hit": False}
    assert scene('query("GroundHeight", #{x: 4.3, z: 0})') == {"found": True, "height": approx(1.4)}
    assert scene.send("TerrainHeight", x=4.3, z=0) == Height(True, approx(0, abs=1e-6))
    assert scene('query("TerrainHeight", #{x: 900, z: 0})') == {"found": False, "height": None}


@pytest.mark.parametrize(
    ("changed", "cause"),
    [({"dir": [0, 0, 0]}, "not zero"), ({"dir": [0, 0, 1]}, "plan"), ({"max": math.nan}, "finite")],
)
def test_a_ray_that_cannot_be_cast_is_refused(scene, changed, cause):
    with pytest.raises(CommandError, match=cause):
        scene.send("Raycast", **{"origin": [5, 1, 0], "dir": [1, 0, 0], "max": 5} | changed)


def test_a_script_does_not_go_on_past_such_a_ray(scene):
    with pytest.raises(RhaiError, match="not zero"):
        scene('let hit = query("Raycast", #{origin: [5, 1, 0], dir: [0, 0, 0], max: 5}); hit == ()')
