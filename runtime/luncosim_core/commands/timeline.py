"""A run's plans against what happened, with the windows and the resources over the same time."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from luncosim_core.commands.base import Command
from luncosim_core.commands.plots import MOST_COLUMNS, Span

ActivityState = Literal["waiting", "running", "suspended", "done"]
# The ends of the names of an activity's events, and the state that each puts it in.
STATE_AFTER: dict[str, ActivityState] = {
    "start": "running",
    "suspended": "suspended",
    "resumed": "running",
    "end": "done",
}


class ActivityBar(Struct, frozen=True):
    name: str
    source: str  # its sheet and row
    planned: Span | None  # in mission time; None if it follows an event
    state: ActivityState = "waiting"
    worked: list[Span] = []  # it was suspended between these
    late: float | None = None  # the seconds by which it ended after its plan, or by which its start or end is overdue


class PlanOutline(Struct, frozen=True):
    """What a record keeps of a plan. What happened is in its events."""

    owner: str
    activities: list[ActivityBar]
    ports: list[str]  # that its conditions read


class Band(Struct, frozen=True):
    label: str
    unit: str
    spans: list[Span | None]  # the lowest and highest value in each column, as far as the run has got


class PlanTimeline(Struct, frozen=True):
    now: float
    column_s: float
    columns: int
    epoch_jd: float | None
    windows: list[Band]  # open above 0.5
    resources: list[Band]
    activities: list[ActivityBar]  # none if the scene has no plan


class ReadTimeline(Command[PlanTimeline | None], frozen=True):
    """The plans' activities as planned and as done, under the windows and the resources. None means: ask again."""

    operators_only = True
    columns: Annotated[int, Meta(ge=1, le=MOST_COLUMNS)] = 100
    at: Annotated[float, Meta(ge=0)] | None = None  # as it was at this mission time
