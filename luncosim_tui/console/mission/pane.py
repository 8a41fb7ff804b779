"""The mission pane: the scripts' state, over or beside the map."""

import shlex
from collections.abc import Mapping
from itertools import zip_longest

from rich.segment import Segment

from luncosim_core.commands.mission import Brief, BriefChecksum, ReadBrief, ReadScenery
from luncosim_tui.console.details.page import Jump, Typed
from luncosim_tui.console.keys import Key, KeyBinding
from luncosim_tui.console.mission.map import Map
from luncosim_tui.console.mission.rows import MissionRow, rows_of
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.terminal.frugal_app import FrugalApp
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.columns import Column
from luncosim_tui.console.text.lines import Line, pad, shorten
from luncosim_tui.console.widgets.table import Table

_SIDE_BY_SIDE_FROM = 120
_ASKS_EVERY_S = 0.3
_LONGEST_PATH = 20
_AHEAD = 3  # rows kept in sight below the active one


class MissionPane(Table):
    def __init__(self, run: Mirror, abilities: Abilities) -> None:
        super().__init__(run, abilities)
        self._brief: Brief | None = None
        self._rows: list[MissionRow] = []
        self._laid_out: tuple[Brief | None, int] = None, 0
        self._refusal = ""
        self._follows = True  # the cursor keeps to the question, fault or active node until it is moved
        self._map: Map | None = None
        self._map_alone = False

    def title(self) -> str:
        scripts = self._brief.scripts if self._brief else []
        states = [goal.state for script in scripts for goal in script.objectives]
        if not states or any(script.more_objectives for script in scripts):
            return "Mission"
        failed = f", {states.count('failed')} failed" if "failed" in states else ""
        return f"Mission: {states.count('complete')} of {len(states)} objectives{failed}"

    def note(self) -> str:
        """Names the script whose own row has scrolled away."""
        if self._hides_scripts:
            return ""
        above, top = (
            self._rows[at].script if 0 <= at < len(self._rows) else "" for at in (self.cursor.top - 1, self.cursor.top)
        )
        return f"{shorten(top, _LONGEST_PATH, 'middle') if top == above else ''} {super().note()}".strip()

    def body(self, width: int, height: int) -> list[Line]:
        self._refresh()
        if not self._map:
            return super().body(width, height)
        if self._hides_scripts:
            return self._map.lines(self.run, width, height)
        if width >= _SIDE_BY_SIDE_FROM:
            left = width * 2 // 5
            pairs = zip_longest(super().body(left, height), self._map.lines(self.run, width - left - 1, height))
            return [[*pad(row or [], left), Segment("│", palette.FAINT), *(drawn or [])] for row, drawn in pairs]
        upper = height // (3 if self._map.is_round else 2) if self._brief and self._brief.scripts else 1
        rows = super().body(width, upper)[:upper]
        return [*rows, *([] for _ in range(upper - len(rows))), *self._map.lines(self.run, width, height - upper)]

    def prepare(self, width: int) -> tuple[int, tuple[Column, ...]]:
        if self._laid_out[0] is not self._brief or self._laid_out[1] != width:
            self._laid_out = self._brief, width
            self._rows = rows_of(self._brief, width) if self._brief else []
        if self._follows:
            self._follow()
        return len(self._rows), (Column("", width),)

    def row(self, index: int, columns: tuple[Column, ...]) -> Line:
        return self._rows[index].draw(columns[0].width, self.run.status.time)

    def empty_text(self) -> str:
        return self._refusal or ("The scene has no script" if self._brief else "")

    def offers(self) -> list[KeyBinding]:
        offers = super().offers() + (self._map.offers() if self._map else [])
        if self._map_alone:
            offers.append(KeyBinding(Key.BACK, "scripts", lambda _: setattr(self, "_map_alone", False)))
        elif self._map and not (self._hides_scripts or self.jumps()):
            offers.append(KeyBinding(Key.OPEN, "map", lambda _: setattr(self, "_map_alone", True)))
        if not (self._follows or self._map_alone):
            offers.append(KeyBinding(Key.BACK, "active node", lambda _: setattr(self, "_follows", True)))
        return offers

    def jumps(self) -> Mapping[Key, Jump]:
        decision = self._rows[self.cursor.row].decision if self.cursor.row < len(self._rows) else None
        if self._hides_scripts or not (decision and self.run.takes_commands):
            return {}
        askers = {row.decision.script for row in self._rows if row.decision and row.decision.name == decision.name}
        if len(askers) == 1 and decision.name.split() == [decision.name]:
            return {Key.OPEN: Typed(f"answer {decision.name} ", "answer")}
        # The short form takes one word, and cannot say which script is meant.
        fields = shlex.join([f"name={decision.name}", f"target={decision.script}"])
        return {Key.OPEN: Typed(f"AnswerDecision {fields} choice=", "answer")}

    def move(self, press: str) -> None:
        if self._map and self._hides_scripts:
            self._map.pan(press)
        else:
            self._follows = False
            super().move(press)

    @property
    def _hides_scripts(self) -> bool:
        has_none = bool(self._brief and not (self._brief.scripts or self.filter_text))
        return bool(self._map and (self._map_alone or (has_none and self._map.is_round)))

    def _note_picture(self) -> None:
        if isinstance(self.app, FrugalApp):
            self.app.note_picture()

    def _follow(self) -> None:
        cursor = self.cursor
        cursor.row = next((at for at, row in enumerate(self._rows) if row.in_focus), 0)
        if cursor.row + _AHEAD < self.rows_shown:
            cursor.top = 0
        elif self.rows_shown > _AHEAD and cursor.row + 1 >= cursor.top + self.rows_shown:
            cursor.top = cursor.row - self.rows_shown // 2  # in one leap, since every scroll rewrites the list

    def _refresh(self) -> None:
        answers, asked = self.run.answers, BriefChecksum(self.filter_text)
        checksum = answers.to(asked, every=_ASKS_EVERY_S)
        if refusal := answers.refusal_of(asked):
            self._brief = None
        elif not self._brief or checksum not in (None, self._brief.checksum):
            self._brief = answers.to(ReadBrief(self.filter_text), every=_ASKS_EVERY_S) or self._brief
        self._refusal = refusal[:1].upper() + refusal[1:]
        scenery = answers.to(ReadScenery(), keep=True)
        if scenery and not (self._map and self._map.scenery is scenery):
            self._map = Map(scenery, self._abilities, self._note_picture) if scenery.bodies else None
