"""FMUs: those that a Twin brings, and those that OpenModelica builds from its models."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from luncosim_core.diagnostics import InputError
from luncosim_runtime import fmi
from luncosim_runtime.kinds.kind import Built, Definition, Host, Instance, Kind, Loader, Request, load_each
from luncosim_runtime.kinds.modelica import COMPILER, sources_of, unaccepted_starts, unit_errors
from luncosim_runtime.modelica import compile_models
from luncosim_runtime.scene.program_forms import CLASS, TIMEOUT, TOLERANCE

if TYPE_CHECKING:
    from luncosim_runtime.fmi import Fmu

_FROM_ZERO = "OpenModelica's build starts at 0, so remove StartTime from the annotation"


def _define(fmu: "Fmu") -> "Definition[Fmu]":
    bounds = {name: fmu.bounds_of(name) for name in fmu.variables} if fmu.bounds else {}
    return Definition(fmu.name, fmu.variables, fmu.files, fmu, bounds=bounds, fixed=fmu.fixed)


def _read(request: Request, _loader: Loader) -> "Definition[Fmu]":
    return _define(fmi.load_fmu(request.program.file, request.program.origin.locate()))


def _through_openmodelica(request: Request, loader: Loader) -> "Definition[Fmu]":
    (source,) = sources_of([request], loader)
    # The built-in compiler reads it too, as far as it can, for its units.
    read = compile_models([source], loader.progress, loader.finder)[source]
    loader.report(request, unit_errors(read, loader))
    fmu = fmi.build_fmu(source, request.program.origin.locate(), loader.progress)
    loader.report(request, unaccepted_starts(request, read, loader, _FROM_ZERO))
    resources = tuple({file.parent / "Resources" for file in fmu.files if file.is_absolute()})  # C code and data
    built = replace(_define(fmu), folders=resources)
    if isinstance(read, InputError):
        return built
    return replace(built, temperatures=read.temperatures, equations=read.program.equations, sources=read.paths)


def _check_units(requests: Sequence[Request], loader: Loader) -> None:
    sources = sources_of(requests, loader)
    compiled = compile_models(sources, loader.progress, loader.finder)
    for request, source in zip(requests, sources, strict=True):
        loader.report(request, unit_errors(compiled[source], loader))


def _build(instances: "Sequence[Instance[Fmu]]", host: Host) -> Built:
    world = host.world
    made = {
        it.program.path: fmi.FmuParticipant(
            it.program.path,
            it.definition.code,
            it.parameters,
            it.slots,
            it.program.tolerance,
            it.program.timeout_s,
            it.period,
            world.clock.tick_s,
            world.table.values,
            host.tracing,
            it.program.sampled,
        )
        for it in instances
    }
    return Built(made, reporters=list(made.values()))


FMU = Kind(
    name="fmu",
    suffixes=(".fmu",),
    shared=frozenset({CLASS, TOLERANCE, TIMEOUT}),
    needs_trust="is an FMU, so it runs native code",
    loads_safely=True,
    load=load_each(_read),
    build=_build,
)
OPENMODELICA = Kind(
    name="openmodelica",
    suffixes=(".mo",),
    chosen_by=(COMPILER, "openmodelica"),
    has_connectors=True,
    shared=frozenset({CLASS, TOLERANCE, TIMEOUT}),
    needs_trust="is built by OpenModelica, so it runs native code",
    load=load_each(_through_openmodelica),
    check=_check_units,
    build=_build,
)
