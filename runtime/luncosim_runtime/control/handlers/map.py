"""The handlers behind the map's terrain, tracks and bearings, for a run or for an open record."""

import math
from collections.abc import Sequence
from functools import partial

from luncosim_core import commands
from luncosim_core.commands import CommandError
from luncosim_core.commands.map import Bearings, Relief, Track
from luncosim_core.commands.mission import Figure, Scenery
from luncosim_core.diagnostics import advice
from luncosim_core.map_window import MapWindow
from luncosim_core.readings import Frame
from luncosim_runtime.control.readers.bearings import bearings_at, sun_in_scene
from luncosim_runtime.control.readers.moments import tick_at
from luncosim_runtime.control.readers.tracks import track_in
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import from_outside, handles
from luncosim_runtime.environment.ports import LIGHT_PORTS
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.scene.mechanics import Vector
from luncosim_runtime.scene.vectors import pointing, rotated

_TURN = ("quat_w", "quat_x", "quat_y", "quat_z")


@handles
def _relief_checksum(session: Session, command: commands.ReliefChecksum) -> int | None:
    relief = _relief(session, command.window, command.at)
    return relief.checksum if relief else None


@handles
def _read_relief(session: Session, command: commands.ReadRelief) -> Relief | None:
    held = session.mode.reliefs().held(command.window, command.checksum)
    return held or _relief(session, command.window, command.at)


@handles
def _read_track(session: Session, command: commands.ReadTrack) -> Track | None:
    scenery = session.mode.scenery()
    slots = [_slots(session, _figure(scenery, body).path, axes("position")) for body in command.bodies]
    tick = session.status().tick if command.at is None else tick_at(command.at, session.mode.description().tick_s)
    return session.mode.read_series(command, partial(track_in, command.window, slots, tick))


@handles
def _read_bearings(session: Session, command: commands.ReadBearings) -> Bearings:
    scenery = session.mode.scenery()
    figure = _figure(scenery, command.body)
    x, y, z, *turn = _values(session, figure.path, (*axes("position"), *_TURN), command.at)
    if not all(map(math.isfinite, (x, y, z, *turn))):
        return Bearings()
    forward = rotated(turn, figure.forward) if figure.forward else None
    return bearings_at(scenery.site, (x, y, z), forward, _sun(session, scenery, command.at))


def _relief(session: Session, window: MapWindow, at: float | None) -> Relief | None:
    return session.mode.reliefs().poll(window, partial(_sun, session, session.mode.scenery(), at))


def _sun(session: Session, scenery: Scenery, at: float | None) -> Vector | None:
    """As probes have it: the light's direction if there is a light, and else the sky's."""
    if scenery.light:
        return pointing(*_values(session, scenery.light, LIGHT_PORTS, at))
    return sun_in_scene(scenery.site, session.status().time if at is None else at) if scenery.site else None


def _figure(scenery: Scenery, path: str) -> Figure:
    figures = {figure.path: figure for figure in scenery.bodies}
    if path not in figures:
        raise CommandError(f"the map has no body {path}; {advice(path, figures, 'take its path from ReadScenery')}")
    return figures[path]


def _slots(session: Session, path: str, names: Sequence[str]) -> list[int]:
    wanted = [f"{path}.{name}" for name in names]
    found = {port.name: slot for slot, port in enumerate(session.mode.ports()) if port.name in wanted}
    if lacking := [name for name in wanted if name not in found]:
        raise CommandError(f"there is no port {lacking[0]}", CommandError.WRONG_STATE)
    return [found[name] for name in wanted]


def _values(session: Session, path: str, names: Sequence[str], at: float | None) -> list[float]:
    slots = _slots(session, path, names)
    frame: Frame = from_outside(session, "Watch", {"slots": slots, "at": at}, session.sender)
    return [frame.ports[slot].value if slot in frame.ports else math.nan for slot in slots]
