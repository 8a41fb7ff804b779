"""The plan pane: a row for each activity, under the rows that stay in sight."""

from luncosim_core.commands.timeline import ActivityBar, PlanTimeline, ReadTimeline
from luncosim_tui.console.mission.timeline import activity_line, columns_in, heading_lines, legend_line
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.terminal.abilities import Abilities
from luncosim_tui.console.text.columns import Column
from luncosim_tui.console.text.lines import Line
from luncosim_tui.console.widgets.table import Table

_ASKS_EVERY_S = 0.5


class TimelinePane(Table):
    def __init__(self, run: Mirror, abilities: Abilities) -> None:
        super().__init__(run, abilities)
        self._timeline: PlanTimeline | None = None
        self._asked: ReadTimeline | None = None
        self._bars: list[ActivityBar] = []
        self._follows = True  # the cursor keeps to the first activity that is not done, until it is moved

    def title(self) -> str:
        states = [it.state for it in self._timeline.activities] if self._timeline else []
        return f"Plan: {states.count('done')} of {len(states)} done" if states else "Plan"

    def body(self, width: int, height: int) -> list[Line]:
        self._refresh(ReadTimeline(columns_in(width), self.run.status.time if self.run.is_record else None))
        if not (self._timeline and self._timeline.activities):
            return super().body(width, height)
        heading = heading_lines(self._timeline, width)[: height // 2]
        room = max(1, height - len(heading) - 1)
        rows = super().body(width, room)[:room]
        return [*heading, *rows, *([] for _ in range(room - len(rows))), legend_line()]

    def prepare(self, width: int) -> tuple[int, tuple[Column, ...]]:
        self._bars = [it for it in self._timeline.activities if self.matches(it.name)] if self._timeline else []
        if self._follows:
            self.cursor.row = next((at for at, it in enumerate(self._bars) if it.state != "done"), 0)
        return len(self._bars), (Column("", width),)

    def row(self, index: int, columns: tuple[Column, ...]) -> Line:
        assert self._timeline
        return activity_line(self._bars[index], self._timeline, columns[0].width)

    def empty_text(self) -> str:
        return "The scene has no plan" if self._timeline and not self._timeline.activities else ""

    def _refresh(self, wanted: ReadTimeline) -> None:
        """A playing record moves on before a reply comes, so one question is seen through before the next."""
        self._asked = self._asked or wanted
        if answer := self.run.answers.to(self._asked, every=_ASKS_EVERY_S):
            self._timeline, self._asked = answer, wanted
            self.run.answers.to(wanted, every=_ASKS_EVERY_S)

    def move(self, press: str) -> None:
        self._follows = False
        super().move(press)
