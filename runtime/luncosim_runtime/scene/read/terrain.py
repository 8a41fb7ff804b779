"""Reads the `dem` layers, and stands the site on them."""

from msgspec.structs import replace

from luncosim_runtime.scene.read.prims import Prim, Reading
from luncosim_runtime.scene.surroundings import MOON, Anchor, DemLayer, Surroundings
from luncosim_runtime.terrain.elevation_model import RasterError, elevation_model
from luncosim_runtime.terrain.ground import NoGroundError
from luncosim_runtime.terrain.skyline_loops import HIGHEST

_SOURCE = "lunco:layer:demSource"
_PLAIN = "lunco:layer:plainHeightM"
_HEIGHT = "lunco:anchor:height"


def with_terrain(reading: Reading, found: Surroundings) -> Surroundings:
    layers = tuple(reading.each(reading.prims, _dem_layer))
    if not layers:
        return found
    found = replace(found, elevation=layers)
    stood = reading.each([reading.by_path[found.site or layers[0].path]], lambda prim: _stand(prim, found))
    return stood[0] if stood else replace(found, elevation=())


def is_dem_layer(prim: Prim) -> bool:
    is_dem = "lunco:layer" in prim.authored and prim.text("lunco:layer") == "dem"
    return is_dem and prim.flag("lunco:layer:enabled", True)


def _dem_layer(prim: Prim) -> DemLayer | None:
    if not is_dem_layer(prim):
        return None
    if not (address := getattr(prim.value(_SOURCE), "authoredPath", "")):
        raise prim.refusal(_SOURCE, f"names no elevation model; write `asset {_SOURCE} = @dem.tif@`", "missing-asset")
    file = prim.resolve(_SOURCE, address, prim.origin(_SOURCE))
    try:
        return DemLayer(prim.path, file, elevation_model(file).files, prim.origin(_SOURCE), _plain(prim))
    except RasterError as problem:
        raise prim.refusal(_SOURCE, f"cannot be used: {problem}") from None


def _plain(prim: Prim) -> float | None:
    if prim.value(_PLAIN) is None:
        return None
    if abs(height := prim.number(_PLAIN, 0)) > HIGHEST:
        raise prim.refusal(_PLAIN, f"is {height:g}, which no ground on the Moon is; give metres above the datum")
    return height


def _stand(site: Prim, found: Surroundings) -> Surroundings:
    """With no height of its own, the site's origin lies on the ground."""
    anchor = found.placements.get(found.site)
    if not isinstance(anchor, Anchor) or anchor.body != MOON:
        raise site.refusal("", "needs a site on the Moon; author lunco:anchor:lat and lunco:anchor:lon")
    if site.value(_HEIGHT) is not None:
        return found
    try:
        height = float(found.ground().known_heights(anchor.latitude, anchor.longitude))
    except NoGroundError as problem:
        raise site.refusal("lunco:anchor:lat", f"cannot stand on the ground: {problem}", problem.kind) from None
    return replace(found, placements={**found.placements, found.site: replace(anchor, height=height)})
