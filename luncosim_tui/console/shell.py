"""What the console, the picker and the study share: a key or a reply changes the state, and all is painted from it."""

from collections.abc import Callable, Sequence
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.geometry import Region, Size

from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.terminal.frugal_app import FrugalApp, Result
from luncosim_tui.console.text.lines import Line
from luncosim_tui.console.widgets.lines import LineWidget
from luncosim_tui.console.widgets.pane import Pane

SMALLEST = Size(40, 12)  # a smaller terminal shows the corner of this


class Shell(FrugalApp[Result]):
    CSS = "Screen { overflow: hidden; }"
    ENABLE_COMMAND_PALETTE = False
    TITLE = "luncosim-tui"

    def __init__(self, abilities: Abilities, panes: Sequence[Pane]) -> None:
        super().__init__(abilities)
        self.redraw = KeyBinding(Key.REDRAW, "", lambda _: self.rewrite_screen())
        self._header, self._panes, self._footer = LineWidget(abilities), panes, LineWidget(abilities)
        self._extent = SMALLEST

    async def keep_fresh(self) -> None:
        """Calls `paint` whenever there is news."""
        raise NotImplementedError

    def press(self, key: str, typed: str | None) -> None:
        raise NotImplementedError

    def header(self, width: int) -> list[Line]:
        raise NotImplementedError

    def paint_panes(self, area: Region) -> None:
        raise NotImplementedError

    def footer(self, width: int) -> list[Line]:
        raise NotImplementedError

    def paint(self) -> None:
        width, height = self._extent
        top = self.header(width)
        self._header.show_lines(Region(0, 0, width, len(top)), top)
        self.paint_panes(Region(0, len(top), width, height - len(top) - 1))
        # It covers the foot of the panes. Moving them instead would write the whole screen again.
        bottom = self.footer(width)
        self._footer.show_lines(Region(0, height - len(bottom), width, len(bottom)), bottom)

    def answer(self, act: Callable[[], None]) -> None:
        self.note_key()
        act()
        self.paint()

    def compose(self) -> ComposeResult:
        yield from (self._header, *self._panes, self._footer)

    def on_mount(self) -> None:
        self._resize_to(self.size)
        self.run_worker(self.keep_fresh())

    def on_resize(self, event: events.Resize) -> None:
        self._resize_to(event.size)

    def on_key(self, event: events.Key) -> None:
        # No widget takes Textual's focus. Focus moves later than the key that moves it, and a slow link delivers
        # keys in bursts, so the letters after a `/` would act as commands.
        event.prevent_default()
        self.answer(partial(self.press, event.key, event.character if event.is_printable else None))

    def _resize_to(self, size: Size) -> None:
        self._extent = Size(max(size.width, SMALLEST.width), max(size.height, SMALLEST.height))
        self.paint()
