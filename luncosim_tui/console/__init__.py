"""The full-screen console. It knows a run only through a `Link`.

run/           what is known of the run, and the loop that keeps it fresh
text/          lines, columns and numbers, measured in character cells
terminal/      what the terminal can show, and the writing of changed cells
widgets/       the framed pane and the virtual table
graph/ ports/ events/ requirements/ mission/ alarms/ plot/ details/    a pane each
bars/          the header, the scrubber, the banner and the footer
command_line/  the `:` line
picker/        the screen for choosing what to run
study/         the screen for a study's results
shell          what those two and the console's own application share
settings       the user's theme and keys
keys, controls, views, workspace, app    what the keys do and where the panes go
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from luncosim_core.client import RunLink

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


def open_console(link: RunLink, seat: ConsoleOptions) -> Outcome:
    """Show the run until the user leaves. After "stop" the run has been told to exit."""
    # Commands that open no console must not pay for importing Textual.
    from luncosim_tui.console.app import ConsoleApp
    from luncosim_tui.console.terminal.abilities import detect_abilities

    return ConsoleApp(link, detect_abilities(slow_link=seat.slow_link), seat).run() or "detach"
