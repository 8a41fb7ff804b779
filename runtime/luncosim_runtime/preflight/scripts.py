"""Parses a Mission's scripts and their modules, and works out which events can be raised."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from luncosim_core.diagnostics import Diagnostic, InputError, error
from luncosim_core.text import read_source
from luncosim_runtime import rhai
from luncosim_runtime.policy.events import collision_source, script_events, zone_events
from luncosim_runtime.policy.lint import script_problems
from luncosim_runtime.scene.assets import AssetError, Assets
from luncosim_runtime.scene.mission import Mission, Program


@dataclass(frozen=True)
class Scripts:
    parsed: Mapping[Program, tuple[rhai.Program, ...]]  # each script, then the modules that it names
    files: frozenset[Path]
    strings: frozenset[str]  # a script can only reach a port whose name it spells somewhere
    written: frozenset[str]  # those of them that it may set


def load_scripts(mission: Mission, assets: Assets, found: list[Diagnostic]) -> Scripts:
    by_file: dict[Path, rhai.Program] = {}

    def with_modules(script: rhai.Program, file: Path) -> Iterator[rhai.Program]:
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

    def from_file(file: Path) -> rhai.Program:
        if file not in by_file:
            by_file[file] = rhai.parse(read_source(file), str(file))
        return by_file[file]

    parsed = {}
    for program in mission.programs:
        if program.language != "rhai":
            continue
        try:
            if program.text is None:
                script = from_file(program.file)
            else:
                script = rhai.parse(program.text, str(program.file), program.origin.locate().line or 1)
            parsed[program] = tuple(with_modules(script, program.file))
        except rhai.RhaiError as problem:
            found.append(problem.diagnostic())
        except InputError as problem:
            found += problem.diagnostics
    strings = frozenset(text for scripts in parsed.values() for script in scripts for text in script.strings)
    written = frozenset(name for scripts in parsed.values() for name in _written(scripts))
    for script in dict.fromkeys(scripts[0] for scripts in parsed.values()):
        found += script_problems(script)
    return Scripts(parsed, frozenset(by_file), strings, written)


def _written(scripts: Sequence[rhai.Program]) -> Iterator[str]:
    keys = {
        call.literal_args[-2] if call.name == "set" and isinstance(call.literal_args[-2], str) else None
        for script in scripts
        for call in script.calls
        if call.name == "cmd" or (call.name == "set" and call.arity + call.method == 3)
    }
    computed = (text for script in scripts for text in script.strings) if None in keys else ()
    return chain(filter(None, keys), computed)


def module_file(assets: Assets, address: str, importer: Path) -> Path:
    return assets.resolve(address.removesuffix(".rhai") + ".rhai", importer)


def raisable_events(mission: Mission, scripts: Scripts) -> dict[str, frozenset[str]]:
    """Each event's name, and the prims that it can come from."""
    sources = defaultdict(set)
    for event in mission.events:
        sources[event.name].add(event.source)
    for program, parsed in scripts.parsed.items():
        for name in script_events(parsed):
            sources[name].add(program.owner)
    for collider in mission.mechanics.colliders if mission.mechanics.bodies else ():
        for name in zone_events(collider.zone):
            sources[name].add(collision_source(collider))
    return {name: frozenset(paths) for name, paths in sources.items()}
