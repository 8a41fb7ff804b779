"""Reads central gravity from the PhysicsScene, or finds how far its uniform gravity holds."""

import math

import numpy as np
from msgspec.structs import replace

from luncosim_core.diagnostics import error
from luncosim_runtime.scene.central import Central, Harmonics
from luncosim_runtime.scene.field_file import DegreeError, read_field
from luncosim_runtime.scene.flat import FARTHEST, HIGHEST, Flat, too_far
from luncosim_runtime.scene.mechanics import Mechanics, Shape
from luncosim_runtime.scene.mission import is_cut_short
from luncosim_runtime.scene.read.carried import centre_of
from luncosim_runtime.scene.read.physics import MOON_GRAVITY, physics_scene
from luncosim_runtime.scene.read.prims import Prim, Reading
from luncosim_runtime.scene.surroundings import GM, MOON, RADII, Anchor, Surroundings
from luncosim_runtime.scene.vectors import ZERO, scaled, unit
from luncosim_runtime.terrain.globe import SiteFrame

GRAVITY = "lunco:physics:gravity"
_FIELD, _DEGREE, _THIRD_BODIES = f"{GRAVITY}Field", f"{GRAVITY}Degree", "lunco:physics:thirdBodies"
_UNIFORM = ("physics:gravityMagnitude", "physics:gravityDirection")
_MOST_DEGREE = 200
_LUNAR = 0.05  # a gravity within this share of the Moon's is meant as the Moon's
_DEEPEST = -10_000.0  # no ground on the Moon is so low
_SUNK = 1.0  # metres that the centre of a body at rest may be under the ground


def with_gravity(reading: Reading, mechanics: Mechanics, found: Surroundings) -> Mechanics:
    for central in reading.each(physics_scene(reading), lambda scene: _central(scene, mechanics, found)):
        return replace(mechanics, gravity=(0.0, -GM[MOON] / (RADII[MOON] + central.height) ** 2, 0.0), central=central)
    if not any(scene.path in reading.unread for scene in physics_scene(reading)):
        return replace(mechanics, flat=_flat(reading, mechanics, found))
    return mechanics


def _flat(reading: Reading, mechanics: Mechanics, found: Surroundings) -> Flat | None:
    """None for a scene with no gravity, or one that is not on the Moon."""
    free, site = [body for body in mechanics.bodies if not body.kinematic], found.placements.get(found.site)
    size, up = math.hypot(*mechanics.gravity), scaled(unit(mechanics.gravity), -1.0)
    is_lunar = site.body == MOON if site and isinstance(site, Anchor) else abs(size / MOON_GRAVITY[1] + 1) < _LUNAR
    if not (free and size and is_lunar) or is_cut_short(reading.diagnostics):
        return None
    if site:
        flat = Flat(reading.by_path[found.site].pose().position, up, True)
    else:  # it may be drawn far from its origin
        shapes = (collider.shape for collider in mechanics.colliders if not collider.body)
        marks = [point for shape in shapes for point in shape.points[:1] or [shape.pose.position]]
        flat = Flat(min(marks, key=lambda it: math.dist(it, free[0].pose.position), default=ZERO), up, False)
    for body in free:
        height = (away := centre_of(body) - flat.at) @ up
        if math.hypot(*(away - np.multiply(up, height))) > FARTHEST or max(height, -height * flat.is_site) > HIGHEST:
            reading.diagnostics.append(error("too-far", f"{body.path} starts {too_far(flat)}", body.origin.locate()))
            break
    return flat


def _central(scene: Prim, mechanics: Mechanics, found: Surroundings) -> Central | None:
    if scene.choice(GRAVITY, "uniform", ("uniform", "central")) == "uniform":
        for name in (name for name in (_FIELD, _DEGREE, _THIRD_BODIES) if scene.value(name) is not None):
            raise scene.refusal(name, f'has no effect on uniform gravity; add uniform token {GRAVITY} = "central"')
        return None
    for name in filter(scene.opinion, _UNIFORM):
        raise scene.refusal(name, f'gives a uniform gravity, but {GRAVITY} is "central"; keep one')
    if not any(mechanics.gravity):
        raise scene.refusal(GRAVITY, 'is "central", but this prim also switches gravity off; keep one')
    if mechanics.planar:
        message = 'is "central", which is not supported in a planar scene; remove lunco:physics:planar'
        raise scene.refusal(GRAVITY, message, "unsupported")
    site, reading = found.placements.get(found.site), scene.reading
    if not isinstance(site, Anchor) or site.body != MOON or found.epoch_jd is None:
        if is_cut_short(reading.diagnostics):  # the place or the date may be what could not be read
            return None
        needs = "a site on the Moon and a date; author lunco:anchor:lat, lunco:anchor:lon and lunco:time:epoch"
        raise scene.refusal(GRAVITY, f'is "central", which needs {needs} on the default prim')
    at = reading.by_path[found.site].pose().position
    frame = SiteFrame(site.latitude, site.longitude, site.height, at)
    grounds = (_lowest(it.shape, frame) - _SUNK for it in mechanics.colliders if not (it.body or it.zone))
    return Central(
        site.latitude,
        site.longitude,
        site.height,
        at,
        min(_DEEPEST if found.elevation else 0.0, site.height, *grounds),
        found.epoch_jd,
        scene.flag(_THIRD_BODIES, True),
        _harmonics(scene),
        scene.origin(GRAVITY),
    )


def _lowest(shape: Shape, frame: SiteFrame) -> float:
    """Its altitude."""
    if shape.points:
        return float(frame.to_places(shape.points)[2].min())
    depth = 0.0 if shape.kind == "plane" else np.abs(shape.pose.axes @ frame.up(shape.pose.position)) @ shape.half_size
    return float(frame.to_places(shape.pose.position)[2] - depth)


def _harmonics(scene: Prim) -> Harmonics | None:
    source, degree = scene.value(_FIELD), scene.number(_DEGREE, -1, least=2)
    if source is None and degree < 0:
        return None
    if source is None:
        raise scene.refusal(_DEGREE, f"needs a field file; write `asset {_FIELD} = @moon.gfc@`", "missing-asset")
    if degree < 0:
        raise scene.refusal(_FIELD, f"needs a degree; write `int {_DEGREE} = 50`")
    if degree > _MOST_DEGREE or degree % 1:
        raise scene.refusal(_DEGREE, f"is {degree:g}; give a whole number from 2 to {_MOST_DEGREE}")
    file = scene.file(_FIELD, "moon.gfc")
    try:
        return read_field(file, int(degree))
    except DegreeError as last:
        raise scene.refusal(_DEGREE, f"is {degree:g}, but {file.name} ends at degree {last}; lower it") from None
    except OSError as problem:
        raise scene.refusal(_FIELD, f"cannot be read: {problem.strerror}", "missing-asset") from None
