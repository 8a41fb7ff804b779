"""Reads waypoints, routes from behaviour trees, and routes by latitude and longitude."""

from functools import partial
from pathlib import Path

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_core.text import read_source
from luncosim_runtime.scene.behaviours import TreeError
from luncosim_runtime.scene.btxml import read_tree
from luncosim_runtime.scene.footing import Footing
from luncosim_runtime.scene.read.prims import Prim, Reading
from luncosim_runtime.scene.read.programs import read_source_of
from luncosim_runtime.scene.read.traverses import read_traverse
from luncosim_runtime.scene.routes import Route, Routes


def read_routes(reading: Reading, footing: Footing | None) -> Routes:
    by_vessel: dict[str, Route] = {}
    files: set[Path] = set()

    def read_route(prim: Prim) -> None:
        try:
            source = read_source_of(prim)
        except InputError:  # reading the programs reports it
            return
        if not source or not source.is_tree:
            return
        if source.text is None:
            files.add(source.file)
        try:
            tree = read_tree(source.text or read_source(source.file), partial(_find, reading))
        except TreeError as problem:
            first = source.origin.locate().line if source.text else 1
            at = Location(str(source.file), first + problem.line - 1 if first else 0)
            raise InputError(error(problem.code, f"{prim.path}: {problem}", at)) from None
        if not tree.is_empty:
            first_route = by_vessel.setdefault(source.owner, Route(prim.path, source.owner, tree))
            if first_route.path != prim.path:
                raise prim.refusal(
                    "", f"is a second route for {source.owner}, after {first_route.path}; deactivate one"
                )

    reading.each(reading.prims, read_route)
    traverses = {it.path: it for it in reading.each(reading.prims, partial(read_traverse, footing))}
    files.update(it.file for it in traverses.values() if it.file)
    return Routes(dict(reading.each(reading.prims, _waypoint)), by_vessel, frozenset(files), traverses)


def _waypoint(prim: Prim) -> tuple[str, str] | None:
    """A zone, and the marker that it is or lies in."""
    if "lunco:triggerZone" not in prim.authored:
        return None
    marker: Prim | None = prim
    while marker and not marker.flag("lunco:waypoint", False):
        marker = marker.parent
    return (prim.path, marker.path) if marker and prim.text("lunco:triggerZone") else None


def _find(reading: Reading, target: str | int) -> str:
    path = str(target)
    if path not in reading.by_path:
        fix = reading.advise(path[:200], reading.by_path, "name a prim that is on the stage")
        raise TreeError(f"the target {path:.200} does not exist; {fix}", "missing-prim")
    return path
