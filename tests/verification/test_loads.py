"""A heated box passes only if the case heated it, and watched all of that."""

import math

import pytest

from judged import judged_twin, ran
from luncosim_core.launch import WireFault
from twins import prim, program, run, ticking, wire

MODELS = {
    "Load.mo": """model Load input Real on = 0; output Real power(unit="W"); output Real charge(start=0.6, fixed=true);
        equation power = 60 * on; der(charge) = -0.02 * on; end Load;""",
    "Box.mo": """model Box input Real heat(unit="W") = 0; input Real sun(unit="W") = 0; input Real air(unit="K") = 295;
        output Real T(unit="K", start=290, fixed=true);
        parameter Real C(unit="J/K") = 10; parameter Real G(unit="W/K") = 1;
        equation C * der(T) = heat + sun - G * (T - air); end Box;""",
}
HEATED = wire("inputs:heat", "/W/A.outputs:power")
LATER = "wait_until(|me| elapsed_seconds() >= 12.0)"
PEAK, COOL = "port: /W/Box.T, take: max", "s.x < 400 [K]"


def switch(name, value, event="switched"):
    return f'once(|me| {{ set(find("/W/{name}"), "on", {value}); emit("{event}") }})'


def twin(folder, *, box=(HEATED,), first="A", measure=PEAK, constraint=COOL, until=20, wait=LATER):
    steps = f"wait(2), {switch(first, 1.0)}, {wait}, {switch('A', 0.0, 'off')}"
    parts = program("A", "Load.mo"), program("B", "Load.mo"), program("Box", "Box.mo", *box), program("P", "p.rhai")
    files = {**MODELS, "p.rhai": f"fn task(me) {{ seq([{steps}]) }}"}
    return judged_twin(folder, ticking(0.5) + prim("W", *parts, kind="Xform"), files, constraint, measure, until)


@pytest.mark.parametrize(
    ("given", "status", "reason"),
    [
        ({}, "pass", ""),
        ({"box": ()}, "inconclusive", "nothing writes /W/Box.heat, though the scene computes /W/A.power"),
        ({"box": ("double inputs:heat = 0",)}, "pass", ""),
        ({"first": "B"}, "inconclusive", "only switched off what was never on, so it never changed /W/A.on"),
        ({"until": 8}, "inconclusive", "still shrinking"),
        ({"until": 8, "measure": "port: /W/Box.T"}, "inconclusive", "still shrinking"),
        ({"until": 8, "measure": "port: /W/Box.T, take: last"}, "inconclusive", "still shrinking"),
        (
            {"until": 3, "measure": "port: /W/A.power, take: integral", "constraint": "s.x < 999 [J]"},
            "inconclusive",
            "still shrinking",
        ),
        ({"until": 8, "constraint": "s.x > 300 [K]"}, "pass", ""),
        (
            {"until": 8, "measure": "port: /W/A.power", "constraint": "s.x < 99 [W]", "wait": "wait(10)"},
            "inconclusive",
            "yet to change",
        ),
        ({"until": 8, "constraint": "s.x > 300 [K]", "wait": "wait(10)"}, "inconclusive", "yet to change /W/A.on"),
        ({"until": "8\ncomplete_on: until"}, "pass", ""),
        ({"measure": PEAK + ", while: /W/A.charge"}, "inconclusive", "/W/A.charge is a quantity"),
        ({"measure": PEAK + ", while: /W/A.power"}, "pass", ""),
        ({"measure": PEAK + ", minus: /W/Box.air"}, "pass", ""),
        ({"measure": "port: [/W/A.power, /W/B.power]", "constraint": "s.x < 99 [W]"}, "error", "no components"),
    ],
)
def test_what_a_case_shows(tmp_path, given, status, reason):
    row = ran(twin(tmp_path, **given))
    assert (row.status, reason in row.reason) == (status, True), row.reason


@pytest.mark.parametrize("when", [{"at": 12.0}, {"on": "off"}, {"on": "switched", "at": 10.0}])
def test_a_wire_that_sticks_as_its_load_goes_off_keeps_heating(tmp_path, when):
    (row,) = run(twin(tmp_path), faults=(WireFault("stuck", "/W/Box.heat", **when),)).requirements
    assert row.observed == pytest.approx(355 - (60 + 5 * math.exp(-0.25)) * math.exp(-1.75), abs=0.05)
