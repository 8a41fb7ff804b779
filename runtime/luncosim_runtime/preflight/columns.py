"""Finds the numbers of a route's stations that no script can read."""

from collections.abc import Iterator

from msgspec.structs import astuple

from luncosim_core.diagnostics import Diagnostic, error, warning
from luncosim_runtime.policy.usage import calls_any, walk
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.routes import DWELL, is_pace, is_stay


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
    dwells = calls_any(parsed, ("drive_route", "drive_between"))
    for route in traverses:
        keys = {key for it in route.stations for key, value in it.parameters.items() if type(value) is float}
        at = mission.entities[route.path].origin.locate()
        given = {key for it in route.stations for key, value in it.parameters.items() if value and dwells}
        meant = {key for key in given - spelled if key.lower() != DWELL and (is_stay(key) or is_pace(key))}
        for key in sorted(meant):
            fix = "head it as `dwell [h]`" if is_stay(key) else "give each drive_between its speed from the params"
            what = f"no script reads {key!r:.40} of {route.path}, so the drive would take the wrong time"
            yield error("unread-column", f"{what}; {fix}, or remove it", at)
        if unread := sorted(key for key in keys - spelled - meant if not (dwells and key.lower() == DWELL)):
            what = f"no script reads {', '.join(f'{key!r:.40}' for key in unread[:8])} of {route.path}"
            fix = f"read a station's params, or remove that; drive_route and drive_between heed only {DWELL!r}"
            yield warning("unread-column", f"{what}; {fix}", at)
