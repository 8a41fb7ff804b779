"""The console's application."""

from functools import partial

from textual import events
from textual.geometry import Region

from luncosim_core.client import RunLink
from luncosim_tui.console.bars.banner import banner_lines
from luncosim_tui.console.bars.header import header_lines
from luncosim_tui.console.bars.scrubber import scrubber_lines
from luncosim_tui.console.controls import Controls
from luncosim_tui.console.options import ConsoleOptions, Outcome
from luncosim_tui.console.run.feed import Feed
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.shell import Shell
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text.lines import Line
from luncosim_tui.console.workspace import Workspace


class ConsoleApp(Shell[Outcome]):
    def __init__(self, link: RunLink, abilities: Abilities, seat: ConsoleOptions) -> None:
        self._run = Mirror(seat)
        self._workspace = Workspace(self._run, abilities)
        super().__init__(abilities, self._workspace.panes)
        self.feed = Feed(link, self._run, self.paint, self.refresh_s)
        self._controls = Controls(self._run, self.feed, self._workspace, self._finish, self.redraw)

    async def keep_fresh(self) -> None:
        await self.feed.keep_fresh()

    def press(self, key: str, typed: str | None) -> None:
        self._controls.press(key, typed)

    def on_paste(self, event: events.Paste) -> None:
        self.answer(partial(self._controls.paste, event.text.strip()))

    async def action_quit(self) -> None:
        """Textual binds this to ctrl+q."""
        self.answer(self._controls.leave)

    def paint(self) -> None:
        with self.feed.following():
            super().paint()

    def header(self, width: int) -> list[Line]:
        return [line for bar in (header_lines, scrubber_lines, banner_lines) for line in bar(self._run, width)]

    def paint_panes(self, area: Region) -> None:
        self._workspace.paint(area)

    def footer(self, width: int) -> list[Line]:
        return self._controls.lines(width)

    def _finish(self, outcome: Outcome, stopping: bool) -> None:
        async def stop() -> None:
            if await self.feed.stop_run():
                self.exit(outcome)

        if stopping:
            self.run_worker(stop())
        else:
            self.exit(outcome)
