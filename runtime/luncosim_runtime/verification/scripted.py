"""LunCoSim's `[[verification.cases]]`: a SysML case whose verdict a script gives."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from luncosim_core.diagnostics import Location
from luncosim_sysml import Element

if TYPE_CHECKING:
    from luncosim_runtime.verification.plan import Plan


class ScriptedCase(Struct, frozen=True, eq=False):
    name: str
    scene: Path
    script: Path | None
    channel: str
    location: Location
    credited: tuple[Element, ...] = ()

    def identity(self, plan: "Plan", name_of: Callable[[Path], str]) -> object:
        return self.script and name_of(self.script), self.channel, plan.longest_until(self.scene)
