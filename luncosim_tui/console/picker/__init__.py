"""The screen before a run: scenes with their variants, live runs to rejoin and records to open."""

from luncosim_core.client import RunLink
from luncosim_tui.console.picker.choices import Choice, Menu


def pick(link: RunLink, menu: Menu, *, slow_link: bool) -> Choice | None:
    """The link leads to a process that browses the Twin, since variants need USD and records need NumPy."""
    from luncosim_tui.console.picker.app import PickerApp
    from luncosim_tui.console.terminal.abilities import detect_abilities

    return PickerApp(link, detect_abilities(slow_link=slow_link), menu).run(mouse=False)
