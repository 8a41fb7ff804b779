"""A fault on the only way from the plant to a measure, beside the faults whose effect on the plant is measured."""

import pytest

from judged import judged_twin
from luncosim_core.launch import WireFault
from twins import prim, program, run, ticking, wire
from verification.test_origins import ball
from verification.test_silent_alarms import NEVER, event

FALLING, SPEED = ball(50, gravity=1.62), wire("inputs:u", "/B.outputs:speed")
HIDES = "hides the real value"


def judge(folder, scene, files, constraint, measure, why, **fault):
    twin = judged_twin(folder, scene, files, constraint, measure, 1)
    [row] = run(twin, faults=(WireFault(**{"kind": "stuck", "port": "/M.u", "at": 0.2} | fault),)).requirements
    assert (row.status, why in row.reason) == ("inconclusive" if why else "pass", True), row.reason


@pytest.mark.parametrize(
    ("body", "constraint", "measure", "fault", "why"),
    [
        ('output Real y(unit="m/s") = u;', "s.x <= 1 [m/s]", "port: /M.y", {}, HIDES),
        ('output Real y(unit="m2/s2") = u * u;', "s.x <= 1 [m**2/s**2]", "port: /M.y", {"kind": "cut"}, HIDES),
        (
            'output Real y(unit="m", start=0, fixed=true); equation der(y) = u;',
            "s.x <= 0.5 [m]",
            "port: /M.y",
            {},
            HIDES,
        ),
        ("output Boolean y = u > 1;", "s.x < 0.5", "port: /M.y", {}, HIDES),
        ("output Boolean y = u > 1;", "s.x == 0", NEVER, {"kind": "cut"}, HIDES),
        ("output Boolean y = u > 1 and h < 60;", "s.x == 0", NEVER, {}, HIDES),
        ("output Boolean y = u < 0.01 and time > 0.1;", "s.x >= 1", NEVER, {"kind": "cut"}, ""),
        ('output Real y(unit="m/s") = u;', "s.x <= 2 [m/s]", "port: /M.y, take: last", {"lasts": 0.2}, ""),
        ('output Real y(unit="m/s") = u;', "s.x <= 2 [m/s]", "port: /B.speed, minus: /M.y", {}, ""),
    ],
)
def test_a_monitor_that_is_cut_off(tmp_path, body, constraint, measure, fault, why):
    height = "h <" in body
    model = f"""model M input Real u(unit="m/s"); {'input Real h(unit="m");' * height} {body} end M;"""
    scene = FALLING + program("M", "M.mo", SPEED, wire("inputs:h", "/B.outputs:position_y") * height)
    judge(
        tmp_path, scene + event("/M.outputs:y") * (measure == NEVER), {"M.mo": model}, constraint, measure, why, **fault
    )


def test_a_script_that_is_cut_off(tmp_path):
    script = 'fn on_tick(me) { if get(find("/M"), "u") > 1.0 { emit("alarm"); } }'
    scene = FALLING + prim("M", SPEED) + program("S", "s.rhai")
    judge(tmp_path, scene, {"s.rhai": script}, "s.x == 0", NEVER, HIDES)


@pytest.mark.parametrize(
    ("port", "constraint", "measured", "why"),
    [
        ("/M.u", "s.x <= 400 [K]", "/Box.T", ""),
        ("/M.u", "s.x <= 50 [W]", "/M.p", ""),
        ("/Box.p", "s.x <= 400 [K]", "/Box.T", ""),
        ("/Lag.u", "s.x <= 400 [K]", "/Lag.y", HIDES),
    ],
)
def test_a_loop_with_a_failed_sensor_or_command(tmp_path, port, constraint, measured, why):
    files = {
        "Box.mo": """model Box input Real p(unit="W"); output Real T(unit="K", start=280, fixed=true);
            parameter Real c(unit="J/K") = 10; equation der(T) = p / c; end Box;""",
        "M.mo": """model M input Real u(unit="K"); parameter Real k(unit="W/K") = 1; parameter Real aim(unit="K") = 300;
            output Real p(unit="W") = k * (aim - u); end M;""",
        "Lag.mo": """model Lag input Real u(unit="K"); output Real y(unit="K", start=280, fixed=true);
            parameter Real tau(unit="s") = 1; equation der(y) = (u - y) / tau; end Lag;""",
    }
    sensed = wire("inputs:u", "/Box.outputs:T")
    box = program("Box", "Box.mo", wire("inputs:p", "/M.outputs:p"), "bool lunco:feedback = true")
    scene = ticking(0.1) + box + program("M", "M.mo", sensed) + program("Lag", "Lag.mo", sensed)
    judge(tmp_path, scene, files, constraint, f"port: {measured}", why, port=port)
