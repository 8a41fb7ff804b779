"""Where each address led. A link, or a new file in front of another, changes a run without changing any file."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.twin import Twin

PATTERN = "glob://"  # before what a program looked for as it ran, which no file but its listed ones matched


class Address(NamedTuple):
    text: str
    written_in: Path


class NotedAssets(Assets):
    def __init__(self, twin: Twin, libraries: Sequence[Path] = ()) -> None:
        super().__init__(twin, libraries)
        self._noted: dict[Address, Path | None] = {}

    def resolve(self, address: str, written_in: Path) -> Path:
        self._noted[key := Address(address, written_in)] = None
        self._noted[key] = found = super().resolve(address, written_in)
        return found

    def lookups(self) -> dict[Address, Path | None]:
        return dict(self._noted)
