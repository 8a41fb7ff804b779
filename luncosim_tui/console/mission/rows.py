"""A brief as rows: questions, errors, objectives, then each script's task tree."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

from msgspec import structs
from rich.segment import Segment
from rich.style import Style

from luncosim_core.commands.mission import Brief, ObjectiveBrief, ScriptBrief, TaskNode
from luncosim_core.readings import Decision
from luncosim_tui.console.text import palette
from luncosim_tui.console.text.lines import Line, shorten, width_of, wrap
from luncosim_tui.console.text.numbers import clock

_NODE_MARKS = {
    "pending": ("·", palette.FAINT),
    "running": ("▾", palette.PLAIN),
    "complete": ("✓", palette.GOOD),
    "failed": ("✗", palette.BAD),
    "dropped": ("/", palette.FAINT),
    "skipped": ("-", palette.FAINT),
    "hidden": ("…", palette.FAINT),
}
_STYLES = {"complete": palette.GOOD, "failed": palette.BAD, "error": palette.BAD, "paused": palette.WARNING}
_CENTURY_S = 3.2e9


@dataclass(frozen=True)
class MissionRow:
    mark: str
    text: str
    style: Style = palette.PLAIN
    waits: str = ""
    until: float | None = None  # mission time
    decision: Decision | None = None
    script: str = ""  # whose objective or task it is
    in_focus: bool = False  # the cursor rests on the first such row

    def draw(self, width: int, now: float) -> Line:
        """What it waits for is the news, so the text gives way first."""
        waits = ", ".join(filter(None, (self.waits, _time_left(self.until, now))))
        room = width - width_of(self.mark) - 2
        text = shorten(self.text, max(room - width_of(waits) - 2, min(room // 3, 12)) if waits else room)
        note = shorten(f"  {waits}", room - width_of(text)) if waits else ""
        return [Segment(f" {self.mark} ", self.style), Segment(text, self.style), Segment(note, palette.ACCENT)]


def rows_of(brief: Brief, width: int) -> list[MissionRow]:
    scripts = brief.scripts
    rows = [row for script in scripts for row in _questions(script, width)]
    rows += (row for script in scripts for row in _problems(script, width))
    for script in scripts:
        rows += (replace(row, script=script.path) for row in _script(script, width))
    if brief.more_scripts:
        rows.append(MissionRow("…", f"{brief.more_scripts} more scripts; / filters them by path", palette.WARNING))
    return rows


def _time_left(until: float | None, now: float) -> str:
    if until is None:
        return ""
    left = max(0, math.ceil(until - now - 1e-6))  # whole seconds, so that a countdown writes little
    return "for ever" if left > _CENTURY_S else f"{left} s left" if left < 600 else f"{clock(left)} left"


def _questions(script: ScriptBrief, width: int) -> Iterator[MissionRow]:
    for decision in script.decisions:
        row = MissionRow("   ", "", palette.WARNING, decision=decision, in_focus=True)
        yield replace(row, mark="ASK", text=decision.name, waits=f"default {decision.default}", until=decision.deadline)
        for text in (decision.question, f"choices: {' | '.join(decision.choices)}"):
            yield from (replace(row, text=line, style=palette.PLAIN) for line in wrap(text, width - 6))
    if script.more_decisions:
        yield MissionRow("…", f"{script.more_decisions} more questions from {script.path}", palette.WARNING)


def _problems(script: ScriptBrief, width: int) -> Iterator[MissionRow]:
    for at, problem in enumerate(script.problems):
        is_fault = script.state == "error" and not at
        text = str(structs.replace(problem, file=PurePath(problem.file).name))
        for continued, line in enumerate(wrap(text if is_fault else f"edit refused: {text}", width - 8)):
            yield MissionRow("     " if continued else "ERROR", line, palette.BAD, in_focus=is_fault)


def _script(script: ScriptBrief, width: int) -> Iterator[MissionRow]:
    note = "sampled: it changes too often to record" if script.thinned else ""
    yield MissionRow(script.state.upper(), script.path, _STYLES.get(script.state, palette.STRONG), note)
    yield from map(_objective, script.objectives)
    if script.more_objectives:
        yield MissionRow(" …", f"{script.more_objectives} more objectives", palette.FAINT)
    nodes = script.nodes
    for at, node in enumerate(nodes):
        is_active = node.state == "running" and not _has_running_child(nodes, at)
        yield _node(node, is_active, " " * (1 + min(2 * node.depth, width // 3)))


def _has_running_child(nodes: list[TaskNode], at: int) -> bool:
    for later in range(at + 1, len(nodes)):
        if nodes[later].depth <= nodes[at].depth:
            return False
        if nodes[later].state == "running":
            return True
    return False


def _objective(goal: ObjectiveBrief) -> MissionRow:
    style = palette.FAINT if goal.state == "pending" else _STYLES.get(goal.state, palette.STRONG)
    return MissionRow(f" {goal.state:<8}", goal.text, style, goal.waits and f"waits for {goal.waits}")


def _node(node: TaskNode, is_active: bool, indent: str) -> MissionRow:
    if not is_active:
        mark, style = _NODE_MARKS[node.state]
        return MissionRow(indent + mark, node.label, style, node.waits)
    label = node.label.partition("(")[0] if node.waits else node.label  # the wait repeats its arguments
    return MissionRow(f"{indent}▶", label, palette.KEY, node.waits, node.until, in_focus=True)
