"""The full-screen console. It knows a run only through a `Link`.

run/           what is known of the run, and the loop that keeps it fresh
text/          lines, columns and numbers, measured in character cells
terminal/      what the terminal can show, and the writing of changed cells
widgets/       the framed pane and the virtual table
graph/ ports/ events/ requirements/ details/    a pane each
bars/          the header, the banner and the footer
keys, views, workspace, app                     what the keys do and where the panes go
"""

from typing import Literal

from luncosim_core.client import Link

Outcome = Literal["detach", "stop", "lost"]


def open_console(link: Link, browsing: bool = False) -> Outcome:
    """Show the run until the user leaves. After "stop" the run has been told to exit.

    With `browsing`, the link leads to a Twin's requirements alone.
    """
    # Commands that open no console must not pay for importing Textual.
    from luncosim_tui.console.app import ConsoleApp
    from luncosim_tui.console.terminal.abilities import detect_abilities

    return ConsoleApp(link, detect_abilities(), browsing).run(mouse=False) or "detach"
