"""One port stands for two parts in turn only if what their cases change can reach it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from luncosim_core.diagnostics import Diagnostic
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.verification import Case, Plan

_WORLD, _SCRIPTS = "the world", "the scripts"


def copied_cases(plan: Plan, cases: Sequence[Case], assembly: Assembly) -> Iterator[Diagnostic]:
    copies = dict.fromkeys(copy for case in cases for copy in plan.parts.copies.get(case.location, ()))
    feeds = _feeds(assembly) if copies else {}
    stepped = {prim for stepper in assembly.flow.steppers for prim in stepper.prims}
    for copy in copies:
        reach = upstream(copy.measured, feeds)
        # Gravity, the ground and the sun act on bodies and on the environment's ports, with no wire.
        is_ambient = _WORLD in reach and any(not _touches(prim, stepped) for prim in copy.changed)
        if not (is_ambient or any(_touches(prim, reach) for prim in copy.changed)):
            yield copy.problem


def upstream(prims: Iterable[str], feeds: dict[str, set[str]]) -> set[str]:
    found, waiting = set[str](), list(prims)
    while waiting:
        if (prim := waiting.pop()) not in found:
            found.add(prim)
            waiting += feeds.get(prim, ())
    return found


def _touches(prim: str, others: Iterable[str]) -> bool:
    """A change to a prim bears on those within it too."""
    return any(prim == other or other.startswith(f"{prim}/") for other in others)


def _feeds(assembly: Assembly) -> dict[str, set[str]]:
    """What acts on each prim directly."""
    feeds: dict[str, set[str]] = defaultdict(set)
    for wire in assembly.wire_infos:
        feeds[wire.sink.partition(".")[0]].add(wire.source.partition(".")[0])
    for stepper in assembly.flow.steppers:
        feeds[stepper.path] |= stepper.prims
        for prim in stepper.prims:
            feeds[prim].add(stepper.path)
    for prim, _, _ in assembly.physics_slots:
        feeds[prim].add(_WORLD)
    scripts = assembly.scripts
    feeds[_SCRIPTS] |= {path for program in scripts.parsed for path in (program.path, program.owner)}
    for prim, direction, name in assembly.names:
        if direction == "in" and not {name, f"inputs:{name}"}.isdisjoint(scripts.written):
            feeds[prim].add(_SCRIPTS)
        elif direction == "out" and not {name, f"outputs:{name}"}.isdisjoint(scripts.strings):
            feeds[_SCRIPTS].add(prim)
    return feeds
