"""Drives the console with Textual's pilot, and reads the screen from the bytes that it writes."""

import asyncio
import os
from contextlib import asynccontextmanager
from pathlib import Path
from unittest.mock import patch

from textual.app import App

from console.emulator import Emulator
from luncosim_tui.console.app import ConsoleApp
from luncosim_tui.console.options import ConsoleOptions
from luncosim_tui.console.terminal.abilities import Abilities

SMALL, LARGE, TINY = (80, 24), (160, 48), (60, 18)
PATIENCE_S = float(os.environ.get("PATIENCE_S", 20))
SNAPSHOTS = Path(__file__).with_name("snapshots")
# Each view is seen in all three.
SCREENS = {"small": {"size": SMALL}, "large": {"size": LARGE}, "ascii": {"unicode": False, "colour": False}}


class Operator:
    def __init__(self, pilot, terminal, run):
        self.pilot, self.terminal, self.run = pilot, terminal, run

    @property
    def lines(self):
        return self.terminal.lines(*self.pilot.app.size)

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def words(self):
        """The screen with each stretch of spaces as one."""
        return " ".join(self.text.split())

    def look_of(self, text):
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        return self.terminal.cells[y, line.index(text)][1].split(";")

    async def until(self, condition):
        try:
            async with asyncio.timeout(PATIENCE_S):
                while not condition():
                    await self.pilot.pause(0.005)
        except TimeoutError:
            raise AssertionError(f"it never came; the screen is\n{self.text}") from None

    async def sees(self, *texts, without=()):
        await self.until(lambda: all(t in self.words for t in texts) and not any(t in self.words for t in without))

    async def matches(self, name):
        """The whole screen is as stored. UPDATE_SNAPSHOTS=1 stores it."""
        file = SNAPSHOTS / f"{name}.txt"

        def screen():
            return "".join(f"{line.rstrip()}\n" for line in self.lines)

        if os.environ.get("UPDATE_SNAPSHOTS"):
            await self.pilot.pause(1)
            SNAPSHOTS.mkdir(exist_ok=True)
            file.write_text(screen(), encoding="utf-8")
        await self.until(lambda: screen() == file.read_text(encoding="utf-8"))

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def polls(self, count):
        wanted = len(self.run.watches) + count
        await self.until(lambda: len(self.run.watches) >= wanted)


@asynccontextmanager
async def console(run, size=SMALL, first_sight="Requirements", browsing=False, readonly=False, seat=None, **abilities):
    terminal = Emulator()

    def display(app, screen, update):
        terminal.write(update.render_segments(app.console))

    with patch.object(App, "_display", display), patch("luncosim_tui.console.terminal.frugal_app.REFRESH_S", 0.03):
        async with ConsoleApp(run, Abilities(**abilities), seat or ConsoleOptions(browsing, readonly)).run_test(
            size=size
        ) as pilot:
            operator = Operator(pilot, terminal, run)
            await operator.sees(first_sight)
            yield operator
