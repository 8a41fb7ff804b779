"""The events that scripts and physics raise without an event prim."""

from collections.abc import Iterator, Sequence

from luncosim_runtime import rhai
from luncosim_runtime.physics.engine import Touch
from luncosim_runtime.policy.tasks import TASK_KINDS
from luncosim_runtime.policy.world import World
from luncosim_runtime.scene.mechanics import Collider

TASK_EVENTS = {True: "TASK_COMPLETE", False: "TASK_FAILED"}


def script_events(scripts: Sequence[rhai.Program]) -> Iterator[str]:
    """The names that a script and its modules can raise, as far as their text shows."""
    strings = [text for script in scripts for text in script.strings]
    for script in scripts:
        for call in script.calls:
            if call.name == "emit":
                name = call.literal_args[0] if call.literal_args and not call.method else None
                yield from [name] if isinstance(name, str) else strings
        if any(call.name in TASK_KINDS for call in script.calls):
            yield from TASK_EVENTS.values()


def zone_events(zone: str) -> tuple[str, str]:
    """The events for meeting and for leaving a zone, or a solid if it has no name."""
    return (f"enter:{zone}", f"exit:{zone}") if zone else ("COLLISION_START", "COLLISION_END")


def collision_source(collider: Collider) -> str:
    return collider.body or collider.path


def raise_touch(world: World, touch: Touch) -> None:
    # The source is the zone, or else a body that moves.
    first, second = sorted((touch.first, touch.second), key=lambda collider: (not collider.zone, not collider.body))
    name = zone_events(first.zone)[not touch.began]
    one, other = (world.entities[collision_source(collider)].id for collider in (first, second))
    if first.zone:
        world.bus.raise_event(name, first.path, other)
    else:
        world.bus.raise_event(name, collision_source(first), f"{one}:{other}", "debug")
