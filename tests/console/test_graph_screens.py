from itertools import pairwise

import pytest
from msgspec.structs import replace

from console.console_pilot import LARGE, SCREENS, console
from console.fake_run import FakeRun, describe, lander_rover
from luncosim_core.commands.alarms import Alarm, Limits, ListAlarms, ListLimits
from luncosim_core.commands.graph import GetUpsets, OverridesAndFault
from luncosim_core.diagnostics import Location, error
from luncosim_core.readings import LinkInfo, NetworkInfo, PortInfo, WireInfo
from luncosim_tui.console.run.wiring import WireIndex

ROVER = "/Mission/Rover"
GHOST = WireInfo("/Mission/Ghost.boo", "/Mission/Lander.mass", problem="there is no /Mission/Ghost")


def with_network(*wires):
    mission = lander_rover()
    members = [f"{ROVER}/{name}" for name in ("Battery", "FrontMotor", "RearMotor")]
    links = [LinkInfo(f"{motor}.p", f"{members[0]}.p") for motor in members[1:]]
    return replace(mission, wires=[*mission.wires, *wires], networks=[NetworkInfo(f"{ROVER}/Power", members, links)])


class Troubled(FakeRun):
    """The engine's throttle is overridden, the tank is beyond a limit, and guidance has faulted."""

    HELD, FULL = "/Mission/Lander/Engine.throttle", "/Mission/Lander/Tank.mass"

    def __init__(self, state="fault"):
        super().__init__(with_network(GHOST), state, overrides=1)
        self.answers[GetUpsets] = OverridesAndFault([self.HELD], "/Mission/Lander/Guidance" * (state == "fault"))
        self.answers[ListLimits] = {self.FULL: Limits(warning_high=100, critical_low=5, critical_high=900)}
        self.answers[ListAlarms] = [
            Alarm(self.FULL, "warning", "> 100 kg", 0, 180, active=True),
            Alarm("/Mission/Lander/Altimeter.range", "critical", "< 0 m", 0, -1, active=False),
        ]

    def _frame(self, watch):
        frame, ports = super()._frame(watch), self.description.ports
        marked = {s: replace(it, overridden=ports[s].name == self.HELD, age=0.5) for s, it in frame.ports.items()}
        return replace(frame, ports=marked)


@pytest.mark.parametrize("screen", SCREENS)
async def test_the_drawing_shows_each_state_as_a_word(screen):
    async with console(Troubled(), **SCREENS[screen]) as operator:
        if screen != "large":
            await operator.sees("Ghost boo BROKEN", "Guidance FAULT")
        await operator.press("2", "/", *"engine", "enter", "escape", "n")
        held, broken = ("#|", "x|") if screen == "ascii" else ("■│", "✗│")
        await operator.sees("[Graph near Engine]", " OVR ", " FAULT ", " WARN ", " BROKEN ", held, without=["CRIT"])
        await operator.sees("thrust 140~N")  # nothing is fresh after a fault
        await operator.matches(f"graph-{screen}")
        await operator.press("b")
        await operator.sees("[Graph broken wires]", broken, "there is no /Mission/Ghost", without=["Engine"])


async def test_a_network_is_drawn_with_links_and_folds():
    async with console(FakeRun(with_network()), LARGE) as operator:
        await operator.press("2", "/", *"battery", "enter", "escape")
        await operator.sees("┌ Battery", "╞═", "═╡")
        await operator.press("z")
        await operator.sees("▸Power (3)", "/Mission/Rover/Power network, 7 wires", without=["Battery", "═"])
        await operator.press("enter")
        await operator.sees("[Network Power]", f"{ROVER}/RearMotor model", "Battery.soc ─▶ LowCharge.trigger")
        await operator.press("escape", "Z")
        await operator.sees("┌ Battery", without=["▸"])
        await operator.press("Z")
        await operator.sees("[▸Lander (6)]", "[▸Rover (8)]")


async def test_a_parallel_wire_leads_to_its_page_and_along_itself():
    async with console(FakeRun()) as operator:
        await operator.press("2", "/", *"guidance", "enter", "escape", "e", "e", "e")
        await operator.sees("wire 3/8", "Lander.velocity_y ─▶ Guidance.vy 40 m/s")
        await operator.press("enter")
        await operator.sees("[Wire Lander.velocity_y ─▶ Guidance.vy]", "Sink /Mission/Lander/Guidance.vy")
        await operator.press("escape", "left", "escape")
        await operator.sees("/Mission/Lander model, 8 wires")


async def test_a_trace_leaves_out_what_lies_the_other_way():
    async with console(FakeRun(), LARGE) as operator:
        await operator.press("2", "/", *"touchdown", "enter", "escape", "u")
        await operator.sees("[Graph upstream of Touchdown]", "┌ Altimeter", "┌ Tank", without=["Battery"])
        await operator.press("d")
        await operator.sees("[Graph downstream of Touchdown]", "node 1/1", without=["Tank"])
        await operator.press("escape")
        await operator.sees("[Graph]", "┌ Battery")


async def test_a_large_mission_starts_folded_and_the_filter_looks_inside():
    nodes = [f"/Site/Unit{at // 20}/Part{at}" for at in range(200)]
    wires = [WireInfo(f"{source}.y", f"{sink}.u") for source, sink in pairwise(nodes)]
    ports = [PortInfo(f"{node}.{name}", way) for node in nodes for name, way in (("y", "out"), ("u", "in"))]
    async with console(FakeRun(describe(ports, wires))) as operator:
        await operator.press("2")
        await operator.sees("▸Unit1 (20)", "/10 ", without=["Part"])
        await operator.press("/", *"part157", "enter", "escape")
        await operator.sees("┌ Part157", "/29 ")


async def test_a_refused_scene_opens_on_its_broken_wires():
    problem = error("missing-prim", "a prim is missing", Location("a.usda", 3))
    other = WireInfo(f"{ROVER}/Battery.soc", f"{ROVER}/Drive.speed", problem="1 does not convert to m/s")
    run = FakeRun(with_network(GHOST, other), "refused", diagnostics=[problem])
    async with console(run, first_sight="REFUSED") as operator:
        await operator.sees("Graph broken wires", "wire 1/2", "there is no /Mission/Ghost", without=["Guidance"])
        await operator.press("tab", "down")
        await operator.sees("wire 2/2", "Battery.soc ─x Drive.speed", "1 does not convert to m/s")


async def test_a_port_s_page_gives_its_age_limits_and_override():
    async with console(Troubled("paused")) as operator:
        await operator.press("/", *"engine", "enter", "e")
        await operator.sees("Guidance.throttle", "OVR")
        await operator.press("enter")
        await operator.sees("Override holds the sink")
        await operator.press("down", "enter")
        await operator.sees("[Port Engine.throttle]", "Age OVRD", "Override holds it", "p plot")
        await operator.press("o")
        await operator.sees(f"release {Troubled.HELD}")
    async with console(Troubled("paused")) as operator:
        await operator.press("/", *"tank", "enter", "e", "e", "enter", "enter")
        await operator.sees(
            *("[Port Tank.mass]", "Limits HIGH, warning", "Warning above 100 kg"),
            "Critical below 5 kg or above 900 kg",
            without=["o override"],
        )


async def test_a_box_that_no_wire_leaves_shows_its_own_outputs():
    ports = [
        PortInfo(name, side, "V", declared=True) for name, side in (("/A.y", "out"), ("/B.u", "in"), ("/B.z", "out"))
    ]
    async with console(FakeRun(describe(ports, [WireInfo("/A.y", "/B.u")]), "paused")) as operator:
        await operator.press("2")
        await operator.sees("▶│z 20 V│")


def test_folds_of_the_same_name_are_told_apart():
    nodes = [f"/M/{rover}/Power/{part}" for rover in ("East", "West") for part in ("Cell", "Bus")]
    wiring = WireIndex(describe([], nodes=nodes))
    assert [wiring.label(path) for path in ("/M/East/Power", "/M/West")] == ["East/Power", "West"]
