"""The list of what can be started."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.commands.scenes import ListRecords, ListVariants, RecentRecord, VariantSet
from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.picker.choices import Choice, Fly, Menu, Open, Rejoin
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.columns import Cell, Column, share, table_row
from luncosim_tui.console.text.lines import Line, width_of
from luncosim_tui.console.text.numbers import clock
from luncosim_tui.console.widgets.table import Table

_NARROWEST_NAMES = 22


@dataclass
class _Scene:
    path: Path
    sets: list[VariantSet] = field(default_factory=list)
    own: dict[str, str] = field(default_factory=dict)  # each set's choice before any was made here
    chosen: dict[str, str] = field(default_factory=dict)
    problem: str = ""

    @property
    def changes(self) -> dict[str, str]:
        offered = {each.target for each in self.sets}  # one choice may take another's set away
        return {target: choice for target, choice in self.chosen.items() if target in offered}


@dataclass(frozen=True)
class _Item:
    verb: str
    name: str
    about: Cell
    choice: Choice
    scene: _Scene | None = None
    variants: VariantSet | None = None

    @property
    def identity(self) -> object:
        return (self.scene.path, self.name) if self.scene else self.choice


class PickerPane(Table):
    def __init__(self, run: Mirror, abilities: Abilities, menu: Menu) -> None:
        super().__init__(run, abilities)
        self.active = True
        self._menu = menu
        self._scenes = [_Scene(path) for path in menu.scenes]
        self._records: list[RecentRecord] = []
        self._items: list[_Item] = []

    @property
    def selected(self) -> _Item | None:
        return self._items[self.cursor.row] if self.cursor.row < len(self._items) else None

    def title(self) -> str:
        return "Start"

    def offers(self) -> list[KeyBinding]:
        has_choices = self.selected and self.selected.variants
        return [*super().offers(), *([KeyBinding(Key.SIDEWAYS, "variant", self._cycle)] if has_choices else [])]

    def set_filter(self, text: str) -> None:
        super().set_filter(text)
        self._items = []

    def prepare(self, width: int) -> tuple[int, tuple[Column, ...]]:
        if (records := self.run.answers.to(ListRecords(), keep=True)) is not None:
            self._records = records
        self._list_items()
        if self.selected and self.selected.scene:
            self._read_variants(self.selected.scene)
            self._list_items()
        longest = max([_NARROWEST_NAMES, *(width_of(item.name) for item in self._items)])
        names = Column("name", min(longest, width // 2), cut="middle")
        return len(self._items), share(width, Column("", 7), names, Column("about", 1, grows_to=width))

    def row(self, index: int, columns: tuple[Column, ...]) -> Line:
        item = self._items[index]
        return table_row(columns, {"": (f" {item.verb}", palette.ACCENT), "name": item.name, "about": item.about})

    def _read_variants(self, scene: _Scene) -> None:
        query = ListVariants(str(scene.path), tuple(scene.chosen.items()))
        if (sets := self.run.answers.to(query, keep=True)) is not None:
            scene.sets = sets
            scene.own |= {each.target: each.chosen for each in sets if each.target not in scene.chosen}
        scene.problem = self.run.answers.refusal_of(query)

    def _list_items(self) -> None:
        """The cursor stays on its item when rows arrive above it."""
        before = self.selected
        items = [
            _Item("rejoin", it.name, f"{it.state} at T+{clock(it.time)}, run {it.run}", Rejoin(it.run))
            for it in self._menu.live
            if self.matches(it.name)
        ]
        for scene in self._scenes:
            items += self._items_of(scene) if self.matches(str(scene.path.relative_to(self._menu.root))) else []
        taken = {status.record for status in self._menu.live}
        for it in (it for it in self._records if it.path not in taken and self.matches(it.mission)):
            about = f"{it.written.astimezone():%Y-%m-%d %H:%M}  {it.status} at T+{clock(it.sim_time)}"
            items.append(_Item("open", it.mission, about, Open(Path(it.path))))
        self._items = items
        if before:
            self.cursor.row = next((at for at, it in enumerate(items) if it.identity == before.identity), 0)

    def _items_of(self, scene: _Scene) -> list[_Item]:
        fly, place = Fly(scene.path, scene.changes), str(scene.path.relative_to(self._menu.root))
        marks = ["WHAT-IF"] * bool(fly.variants) + ["default"] * (scene.path == self._menu.default)
        problem = scene.problem.replace(f"{self._menu.root}/", "")
        about: Cell = (f"ERROR {problem}", palette.BAD) if problem else "  ".join([*marks, place])
        items = [_Item("fly", scene.path.stem, about, fly, scene)]
        for each in scene.sets:
            choice = scene.chosen.get(each.target, each.chosen)
            others = ", ".join(other for other in each.choices if other != choice)
            text = f"◀ {choice or 'none'} ▶" + (f"  or {others}" if others else "")
            style = palette.WARNING if each.target in scene.chosen else palette.PLAIN
            items.append(_Item("", f"  {each.target}", (text, style), fly, scene, each))
        return items

    def _cycle(self, press: str) -> None:
        if not (self.selected and (scene := self.selected.scene) and (each := self.selected.variants)):
            return
        own = scene.own[each.target]
        ring = list(dict.fromkeys([*each.choices, own]))
        step = -1 if press in ("left", "h") else 1
        choice = ring[(ring.index(scene.chosen.pop(each.target, own)) + step) % len(ring)]
        scene.sets = [replace(it, chosen=choice) if it is each else it for it in scene.sets]
        if choice != own:
            scene.chosen[each.target] = choice
