"""The full-screen console. It knows a run only through a `RunLink`.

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
options        how a console is opened
settings       the user's theme and keys
keys, controls, views, workspace, app    what the keys do and where the panes go
"""

from luncosim_core.client import RunLink
from luncosim_tui.console.options import ConsoleOptions, Outcome


def open_console(link: RunLink, seat: ConsoleOptions) -> Outcome:
    """Show the run until the user leaves. After "stop" the run has been told to exit."""
    # Commands that open no console must not pay for importing Textual.
    from luncosim_tui.console.app import ConsoleApp
    from luncosim_tui.console.terminal.abilities import detect_abilities

    return ConsoleApp(link, detect_abilities(slow_link=seat.slow_link), seat).run() or "detach"
