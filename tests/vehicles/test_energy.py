"""The library's motors take their torque from the bus, and pay for their work."""

import numpy as np
import pytest
from pytest import approx

from twins import prim, problems, program, run, samples, wire, write_twin
from vehicles.rovers import CORNERS, EFFICIENCY, RATIO, Rover, commands, scene

LIBRARY = "lunco://models/Lunar/Electrical"
NETWORK = 'prepend apiSchemas = ["CollectionAPI:components"]'
ON_BUS = "token connectors:p.connect = </Bus/Source.connectors:p>"
FILES = {
    "Source.mo": "model Source\n  parameter Real volts = 28;\n  Lunar.Electrical.Pin p;\n  output Real power;\n"
    "equation\n  p.v = volts;\n  power = -p.v * p.i;\nend Source;"
}


def bus(volts, *members):
    includes = f"rel collection:components:includes = [</Bus>, {', '.join(f'<{path}>' for path in members)}]"
    source = program("Source", "Source.mo", f"double inputs:volts = {volts}", "token connectors:p.connect = None")
    return prim("Bus", includes, source, "bool lunco:feedback = true", meta=NETWORK)


def driven(folder, *lines, volts=28, planar=True, physical=False, connector=ON_BUS):
    """A rover whose four motors are each a DriveMotor with no loss in its winding."""
    rover = Rover(physical=physical, drag=0.5)
    text = rover.text(commands(throttle=0.5))
    for corner in CORNERS:
        model = (
            f"uniform asset info:sourceAsset = @{LIBRARY}/DriveMotor.mo@",
            wire("inputs:shaft_torque", f"/Rover/Motor{corner}.outputs:torque"),
            wire("inputs:speed", f"/Rover/Motor{corner}.outputs:axle_speed"),
            "double inputs:resistance = 0",
        )
        mark = f"rel lunco:motor:drivenWheel = </Rover/{corner}>"
        text = text.replace(mark, "\n".join((mark, *model, connector, *lines)))
    text = text.replace("'LunCoMotorAPI'", "'LunCoMotorAPI', 'LunCoProgramAPI'")
    members = [f"/Rover/Motor{corner}" for corner in CORNERS]
    return write_twin(folder, scene(planar, rover.ground(), text, bus(volts, *members)), FILES)


@pytest.mark.parametrize("planar", [True, False])
@pytest.mark.parametrize("physical", [False, True])
def test_the_bus_pays_for_the_axles_work_and_the_gears_loss(tmp_path, planar, physical):
    ports = samples(run(driven(tmp_path, planar=planar, physical=physical), 6))
    power = sum(ports[f"/Rover/Gears{corner}.torque"] * ports[f"/Rover/{corner}.spin"] for corner in CORNERS)
    work, drawn = (np.trapezoid(its, ports["time"]) for its in (power, ports["/Bus/Source.power"]))
    assert drawn == approx(work / EFFICIENCY, rel=0.01)
    assert drawn > work > 200 * ports["/Rover.speed"][-1] ** 2 / 2 > 50


@pytest.mark.parametrize(("volts", "demand"), [(56, 0.5), (7, 0.25), (0, 0)])
def test_a_motor_goes_no_faster_than_its_voltage_allows(tmp_path, volts, demand):
    ports = run(driven(tmp_path, volts=volts), 15).ports
    # 12 N.m * (demand - spin / 8) balances a drag of 0.5 * spin.
    assert ports["/Rover/FL.spin"] == approx(6 * demand, abs=0.01)


def test_a_motor_on_no_bus_gives_no_torque(tmp_path):
    outcome = run(driven(tmp_path, connector="token connectors:p.connect = None"), 1)
    assert not samples(outcome)["/Rover/GearsFL.torque"].any()
    assert sum("gives no torque" in item.message for item in outcome.diagnostics) == 4


@pytest.mark.parametrize(("ratio", "refused"), [(RATIO, 0), (100, 4)])
def test_a_second_gear_ratio_must_agree(tmp_path, capsys, ratio, refused):
    line = f"double inputs:gear_ratio = {ratio}"
    assert problems(capsys, driven(tmp_path, line)) == [("bad-value", "scene.usda", line)] * refused


@pytest.mark.parametrize(("volts", "speed", "torque"), [(28, 2, 20), (12, 2, 6.4), (12, -2, 19.2), (0, 2, 0)])
def test_a_wheel_motor_keeps_to_its_voltage_and_pays_for_its_work(tmp_path, volts, speed, torque):
    inputs = commands(speed_demand=50, speed=speed, wheel_load=0)
    motor = program("Motor", f"{LIBRARY}/WheelMotor.mo", inputs, ON_BUS)
    ports = run(write_twin(tmp_path, motor + bus(volts, "/Motor"), FILES), 0.1).ports
    # Each volt above the 4 V per rad/s that it generates gives 1.6 N.m, up to 20.
    assert ports["/Motor.drive_torque"] == approx(torque, abs=1e-6)
    heat = 1.5 * (torque / 2.4) ** 2
    assert ports["/Bus/Source.power"] == approx(heat + max(0, torque * speed) / 0.6, abs=1e-6)


@pytest.mark.parametrize(
    ("right", "wrong", "is_refused"),
    [
        ("Motor{}.outputs:axle_speed", "{}.outputs:spin", False),
        ("Motor{}.outputs:axle_speed", f"Motor{list(CORNERS)[1]}.outputs:axle_speed", True),
        ("Motor{}.outputs:torque", "Gears{}.outputs:torque", True),
    ],
)
def test_a_motors_model_must_see_its_own_torque_and_speed(tmp_path, capsys, right, wrong, is_refused):
    file, corner = driven(tmp_path) / "scene.usda", next(iter(CORNERS))
    file.write_text(file.read_text().replace(right.format(corner), wrong.format(corner), 1))
    lines = [line for code, _, line in problems(capsys, tmp_path) if code == "bad-wire"]
    assert any(wrong.format(corner) in line for line in lines) == is_refused
