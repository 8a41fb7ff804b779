"""Reads a prim that follows an ephemeris file."""

import numpy as np

from luncosim_core import dates
from luncosim_runtime.oem.message import read_message
from luncosim_runtime.oem.segment import Segment
from luncosim_runtime.oem.syntax import refusal
from luncosim_runtime.scene.moon_motion import moon_motion
from luncosim_runtime.scene.read.epochs import EPOCH
from luncosim_runtime.scene.read.prims import Prim
from luncosim_runtime.scene.surroundings import MOON, Surroundings, Trajectory

SOURCE = "lunco:orbit:source"
_WITH_THE_MOON = 70e6  # in metres


def read_trajectory(prim: Prim) -> Trajectory:
    for name in (f"lunco:orbit:{it}" for it in prim.names_in("lunco:orbit:") if it != "source"):
        if prim.opinion(name) and prim.origin(name).weakness <= prim.origin(SOURCE).weakness:
            raise prim.refusal(name, f"has no effect, since {SOURCE} gives the whole orbit; keep one")
        prim.ask(name)  # the file takes the place of a weaker layer's ellipse
    file = prim.file(SOURCE, "relay.oem")
    return Trajectory(file, read_message(file).segments[0].body, prim.origin(SOURCE))


def check_trajectory(found: Surroundings, prim: Prim) -> None:
    """It must cover time zero. The sky faults when it runs out."""
    if not isinstance(trajectory := found.placements[prim.path], Trajectory):
        return
    message = read_message(trajectory.file)
    first = message.segments[0].start
    if found.epoch_jd is None:
        remedy = f'author `string {EPOCH} = "{dates.iso(first)}"`, or a later one'
        raise prim.refusal(SOURCE, f"goes by dates, but the scene has none; {remedy}", "no-date")
    if not message.stretch_from(start := dates.instant_at(found.epoch_jd)):
        span = f"{dates.shown(first)} to {dates.shown(message.segments[-1].stop)}"
        gap = " with a gap" * (first < start < message.segments[-1].stop)
        problem = f"covers {span}{gap}, but the scene starts at {dates.shown(start)}; change {EPOCH} or the file"
        raise prim.refusal(SOURCE, problem, "outside-ephemeris")
    if all(_is_about_the_earth(it, found.epoch_jd) for it in message.segments):
        problem = "CENTER_NAME is MOON, but the states follow the Moon's own way around the Earth; make it EARTH"
        raise refusal(trajectory.file, message.segments[0].line, problem)


def _is_about_the_earth(segment: Segment, epoch_jd: float) -> bool:
    """Said to be about the Moon, it would stay as far behind the Moon as the Earth is before it."""
    if segment.body != MOON or segment.is_fixed:
        return False
    for time in (segment.start, segment.stop):
        moon = moon_motion(epoch_jd, time - dates.instant_at(epoch_jd))
        if np.linalg.norm(moon.from_icrf @ segment.position(time) + moon.to_earth) > _WITH_THE_MOON:
            return False
    return True
