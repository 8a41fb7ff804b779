"""The events that a scene could give a script, each as it would really come."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from luncosim_core.readings import Event
from luncosim_runtime import rhai
from luncosim_runtime.policy.events import JOINT_BROKEN, collision_source, emitted_values, is_touch, zone_events
from luncosim_runtime.policy.listeners import tested_events
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.run.setup import Setup


def possible_events(
    setup: Setup, script: PolicyScript, parsed: Sequence[rhai.ParsedScript], came: Sequence[Event], channel: str
) -> Iterator[list[Event]]:
    """A list for each name, those that the script spells first. Not those that only it raises."""
    assembly, spelt = setup.assembly, {it for each in parsed for it in each.strings}
    others = [each for program, each in assembly.scripts.parsed.items() if program.path != script.path]
    for name in sorted(
        {*assembly.raisable, *(it.name for it in came)} - {channel}, key=lambda it: (it not in spelt, it)
    ):
        found = list({(it.source, it.severity): it for it in came if it.name == name}.values())
        for source in sorted(assembly.raisable.get(name, ())):
            if setup.facts.why_silent(name, source):
                continue
            blank = Event(tick=0, time=0.0, name=name, source=source, value=True, severity="warning")
            declared = [it for it in assembly.mission.events if (it.name, it.source) == (name, source)]
            emitted = [it for each in others for it in emitted_values(each, name)]
            if is_touch(name):
                found += (replace(blank, value=it, severity="debug") for it in _touched(setup, name, source))
            elif declared:
                found += (replace(blank, severity=it.severity) for it in declared)
            elif emitted:
                found += (
                    replace(blank, value=1e9 if it is rhai.NOT_LITERAL else it, severity="info") for it in emitted
                )
            elif not list(emitted_values(parsed, name)):
                found.append(replace(blank, value=source if name == JOINT_BROKEN else True))
        if found:
            yield found


def _touched(setup: Setup, name: str, source: str) -> list[int | str]:
    """The values of a collision's or a zone's event."""
    mission = setup.assembly.mission
    if name not in zone_events(""):
        return [mission.entities[it].id for it in sorted(mission.mechanics.carriers)]
    pairs = {tuple(map(collision_source, it)) for it in setup.facts.graph.touching.pairs(source) if it[0].body}
    return [f"{mission.entities[one].id}:{mission.entities[other].id}" for one, other in sorted(pairs)]


def silent_events(setup: Setup, parsed: Sequence[rhai.ParsedScript]) -> Iterator[str]:
    """Why each that it listens for could not come, in the words that a measure gets."""
    for name in dict.fromkeys(name for script in parsed for name, _ in tested_events(script)):
        if why := setup.facts.why_silent(name, ""):
            yield f"{name} could not come: {why}"
