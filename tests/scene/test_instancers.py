import numpy as np
import pytest
from pxr import Usd, UsdGeom

from luncosim_runtime.kinds.table import kinds_for
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.read import Stage
from luncosim_runtime.scene.twin import read_twin
from physics.stages import BODY, SOLID, ball, made_of, material, prim, world
from twins import problems, run, samples, write_twin

ROCK = prim("Cube", "Rock", "double size = 1", api=[SOLID])
TWO = "point3f[] positions = [(5, 0, 0), (8, 0, 0)]", "int[] protoIndices = [0, 0]"


def instancer(name, *lines, of="Rock", **place):
    return prim("PointInstancer", name, f"rel prototypes = <{of}>", *lines, **place)


def stage(folder, *prims, targets=()):
    write_twin(folder, world(*prims, planar=False))
    return Stage(folder / "scene.usda", Assets(read_twin(folder)), {}, targets, kinds_for)


def colliders(opened, values=None):
    mission = opened.read(values or {})
    assert not mission.diagnostics
    return {collider.path: collider for collider in mission.mechanics.colliders}


def places(opened, values=None):
    return {path: it.shape.pose.position for path, it in colliders(opened, values).items()}


def test_copies_stand_where_openusd_draws_them(tmp_path):
    rock = prim("Cube", "Rock", "double size = 1", made_of("Ice"), api=[SOLID], at=(0, 1, 2), scale=(1, 2, 3))
    lines = "quath[] orientations = [(0.5, 0.5, 0.5, 0.5), (0, 0, 1, 0)]", "float3[] scales = [(2, 2, 2), (1, 3, 1)]"
    field = instancer("F", *TWO, *lines, rock, at=(1, 2, 3), turn=30)
    found = colliders(stage(tmp_path, field, material("Ice", 0.1, 0.1)))
    usd = Usd.Stage.Open(str(tmp_path / "scene.usda"))
    drawn, now = UsdGeom.PointInstancer.Get(usd, "/F"), Usd.TimeCode.Default()
    assert list(found) == ["/F/Rock_0", "/F/Rock_1"]
    for collider, local in zip(found.values(), drawn.ComputeInstanceTransformsAtTime(now, now), strict=True):
        matrix, shape = np.array(local * drawn.ComputeLocalToWorldTransform(now))[:, :3], collider.shape
        assert shape.pose.position == pytest.approx(matrix[3])
        assert 2 * np.diag(shape.half_size) @ shape.pose.axes == pytest.approx(matrix[:3])
        assert collider.material.dynamic_friction == 0.1


def test_an_inactive_copy_is_gone_and_an_invisible_one_still_collides(tmp_path):
    field = instancer("F", *TWO, "int64[] ids = [7, 9]", "int64[] invisibleIds = [9]", ROCK)
    assert places(stage(tmp_path, field.replace('"F" ', '"F" (inactiveIds = [7])'))) == {"/F/Rock_9": (8, 0, 0)}


@pytest.mark.parametrize("inside", [True, False])
def test_instancers_nest(tmp_path, inside):
    pile = instancer("Pile", "point3f[] positions = [(0, 1, 0), (0, 2, 0)]", TWO[1], ROCK)
    prims = [instancer("F", *TWO, pile, of="Pile")]
    if not inside:
        prims = [instancer("F", *TWO, of="/Kinds/Pile"), f'over "Kinds"\n{{\n{pile}\n}}']
    expected = {f"/F/Pile_{i}/Rock_{j}": (x, j + 1, 0) for i, x in enumerate((5, 8)) for j in (0, 1)}
    assert places(stage(tmp_path, *prims)) == expected


def test_an_instancer_in_an_instance_and_a_collision_api_on_an_instancer(tmp_path):
    field = instancer("F", *TWO, prim("Scope", "Rock", prim("Cube", "Shape")), api=[SOLID])
    used = 'def Xform "A" (\ninstanceable = true\nreferences = </Tile>\n)\n{\n}'
    found = places(stage(tmp_path, f'class Xform "Tile"\n{{\n{field}\n}}', used))
    assert found == {"/A/F/Rock_0/Shape": (5, 0, 0), "/A/F/Rock_1/Shape": (8, 0, 0)}


def test_each_copy_of_a_body_moves_by_itself_and_the_prototype_does_not_exist(tmp_path):
    ports = samples(run(write_twin(tmp_path, world(instancer("F", *TWO, ball("Rock")), planar=False)), 1))
    assert [name for name in ports if name.endswith(".position_y")] == ["/F/Rock_0.position_y", "/F/Rock_1.position_y"]
    assert (ports["/F/Rock_1.position_x"][-1], ports["/F/Rock_1.position_y"][-1]) == pytest.approx((8, -0.81))


def test_what_only_draws_is_not_copied(tmp_path):
    mission = stage(tmp_path, instancer("F", *TWO, prim("Cube", "Rock"))).read({})
    assert not mission.diagnostics
    assert "/F/Rock_0" not in mission.entities


def test_positions_can_be_set_again_and_again(tmp_path):
    opened = stage(tmp_path, instancer("F", *TWO, ROCK), targets=["/F.positions"])
    for x in (1, 2):
        assert places(opened, {"/F.positions": f"[({x}, 0, 0), (9, 0, 0)]"})["/F/Rock_0"] == (x, 0, 0)


@pytest.mark.parametrize(
    ("others", "wrong"),
    [
        (TWO[:1], "int[] protoIndices = [0, 1]"),
        (TWO[1:], "point3f[] positions = [(0, 0, 0)]"),
        (TWO, "float3[] scales = [(1, 1, 1)]"),
        (TWO, "int64[] ids = [3, 3]"),
        (TWO, "vector3f[] velocities = [(1, 0, 0), (0, 0, 0)]"),
        (TWO, prim("Cube", "Unlisted", api=[BODY, SOLID])),
    ],
)
def test_a_wrong_instancer_is_refused_at_its_line(tmp_path, capsys, others, wrong):
    twin = write_twin(tmp_path, instancer("F", *others, wrong, ROCK))
    assert [found[2] for found in problems(capsys, twin)] == [wrong.split("\n")[0]]


@pytest.mark.parametrize("target", ["/F", "/F/Missing"])
def test_a_wrong_prototype_is_refused(tmp_path, capsys, target):
    twin = write_twin(tmp_path, instancer("F", *TWO, ROCK, of=target))
    assert problems(capsys, twin) == [("missing-prim", "scene.usda", f"rel prototypes = <{target}>")]
