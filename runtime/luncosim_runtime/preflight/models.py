"""Compiles a Mission's Modelica programs, and gives each its parameters and period."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from luncosim_core.diagnostics import Diagnostic, InputError, error
from luncosim_runtime.modelica import CompiledModel, ModelSource, compile_models
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.mission import Mission, Program

# LunCoSim allows 1e-9 s. A period typed as 0.0166667 is the same intent.
_PERIOD_TOLERANCE = 3e-6


@dataclass(frozen=True)
class Model:
    program: Program
    compiled: CompiledModel
    parameters: Mapping[str, float]
    period: int


def load_models(
    mission: Mission, assets: Assets, progress: Callable[[str], None], found: list[Diagnostic]
) -> list[Model]:
    programs = [program for program in mission.programs if program.language == "modelica"]
    if not programs:
        return []
    constants: dict[str, dict[str, float]] = defaultdict(dict)
    for port in mission.ports:
        if port.address.direction == "in" and port.value is not None:
            constants[port.address.prim][port.address.name] = port.value
    roots = assets.modelica_roots()
    sources = {program: ModelSource(program.file, roots, program.class_name) for program in programs}
    compiled = compile_models(list(sources.values()), progress)
    # A parameter that shapes the equations takes effect only through another compilation.
    for program, source in sources.items():
        if isinstance(model := compiled[source], CompiledModel):
            sources[program] = replace(source, modification=model.modification(constants[program.path]))
    compiled |= compile_models([source for source in sources.values() if source not in compiled], progress)
    models = []
    for program, source in sources.items():
        period, model = _period(program, mission.tick_s, found), compiled[source]
        if isinstance(model, InputError):
            found += model.diagnostics
            continue
        settable = {*model.structural, *(name for name, item in model.variables.items() if item.role == "parameter")}
        parameters = {name: value for name, value in constants[program.path].items() if name in settable}
        models.append(Model(program, model, parameters, period))
    return models


def _period(program: Program, tick_s: float, found: list[Diagnostic]) -> int:
    if program.period_s is None:
        return 1
    ticks = max(1, round(min(program.period_s / tick_s, 1e18)))
    if abs(ticks * tick_s - program.period_s) > min(_PERIOD_TOLERANCE * ticks, 1e-3) * tick_s:
        message = (
            f"{program.path} has a communication period of {program.period_s:g} s, which is not a positive whole "
            f"number of {tick_s:.6g} s ticks; the nearest is {ticks * tick_s:.9g}"
        )
        found.append(error("bad-period", message, program.period_origin.locate()))
    return ticks
