"""The picker's application."""

from rich.segment import Segment
from textual.geometry import Region

from luncosim_core.client import RunLink
from luncosim_tui.console.bars.footer import footer_line
from luncosim_tui.console.keys import Key, KeyBinding, dispatch
from luncosim_tui.console.options import ConsoleOptions
from luncosim_tui.console.picker.choices import Choice, Menu
from luncosim_tui.console.picker.pane import PickerPane
from luncosim_tui.console.run.feed import Feed
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.shell import Shell
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line, shorten
from luncosim_tui.console.views import Tile


class PickerApp(Shell[Choice]):
    def __init__(self, link: RunLink, abilities: Abilities, menu: Menu) -> None:
        twin = Mirror(ConsoleOptions(browsing=True))
        self._list = PickerPane(twin, abilities, menu)
        super().__init__(abilities, [self._list])
        self._menu = menu
        self._feed = Feed(link, twin, self.paint, self.refresh_s)
        self._filtering = False

    async def keep_fresh(self) -> None:
        await self._feed.keep_fresh()

    def press(self, key: str, typed: str | None) -> None:
        if not (self._filtering and self._list.edit_filter(key, typed)):
            dispatch(self._offers(), key, typed)

    def header(self, width: int) -> list[Line]:
        question = "This Twin has a live run. Rejoin it?" if self._menu.live else "Choose a scene"
        return [[Segment(f" {shorten(self._menu.twin, width // 3)}  ", palette.STRONG), Segment(question)]]

    def paint_panes(self, area: Region) -> None:
        with self._feed.following():
            self._list.paint(Tile(area))

    def footer(self, width: int) -> list[Line]:
        return [footer_line(f"/{self._list.filter_text}_" if self._filtering else "", self._offers(), width)]

    def _offers(self) -> list[KeyBinding]:
        offers = [*self._list.offers(), self.redraw]
        if item := self._list.selected:
            offers.append(KeyBinding(Key.OPEN, item.verb or "fly", lambda _: self.exit(item.choice)))
        if self._filtering:
            offers.append(KeyBinding(Key.BACK, "clear", lambda _: self._filter(False)))
        else:
            offers.append(KeyBinding(Key.FILTER, "filter", lambda _: self._filter(True)))
        return [*offers, KeyBinding(Key.LEAVE, "" if self._filtering else "leave", lambda _: self.exit())]

    def _filter(self, filtering: bool) -> None:
        self._filtering = filtering
        self._list.set_filter("")
