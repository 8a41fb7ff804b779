"""Reads the site, the sky, the probes and the radios."""

import math
import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import partial

import numpy as np
from msgspec.structs import replace

from luncosim_core.dates import EXAMPLE, J2000
from luncosim_core.diagnostics import Diagnostic, InputError, Location, advice, error, warning
from luncosim_runtime.scene.footing import Footing
from luncosim_runtime.scene.mechanics import Shape
from luncosim_runtime.scene.mission import is_cut_short
from luncosim_runtime.scene.origin import COMMAND_LINE
from luncosim_runtime.scene.read.epochs import EPOCH, ORBIT_EPOCH, date_of, read_epoch
from luncosim_runtime.scene.read.placing import is_solid, place_in_scene, read_footing
from luncosim_runtime.scene.read.prims import Prim, Reading, as_vector, pose_of
from luncosim_runtime.scene.read.shapes import GEOMETRY_TYPES, read_shape
from luncosim_runtime.scene.read.terrain import with_terrain
from luncosim_runtime.scene.read.trajectories import SOURCE, check_trajectory, read_trajectory
from luncosim_runtime.scene.surroundings import (
    EARTH,
    MOON,
    MOST_AZIMUTH,
    MOST_ELEVATION,
    RADII,
    SUN,
    Anchor,
    Libration,
    Light,
    Occluder,
    Orbit,
    Placement,
    Radio,
    Surroundings,
    Trajectory,
)
from luncosim_runtime.scene.vectors import angle_between
from luncosim_runtime.terrain.globe import outward
from luncosim_runtime.terrain.skyline import FARTHEST

ORBIT_SIZE = "lunco:orbit:semiMajorAxisM"
_FLOAT_DIGITS = 6  # so many survive in a `float`
_DEFAULT_INTENSITY = 50_000.0  # UsdLux's, for a DistantLight
# LunCoSim's classes talk to all others, but for this one.
_DEFAULT_PEERS = {"rover": "earth relay"}


def read_places(reading: Reading) -> tuple[Surroundings, Footing | None]:
    """The site and its terrain. It comes before all that reads a transform, since it moves prims to their places."""
    placements = dict(reading.each(reading.prims, _placement))
    radios = set(reading.each(reading.prims, lambda prim: prim.path if _is_radio(prim) else None))
    found = with_terrain(reading, Surroundings(site=_site(reading, placements, radios), placements=placements))
    _check_bodies(reading, found, radios)
    footing = read_footing(reading, found)
    return place_in_scene(reading, found, footing), footing


def read_surroundings(reading: Reading, places: Surroundings) -> Surroundings:
    prims, placements = reading.prims, places.placements
    radios, wifi = tuple(reading.each(prims, _radio)), tuple(reading.each(prims, _wifi))
    found = replace(
        places,
        epoch_jd=read_epoch(reading),
        probes=tuple(prim.path for prim in prims if "LunCoEnvironmentProbeAPI" in prim.schemas),
        radios=radios,
        wifi=wifi,
        occluders=tuple(reading.each(prims, _occluder)),
        terrain=frozenset(prim.path for prim in prims if "LunCoTerrainAPI" in prim.schemas),
    )
    _check_peers(reading, radios)
    if placements:
        _check_places(reading, found)
        reading.each([reading.by_path[path] for path in placements], partial(check_trajectory, found))
        reading.each([reading.by_path[radio.path] for radio in radios], partial(_check_placed_radio, found))
        reading.diagnostics += _undated_orbits(reading, found)
        reading.diagnostics += _unplaced_relays(reading, found)
    if placements and found.epoch_jd is None and not is_cut_short(reading.diagnostics):
        _check_undated(reading, found)
    light = _sun(reading, is_seen=bool(found.probes or found.site), is_dated=bool(found.site and found.epoch_jd))
    return replace(found, light=light, is_dark=not light and any(prim.type == "DistantLight" for prim in prims))


def _placement(prim: Prim) -> tuple[str, Placement] | None:
    readers: dict[str, Callable[[Prim], Placement]] = {"anchor": _anchor, "orbit": _orbit, "libration": _libration}
    kinds = [kind for kind in readers if prim.names_in(f"lunco:{kind}:")]
    if len(kinds) > 1:
        raise prim.refusal("", f"has both lunco:{kinds[0]} and lunco:{kinds[1]} attributes; keep one kind")
    return (prim.path, readers[kinds[0]](prim)) if kinds and not is_launched(prim) else None


def _anchor(prim: Prim) -> Anchor:
    body = _body(prim, "lunco:anchor:body")
    if abs(north := prim.number("lunco:anchor:lat", 0)) > 90 >= abs(prim.number("lunco:anchor:lon", 360)):
        raise prim.refusal("lunco:anchor:lat", f"is {north:g}, beyond ±90; it may be swapped with the longitude")
    latitude, longitude = _angle(prim, "lunco:anchor:lat", 0, 90), _angle(prim, "lunco:anchor:lon", 0, 360)
    lacking = [name for name in ("lat", "lon") if prim.value(f"lunco:anchor:{name}") is None]
    if lacking == ["lat"] or (lacking == ["lon"] and abs(latitude) < math.pi / 2):
        given = "lunco:anchor:lon" if lacking == ["lat"] else "lunco:anchor:lat"
        raise prim.refusal(given, f"is only half of a place; author lunco:anchor:{lacking[0]} too")
    return Anchor(body, latitude, longitude, _between(prim, "lunco:anchor:height", 0, -1e5, 1e9))


def _orbit(prim: Prim) -> Orbit | Trajectory:
    if prim.value(SOURCE) is not None:
        return read_trajectory(prim)
    for name in get_close_matches("source", prim.names_in("lunco:orbit:"), 1, 0.7):
        if name != "source":
            raise prim.refusal(f"lunco:orbit:{name}", f"is not an attribute of an orbit; did you mean {SOURCE}?")
    orbit = read_elements(prim, "lunco:orbit:raanDeg")
    if (lowest := orbit.semi_major_axis * (1 - orbit.eccentricity)) < RADII[orbit.body]:
        message = f"brings the orbit to {lowest:g} m from the body's centre, which is below ground; measure from there"
        raise prim.refusal(ORBIT_SIZE, message)
    return orbit


def read_elements(prim: Prim, node: str) -> Orbit:
    """`node` names the attribute that places the ascending node."""
    return Orbit(
        _body(prim, "lunco:orbit:body"),
        _between(prim, ORBIT_SIZE, 0, 0, 1e10),
        _between(prim, "lunco:orbit:eccentricity", 0, 0, 0.9999),
        _angle(prim, "lunco:orbit:inclinationDeg", 0, 180),
        _angle(prim, node, 0, 360),
        _angle(prim, "lunco:orbit:argPeriapsisDeg", 0, 360),
        _angle(prim, "lunco:orbit:meanAnomalyDeg", 0, 360),
        date_of(prim, ORBIT_EPOCH) or J2000,
    )


def is_launched(prim: Prim) -> bool:
    """It has an orbit and holds rigid bodies, so the orbit only starts them and physics moves them."""
    return bool(prim.names_in("lunco:orbit:")) and any(it.body == it.path for it in prim.subtree())


def _libration(prim: Prim) -> Libration:
    primary, secondary = (prim.number(f"lunco:libration:{name}", 0) for name in ("primary", "secondary"))
    if (primary, secondary) not in ((EARTH, MOON), (SUN, EARTH)):
        message = f"and its secondary are {primary:g} and {secondary:g}; use {EARTH} and {MOON}, or {SUN} and {EARTH}"
        raise prim.refusal("lunco:libration:primary", message, "unsupported")
    point = prim.choice("lunco:libration:point", "L1", ("L1", "L2", "L3", "L4", "L5"))
    return Libration(int(primary), int(secondary), point)


def _site(reading: Reading, placements: dict[str, Placement], radios: set[str]) -> str:
    anchors = {path: its for path, its in placements.items() if isinstance(its, Anchor)}
    default = f"/{reading.layers.stage.GetMetadata('defaultPrim')}"
    if default in anchors:
        return default
    return next((path for path, anchor in anchors.items() if anchor.body == MOON and path not in radios), "")


def _check_bodies(reading: Reading, found: Surroundings, radios: set[str]) -> None:
    """A far radio may as well be a ground station, so its body has no default."""
    site, name = found.moon_site, "lunco:anchor:body"
    anchors = {path: its for path, its in found.placements.items() if isinstance(its, Anchor) and path != found.site}

    def check(prim: Prim) -> None:
        anchor = anchors[prim.path]
        if not site or prim.value(name) is not None or prim.is_luncosims("lunco:anchor:lat"):
            return
        apart = RADII[MOON] * angle_between(*(outward(it.latitude, it.longitude).tolist() for it in (anchor, site)))
        if apart > FARTHEST:
            where = f"would put a radio on the Moon, {apart / 1000:.0f} km from the site and out of its sight"
            fix = f"add int {name} = {EARTH} for the Earth, or {MOON} for the Moon"
            raise prim.refusal("lunco:anchor:lat", f"{where}; {fix}")

    hosts = dict.fromkeys(map(found.place_of, sorted(radios)))
    reading.each([reading.by_path[path] for path in hosts if path in anchors], check)


def _check_undated(reading: Reading, found: Surroundings) -> None:
    """Radios that all stand on the Moon see one another alike on any date."""
    stands_still = all(isinstance(its, Anchor) and its.body == MOON for its in found.placements.values())
    watchers = [
        reading.by_path[path] for path in (*found.probes, *(it.path for it in found.radios if not stands_still))
    ]
    watchers += [prim for prim in reading.prims if prim.type == "DistantLight" and prim.names_in("outputs:sun_")]
    if not watchers:
        return
    first = reading.by_path[found.site or next(iter(found.placements))]
    message, at = f"{first.path} has a place but the scene has no date", first.origin().locate()
    if all(prim.is_luncosims() for prim in watchers):
        problem = warning("no-date", f"{message}, so the sky is that of 1 January 2000; author {EPOCH}", at)
    else:
        problem = error("no-date", f"{message}, so its sky is unknown; author {EPOCH}, such as {EXAMPLE}", at)
    reading.diagnostics.append(problem)


def _check_places(reading: Reading, found: Surroundings) -> None:
    def stays_in_the_scene(prim: Prim) -> None:
        place = found.place_of(prim.path)
        if place != found.site and (prim.body == prim.path or is_solid(prim)):
            message = f"is a body or a collider in {place}, which is placed away from the scene; switch its physics off"
            raise prim.refusal("", message, "unsupported")

    def is_located(prim: Prim) -> None:
        message = "is a radio in a scene with no site, so its way to the placed radios is unknown"
        raise prim.refusal("", f"{message}; author lunco:anchor:lat and lunco:anchor:lon on the default prim")

    reading.each(reading.prims, stays_in_the_scene)
    lost = [reading.by_path[radio.path] for radio in found.radios if not found.place_of(radio.path)]
    if len(lost) < len(found.radios):
        reading.each(lost, is_located)


def _check_placed_radio(found: Surroundings, prim: Prim) -> None:
    reading, place, mask = prim.reading, found.place_of(prim.path), "lunco:link:minElevationDeg"
    placement, spec = found.placements.get(place), prim.opinion(mask)
    is_own = spec and spec.layer in reading.layers.stage.GetLayerStack() and not prim.is_luncosims(mask)
    if is_own and not found.has_horizon(prim.path) and prim.number(mask, -90) > -90:
        raise prim.refusal(mask, "has no effect in space, where there is no horizon; put it on the radio on the ground")
    if prim.text("lunco:link:class").lower() != "earth" or not isinstance(placement, Anchor) or placement.body != MOON:
        return
    if any(path == prim.path or prim.path.startswith(f"{path}/") for path in reading.unread):
        return
    host, body = reading.by_path[place], f"int lunco:anchor:body = {EARTH}"
    if place == found.site:
        message = f"is 'earth', but the radio stands at the site on the Moon; give it lunco:anchor:lat, lon and {body}"
        raise prim.refusal("lunco:link:class", f"{message}, or another class")
    if host.value("lunco:anchor:body") is None:
        message = f"places an 'earth' radio on the Moon, which is the default body; add {body}"
        raise host.refusal("lunco:anchor:lat", message)


def _undated_orbits(reading: Reading, found: Surroundings) -> Iterator[Diagnostic]:
    name = "lunco:orbit:meanAnomalyDeg"
    ellipses = [reading.by_path[path] for path, its in found.placements.items() if isinstance(its, Orbit)]
    for prim in ellipses if found.epoch_jd not in (None, J2000) else ():
        if prim.opinion(name) and not prim.names_in(ORBIT_EPOCH) and not prim.is_luncosims(name):
            message = f"{prim.path}.{name} is for 1 January 2000, not time zero; author {ORBIT_EPOCH}"
            yield warning("no-date", message, prim.origin(name).locate())


def _unplaced_relays(reading: Reading, found: Surroundings) -> Iterator[Diagnostic]:
    """A relay that was given no place sits at the scene's origin, where it is always in view."""
    for prim in (reading.by_path[radio.path] for radio in found.radios if radio.role == "relay" and found.site):
        is_at_site = found.place_of(prim.path) == found.site and prim.path not in reading.unread
        if is_at_site and not prim.body and not prim.transform[0].any() and not prim.is_luncosims():
            message = f"{prim.path} is a relay at the scene's origin; give it an orbit, an anchor or a translation"
            yield warning("no-place", message, prim.origin().locate())


def _sun(reading: Reading, is_seen: bool, is_dated: bool) -> Light | None:
    """The brightest distant light, if the scene has a use for it."""
    lights = [prim for prim in reading.prims if prim.type == "DistantLight"]
    if not is_seen and not any(light.names_in("inputs:sun_") or light.names_in("outputs:sun_") for light in lights):
        return None
    rated = reading.each(lights, lambda light: (light.number("inputs:intensity", _DEFAULT_INTENSITY), light))
    intensity, brightest = max(rated, key=lambda pair: pair[0], default=(0.0, None))
    return (
        next(iter(reading.each([brightest], partial(_light, is_dated))), None) if brightest and intensity > 0 else None
    )


def _light(is_dated: bool, prim: Prim) -> Light:
    is_wired = False
    prim.require_still()
    if prim.body:
        raise prim.refusal("", f"is the Sun, but {prim.body} carries it; move it out of that body", "unsupported")
    for name, most in (("inputs:sun_azimuth", MOST_AZIMUTH), ("inputs:sun_elevation", MOST_ELEVATION)):
        if abs(angle := prim.number(name, 0)) > most:
            message = f"is {angle:g}, which is beyond ±{most:.2f} rad; for {angle:g}° write {math.radians(angle):.4g}"
            raise prim.refusal(name, message)
        if name in prim.authored and prim.usd.GetAttribute(name).GetConnections():
            is_wired = True
        elif is_dated and prim.value(name) is not None:
            message = "fixes the Sun, which the site and the date also place; remove it, or wire it to overrule them"
            raise prim.refusal(name, message)
    for name in (f"xformOp:{it}" for it in prim.names_in("xformOp:")):
        if prim.origin(name).file == COMMAND_LINE and (is_dated or name.startswith("xformOp:translate")):
            why = "the site and the date place the Sun; set those" if is_dated else "the Sun is far away; turn it"
            at = Location(f"{COMMAND_LINE} {prim.path}.{name}")
            raise InputError(error("bad-option", f"this would change nothing, as {why} instead", at))
    x, y, z = prim.transform[1][2]
    return Light(prim.path, math.atan2(x, z), math.atan2(y, math.hypot(x, z)), is_wired)


def _is_radio(prim: Prim) -> bool:
    return prim.flag("lunco:linkNode", False)


def _radio(prim: Prim) -> Radio | None:
    if not _is_radio(prim):
        return None
    prim.require_still()
    role = prim.text("lunco:link:class")
    peers = frozenset(re.findall(r"[^\s,]+", prim.text("lunco:link:peers", _DEFAULT_PEERS.get(role, ""))))
    reach = prim.number("lunco:link:maxRangeM", 1e12, least=0, may_be_infinite=True)
    return Radio(prim.path, role, peers, reach, _angle(prim, "lunco:link:minElevationDeg", -90, 90))


def _check_peers(reading: Reading, radios: tuple[Radio, ...]) -> None:
    """A part may name a class that not every scene has, and a scene one that it has switched off."""
    classes = {radio.role for radio in radios}
    if not (lacking := {radio.path: radio.peers - classes for radio in radios if radio.peers - classes}):
        return
    layers, name = reading.layers, "lunco:link:peers"
    known = classes | layers.texts_of("lunco:link:class")

    def check(prim: Prim) -> None:
        if not (spec := prim.opinion(name)) or prim.is_luncosims(name):
            return
        for peer in sorted(lacking[prim.path] - known):
            if spec.layer in layers.stage.GetLayerStack() or get_close_matches(peer.lower(), classes, 1, 0.8):
                fix = advice(peer, classes, "give a radio that lunco:link:class, or remove it")
                raise prim.refusal(name, f"names {peer!r}, which is the class of no radio; {fix}")

    reading.each([reading.by_path[path] for path in lacking], check)


def _wifi(prim: Prim) -> Radio | None:
    if not prim.flag("lunco:wifiNode", False):
        return None
    prim.require_still()
    return Radio(prim.path, "", frozenset(), prim.number("lunco:wifi:maxRangeM", 5000, least=0), -math.pi / 2)


def _occluder(prim: Prim) -> Occluder | None:
    if not prim.flag("lunco:occluder", False):
        return None
    if prim.type in GEOMETRY_TYPES and prim.type != "Mesh":
        return Occluder(prim.path, prim.body, read_shape(prim))
    prim.require_still()
    corners = np.array(prim.value("extent") or (), float)
    if corners.shape != (2, 3) or not np.isfinite(corners).all():
        if prim.type == "Mesh":
            return Occluder(prim.path, prim.body, read_shape(prim))
        if (shapes := prim.shapes_below()) and not prim.is_luncosims("lunco:occluder"):
            raise prim.refusal("lunco:occluder", f"does not reach the shapes in a group; put it on {shapes[0].path}")
        corners = np.array([[-0.5] * 3, [0.5] * 3])
    position, axes = prim.transform
    half = np.ptp(corners, axis=0) / 2 * np.linalg.norm(axes, axis=1)
    return Occluder(
        prim.path, prim.body, Shape("box", pose_of(position + corners.mean(axis=0) @ axes, axes), as_vector(half))
    )


def _body(prim: Prim, name: str) -> int:
    body = prim.number(name, MOON)
    if body not in (MOON, EARTH):
        message = f"is {body:g}, which is not supported; use {MOON} for the Moon or {EARTH} for the Earth"
        raise prim.refusal(name, message, "unsupported")
    return int(body)


def _angle(prim: Prim, name: str, default: float, most: float) -> float:
    return math.radians(_between(prim, name, default, -most, most))


def _between(prim: Prim, name: str, default: float, least: float, most: float) -> float:
    value = prim.number(name, default, least)
    if value > most:
        raise prim.refusal(name, f"is {value:g}; give at most {most:g}")
    kind = type_of(prim, name)
    # A `float` moves a place by centimetres. But an orbit's size sets its period, so that error grows with each turn.
    is_rounded = name == ORBIT_SIZE and float(f"{value:.{_FLOAT_DIGITS}g}") != value
    if kind == "half" or (kind == "float" and is_rounded):
        raise prim.refusal(name, f"is a {kind}, which has too few digits for {value!r}; make it a double")
    return value


def type_of(prim: Prim, name: str) -> str:
    return str(spec.typeName) if (spec := prim.opinion(name)) else ""
