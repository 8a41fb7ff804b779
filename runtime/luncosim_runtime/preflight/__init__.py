"""Checks a Mission's seams, and resolves every name to a slot so that the tick needs none."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_core.launch import ALLOWABLE
from luncosim_core.readings import Direction, WireInfo
from luncosim_runtime.cosim.ports import Port
from luncosim_runtime.cosim.wires import Wire
from luncosim_runtime.physics.planar.plane import plane_problems
from luncosim_runtime.preflight.models import Model, load_models
from luncosim_runtime.preflight.ports import PortPlan
from luncosim_runtime.preflight.scripts import Scripts, load_scripts, raisable_events
from luncosim_runtime.preflight.settings import idle_settings
from luncosim_runtime.preflight.wires import plan_wires
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.mission import Mission


@dataclass(frozen=True)
class Assembly:
    """A Mission that is ready to run, unless its diagnostics hold an error."""

    mission: Mission
    models: Sequence[Model]
    model_slots: Mapping[str, Mapping[str, int]]
    physics_slots: Mapping[tuple[str, Direction, str], int]
    scripts: Scripts
    ports: Sequence[Port]
    names: Mapping[tuple[str, Direction, str], int]
    wires: Sequence[Wire]
    wire_infos: Sequence[WireInfo]
    raisable: Mapping[str, frozenset[str]]
    diagnostics: Sequence[Diagnostic]

    @property
    def files(self) -> list[Path]:
        models = (file for model in self.models for file in model.compiled.files)
        return sorted({*self.mission.layers, *models, *self.scripts.files})


def preflight(mission: Mission, assets: Assets, allow: Collection[str], progress: Callable[[str], None]) -> Assembly:
    """Every problem is reported in one pass."""
    found = [*mission.diagnostics, *_engine_problems(mission)]
    models = load_models(mission, assets, progress, found)
    scripts = load_scripts(mission, assets, found)
    plan = PortPlan(mission, models, scripts, found)
    wires, wire_infos = plan_wires(mission, plan, found)
    found += idle_settings(mission, plan, scripts)
    allowed = set(allow).intersection(ALLOWABLE)
    return Assembly(
        mission=mission,
        models=models,
        model_slots=plan.model_slots,
        physics_slots=plan.physics_slots,
        scripts=scripts,
        ports=plan.finished(),
        names={(key.prim, key.direction, key.name): draft.slot for key, draft in plan.by_address.items()},
        wires=wires,
        wire_infos=wire_infos,
        raisable=raisable_events(mission, scripts),
        diagnostics=[
            replace(item, severity="warning") if item.code in allowed else item for item in dict.fromkeys(found)
        ],
    )


def _engine_problems(mission: Mission) -> Iterator[Diagnostic]:
    mechanics = mission.mechanics
    if mechanics.planar:
        yield from plane_problems(mechanics)
    elif mechanics.bodies:
        message = (
            "three-dimensional physics is not supported; if the motion is in the plane of X and up, "
            "put `uniform bool lunco:physics:planar = true` on a PhysicsScene"
        )
        yield error("unsupported", message, mechanics.origin.locate())
