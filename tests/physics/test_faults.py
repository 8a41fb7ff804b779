import gc
import os
import subprocess
import sys

import pytest

from physics.stages import ON_BOTH_ENGINES, ball, box, drive, ground, joint, moving, ray, terrain, thruster, wheel
from twins import run


@pytest.mark.parametrize(
    ("prims", "line"),
    [
        ([ball("B", moving(0, 0, 1))], "physics:velocity"),
        ([ball("B", "vector3f physics:angularVelocity = (1, 0, 0)")], "angularVelocity"),
        ([ball("B", "float inputs:force_z = 1")], "force_z"),
        ([ball("B", "float inputs:torque_x = 1")], "torque_x"),
        ([ball("B", "float inputs:force_local_x = 1", turn=(0, 90, 0))], "force_local_x"),
        ([ball("B", thruster((0, 0, 1), 1))], "force_command"),
        ([ball("B", wheel((0, 1, 0), 1))], "torque_command"),
        ([ball("B", ray('token lunco:raycast:axis = "Z"'))], "raycast:axis"),
        ([ball("B"), joint("Revolute", "", "B", axis="X")], "physics:axis"),
        ([ball("B"), joint("Prismatic", "", "B", axis="Z")], "physics:axis"),
        ([ball("B"), joint("", "", "B", drive("rotX", damping=1))], "PhysicsJoint"),
        ([ball("B", turn=(0.9, 0, 0)), joint("Fixed", "", "B")], "FixedJoint"),
        ([ball("B", turn=(0.9, 0, 0)), joint("Revolute", "", "B", axis="Z")], "RevoluteJoint"),
    ],
)
def test_motion_out_of_the_plane_is_refused(problem, prims, line):
    code, text = problem(*prims)
    assert code == "out-of-plane"
    assert line in text


def test_gravity_out_of_the_plane_is_refused(problem):
    assert problem(ball("B"), scene=["vector3f physics:gravityDirection = (0, -1, 1)"])[0] == "out-of-plane"


def test_a_ray_without_bodies_is_refused(problem):
    code, text = problem(ground(), ray(at=(0, 5, 0)))
    assert code == "unsupported"
    assert '"Ray"' in text


@pytest.mark.parametrize(
    ("prims", "code"),
    [
        ([ball("B", "float inputs:inertia_zz = 0")], "bad-mass"),
        ([ball("B", "float inputs:inertia_zz = -1")], "bad-mass"),
        ([ground(), box("B", "double inputs:force_y = -1e308", mass=1e-3, at=(0, 1, 0))], "too-fast"),
        ([terrain((-9, 0), (9, 0)), ball("B", moving(0, -1e6), at=(0, 9, 0))], "too-fast"),
        (
            [ground(), box("B", "double inputs:torque_z = 1e308", mass=1e-3, at=(0, 0.49, 0), scale=(1, 1, 1))],
            "non-finite",
        ),
        ([ball("B"), joint("Prismatic", "", "B", drive("linear", stiffness=1e15), axis="X")], "too-stiff"),
    ],
)
def test_a_blow_up_is_a_located_fault_and_prints_nothing(problem, capfd, caplog, prims, code):
    found, text = problem(*prims)
    gc.collect()
    assert found == code
    assert text.startswith("def ")
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


@ON_BOTH_ENGINES
def test_another_process_gives_the_same_bits(twin):
    pile = [(box if n % 2 else ball)(f"B{n}", at=(n % 3 * 0.7, 1 + 1.2 * n, 0), turn=10 * n) for n in range(8)]
    folder = twin(terrain(*((x, abs(x) / 3) for x in range(-9, 10))), *pile)
    code = "import sys; from twins import run; print(run(sys.argv[1], 8).digest)"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "7"}
    other = subprocess.run([sys.executable, "-c", code, folder], capture_output=True, text=True, env=environment)
    assert (other.stdout.strip(), other.stderr) == (run(folder, 8).digest, "")
