"""A script as a screen shows it, in a bounded number of rows whatever the script builds."""

from msgspec.structs import replace

from luncosim_core.commands.mission import NodeState, ObjectiveBrief, ScriptBrief, TaskNode
from luncosim_core.readings import Decision
from luncosim_runtime.cosim.clock import NEVER, Clock
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.tasks import Task, Trail

_LONGEST_TEXT = 200
_LONGEST_PROBLEM = 1000
_MOST_LISTED = 20  # questions, choices and problems
_BEFORE, _AFTER = 3, 30  # of a running node's siblings, in a tree that is too large to show whole
_URGENCY = {"failed": 0, "active": 1, "pending": 2, "complete": 3}


def brief_of(script: PolicyScript, most_rows: int) -> ScriptBrief:
    goals = script.objectives.goals() if script.objectives else []
    kept = goals if len(goals) <= most_rows else sorted(goals, key=lambda goal: _URGENCY[goal.state])[:most_rows]
    decisions = list(script.decisions.pending.values())
    problems = [*filter(None, [script.fault]), *script.refused_edit][:_MOST_LISTED]
    outline = _Outline(script.world.clock, most_rows)
    if script.tree:
        outline.add_tree(script.tree, script.trail, is_live=not script.stopped)
    task = "ready" if script.task_state == "none" else script.task_state
    return ScriptBrief(
        script.path,
        "error" if script.fault else "stopped" if script.stopped else "paused" if script.paused else task,
        outline.nodes,
        [ObjectiveBrief(_cut(goal.id), _cut(goal.text), goal.state, _cut(goal.waits)) for goal in kept],
        len(goals) - len(kept),
        [_cut_decision(decision) for decision in decisions[:_MOST_LISTED]],
        len(decisions[_MOST_LISTED:]),
        [replace(problem, message=_cut(problem.message, _LONGEST_PROBLEM)) for problem in problems],
    )


def rows_of(brief: ScriptBrief) -> int:
    return 1 + len(brief.nodes) + len(brief.objectives) + len(brief.decisions) + len(brief.problems)


class _Outline:
    def __init__(self, clock: Clock, most_rows: int) -> None:
        self.nodes: list[TaskNode] = []
        self._clock = clock
        self._most_rows = most_rows
        self._is_whole = True

    def add_tree(self, tree: Task, trail: Trail, *, is_live: bool) -> None:
        self._is_whole = tree.size <= self._most_rows
        self._add(tree, trail, "running" if is_live else "dropped", 0, is_spine=True)

    def _add(self, task: Task, trail: Trail | None, above: NodeState, depth: int, *, is_spine: bool) -> None:
        """The spine leads to the first active node, and is shown however full the outline is."""
        state = _state(trail, above)
        waits, until = "", None
        if trail and state == "running":
            waits = _cut(task.awaited()) if task.count is None else f"round {trail.rounds} of {task.count}"
            if trail.until is not None and (trail.until != NEVER or task.seconds):  # a drive sleeps until it arrives
                until = self._clock.time_of(trail.until)
        self.nodes.append(TaskNode(depth, _cut(task.label), state, waits, until))
        steps = trail.steps if trail else {}
        if task.kind == "while" and 1 in steps:  # its work is suspended, so that has no time running
            steps = {1: steps[1]}
        if self._is_whole:
            for index, child in enumerate(task.children):
                self._add(child, steps.get(index), state, depth + 1, is_spine=False)
        elif task.children and (is_spine or state == "running"):
            self._add_some(task.children, steps, state, depth + 1, is_spine=is_spine)
        elif task.children:
            self.nodes[-1] = TaskNode(depth, f"{task.label}, {task.size - 1} nodes", state)

    def _add_some(
        self, children: tuple[Task, ...], steps: dict[int, Trail], above: NodeState, depth: int, *, is_spine: bool
    ) -> None:
        last = max(steps, default=0)
        active = last if is_spine and above != "running" else _first_running(steps, last)
        shown_to = 0
        for index in range(max(0, active - _BEFORE), min(len(children), active + _AFTER + 1)):
            leads_on = is_spine and index == active
            if leads_on or len(self.nodes) < self._most_rows:
                self._hide(index - shown_to, depth)
                self._add(children[index], steps.get(index), above, depth, is_spine=leads_on)
                shown_to = index + 1
        self._hide(len(children) - shown_to, depth)

    def _hide(self, count: int, depth: int) -> None:
        if count:
            self.nodes.append(TaskNode(depth, f"{count} more", "hidden"))


def _first_running(steps: dict[int, Trail], otherwise: int) -> int:
    return next((index for index, step in steps.items() if step.result is None), otherwise)


def _state(trail: Trail | None, above: NodeState) -> NodeState:
    if trail is None:
        return "pending" if above in ("pending", "running") else "skipped"
    if trail.result is None:
        return "running" if above == "running" else "dropped"
    return "complete" if trail.result else "failed"


def _cut_decision(decision: Decision) -> Decision:
    choices = (*map(_cut, decision.choices[:_MOST_LISTED]), *(["..."] if decision.choices[_MOST_LISTED:] else []))
    question = _cut(decision.question, _LONGEST_PROBLEM)
    return replace(
        decision, name=_cut(decision.name), question=question, choices=choices, default=_cut(decision.default)
    )


def _cut(text: str, most: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= most else f"{text[:most]}..."
