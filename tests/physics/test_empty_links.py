"""A converted robot's empty links weigh nothing, and a shape's mass is the one that is simulated."""

import numpy as np
import pytest
from pytest import approx

from physics.stages import BODY, SOLID, drive, joint, prim, world
from twins import HEADER, command, run, samples, write_twin

CONVERTED = HEADER.replace("(", '(\ncustomLayerData = {string creator = "URDF USD Converter v0.3.4"}', 1)
ROTOR = prim("Xform", "Rotor", "float physics:mass = 0.02", "float3 physics:diagonalInertia = (2, 2, 2)", api=[BODY])
WELD = joint("Fixed", "Rotor", "Tip", name="Weld")


def robot(folder, *prims, header=CONVERTED, planar=False):
    return write_twin(folder, world(*prims, g=0, planar=planar), header=header)


@pytest.mark.parametrize(("header", "inertia"), [(CONVERTED, 2), (HEADER, 2 + 1 + 0.004)])
def test_a_welded_empty_link_adds_nothing_only_in_a_converted_robot(tmp_path, header, inertia):
    tip, hinge = prim("Xform", "Tip", api=[BODY], at=(1, 0, 0)), joint("Revolute", None, "Rotor", axis="Z")
    pushed = ROTOR.replace("{", "{\nfloat inputs:torque_z = 1", 1)
    ports = samples(run(robot(tmp_path, pushed, tip, WELD, hinge, header=header), 0.5))
    assert ports["/J.velocity"][-1] == approx(0.5 / inertia, rel=1e-4)


def test_a_drive_on_an_empty_link_moves_what_is_welded_to_it(tmp_path):
    hinge = joint("Revolute", None, "Tip", drive("angular", True, stiffness=1, targetPosition=10), axis="Z")
    ports = samples(run(robot(tmp_path, ROTOR, prim("Xform", "Tip", api=[BODY]), WELD, hinge), 0.2))
    assert ports["/J.angle"] == approx(np.radians(10) * (1 - np.cos(ports["time"] / np.radians(1) ** 0.5)), abs=0.004)


@pytest.mark.parametrize(("kind", "planar"), [("Revolute", False), ("Fixed", True)])
def test_an_empty_link_that_cannot_be_massless_is_refused(tmp_path, capsys, kind, planar):
    twin = robot(tmp_path, ROTOR, prim("Xform", "Tip", api=[BODY]), joint(kind, "Rotor", "Tip"), planar=planar)
    (problem,) = command(capsys, "check", twin)[1]["diagnostics"]
    assert (problem["code"], problem["message"].split()[0]) == ("bad-mass", "/Tip")


def test_a_shapes_port_shows_its_share_of_the_bodys_mass(tmp_path):
    load = prim("Cube", "Load", "float physics:density = 40", api=[SOLID])
    other = prim("Cube", "Other", "float physics:density = 10", api=[SOLID])
    body = prim("Xform", "A", "float physics:mass = 5", load, other, api=[BODY])
    ports = samples(run(robot(tmp_path, body, header=HEADER), 0.05))
    assert [ports[f"/A{name}.mass"][-1] for name in ("", "/Load", "/Other")] == approx([5, 4, 1])
