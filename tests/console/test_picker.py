"""Choosing what to start, and the pages shown before a mission is there."""

import asyncio
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

import pytest
from msgspec.structs import replace
from textual.app import App

from console.console_pilot import SCREENS, SMALL, Operator
from console.emulator import Emulator
from luncosim_core.commands import CommandError, Describe, Watch
from luncosim_core.commands.scenes import ListRecords, ListVariants, RecentRecord, VariantSet
from luncosim_core.launch import Launch
from luncosim_core.readings import Description, Frame, RunStatus
from luncosim_tui.cli.console import menu_for
from luncosim_tui.console.details.notices import HELP_PAGE, start_page
from luncosim_tui.console.keys import Key
from luncosim_tui.console.options import ConsoleOptions
from luncosim_tui.console.picker.app import PickerApp
from luncosim_tui.console.picker.choices import Fly, Menu, Open, Rejoin
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from record.opened import eventually, served
from twins import HEADER, prim, run, write_twin

ROOT = Path("/srv/moon")
HOP, TRAVERSE, BROKEN = (ROOT / "scenes" / f"{name}.usda" for name in ("hop", "traverse", "broken"))
MENU = Menu("moon", ROOT, [HOP, TRAVERSE, BROKEN], HOP, [RunStatus("a1b2c3", "traverse", "running", time=41.3)])
NO_DEFAULT = 'name = "test"\nversion = "1"\n'
VARIANTS = """
def Scope "Rover" (
    variants = { string power = "solar" }
    prepend variantSets = "power"
)
{
    variantSet "power" = {
        "solar" {
        }
        "cells" (
            variants = { string size = "small" }
            prepend variantSets = "size"
        ) {
            variantSet "size" = {
                "small" {
                }
                "large" {
                }
            }
        }
    }
}
"""


class Browsing:
    def call(self, command):
        match command:
            case Watch():
                return Frame(RunStatus("", "moon", "paused"))
            case Describe():
                return Description("moon", "", 0, None, [], [], [])
            case ListRecords():
                return [
                    RecentRecord("/srv/hop.lunrec", "hop", "finished", 90, datetime(2026, 5, 4, 9, 30).astimezone())
                ]
            case ListVariants(scene) if scene == str(BROKEN):
                raise CommandError(f"{BROKEN}:3: a brace is not closed; close it")
            case ListVariants(scene, chosen):
                power = VariantSet("/Rover:power", ("cells", "solar"), dict(chosen).get("/Rover:power", "solar"))
                return [power] if scene == str(HOP) else []


@asynccontextmanager
async def picker(size=SMALL, **abilities):
    terminal = Emulator()
    with patch.object(App, "_display", lambda app, _, update: terminal.write(update.render_segments(app.console))):
        async with PickerApp(Browsing(), Abilities(**abilities), MENU).run_test(size=size) as pilot:
            operator = Operator(pilot, terminal, None)
            await operator.sees("open hop 2026-05-04 09:30 finished at T+01:30.0")
            yield operator


@pytest.mark.parametrize("screen", SCREENS)
def test_a_variant_is_chosen_and_marked(screen):
    async def choose():
        async with picker(**SCREENS[screen]) as operator:
            await operator.sees("Rejoin it?", "rejoin traverse running at T+00:41.3, run a1b2c3", "enter rejoin")
            await operator.press("down")
            await operator.sees("/Rover:power", "or cells", without=["WHAT-IF"])
            await operator.press("down", "right")
            await operator.sees("fly hop WHAT-IF default scenes/hop.usda", "or solar")
            await operator.matches(f"picker-{screen}")
            await operator.press("enter")
        assert operator.pilot.app.return_value == Fly(HOP, {"/Rover:power": "cells"})

    asyncio.run(choose())


@pytest.mark.parametrize(
    ("keys", "choice"),
    [
        (["enter"], Rejoin("a1b2c3")),
        (["end", "enter"], Open(Path("/srv/hop.lunrec"))),
        (["/", "b", "r", "o", "k", "enter"], Fly(BROKEN)),
        (["q"], None),
    ],
)
def test_keys_lead_to_a_choice(keys, choice):
    async def choose():
        async with picker() as operator:
            await operator.press(*keys[:-1])
            if choice == Fly(BROKEN):
                await operator.sees("ERROR scenes/broken.usda:3: a brace")
            await operator.press(keys[-1])
        assert operator.pilot.app.return_value == choice

    asyncio.run(choose())


def test_the_picker_opens_only_where_there_is_something_to_decide(tmp_path):
    others = {f"scenes/{name}.usda": HEADER + prim("A") for name in ("one", "two")}
    bare = Launch(str(write_twin(tmp_path, prim("A"), others)))
    assert menu_for(bare, asked=False) == bare
    assert [scene.stem for scene in menu_for(bare, asked=True).scenes] == ["scene", "one", "two"]
    with served(bare):
        assert [status.name for status in menu_for(bare, asked=False).live] == ["scene"]
        for launch in (replace(bare, until=3), Launch(str(tmp_path / "scene.usda")), Launch("lander-rover")):
            assert menu_for(launch, asked=False) == launch
    (tmp_path / "twin.toml").write_text(NO_DEFAULT)
    assert [scene.stem for scene in menu_for(bare, asked=False).scenes] == ["one", "two"]
    (tmp_path / "scenes/two.usda").unlink()
    assert menu_for(bare, asked=False).target == str(tmp_path / "scenes/one.usda")


def test_the_background_process_lists_variants_and_this_twins_records(tmp_path):
    twin = write_twin(tmp_path / "mine", VARIANTS)
    record = run(twin, 1).record
    run(write_twin(tmp_path / "other", prim("A")), 1)
    with served(Launch(str(twin), browsing=True)) as client:

        def sets(*chosen):
            found = eventually(lambda: client.call(ListVariants(str(twin / "scene.usda"), chosen)))
            return {each.target: (each.chosen, each.choices) for each in found}

        assert sets() == {"/Rover:power": ("solar", ("cells", "solar"))}
        assert sets(("/Rover:power", "cells"))["/Rover:size"] == ("small", ("large", "small"))
        assert sets(("/Rover:size", "large")) == sets()
        assert [(it.path, it.sim_time) for it in eventually(lambda: client.call(ListRecords()))] == [(record, 1)]
        with pytest.raises(CommandError, match="does not offer"):
            eventually(lambda: client.call(ListVariants(str(tmp_path / "other/scene.usda"))))


def lines_of(page):
    return ["".join(segment.text for segment in row.draw()).strip() for row in page.rows(200)]


def test_progress_has_a_bar_where_it_has_a_count():
    mirror = Mirror(ConsoleOptions())
    mirror.accept(Frame(RunStatus("", "", "loading", progress="compiling Motor (2 of 4)")))
    assert lines_of(start_page(mirror))[-2:] == ["compiling Motor (2 of 4)", "█" * 10 + "░" * 30]


def test_help_has_every_key_under_its_views():
    lines = lines_of(HELP_PAGE)
    assert all(any(key.meaning.split(": ")[-1][1:] in line for line in lines) for key in Key)
    zooms = [at for at, line in enumerate(lines) if "oom in or out" in line]
    assert lines.index("Mission") < zooms[0] < lines.index("Alarms") < lines.index("Plot") < zooms[1]
