"""Seeded random keys in every view of a real run and of its record. The Twin's text is as awkward as text can be."""

import json
import random
from contextlib import asynccontextmanager

import pytest
from rich.cells import cell_len

from console.console_pilot import LARGE, SMALL, TINY, console
from evidence.conftest import LIFT
from luncosim_core.commands import CommandError, GetStatus, SetTimeTransport
from luncosim_core.commands.operations import AddNote
from luncosim_core.commands.shifts import TakeControl
from luncosim_core.launch import Launch
from luncosim_tui.console.keys import Key
from luncosim_tui.console.options import ConsoleOptions
from luncosim_tui.console.widgets.lines import LineWidget
from record.opened import opened, served, step_to, verdicts
from twins import MANIFEST, prim, write_twin

ODD = "[b]月\x1b]0;t\x07\x9b\u202e"
SPELT = r"[b]月\x1b]0;t\x07\x9b\u202e"
QUOTED = json.dumps(ODD, ensure_ascii=False)  # as TOML, YAML and Rhai all read it
OPERATOR = "夜"
PROGRAM = 'prepend apiSchemas = ["LunCoProgramAPI"]'
SCENE = (
    prim(
        "月",
        "uniform asset info:sourceAsset = @One.mo@",
        "float outputs:h",
        "double lunco:limit:warningHigh:h = 0.1",
        meta=PROGRAM,
    )
    + prim("Gauge", "float inputs:高.connect = </月.outputs:h>")
    + prim("Ball", kind="Sphere", meta='prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]')
    + prim("Policy", "uniform asset info:sourceAsset = @policy.rhai@", meta=PROGRAM)
)
FILES = {
    "twin.toml": MANIFEST.replace('"test"', QUOTED.replace("\x9b", r"\u009b"))
    + f'[watch]\n{QUOTED} = ["*.h", {QUOTED}]\n',
    "One.mo": LIFT.format("One"),
    "policy.rhai": f"""
        fn on_start(me) {{ print({QUOTED}); emit({QUOTED}, {QUOTED}); }}
        fn task(me) {{ seq([ask({QUOTED}, {QUOTED}, [{QUOTED}, "no"], 900.0, "no"), wait_for({QUOTED})]) }}
        fn mission(me) {{ [objective({QUOTED}, #{{ text: {QUOTED}, requires_event: {QUOTED} }})] }}
    """,
    "model.sysml": f"""
        package P {{
            part def Rig {{ attribute height : ISQ::LengthValue; }}
            requirement <'{ODD}'> low {{
                doc /* {ODD} */
                subject rig : Rig;
                require constraint {{ rig.height <= 10 [SI::m] }}
            }}
            requirement '{ODD}' {{ doc /* {ODD} */ requirement inner; }}
            verification def First {{ subject rig : Rig; objective {{ verify low; }} }}
        }}
    """,
    "first.verify.yaml": "case: P::First\nscene: scene.usda\nmeasures:\n  rig.height: {port: /月.h}\n",
}
LEAVING = {"q", "ctrl+c"}
PRESSES = sorted({press for key in Key for press in key.presses} - LEAVING) + ["enter", "down", "escape"] * 6
LINES = [
    "seek 0.2",
    "seek +1",
    "plot 月.h",
    "override Gauge.高 3",
    "release Gauge.高",
    "ack",
    "shelve 月.h",
    "shift",
    "GetStatus",
    "rate 0",
]
PRESSES_IN_A_VIEW, SEED = 40, 7


@pytest.fixture(scope="module")
def twin(tmp_path_factory):
    return write_twin(tmp_path_factory.mktemp("odd"), SCENE, FILES)


class Hands:
    """Keys go straight to the app, and each line goes through the terminal's model, which allows only text."""

    def __init__(self, operator):
        self.app, self.operator = operator.pilot.app, operator

    def hit(self, *presses):
        for press in presses:
            self.app.answer(lambda press=press: self.app.press(press, press if len(press) == 1 else None))
            for line in self.lines():
                assert line.isprintable(), line

    def lines(self):
        return ["".join(part.text for part in line) for widget in self.app.query(LineWidget) for line in widget._lines]

    async def shows(self, presses, *texts):
        self.hit("1", *presses)
        await self.operator.sees(*texts)
        assert {cell_len(line) for line in self.operator.lines} == {self.app.size.width}

    async def wander(self, chance):
        for view in "123456789":
            await self.operator.pilot.resize_terminal(*chance.choice([SMALL, LARGE, TINY, (20, 5)]))
            self.hit("escape", view)
            for _ in range(PRESSES_IN_A_VIEW):
                press = chance.choice(PRESSES)
                if press == ":":
                    self.hit(":", *chance.choice(LINES), "enter", chance.choice("yn"))
                elif not press.isdigit():
                    self.hit(press, *[chance.choice("h月x"), "enter"] * (press == "/"))
                if chance.random() < 0.4:  # else the next key comes before the run's answer
                    await self.app.feed.exchange()
        await self.operator.pilot.resize_terminal(*LARGE)
        self.hit(*["escape"] * 9)
        await self.shows("", "Graph", "Ports", "Events", "Requirements")


@asynccontextmanager
async def hands_on(client):
    async with console(client, size=LARGE, seat=ConsoleOptions(operator=OPERATOR)) as operator:
        yield Hands(operator)


async def text_stays_text(hands):
    await hands.shows("2", "月", "高")
    await hands.shows(["4", "home"], f"{SPELT} {SPELT}", f"({OPERATOR}): {SPELT}")
    await hands.shows("5", f"{SPELT} low")
    await hands.shows(["5", "home", "enter"], "P::low", SPELT)
    await hands.shows("5o", f"doc /* {SPELT} */")
    await hands.shows("5g", f"nothing satisfies {SPELT}")
    await hands.shows("6", f"ASK {SPELT}", f"choices: {SPELT} | no")
    await hands.shows("7", "月.h")
    await hands.shows("3LL", f"Ports in {SPELT}", f"{SPELT} matches no port")
    await hands.shows("3p", "Plot", "月.h")


async def test_no_keys_crash_the_console_and_no_text_steers_the_terminal(twin):
    with served(Launch(str(twin), attended=True)) as client:
        client.sit(ODD, readonly=False)
        try:
            with pytest.raises(CommandError, match="cannot be a name"):
                client.call(TakeControl())
        finally:
            client.sit(OPERATOR, readonly=False)
        step_to(client, client.call(SetTimeTransport(playing=False)).tick + 30)
        client.call(AddNote(ODD))
        verdicts(client)
        async with hands_on(client) as hands:
            await text_stays_text(hands)
            await hands.shows(["6", "enter", "home"], f"answer {SPELT}")
            hands.hit("escape")
            await hands.shows([":", *"shift", "enter"], "Shift summary", f"{SPELT}: {SPELT}")
            await hands.wander(random.Random(SEED))
        record = client.call(GetStatus()).record
    with opened(record) as client:
        verdicts(client)
        async with hands_on(client) as hands:
            await text_stays_text(hands)
            await hands.wander(random.Random(SEED + 1))
