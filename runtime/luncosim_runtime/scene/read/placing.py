"""Stands prims in the scene by their latitude and longitude."""

import math

import numpy as np
from msgspec.structs import replace

from luncosim_runtime.scene.footing import Footing, PlaceError
from luncosim_runtime.scene.read.prims import Array, Prim, Reading, as_vector
from luncosim_runtime.scene.surroundings import MOON, Anchor, Surroundings

_LATITUDE, _HEIGHT, _IN_SCENE = "lunco:anchor:lat", "lunco:anchor:height", "lunco:anchor:inScene"
_CRAFT_M = 100.0  # a translation within a spacecraft's own size changes nothing that is seen from afar


def read_footing(reading: Reading, found: Surroundings) -> Footing | None:
    """None unless the scene stands on the Moon."""
    if not (anchor := found.moon_site):
        return None
    at = reading.each([reading.by_path[found.site]], lambda site: site.transform[0])
    frame = anchor.frame(at[0] if at else (0.0, 0.0, 0.0))
    if found.elevation:
        return Footing(frame, anchor.height, found.ground(), is_flat=False)
    fixed = (prim for prim in reading.prims if not prim.body and found.place_of(prim.path) == found.site)
    is_flat = any(reading.each(fixed, lambda prim: is_solid(prim) and "lunco:triggerZone" not in prim.authored))
    return Footing(frame, anchor.height, None, is_flat)


def place_in_scene(reading: Reading, found: Surroundings, footing: Footing | None) -> Surroundings:
    """Only the site, and what is away from the scene, keep their placements."""
    placements, on_globe = dict(found.placements), set[str]()

    def place(prim: Prim) -> None:
        anchor, above = placements[prim.path], prim.parent
        prim.place(None)
        while above and above.path not in placements:
            above = above.parent
        is_away = (above and above.path != found.site) or found.site.startswith(f"{prim.path}/")
        if footing and isinstance(anchor, Anchor) and anchor.body == MOON and not is_away:
            if _belongs(prim, anchor, footing):
                del placements[prim.path]
                _stand(prim, anchor, footing)
                if not footing.is_flat:
                    on_globe.update(it.path for it in prim.subtree())
            elif prim.value(_HEIGHT) is None and not prim.is_luncosims(_LATITUDE):
                placements[prim.path] = anchor = _grounded(anchor, footing)
        elif prim.flag(_IN_SCENE, False):
            raise prim.refusal(_IN_SCENE, "needs this prim and the site to be on the Moon, and it in no other place")
        if prim.path in placements and not prim.is_luncosims("xformOpOrder"):
            offset = prim.transform[0] - (prim.parent.transform[0] if prim.parent else 0)
            if isinstance(anchor, Anchor):
                placements[prim.path] = replace(anchor, offset=as_vector(offset))
            elif (length := math.hypot(*offset)) > _CRAFT_M:
                message = f"moves the prim by {length:.6g} m, but its place in space alone says where it is"
                raise prim.refusal("xformOpOrder", f"{message}; remove the translation, or put it on a child")

    reading.each([reading.by_path[path] for path in placements if path != found.site], place)
    return replace(found, placements=placements, on_globe=frozenset(on_globe))


def _grounded(anchor: Anchor, footing: Footing) -> Anchor:
    """A far station with no height stands on the same ground as any other place, where that is known."""
    height = float(footing.ground.heights(anchor.latitude, anchor.longitude)) if footing.ground else footing.height
    return anchor if math.isnan(height) else replace(anchor, height=height, level=height)


def is_solid(prim: Prim) -> bool:
    return "PhysicsCollisionAPI" in prim.schemas and prim.flag("physics:collisionEnabled", True)


def _belongs(prim: Prim, anchor: Anchor, footing: Footing) -> bool:
    """A radio or a probe by itself may be a far station, with no ground around it."""
    if prim.value(_IN_SCENE) is not None:
        return prim.flag(_IN_SCENE, False)
    inside = prim.subtree()
    if any(it.body == it.path or is_solid(it) for it in inside):
        return True
    if footing.ground:
        return prim.value(_HEIGHT) is None or not np.isnan(footing.ground.heights(anchor.latitude, anchor.longitude))
    return not prim.body and not prim.is_luncosims(_LATITUDE) and not any(map(_watches_the_sky, inside))


def _watches_the_sky(prim: Prim) -> bool:
    is_radio = prim.flag("lunco:linkNode", False) or prim.flag("lunco:wifiNode", False)
    return is_radio or "LunCoEnvironmentProbeAPI" in prim.schemas


def _stand(prim: Prim, anchor: Anchor, footing: Footing) -> None:
    north, east = math.degrees(anchor.latitude), math.degrees(anchor.longitude)
    try:
        if prim.value(_HEIGHT) is None:
            (position,) = footing.on_ground([north], [east])
        else:
            position = footing.frame.to_scene(anchor.latitude, anchor.longitude, anchor.height)
            _check_height(prim, anchor, footing)
    except PlaceError as problem:
        raise prim.refusal(_LATITUDE, f"gives a place that {problem}", problem.code) from None
    place_at(prim, _LATITUDE, position, footing.axes_at(north, east))


def place_at(prim: Prim, name: str, position: Array, axes: Array) -> None:
    """As that attribute asks."""
    if parent := prim.parent:
        if parent.body:
            raise prim.refusal(name, f"places a prim that {parent.body} carries; put it on that body instead")
        scales = np.linalg.norm(parent.transform[1], axis=1) / prim.reading.metres
        if not np.allclose(scales, 1, atol=1e-4):
            raise prim.refusal(name, f"would drop the scale of {parent.path}; put that scale on this prim")
    prim.place((position, axes))


def _check_height(prim: Prim, anchor: Anchor, footing: Footing) -> None:
    """A height is above the datum, and is easily taken for one above the ground."""
    if not footing.ground:
        return
    ground = float(footing.ground.heights(anchor.latitude, anchor.longitude))
    if anchor.height < ground - 1:
        message = f"is {anchor.height:g} m above the datum, which is {ground - anchor.height:.0f} m under the ground"
        raise prim.refusal(_HEIGHT, f"{message}; remove it, and lift the prim with xformOp:translate", "bad-place")
