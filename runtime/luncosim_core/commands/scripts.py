"""The scripts of a running mission, and the questions that they ask."""

from typing import Any

from luncosim_core.commands.base import Command, Target
from luncosim_core.readings import (
    Decision,
    Evaluation,
    ScriptInspection,
    ScriptState,
)


class ScriptStatus(Command[ScriptState], frozen=True):
    """Whether a script is sound. A script's target is its prim or its owner, and may be left out if there is one."""

    target: Target = ""


class ScriptInspect(Command[ScriptInspection], frozen=True):
    """A script's state, its task's active node, its objectives and its open questions."""

    target: Target = ""


class ReloadScript(Command[None], frozen=True):
    """Read a script's file again and start it afresh. A broken edit leaves the old one running."""

    operators_only = True
    changes_simulation = True
    hazard = "The script starts afresh"
    target: Target = ""


class RunScenario(Command[None], frozen=True):
    """Replace a script with this text."""

    operators_only = True
    changes_simulation = True
    hazard = "The script starts afresh"
    target: Target
    source: str
    params: dict[str, Any] | str = {}  # an object, or its JSON


class StopScenario(Command[None], frozen=True):
    """Run a script's on_stop, and then nothing more of it."""

    operators_only = True
    changes_simulation = True
    hazard = "The script cannot be continued"
    target: Target = ""


class SetScenarioPaused(Command[None], frozen=True):
    """Hold one script while the mission goes on. It misses the events of that time."""

    changes_simulation = True
    hazard = "A paused script misses events"
    paused: bool
    target: Target = ""


class RunRhai(Command[Evaluation | None], frozen=True):
    """Evaluate code with a script's functions and `this`. Code that changes anything becomes an ApplyRhai."""

    operators_only = True
    hazard = "The code may change the mission"
    code: str
    target: Target = ""


class ApplyRhai(Command[None], frozen=True):
    """Run code in a script at the next tick. What it prints goes to the log."""

    operators_only = True
    changes_simulation = True
    hazard = "The code may change the mission"
    code: str
    target: Target = ""


class ListDecisions(Command[list[Decision]], frozen=True):
    """The questions that tasks are waiting on."""


class AnswerDecision(Command[None], frozen=True):
    """Answer one of them."""

    changes_simulation = True
    name: str
    choice: str
    target: Target = ""
