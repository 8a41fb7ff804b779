"""Compiles a Mission's models and networks, and gives each its parameters and period."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, error
from luncosim_runtime import fmi
from luncosim_runtime.fmi import Fmu
from luncosim_runtime.modelica import CompiledModel, ModelSource, compile_models
from luncosim_runtime.modelica.outline import outline
from luncosim_runtime.modelica.program import NO_START
from luncosim_runtime.modelica.sources import Finder
from luncosim_runtime.preflight.interfaces import (
    Interface,
    lone_interface,
    member_interfaces,
    settable_parameters,
    unlike_connectors,
    usd_spellings,
)
from luncosim_runtime.preflight.networks import Generated, Member, generate
from luncosim_runtime.preflight.settings import place_of
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.mission import NATIVE, AuthoredPort, Mission, Network, ProgramPrim
from luncosim_runtime.scene.read.programs import START_TIME

# LunCoSim allows 1e-9 s. A period typed as 0.0166667 is the same intent.
_PERIOD_TOLERANCE = 3e-6
_MOST_RECOMPILATIONS = 8
_UNITS = "equation-units"


class Model(Struct, frozen=True):
    """What steps as one: a program, or a network of them."""

    program: ProgramPrim
    source: ModelSource
    compiled: CompiledModel | Fmu
    parameters: Mapping[str, float]
    period: int
    interfaces: Sequence[Interface]
    network: Generated | None


@dataclass
class _Job:
    program: ProgramPrim
    source: ModelSource
    constants: Mapping[str, float]
    period: int
    network: Generated | None = None
    members: Mapping[str, Member] | None = None

    def parameters(self, compiled: CompiledModel | Fmu) -> dict[str, float]:
        spellings = usd_spellings(settable_parameters(compiled))
        return {spellings[name]: value for name, value in self.constants.items() if name in spellings}


class Models:
    def __init__(
        self,
        mission: Mission,
        assets: Assets,
        finder: Finder,
        trust: bool,
        progress: Callable[[str], None],
        found: list[Diagnostic],
    ) -> None:
        self.networks: list[Generated] = []  # also those that do not compile
        self._tick_s = mission.tick_s
        self._entities = mission.entities
        self._is_tick_known = not any(".lunco:physics:tick " in it.message for it in found if it.severity == "error")
        self._found = found
        self._finder = finder
        self._assets = assets
        self._progress = progress
        self._texts: dict[tuple[str, ...], Generated] = {}
        programs = {program.path: program for program in mission.programs if program.language != "rhai"}
        self._roots = assets.modelica_roots() if programs else ()
        self._inputs: dict[str, dict[str, AuthoredPort]] = defaultdict(dict)
        for port in mission.ports:
            if port.address.direction == "in":
                self._inputs[port.address.prim][port.address.name] = port
        jobs = [self._network_job(network, programs) for network in mission.networks]
        grouped = mission.unread.union(*(network.members for network in mission.networks))
        jobs += [self._lone_job(program) for path, program in programs.items() if path not in grouped]
        in_stage_order = sorted(filter(None, jobs), key=lambda job: mission.entities[job.program.path].id)
        self.all = self._compile(in_stage_order, trust)

    def _constants(self, path: str) -> dict[str, float]:
        return {name: port.value for name, port in self._inputs[path].items() if port.value is not None}

    def _source(self, file: Path, class_name: str) -> ModelSource:
        return ModelSource(file, self._roots, class_name, twin=self._assets.twin.root, base=self._assets.base)

    def _lone_job(self, program: ProgramPrim) -> _Job:
        source = self._source(program.file, program.class_name)
        return _Job(program, source, self._constants(program.path), self._period(program))

    def _network_job(self, network: Network, programs: Mapping[str, ProgramPrim]) -> _Job | None:
        problems: list[Diagnostic] = []
        members = {}
        for path in network.members:
            program = programs[path]
            try:
                source = self._source(program.file, program.class_name)
                members[path] = Member(program, outline(source, self._finder), self._inputs[path])
            except InputError as problem:
                problems += problem.diagnostics
        if not problems:
            self.networks.append(made := generate(network, members, problems))
        self._found += problems
        if problems:
            return None
        parts = [member.program for member in members.values()]
        whole = replace(
            max(parts, key=lambda part: part.language in NATIVE),  # one member that needs OpenModelica decides
            path=network.path,
            tolerance=network.tolerance or min(part.tolerance for part in parts),
            origin=network.origin,
            sampled=network.sampled,
        )
        constants = {
            f"{made.instances[path]}:{name}": value for path in members for name, value in self._constants(path).items()
        }
        # Networks that differ only in their names, which are in the first and last lines, are compiled once.
        first = self._texts.setdefault(tuple(line for line, _ in made.lines[1:-1]), made)
        uses = tuple(dict.fromkeys(part.file for part in parts))
        source = replace(self._source(made.file, first.name), text=first.text, uses=uses)
        return _Job(whole, source, constants, self._shared_period(network, parts), made, members)

    def _compile(self, jobs: Sequence[_Job], trust: bool) -> list[Model]:
        # What OpenModelica is to build comes here too, as far as it can, for its units.
        ours = [job for job in jobs if job.program.language != "fmu"]
        compiled = compile_models([job.source for job in ours], self._progress, self._finder)
        # A parameter that shapes the equations takes effect only through another compilation, where others may.
        for _ in range(_MOST_RECOMPILATIONS):
            for job in ours:
                if job.program.language not in NATIVE and isinstance(model := compiled[job.source], CompiledModel):
                    both = job.source.modification, model.modification(job.parameters(model))
                    job.source = replace(job.source, modification=", ".join(filter(None, both)))
            if not (modified := [job.source for job in ours if job.source not in compiled]):
                break
            compiled |= compile_models(modified, self._progress, self._finder)
        models = []
        for job in jobs:
            result = self._load_native(job, trust) if job.program.language in NATIVE else compiled[job.source]
            read = compiled.get(job.source) if job.program.language != "fmu" else None
            self._found += [_in_scene(item, job.network) for item in self._unit_errors(read)]
            if isinstance(result, InputError):
                self._found += [_in_scene(it, job.network) for it in result.diagnostics if it.code != _UNITS]
                continue
            if isinstance(result, Fmu) and isinstance(read, CompiledModel):
                result = replace(result, temperatures=read.temperatures)
            self._found += self._unaccepted_starts(job, read)
            if job.network and job.members:
                interfaces = member_interfaces(job.network, job.members, result, job.period)
                self._found += unlike_connectors(job.network.network, interfaces)
            else:
                interfaces = [lone_interface(job.program, result, job.period)]
            parameters = job.parameters(result)
            if not isinstance(result, CompiledModel):
                self._found += self._out_of_bounds(job, result)
            models.append(Model(job.program, job.source, result, parameters, job.period, interfaces, job.network))
        return models

    def _unaccepted_starts(self, job: _Job, read: CompiledModel | InputError | None) -> Iterator[Diagnostic]:
        """A model's `time` starts at its StartTime, and the mission's at 0."""
        for member in (job.members or {}).values():
            if member.program.start_time_s:
                message = f"{member.program.path} is in a network, whose time starts at 0; remove its {START_TIME}"
                yield error("start-time", message, self._entities[member.program.path].origin.locate())
        if job.members or not isinstance(read, CompiledModel):
            return
        program, start = job.program, read.program.experiment.start or 0.0
        if math.isclose(program.start_time_s or 0.0, start, rel_tol=2e-7):  # as near as a `float` holds it
            return
        fix = f"write `double {START_TIME} = {start:.15g}` on the prim to accept that, or change the annotation"
        if program.language in NATIVE:
            fix = "OpenModelica's build starts at 0, so remove StartTime from the annotation"
        message = f"{program.path} runs {read.name}, whose `time` is {start:.15g} s as the mission starts (StartTime); "
        yield error("start-time", message + fix, self._entities[program.path].origin.locate())

    def _unit_errors(self, read: CompiledModel | InputError | None) -> Iterator[Diagnostic]:
        found = () if read is None else read.diagnostics if isinstance(read, InputError) else read.unit_errors
        return (item for item in found if item.code in (_UNITS, NO_START) and self._is_own(Path(item.file)))

    def _is_own(self, file: Path) -> bool:
        """Not a library's, which its user cannot mend, nor a network's, whose seams are checked as wires."""
        root = self._assets.twin.root
        if not file.is_absolute() or not file.is_relative_to(root) or not file.is_file():
            return False
        libraries = (library for library in self._assets.libraries if library.is_relative_to(root))
        return not any(map(file.is_relative_to, libraries)) and not self._is_standard(file)

    def _is_standard(self, file: Path) -> bool:
        from luncosim_runtime.modelica.language.library import parsed  # the parser is slow to import

        return any(it.at.source.is_standard for it in parsed(0, self._finder.text(file))[0].definitions)

    def _out_of_bounds(self, job: _Job, fmu: Fmu) -> Iterator[Diagnostic]:
        spellings = usd_spellings(settable_parameters(fmu))
        prefixes = {path: f"{it}:" for path, it in job.network.instances.items()} if job.network else {}
        for path, prefix in (prefixes or {job.program.path: ""}).items():
            for spelling, port in self._inputs[path].items():
                name = spellings.get(prefix + spelling, "")
                low, high = fmu.bounds_of(name)
                if port.value is not None and not low <= port.value <= high:
                    message = f"{port.address} is {port.value:.15g}; give it a value from {low:.15g} to {high:.15g}"
                    yield error("bad-parameter", message, place_of(port))

    def _load_native(self, job: _Job, trust: bool) -> Fmu | InputError:
        program, at = job.program, job.program.origin.locate()
        what = "is an FMU" if program.language == "fmu" else "is built by OpenModelica"
        untrusted = error("untrusted", f"{program.path} {what}, so it runs native code; pass --trust to allow that", at)
        try:
            if program.language == "fmu":  # its description alone is safe to read, so its wires are still checked
                self._found += [] if trust else [untrusted]
                return fmi.load_fmu(program.file, at)
            return fmi.build_fmu(job.source, at, self._progress) if trust else InputError(untrusted)
        except InputError as problem:
            return problem

    def _shared_period(self, network: Network, parts: Sequence[ProgramPrim]) -> int:
        """The root's period, if it has one, stands in for each member's default."""
        stated = network if network.period_s is not None else parts[0]
        period = self._period(stated)
        for part in parts:
            if (part.period_s is not None or stated is not network) and self._period(part) != period:
                message = f"{part.path} and {stated.path} have different periods in one network; give them the same"
                blamed = part if part.period_s is not None else stated
                self._found.append(error("bad-period", message, blamed.period_origin.locate()))
                break
        return period

    def _period(self, owner: ProgramPrim | Network) -> int:
        tick_s = self._tick_s
        if owner.period_s is None:
            return 1
        ticks = max(1, round(min(owner.period_s / tick_s, 1e18)))
        slack = min(_PERIOD_TOLERANCE * ticks, 1e-3) * tick_s
        if self._is_tick_known and abs(ticks * tick_s - owner.period_s) > slack:
            message = (
                f"{owner.path} has a communication period of {owner.period_s:g} s, which is not a positive whole "
                f"number of {tick_s:.6g} s ticks; the nearest is {ticks * tick_s:.9g}"
            )
            self._found.append(error("bad-period", message, owner.period_origin.locate()))
        return ticks


def _in_scene(problem: Diagnostic, made: Generated | None) -> Diagnostic:
    if not made:
        return problem
    at = made.relocate(problem.location)
    message = f"in the network {made.network.path}: {problem.message}"
    return replace(problem, message=message, file=at.file, line=at.line, column=at.column)
