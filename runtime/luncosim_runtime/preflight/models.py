"""Loads a Mission's models and networks, and gives each its parameters and period."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, error
from luncosim_runtime.kinds import Definition, Kind, Loader, Request
from luncosim_runtime.kinds.modelica import source_of
from luncosim_runtime.kinds.parameters import given_parameters, settable_parameters, usd_spellings
from luncosim_runtime.kinds.table import kind_of
from luncosim_runtime.modelica.outline import outline
from luncosim_runtime.modelica.sources import Finder
from luncosim_runtime.preflight.interfaces import Interface, lone_interface, member_interfaces, unlike_connectors
from luncosim_runtime.preflight.networks import Generated, Member, generate
from luncosim_runtime.preflight.settings import place_of
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.mission import AuthoredPort, Mission, Network, ProgramPrim
from luncosim_runtime.scene.program_forms import START_TIME

# LunCoSim allows 1e-9 s. A period typed as 0.0166667 is the same intent.
_PERIOD_TOLERANCE = 3e-6


class Model(Struct, frozen=True):
    """What steps as one: a program, or a network of them."""

    program: ProgramPrim
    definition: Definition[Any]
    parameters: Mapping[str, float]
    period: int
    interfaces: Sequence[Interface]
    network: Generated | None


class _Job(Struct, frozen=True):
    request: Request
    period: int
    network: Generated | None = None
    members: Mapping[str, Member] = {}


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
        self._texts: dict[tuple[str, ...], Generated] = {}
        programs = {program.path: program for program in mission.models}
        self._roots = assets.modelica_roots() if mission.networks else ()
        self._ports: dict[str, list[AuthoredPort]] = defaultdict(list)
        for port in mission.ports:
            self._ports[port.address.prim].append(port)
        jobs = [self._network_job(network, programs) for network in mission.networks]
        grouped = mission.unread.union(*(network.members for network in mission.networks))
        jobs += [self._lone_job(program) for path, program in programs.items() if path not in grouped]
        in_stage_order = sorted(filter(None, jobs), key=lambda job: mission.entities[job.request.program.path].id)
        self._jobs = {job.request.program.path: job for job in in_stage_order}
        loaded = self._load(Loader(mission, assets, finder, progress, self._report), trust)
        self.all = [self._model(job, loaded[path]) for path, job in self._jobs.items() if path in loaded]

    def _inputs(self, path: str) -> dict[str, AuthoredPort]:
        return {port.address.name: port for port in self._ports[path] if port.address.direction == "in"}

    def _constants(self, path: str) -> dict[str, float]:
        return {name: port.value for name, port in self._inputs(path).items() if port.value is not None}

    def _lone_job(self, program: ProgramPrim) -> _Job:
        return _Job(Request(program, self._ports[program.path], self._constants(program.path)), self._period(program))

    def _network_job(self, network: Network, programs: Mapping[str, ProgramPrim]) -> _Job | None:
        problems: list[Diagnostic] = []
        members = {}
        for path in network.members:
            program = programs[path]
            try:
                source = source_of(program, self._assets, self._roots)
                members[path] = Member(program, outline(source, self._finder), self._inputs(path))
            except InputError as problem:
                problems += problem.diagnostics
        if not problems:
            self.networks.append(made := generate(network, members, problems))
        self._found += problems
        if problems:
            return None
        parts = [member.program for member in members.values()]
        whole = replace(
            max(parts, key=lambda part: bool(kind_of(part).needs_trust)),  # one member that needs OpenModelica decides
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
        generated = replace(whole, file=made.file, class_name=first.name)
        source = replace(source_of(generated, self._assets, self._roots), text=first.text, uses=uses)
        for part in (part for part in parts if part.start_time_s):
            message = f"{part.path} is in a network, whose time starts at 0; remove its {START_TIME}"
            self._found.append(error("start-time", message, self._entities[part.path].origin.locate()))
        return _Job(Request(whole, (), constants, source), self._shared_period(network, parts), made, members)

    def _load(self, loader: Loader, trust: bool) -> dict[str, Definition[Any]]:
        by_kind: dict[Kind, list[Request]] = defaultdict(list)
        for job in self._jobs.values():
            by_kind[kind_of(job.request.program)].append(job.request)
        loaded = {}
        for kind, requests in by_kind.items():
            if kind.needs_trust and not trust:
                self._found += (_untrusted(request.program, kind) for request in requests)
                if kind.check:
                    kind.check(requests, loader)
                if not kind.loads_safely:
                    continue
            assert kind.load
            for request, result in zip(requests, kind.load(requests, loader), strict=True):
                if isinstance(result, InputError):
                    self._report(request, result.diagnostics)
                else:
                    loaded[request.program.path] = result
        return loaded

    def _report(self, request: Request, problems: Iterable[Diagnostic]) -> None:
        self._found += (_in_scene(problem, self._jobs[request.program.path].network) for problem in problems)

    def _model(self, job: _Job, definition: Definition[Any]) -> Model:
        program = job.request.program
        if job.network:
            interfaces = member_interfaces(job.network, job.members, definition, job.period)
            self._found += unlike_connectors(job.network.network, interfaces)
        else:
            interfaces = [lone_interface(program, definition, job.period)]
        if definition.bounds:
            self._found += self._out_of_bounds(job, definition)
        parameters = given_parameters(job.request.values, definition)
        return Model(program, definition, parameters, job.period, interfaces, job.network)

    def _out_of_bounds(self, job: _Job, definition: Definition[Any]) -> Iterator[Diagnostic]:
        spellings = usd_spellings(settable_parameters(definition))
        prefixes = {path: f"{it}:" for path, it in job.network.instances.items()} if job.network else {}
        for path, prefix in (prefixes or {job.request.program.path: ""}).items():
            for spelling, port in self._inputs(path).items():
                low, high = definition.bounds.get(spellings.get(prefix + spelling, ""), (-math.inf, math.inf))
                if port.value is not None and not low <= port.value <= high:
                    message = f"{port.address} is {port.value:.15g}; give it a value from {low:.15g} to {high:.15g}"
                    yield error("bad-parameter", message, place_of(port))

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


def _untrusted(program: ProgramPrim, kind: Kind) -> Diagnostic:
    unchecked = "" if kind.loads_safely else " (until then its code, its ports and their wires are not checked)"
    unchecked = " (until then its ports and their wires are not checked)" if kind.check else unchecked
    message = f"{program.path} {kind.needs_trust}; pass --trust to allow that{unchecked}"
    return error("untrusted", message, program.origin.locate())


def _in_scene(problem: Diagnostic, made: Generated | None) -> Diagnostic:
    if not made:
        return problem
    at = made.relocate(problem.location)
    message = f"in the network {made.network.path}: {problem.message}"
    return replace(problem, message=message, file=at.file, line=at.line, column=at.column)
