"""How a console is opened, and how it was left."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Outcome = Literal["detach", "stop", "lost"]


@dataclass(frozen=True)
class ConsoleOptions:
    """How one operator sits at a run."""

    browsing: bool = False  # the link leads to a Twin's requirements alone
    readonly: bool = False
    slow_link: bool = False
    operator: str = ""  # as the run names this console's commands
    rejoining: bool = False  # the run was there before, so the shift's summary is shown first
    trouble: Callable[[], str] = str  # why the link is not answering, if it knows
