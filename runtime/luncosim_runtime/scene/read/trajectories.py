"""Reads a prim that follows an ephemeris file."""

from luncosim_core import dates
from luncosim_runtime.oem.message import read_message
from luncosim_runtime.scene.read.epochs import EPOCH
from luncosim_runtime.scene.read.prims import Prim
from luncosim_runtime.scene.surroundings import Surroundings, Trajectory

SOURCE = "lunco:orbit:source"


def read_trajectory(prim: Prim) -> Trajectory:
    for name in (f"lunco:orbit:{it}" for it in prim.names_in("lunco:orbit:") if it != "source"):
        if prim.opinion(name) and prim.origin(name).weakness <= prim.origin(SOURCE).weakness:
            raise prim.refusal(name, f"has no effect, since {SOURCE} gives the whole orbit; keep one")
        prim.ask(name)  # the file takes the place of a weaker layer's ellipse
    if not (address := getattr(prim.value(SOURCE), "authoredPath", "")):
        raise prim.refusal(SOURCE, f"names no ephemeris; write `asset {SOURCE} = @relay.oem@`", "missing-asset")
    file = prim.resolve(SOURCE, address, prim.origin(SOURCE))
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
