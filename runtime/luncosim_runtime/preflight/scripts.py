"""Parses a Mission's scripts and their modules, and works out which events can be raised."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import get_args, get_type_hints

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, Location, advice, error, warning
from luncosim_core.launch import WireFault
from luncosim_core.spelling import misspelt
from luncosim_core.text import read_source
from luncosim_runtime import rhai
from luncosim_runtime.environment.ports import environment_events
from luncosim_runtime.policy.events import (
    JOINT_BROKEN,
    TASK_EVENTS,
    TIMELINES,
    awaited_events,
    collision_source,
    computes_names,
    script_events,
    zone_events,
)
from luncosim_runtime.policy.foreign import REFUSED_COMMANDS
from luncosim_runtime.policy.lint import COMMANDS, call_problems, script_problems
from luncosim_runtime.policy.listeners import tested_events, tested_name_parts, tested_severities, tested_sources
from luncosim_runtime.policy.modules import module_file
from luncosim_runtime.policy.objectives import MISSION_EVENTS, OBJECTIVE_EVENTS
from luncosim_runtime.policy.piloting import ROUTE_EVENTS, WAYPOINT_EVENT, vessel_at, vessels_of
from luncosim_runtime.policy.steering import CONTROLS
from luncosim_runtime.policy.tasks import DRIVING_TASKS, comes_from
from luncosim_runtime.policy.uncalled import uncalled_places
from luncosim_runtime.policy.usage import argument, calls_any, walk
from luncosim_runtime.preflight.dead import absent_zones, dead_code, misspelt_values, names_as_values, unlike_values
from luncosim_runtime.preflight.futile import futile_code
from luncosim_runtime.preflight.plans.schedule import Plan
from luncosim_runtime.preflight.plans.script import script_of
from luncosim_runtime.scene.assets import AssetError, Assets
from luncosim_runtime.scene.mission import Mission, ProgramPrim
from luncosim_runtime.traverse.ports import BLOCKED, RESUMED

_DRIVING = TIMELINES | {"drive", "brake", "nav_to", "run_plan", "engage_patrol"} | DRIVING_TASKS
_WARNINGS = {
    *(it[False] for it in (TASK_EVENTS, OBJECTIVE_EVENTS, MISSION_EVENTS, ROUTE_EVENTS)),
    BLOCKED,
    JOINT_BROKEN,
}
_OF_FAULTS = {f"wire.{kind}" for kind in (*get_args(get_type_hints(WireFault)["kind"]), "mended")}  # a study adds them


class Scripts(Struct, frozen=True):
    parsed: Mapping[ProgramPrim, tuple[rhai.ParsedScript, ...]]  # each script, then the modules that it names
    files: frozenset[Path]  # of routes too
    strings: frozenset[str]  # a script can only reach a port whose name it spells somewhere
    written: frozenset[str]  # those of them that it may set
    unraisable: tuple[tuple[str, Location], ...] = ()  # events that they listen for, and only an operator can raise
    plans: Sequence[Plan] = ()  # that some of them were made of


def load_scripts(mission: Mission, assets: Assets, plans: Sequence[Plan], found: list[Diagnostic]) -> Scripts:
    by_file: dict[Path, rhai.ParsedScript] = {}

    def with_modules(script: rhai.ParsedScript, file: Path) -> Iterator[rhai.ParsedScript]:
        pending, seen = [(script, file)], {file}
        while pending:
            script, file = pending.pop()
            yield script
            for address, at in script.imports:
                try:
                    module = module_file(assets, address, file)
                except AssetError as problem:
                    found.append(error("missing-asset", str(problem), at))
                    continue
                if module not in seen:
                    seen.add(module)
                    pending.append((from_file(module), module))

    def from_file(file: Path) -> rhai.ParsedScript:
        if file not in by_file:
            by_file[file] = rhai.parse_file(read_source(file), str(file))
        return by_file[file]

    parsed = {}
    texts = {plan.program: script_of(plan) for plan in plans}
    for program in (it for it in mission.scripts if not it.is_plan or it in texts):
        try:
            if program.is_plan:
                script = by_file[program.file] = rhai.parse_file(texts[program], str(program.file))
            elif program.text is None:
                script = from_file(program.file)
            else:
                script = rhai.parse_file(program.text, str(program.file), program.origin.locate().line or 1)
            parsed[program] = tuple(with_modules(script, program.file))
        except rhai.RhaiError as problem:
            found.append(problem.diagnostic())
        except InputError as problem:
            found += problem.diagnostics
    written = frozenset(name for scripts in set(parsed.values()) for name in _written(scripts))
    every = dict.fromkeys(script for scripts in parsed.values() for script in scripts)
    mains = {scripts[0] for scripts in parsed.values()}
    for script in every:
        found += script_problems(script) if script in mains else call_problems(script)
    checks = (chain(futile_code(scripts), dead_code(scripts, mains)) for scripts in dict.fromkeys(parsed.values()))
    found += dict.fromkeys(chain.from_iterable(checks))
    strings = written.union(*(script.strings for script in every))
    loaded = Scripts(parsed, mission.routes.files.union(by_file), strings, written, plans=plans)
    if not mission.unread and len(parsed) == len(mission.scripts):
        raisable = raisable_events(mission, loaded)
        hopeless = list(_hopeless_waits(every, loaded, raisable))
        if hopeless and (dead := _uncalled_by_all(parsed.values())):  # there, what is not called may answer a wait
            spare = _hopeless_waits(every, loaded, raisable_events(mission, loaded, uncalled_too=True))
            hopeless = [it for it in hopeless if it[1].location not in dead]
            hopeless += (it for it in spare if it[1].location in dead)
        hopeless += _unheard_severities(mains, mission, raisable)
        found += absent_zones(mains, raisable)  # a module may serve other scenes too
        found += names_as_values(every, raisable)
        found += misspelt_values(dict.fromkeys(parsed.values()))
        found += unlike_values(dict.fromkeys(parsed.values()), {event.name for event in mission.events})
        sheets = {str(plan.program.file) for plan in plans}  # a plan does not wait for an operator
        found += (replace(it, severity="error") if it.file in sheets else it for _, it in hopeless)
        found += _misspelt_parameters(every, loaded, mission)
        return replace(loaded, unraisable=tuple((name, problem.location) for name, problem in hopeless))
    return loaded


def _uncalled_by_all(parsed: Iterable[tuple[rhai.ParsedScript, ...]]) -> set[Location]:
    dead, live = set[Location](), set[Location]()
    for scripts in set(parsed):
        dead |= (own := uncalled_places(scripts))
        live |= {it.at for script in scripts for it in walk(*script.definitions)} - own
    return dead - live


def _hopeless_waits(
    every: Collection[rhai.ParsedScript], loaded: Scripts, raisable: Mapping[str, frozenset[str]]
) -> Iterator[tuple[str, Diagnostic]]:
    """Only a warning, as an operator may raise any event, unless the name is a slip for another."""
    awaited = [(*wait, "waits for ever") for script in every for wait in awaited_events(script)]
    awaited += [(name, None, at, "never matches") for script in every for name, at in tested_events(script)]
    awaited += [(*it, "never matches") for script in every for it in tested_sources(script) if it[0] in raisable]
    known = (*raisable, *_OF_FAULTS)
    for call in (call for script in every for call in script.calls if call.name == "subscribe_prefix"):
        if isinstance(start := argument(call, 0), str) and not any(name.startswith(start) for name in known):
            awaited.append((start, None, call.location, "never matches"))
    parts = (it for script in every for it in tested_name_parts(script))
    awaited += [(part, None, at, "never matches") for part, at in parts if not any(part in name for name in known)]
    # A script that builds its events' names may build one from any string but those that it waits for.
    builders = [scripts for scripts in set(loaded.parsed.values()) if computes_names(scripts)]
    texts = {text for scripts in builders for script in scripts for text in script.strings if text}
    if any(calls_any(scripts, {"name"}) for scripts in builders):
        texts.add("/")  # a prim's path
    stems = tuple(texts - {name for name, *_ in awaited})
    for name, source, at, result in awaited:
        if name not in raisable:
            if name.startswith(stems) or name.endswith(stems) or name in _OF_FAULTS:
                continue
            message = f"nothing can raise {name}, so this {result}"
            if meant := misspelt(name, raisable):
                yield name, error("unraisable-event", f"{message}; did you mean {meant}?", at)
            else:
                fix = advice(name, raisable, "emit it, or add an event prim")
                yield name, warning("unraisable-event", f"{message}; {fix}", at)
        elif isinstance(source, str) and not any(comes_from(name, prim, source) for prim in raisable[name]):
            fix = f"it comes from {', '.join(sorted(filter(None, raisable[name]))[:5])}"
            message = f"{source} cannot raise {name}, so this {result}; {fix}"
            yield f"{name} from {source}", warning("unraisable-event", message, at)


def _unheard_severities(
    scripts: Iterable[rhai.ParsedScript], mission: Mission, raisable: Collection[str]
) -> Iterator[tuple[str, Diagnostic]]:
    """A script that tests for several severities needs one of them. An alarm is no event."""
    warns = any(name in _WARNINGS or name.startswith("asked:") for name in raisable)
    known = {"Debug", "Info", *["Warning"] * warns, *(it.severity.capitalize() for it in mission.events)}
    for script in scripts:
        tested = [(severity, at) for severity, at in tested_severities(script) if isinstance(severity, str)]
        if tested and known.isdisjoint(severity for severity, _ in tested):
            what, at = f"an event of severity {tested[0][0]}", tested[0][1]
            fix = f"the scene's are {', '.join(sorted(known))}, and an alarm raises none, so add an event prim"
            yield what, warning("unraisable-event", f"nothing can raise {what}, so this never matches; {fix}", at)


def _misspelt_parameters(every: Iterable[rhai.ParsedScript], loaded: Scripts, mission: Mission) -> Iterator[Diagnostic]:
    asked = [(argument(call, 1), call.location) for script in every for call in script.calls if call.name == "param"]
    authored = {name for entity in mission.entities.values() for name in entity.parameters}
    unnamed = authored - loaded.strings
    for name, at in asked:
        if isinstance(name, str) and name not in authored and (meant := misspelt(name, unnamed)):
            message = f"no prim has lunco:param:{name}, and no script reads lunco:param:{meant}; did you mean {meant}?"
            yield error("unknown-parameter", message, at)


def _written(scripts: Sequence[rhai.ParsedScript]) -> Iterator[str]:
    keys = {
        call.literal_args[-2] if call.name == "set" and isinstance(call.literal_args[-2], str) else None
        for script in scripts
        for call in script.calls
        if call.name in ("cmd", *TIMELINES) or (call.name == "set" and call.arity + call.method == 3)
    }
    computed = (text for script in scripts for text in script.strings) if None in keys else ()
    drives = calls_any(scripts, _DRIVING) or any("EngageAutopilot" in script.strings for script in scripts)
    return chain(filter(None, keys), computed, CONTROLS if drives else ())


def raisable_events(mission: Mission, scripts: Scripts, *, uncalled_too: bool = False) -> dict[str, frozenset[str]]:
    """Each event's name, and the prims that it can come from."""
    sources = defaultdict(set)
    for event in mission.events:
        sources[event.name].add(event.source)
    events = {parsed: set(script_events(parsed, uncalled_too=uncalled_too)) for parsed in set(scripts.parsed.values())}
    for program, parsed in scripts.parsed.items():
        for name in events[parsed]:
            sources[name].add(program.owner)
    senders = {"", *(program.path for program in scripts.parsed)}  # an operator has no prim
    for name in _command_events({script for parsed in events for script in parsed}):
        sources[name] |= senders
    for collider in mission.mechanics.colliders if mission.mechanics.carriers else ():
        for name in zone_events(collider.zone):
            sources[name].add(collision_source(collider))
    for joint in (it for it in mission.mechanics.joints if min(it.strength) < math.inf):
        sources[JOINT_BROKEN].add(joint.path)
    for name, source in chain(environment_events(mission), _piloting_events(mission)):
        sources[name].add(source)
    return {name: frozenset(paths) for name, paths in sources.items()}


def _piloting_events(mission: Mission) -> Iterator[tuple[str, str]]:
    """An operator may send any vessel a route."""
    vessels = vessels_of(mission)
    yield from ((name, vessel) for name in ROUTE_EVENTS.values() for vessel in vessels)
    if mission.routes.waypoints:
        yield from ((WAYPOINT_EVENT, vessel_at(vessels, path)) for path in mission.mechanics.carriers)
    yield from ((name, it.path) for it in mission.mechanics.followers for name in (BLOCKED, RESUMED))


def _command_events(scripts: Iterable[rhai.ParsedScript]) -> Iterator[str]:
    """Anyone may send a command that changes the run, or a name that is no command."""
    names = {name for name, kind in COMMANDS.items() if kind.changes_simulation}
    for script in scripts:
        sent = (argument(call, 0) for call in script.calls if call.name in ("cmd", "query", "cmd_data"))
        spelled = (text.removeprefix("cmd:") for text in script.strings if text.startswith("cmd:"))
        names |= {name for name in chain(sent, spelled) if isinstance(name, str) and name not in COMMANDS}
    return (f"cmd:{name}" for name in names.difference(REFUSED_COMMANDS))
