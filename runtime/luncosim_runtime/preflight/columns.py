"""Finds the numbers of a route's stations that no script can read."""

from collections.abc import Iterator

from msgspec.structs import astuple

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.policy.usage import calls_any, walk
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.routes import DWELL

_TAKERS = ("route_points", "route_station", "route_stations")


def unread_columns(mission: Mission, scripts: Scripts) -> Iterator[Diagnostic]:
    """A script that takes stations can read each parameter that it spells, or all if it lists a map's keys."""
    if not (traverses := mission.routes.traverses.values()):
        return
    parsed, spelled = [it for each in scripts.parsed.values() for it in each], set[str]()
    if calls_any(parsed, ("route_station", "route_stations")):
        nodes = (node for it in parsed for node in walk(it.body, *it.definitions))
        spelled = {part for node in nodes for part in astuple(node) if isinstance(part, str)} | scripts.strings
        if calls_any(parsed, ("keys", "values", "to_json")):
            return
    # With no drive at all, a dwell is there for `windows`.
    heeds_dwell = calls_any(parsed, ("drive_route", "drive_between")) or not calls_any(parsed, _TAKERS)
    for route in traverses:
        if unread := sorted(key for key in route.figures - spelled if not (heeds_dwell and key.lower() == DWELL)):
            what = f"no script reads {', '.join(f'{key!r:.40}' for key in unread[:8])} of {route.path}"
            why = "drive_route and drive_between heed only `dwell [h]`, so a drive may take the wrong time"
            fix = f"read it from a station's params, or {route.remedy(unread)}"
            yield error("unread-column", f"{what}, and {why}; {fix}", mission.entities[route.path].origin.locate())
