"""The question that a hazardous command raises, and the page that a query's reply opens."""

from functools import lru_cache
from typing import Any

import msgspec
from rich.segment import Segment

from luncosim_core.commands import Command
from luncosim_core.commands.scenes import RestartScene, Rewind
from luncosim_core.commands.shifts import TakeControl
from luncosim_tui.console.details.page import Page, Row, fixed_row
from luncosim_tui.console.run.mirror import Mirror
from luncosim_tui.console.text.lines import chop

_MOST_LINES = 5000


def question_for(run: Mirror, command: Command[Any]) -> str:
    """Empty if it may be sent at once."""
    status, reasons = run.status, [command.hazard]
    if isinstance(command, RestartScene) and status.state != "refused":
        reasons.append("This run ends, and its record is closed")
    if isinstance(command, Rewind):
        reasons.append("This record is closed, and the run goes on in a new one as a what-if")
    if isinstance(command, TakeControl) and command.force and status.controller not in ("", run.seat.operator):
        reasons.append(f"{status.controller} loses control")
    if command.changes_simulation and not status.what_if:
        reasons.append("The run becomes a what-if, and no longer counts as evidence")
    said = " ".join(f"{reason}." for reason in reasons if reason)
    return said and f"{command}. {said}"


def reply_page(command: Command[Any], reply: object) -> Page:
    lines = msgspec.json.format(msgspec.json.encode(reply)).decode().split("\n", _MOST_LINES)
    if len(lines) > _MOST_LINES:
        lines[-1] = f"… cut after {_MOST_LINES} lines; `luncosim-tui call` prints it whole"

    @lru_cache(maxsize=1)
    def rows(width: int) -> list[Row]:
        return [fixed_row(Segment(f" {piece}")) for line in lines for piece in chop(line, width - 2)]

    return Page(type(command).__name__, rows)
