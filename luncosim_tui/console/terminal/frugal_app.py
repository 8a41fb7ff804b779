"""An app that writes only the cells that changed. Only this module and the driver use Textual's private parts."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any, TypeVar

from rich.console import Console, RenderableType
from textual._compositor import ChopsUpdate, CompositorUpdate, LayoutUpdate
from textual.app import App
from textual.driver import Driver
from textual.events import Resize
from textual.geometry import Region
from textual.screen import Screen
from textual.strip import Strip

from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.terminal.cells import CellScreen
from luncosim_tui.console.terminal.driver import ASK_POSITION, FrugalDriver
from luncosim_tui.console.terminal.pace import REPLY_S, Pace

Result = TypeVar("Result")
RETRY_S = 0.05
REFRESH_S = 0.2
SLOW_LINK_REFRESH_S = 1.0
SLOWEST_REFRESH_S = 2.0
BYTES_PER_CELL = 4  # with its share of the moves and colours


@dataclass(frozen=True)
class _Verbatim(CompositorUpdate):
    sequence: str

    def render_segments(self, console: Console) -> str:
        return self.sequence

    def __rich__(self) -> str:
        return self.sequence


class FrugalApp(App[Result]):
    def __init__(self, abilities: Abilities) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"  # the terminal's own colours, whether its background is dark or light
        self.animation_level = "none"
        self._terminal_abilities = abilities
        self._cells = CellScreen(0, 0)
        self._pace = Pace(abilities.slow_link)
        self._next_write: asyncio.TimerHandle | None = None
        self._regions: list[Region] = []
        self._answers_key = False
        self._key_at = self._laid_out_at = -REPLY_S
        self._frame_cells = 0

    def on_mount(self) -> None:
        self.app_resume_signal.subscribe(self, lambda _: self.rewrite_screen())

    def on_resize(self, event: Resize) -> None:
        self._cells.forget()  # terminals crop or reflow what they hold

    def refresh_s(self) -> float:
        """How long to wait before asking for new values: as long as the link needs to carry the last ones."""
        if not isinstance(self._driver, FrugalDriver):
            return REFRESH_S
        shortest = SLOW_LINK_REFRESH_S if self._terminal_abilities.slow_link else REFRESH_S
        if time.monotonic() < max(self._key_at, self._laid_out_at) + REPLY_S:
            return REFRESH_S  # the run may not have the whole answer yet
        return min(max(shortest, self._frame_cells * BYTES_PER_CELL / self._pace.bytes_per_s), SLOWEST_REFRESH_S)

    def note_key(self) -> None:
        """What is painted next answers a key."""
        self._answers_key, self._key_at = True, time.monotonic()
        self._pace.note_key(self._key_at)

    def note_picture(self) -> None:
        """What is painted next goes as fast as the link allows, like a new layout, unless the last is still going."""
        if not (self._terminal_abilities.slow_link or self._cells.is_urgent):
            self._laid_out_at = time.monotonic()

    def rewrite_screen(self) -> None:
        self._cells.forget()
        self.screen.refresh()

    def _build_driver(self, headless: bool, inline: bool, mouse: bool, size: tuple[int, int] | None) -> Driver:
        if headless:
            return super()._build_driver(headless, inline, mouse, size)
        self._driver = FrugalDriver(self, self._terminal_abilities, self._take_receipt)
        return self._driver

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        now = time.monotonic()
        regions = [region for region, _ in screen._compositor.visible_widgets.values()]
        if regions != self._regions:
            self._regions, self._laid_out_at = regions, now
            self._pace.note_layout(now)
        follows_key = now < self._key_at + REPLY_S
        urgent = (follows_key and self._answers_key) or now < self._laid_out_at + REPLY_S
        if isinstance(renderable, LayoutUpdate):
            if self._cells.size != renderable.region.size:
                erases_cells = self._terminal_abilities.family != "vt100"
                self._cells = CellScreen(*renderable.region.size, erases_cells=erases_cells)
            pieces = [(0, y, Strip.join(strips)) for y, strips in enumerate(renderable.strips)]
        elif isinstance(renderable, ChopsUpdate):
            pieces = [
                (x, y, strip)
                for y, left, right in renderable.spans
                for end, (x, strip) in zip(renderable.chop_ends[y], renderable.chops[y].items(), strict=True)
                if strip is not None and x < right and end > left
            ]
        else:
            return
        # A command's result comes later than its key, in the top or the bottom line.
        bars = (0, self._cells.size[1] - 1) if follows_key else ()
        for x, y, strip in pieces:
            self._cells.put(x, y, strip, urgent=urgent or y in bars)
        self._answers_key = False
        if not urgent:
            self._frame_cells = self._cells.cells_owed()
        self._write_changes()

    def _take_receipt(self, at: float) -> None:
        self._pace.received(at)
        self._write_changes()

    def _write_changes(self) -> None:
        """Changes wait in the cells, where a newer one replaces an older, and never in a queue."""
        if self._next_write:
            self._next_write.cancel()
        if wait_s := RETRY_S if self._batch_count else self._write_what_fits():
            self._next_write = asyncio.get_running_loop().call_later(wait_s, self._write_changes)

    def _write_what_fits(self) -> float:
        """How long until more fits, if there is more."""
        driver = self._driver
        if not isinstance(driver, FrugalDriver):
            if update := self._cells.take_update():
                super()._display(self.screen, _Verbatim(update))
            return 0
        while driver.is_open and not self._cells.is_shown:
            if driver.is_behind:
                return RETRY_S
            now, urgent = time.monotonic(), self._cells.is_urgent
            permit = self._pace.permit(now, urgent)
            if permit.wait_s:
                return permit.wait_s
            update = self._cells.take_update(permit.budget, urgent_only=urgent) if permit.budget else ""
            if update or not permit.budget:
                update += ASK_POSITION if permit.wants_receipt else ""
                driver.send(update)
                self._pace.sent(now, len(update.encode()), permit, urgent)
        return 0
