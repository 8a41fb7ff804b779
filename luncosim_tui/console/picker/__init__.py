"""The screen before a run: scenes with their variants, live runs to rejoin and records to open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from luncosim_core.client import RunLink
from luncosim_core.readings import RunStatus


@dataclass(frozen=True)
class Menu:
    twin: str  # its name
    root: Path
    scenes: Sequence[Path]
    default: Path | None = None
    live: Sequence[RunStatus] = ()


@dataclass(frozen=True)
class Fly:
    scene: Path
    variants: Mapping[str, str] = field(default_factory=dict)  # only those that differ from the scene's own


@dataclass(frozen=True)
class Rejoin:
    run: str


@dataclass(frozen=True)
class Open:
    record: Path


Choice = Fly | Rejoin | Open


def pick(link: RunLink, menu: Menu, *, slow_link: bool) -> Choice | None:
    """The link leads to a process that browses the Twin, since variants need USD and records need NumPy."""
    from luncosim_tui.console.picker.app import PickerApp
    from luncosim_tui.console.terminal.abilities import detect_abilities

    return PickerApp(link, detect_abilities(slow_link=slow_link), menu).run(mouse=False)
