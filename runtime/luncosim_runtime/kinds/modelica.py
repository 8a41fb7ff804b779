"""Modelica models and networks, in the built-in compiler."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, error
from luncosim_runtime.kinds.kind import Built, Definition, Host, Instance, Kind, Loader, Request
from luncosim_runtime.kinds.parameters import given_parameters
from luncosim_runtime.modelica import CompiledModel, ModelGroup, ModelInstance, ModelSource, compile_models
from luncosim_runtime.modelica.machine import derived_parameters
from luncosim_runtime.modelica.program import EXACT_TEST, NO_EFFECT, NO_START
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.mission import ProgramPrim
from luncosim_runtime.scene.program_forms import CLASS, START_TIME, TOLERANCE

COMPILER = "lunco:program:compiler"
_MOST_RECOMPILATIONS = 8
_UNITS = "equation-units"
_ACCEPT = "write `double {name} = {start:.15g}` on the prim to accept that, or change the annotation"


def source_of(program: ProgramPrim, assets: Assets, roots: tuple[Path, ...]) -> ModelSource:
    return ModelSource(program.file, roots, program.class_name, twin=assets.twin.root, base=assets.base)


def sources_of(requests: Sequence[Request], loader: Loader) -> list[ModelSource]:
    roots = loader.assets.modelica_roots()
    return [request.generated or source_of(request.program, loader.assets, roots) for request in requests]


def _load(requests: Sequence[Request], loader: Loader) -> list[Definition[CompiledModel] | InputError]:
    sources = sources_of(requests, loader)
    compiled = compile_models(sources, loader.progress, loader.finder)
    # A parameter that shapes the equations takes effect only through another compilation, where others may.
    for _ in range(_MOST_RECOMPILATIONS):
        for at, (request, source) in enumerate(zip(requests, sources, strict=True)):
            if not isinstance(model := compiled[source], InputError) and model.structural:
                both = source.modification, model.modification(given_parameters(request.values, model))
                sources[at] = replace(source, modification=", ".join(filter(None, both)))
        if not (modified := [source for source in sources if source not in compiled]):
            break
        compiled |= compile_models(modified, loader.progress, loader.finder)
    found: list[Definition[CompiledModel] | InputError] = []
    for request, source in zip(requests, sources, strict=True):
        loader.report(request, unit_errors(model := compiled[source], loader))
        if isinstance(model, InputError):
            found.append(InputError(*(it for it in model.diagnostics if it.code != _UNITS)))
        else:
            loader.report(request, unaccepted_starts(request, model, loader, _ACCEPT))
            given = given_parameters(request.values, model) if model.structural else {}
            varied = tuple(it.rpartition(".")[0] + "." for it in given if it in model.structural)
            off = (it for name, it in model.switched_off.items() if not name.startswith(varied))
            loader.report(request, (it for it in dict.fromkeys(off) if _is_own(Path(it.file), loader)))
            dead, idle = dict(_dead_parts(model, loader)), dict(_idle_values(model, request, loader))
            found.append(replace(_define(model, source, varied), dead_parts=dead, idle_values=idle))
    return found


def _define(model: CompiledModel, source: ModelSource, varied: tuple[str, ...]) -> Definition[CompiledModel]:
    """`varied` has the parts whose switches the scene sets."""
    return Definition(
        model.name,
        model.variables,
        model.files,
        model,
        motions=model.motions,
        fixed=model.fixed,
        structural=model.structural,
        temperatures=model.temperatures,
        equations=model.program.equations,
        sources=model.paths,
        unused=model.program.unused | {it for it in model.program.ruled_out if not it.startswith(varied)},
        derives=model.derives,
        derive=partial(derived_parameters, model),
        gates=model.program.gates,
        extras=model.program.extras,
        feeds=model.program.feeds,
        states=tuple(it.name for it in model.program.states),
        compiled=(replace(source, modification=""), source),
    )


def _dead_parts(model: CompiledModel, loader: Loader) -> Iterator[tuple[str, tuple[str, ...]]]:
    for it in model.program.dead_parts:
        if _is_own(Path((at := model.locate(it.why.at)).file), loader):
            yield f"{it.why.name} ({Path(at.file).name}:{at.line})", it.outputs


def _idle_values(
    model: CompiledModel, request: Request, loader: Loader
) -> Iterator[tuple[str, tuple[str, tuple[str, ...]]]]:
    """Of the Twin's own classes, from the scene or from a modifier in its own files."""
    given = given_parameters(request.values, model) if model.program.idle_values else {}
    for it in model.program.idle_values:
        name, declared = it.parameter.name, model.locate(it.parameter.at)
        at = declared if name in given else it.modifier and model.locate(it.modifier)
        if at and all(_is_own(Path(each.file), loader) for each in (declared, at)):
            yield name, (f"{name} is given a value, but {it.why} ({Path(at.file).name}:{at.line})", it.outputs)


def unaccepted_starts(
    request: Request, model: CompiledModel | InputError, loader: Loader, fix: str
) -> Iterator[Diagnostic]:
    """A model's `time` starts at its StartTime, and the mission's at 0."""
    if request.generated or isinstance(model, InputError):
        return
    program, start = request.program, model.program.experiment.start or 0.0
    if not math.isclose(program.start_time_s or 0.0, start, rel_tol=2e-7):  # as near as a `float` holds it
        what = f"{program.path} runs {model.name}, whose `time` is {start:.15g} s as the mission starts (StartTime)"
        at = loader.mission.entities[program.path].origin.locate()
        yield error("start-time", f"{what}; {fix.format(name=START_TIME, start=start)}", at)


def unit_errors(model: CompiledModel | InputError, loader: Loader) -> Iterator[Diagnostic]:
    found = model.diagnostics if isinstance(model, InputError) else model.unit_errors
    codes = _UNITS, NO_START, NO_EFFECT, EXACT_TEST
    return (item for item in found if item.code in codes and _is_own(Path(item.file), loader))


def _is_own(file: Path, loader: Loader) -> bool:
    """Not a library's, which its user cannot mend, nor a network's, whose seams are checked as wires."""
    from luncosim_runtime.modelica.language.library import parsed  # the parser is slow to import

    root = loader.assets.twin.root
    if not file.is_absolute() or not file.is_relative_to(root) or not file.is_file():
        return False
    if any(file.is_relative_to(library) for library in loader.assets.libraries if library.is_relative_to(root)):
        return False
    return not any(it.at.source.is_standard for it in parsed(0, loader.finder.text(file))[0].definitions)


def _build(instances: Sequence[Instance[CompiledModel]], host: Host) -> Built:
    """The models of one period step in one call, so they share a name."""
    tick_s, values = host.world.clock.tick_s, host.world.table.values
    by_period, is_alone = defaultdict(list), host.mission.scene.suffix == ".mo"
    for it in instances:
        path, tolerance = it.program.path, it.program.tolerance
        model = ModelInstance(path, it.definition.code, it.parameters, it.slots, tolerance, it.given_at, is_alone)
        by_period[it.period].append(model)
    groups = {}
    for period, group in by_period.items():
        name = group[0].path if len(group) == 1 else f"{len(group)} models at {period * tick_s:.3g} s"
        groups[name] = ModelGroup(group, period, tick_s, values, host.tracing, host.workload(period))
    return Built(groups, reporters=list(groups.values()), equations=list(groups.values()))


MODELICA = Kind(
    name="modelica",
    suffixes=(".mo",),
    chosen_by=(COMPILER, "builtin"),
    has_connectors=True,
    shared=frozenset({CLASS, TOLERANCE, START_TIME}),
    load=_load,
    build=_build,
)
