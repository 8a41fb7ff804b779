"""Reads central gravity from the PhysicsScene."""

from msgspec.structs import replace

from luncosim_runtime.scene.central import Central, Harmonics
from luncosim_runtime.scene.field_file import DegreeError, read_field
from luncosim_runtime.scene.mechanics import Mechanics
from luncosim_runtime.scene.mission import is_cut_short
from luncosim_runtime.scene.read.physics import physics_scene
from luncosim_runtime.scene.read.prims import Prim, Reading
from luncosim_runtime.scene.surroundings import GM, MOON, RADII, Anchor, Surroundings

GRAVITY = "lunco:physics:gravity"
_FIELD, _DEGREE, _THIRD_BODIES = f"{GRAVITY}Field", f"{GRAVITY}Degree", "lunco:physics:thirdBodies"
_UNIFORM = ("physics:gravityMagnitude", "physics:gravityDirection")
_MOST_DEGREE = 200


def with_central_gravity(reading: Reading, mechanics: Mechanics, found: Surroundings) -> Mechanics:
    for central in reading.each(physics_scene(reading), lambda scene: _central(scene, mechanics, found)):
        return replace(mechanics, gravity=(0.0, -GM[MOON] / (RADII[MOON] + central.height) ** 2, 0.0), central=central)
    return mechanics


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
    return Central(
        site.latitude,
        site.longitude,
        site.height,
        reading.by_path[found.site].pose().position,
        found.epoch_jd,
        scene.flag(_THIRD_BODIES, True),
        _harmonics(scene),
        scene.origin(GRAVITY),
    )


def _harmonics(scene: Prim) -> Harmonics | None:
    source, degree = scene.value(_FIELD), scene.number(_DEGREE, -1, least=2)
    if source is None and degree < 0:
        return None
    if not (address := getattr(source, "authoredPath", "")):
        name = _DEGREE if source is None else _FIELD
        raise scene.refusal(name, f"needs a field file; write `asset {_FIELD} = @moon.gfc@`", "missing-asset")
    if degree < 0:
        raise scene.refusal(_FIELD, f"needs a degree; write `int {_DEGREE} = 50`")
    if degree > _MOST_DEGREE or degree % 1:
        raise scene.refusal(_DEGREE, f"is {degree:g}; give a whole number from 2 to {_MOST_DEGREE}")
    file = scene.resolve(_FIELD, address, scene.origin(_FIELD))
    try:
        return read_field(file, int(degree))
    except DegreeError as last:
        raise scene.refusal(_DEGREE, f"is {degree:g}, but {file.name} ends at degree {last}; lower it") from None
    except OSError as problem:
        raise scene.refusal(_FIELD, f"cannot be read: {problem.strerror}", "missing-asset") from None
