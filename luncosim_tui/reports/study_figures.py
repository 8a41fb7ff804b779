"""A study's figures. Their size does not grow with the number of runs."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from luncosim_core.dates import instant_of, is_epoch
from luncosim_core.readings import RequirementResult
from luncosim_core.studies import Finding, Spread, Trial, TrialResult
from luncosim_tui.reports.axes import BOTTOM, LEFT, RIGHT, TOP, Axis, axis_around, captioned, date_labels, grid
from luncosim_tui.reports.markup import Markup, tag
from luncosim_tui.reports.study_wording import amount, driver

Rows = Callable[[], Iterable[tuple[Trial, TrialResult]]]

_MOST_CHOICES = 12
_CELL = 5  # a scatter has one mark of each kind in a square of this side
_LETTERS = 72  # along the bottom
_GAUGE = 160


def judged(findings: Sequence[Finding], result: TrialResult) -> list[RequirementResult | None]:
    """A run's result for each finding. Requirements that share an id are taken in order."""
    by_id = defaultdict(list)
    for each in reversed(result.requirements):
        by_id[each.id].append(each)
    return [by_id[finding.id].pop() if by_id[finding.id] else None for finding in findings]


def gauge(low: float, high: float, mark: float | None = None) -> Markup:
    """A stretch of the way from 0 to 1."""
    parts = [
        tag("rect", class_="track", y=2, width=_GAUGE, height=8),
        tag("rect", class_="bar", x=low * _GAUGE, y=2, width=(high - low) * _GAUGE, height=8),
    ]
    if mark is not None:
        parts.append(tag("rect", x=mark * _GAUGE - 1, y=-2, width=2, height=16))
    return tag("svg", *parts, class_="gauge", viewBox=f"0 0 {_GAUGE} 12", aria_hidden="true")


def histogram(spread: Spread, unit: str) -> Markup:
    caption = "Runs by margin" + f" ({unit})" * bool(unit)
    low, high = _with_zero(spread.edges[0], spread.edges[-1])
    if not (x := axis_around(low, high, LEFT, RIGHT, room=0.04)):
        return tag("p", f"{caption}: too large to draw")
    y = Axis(0, max(6, max(spread.counts) * 1.08), BOTTOM, TOP)  # from 6, the ticks are whole runs
    parts = list(grid(y, _labels(x)))
    for (start, stop), count in zip(pairwise(spread.edges), spread.counts, strict=True):
        if count:
            height = max(1.5, BOTTOM - y.at(count))
            box = {"x": x.at(start), "y": BOTTOM - height, "width": max(1.5, x.at(stop) - x.at(start) - 1)}
            title = tag("title", f"{count} from {amount(start)} to {amount(stop, unit)}")
            parts.append(tag("rect", title, class_="bar short" if start < 0 else "bar", height=height, **box))
    if low <= 0 <= high:
        parts.append(tag("line", class_="limit", x1=x.at(0), x2=x.at(0), y1=TOP - 4, y2=BOTTOM))
        parts.append(tag("text", "limit", class_="limit-name", x=x.at(0), y=TOP - 8, text_anchor="middle"))
    else:
        side, anchor, text = (LEFT, "start", "← limit at 0") if low > 0 else (RIGHT, "end", "limit at 0 →")
        parts.append(tag("text", text, class_="limit-name", x=side, y=TOP - 8, text_anchor=anchor))
    return captioned(caption, parts)


def scatters(findings: Sequence[Finding], rows: Rows) -> dict[int, Markup]:
    """Each margin against its strongest input, by the finding's place. One pass finds the scale; one fills it."""
    clouds = {at: _Cloud(strongest.input, it.unit) for at, it in enumerate(findings) if (strongest := driver(it))}
    for cloud, point in _points(findings, clouds, rows):
        cloud.make_room(point)
    clouds = {at: cloud for at, cloud in clouds.items() if cloud.fix_scales()}
    for cloud, point in _points(findings, clouds, rows):
        cloud.add(point)
    return {at: cloud.figure() for at, cloud in clouds.items()}


@dataclass(frozen=True)
class _Point:
    run: int
    value: float | str
    margin: float
    passes: bool


@dataclass
class _Cloud:
    input: str
    unit: str
    values: tuple[float, float] = (math.inf, -math.inf)
    margins: tuple[float, float] = (math.inf, -math.inf)
    choices: dict[float | str, int] = field(default_factory=dict)
    is_choice: bool = False
    marks: dict[tuple[int, int, bool], _Point] = field(default_factory=dict)
    x: Axis = field(init=False)
    y: Axis = field(init=False)

    def make_room(self, point: _Point) -> None:
        self.margins = min(self.margins[0], point.margin), max(self.margins[1], point.margin)
        if len(self.choices) <= _MOST_CHOICES:
            self.choices.setdefault(point.value, len(self.choices))
        if isinstance(point.value, str):
            self.is_choice = True
        else:
            self.values = min(self.values[0], point.value), max(self.values[1], point.value)

    def fix_scales(self) -> bool:
        """Whether it can be drawn."""
        if not self.choices or (self.is_choice and len(self.choices) > _MOST_CHOICES):
            return False
        slots = Axis(-0.5, len(self.choices) - 0.5, LEFT, RIGHT)
        x = slots if self.is_choice else axis_around(*self.values, LEFT, RIGHT, room=0.04)
        y = axis_around(*_with_zero(*self.margins), BOTTOM, TOP, room=0.06)
        if x and y:
            self.x, self.y = x, y
        return bool(x and y)

    def add(self, point: _Point) -> None:
        across, down = self._place(point)
        cell = (int(across // _CELL), int(down // _CELL), point.passes)
        if cell not in self.marks or point.margin < self.marks[cell].margin:
            self.marks[cell] = point

    def figure(self) -> Markup:
        room = _LETTERS // len(self.choices)
        names = ((self.x.at(slot), _shortened(amount(choice), room)) for choice, slot in self.choices.items())
        labels = names if self.is_choice else date_labels(self.x) if is_epoch(self.input) else _labels(self.x)
        parts = [*grid(self.y, labels), *map(self._mark, self.marks.values())]
        if self.y.low <= 0 <= self.y.high:
            parts.append(tag("line", class_="limit", x1=LEFT, x2=RIGHT, y1=self.y.at(0), y2=self.y.at(0)))
        return captioned("Margin" + f" ({self.unit})" * bool(self.unit) + f" against {self.input}", parts)

    def _place(self, point: _Point) -> tuple[float, float]:
        along = self.choices[point.value] if self.is_choice else float(point.value)
        return self.x.at(along), self.y.at(point.margin)

    def _mark(self, point: _Point) -> Markup:
        (across, down), title = self._place(point), tag("title", f"run {point.run}")
        if point.passes:
            return tag("circle", title, class_="dot", cx=across, cy=down, r=2.2)
        return tag("path", title, class_="cross", d=f"M{across - 2.5:.1f},{down - 2.5:.1f}l5,5m0,-5l-5,5")


def _points(findings: Sequence[Finding], clouds: dict[int, _Cloud], rows: Rows) -> Iterator[tuple[_Cloud, _Point]]:
    for trial, result in rows() if clouds else ():
        for at, each in enumerate(judged(findings, result)):
            if (
                each
                and (cloud := clouds.get(at))
                and cloud.input in trial.inputs
                and each.margin is not None
                and each.unit == cloud.unit
            ):
                given = trial.inputs[cloud.input]
                value = instant_of(given) if isinstance(given, str) and is_epoch(cloud.input) else given
                yield cloud, _Point(trial.number, value, each.margin, each.status == "pass")


def _with_zero(low: float, high: float) -> tuple[float, float]:
    """Unless zero is so far off that it would leave the runs no room."""
    wide = min(low, 0), max(high, 0)
    return wide if wide[1] - wide[0] <= 4 * (high - low) else (low, high)


def _labels(x: Axis) -> Iterator[tuple[float, str]]:
    return ((x.at(value), f"{value:.8g}") for value in x.ticks())


def _shortened(text: str, letters: int) -> str:
    return text if len(text) <= letters else text[: letters - 1] + "…"
