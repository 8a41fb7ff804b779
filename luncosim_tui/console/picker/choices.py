"""What the picker offers, and what may be chosen there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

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
