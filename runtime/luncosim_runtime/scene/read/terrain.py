"""Reads the `dem` layers, and stands the site on them."""

import math
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from luncosim_core.diagnostics import FaultError
from luncosim_runtime.scene.origin import Origin
from luncosim_runtime.scene.read.prims import Prim, Reading
from luncosim_runtime.scene.surroundings import MOON, Anchor, DemLayer, Surroundings
from luncosim_runtime.scene.twin import MANIFEST
from luncosim_runtime.terrain.elevation_model import elevation_models
from luncosim_runtime.terrain.globe import MOON_RADIUS, outward
from luncosim_runtime.terrain.ground import ALIKE, NoGroundError, disagreement
from luncosim_runtime.terrain.raster import RasterError
from luncosim_runtime.terrain.raster_files import images_of
from luncosim_runtime.terrain.skyline_loops import HIGHEST

_SOURCE = "lunco:layer:demSource"
_HEIGHT = "lunco:anchor:height"
_PLAIN = "lunco:layer:plainHeightM"
_IN_FOLDER = "materials/textures/heightmap.tif"
_FARTHEST = 500_000.0  # in metres; no ground that is further off shows over a horizon
_MOST_BELOW, _MOST_ABOVE = 0.5, 10.0  # in metres, from the ground to an origin with a height of its own


def with_terrain(reading: Reading, found: Surroundings) -> Surroundings:
    prims = reading.each(reading.prims, lambda prim: prim if is_dem_layer(prim) else None)
    reading.each(reading.prims, _require_dem)
    layers = tuple(reading.each(prims, partial(_dem_layer, reading.by_path.get(found.site))))
    if not layers or len(layers) < len(prims):
        return found
    found = replace(found, elevation=layers)
    reading.each(prims, partial(_require_agreement, layers))
    reading.each(prims, partial(_require_use, found))
    stood = reading.each([reading.by_path[found.site or layers[0].path]], lambda prim: _stand(prim, found))
    return stood[0] if stood else replace(found, elevation=())


def is_dem_layer(prim: Prim) -> bool:
    return (
        "lunco:layer" in prim.authored and prim.text("lunco:layer") == "dem" and prim.flag("lunco:layer:enabled", True)
    )


def _require_dem(prim: Prim) -> None:
    """A layer that is switched off counts, since its author chose to do without it."""
    if "lunco:assetMode" in prim.authored and prim.text("lunco:assetMode") == "layered":
        inside = (it for it in prim.reading.prims if f"{it.path}/".startswith(f"{prim.path}/"))
        if not any("lunco:layer" in it.authored and it.text("lunco:layer") == "dem" for it in inside):
            message = "is 'layered', but no layer gives the ground; add a child with lunco:layer = \"dem\""
            raise prim.refusal("lunco:assetMode", f"{message} and {_SOURCE}", "missing-prim")


def _dem_layer(site: Prim | None, prim: Prim) -> DemLayer:
    source, window = prim.value(_SOURCE), prim.number("lunco:layer:windowM", 0, least=0)
    if not (address := source if isinstance(source, str) else getattr(source, "authoredPath", "")):
        raise prim.refusal(_SOURCE, f"names no elevation model; write `asset {_SOURCE} = @dem.tif@`", "missing-asset")
    _require_unmoved(site, prim)
    origin = prim.origin(_SOURCE)
    if Path(address).suffix:
        file = prim.resolve(_SOURCE, address, origin)
    else:
        root = Origin(str(prim.reading.layers.assets.twin.root / MANIFEST))
        file = prim.resolve(_SOURCE, f"{address.rstrip('/')}/{_IN_FOLDER}", root)
    try:
        names = images_of(file)
        images = [prim.resolve(_SOURCE, name, Origin(str(file))) for name in names]  # before anything reads them
        elevation_models(file)
    except (RasterError, OSError) as problem:
        raise prim.refusal(_SOURCE, f"cannot be used: {problem}") from None
    files = dict.fromkeys([file, *images, *(file.parent / name for name in names)])  # an image may be a link
    return DemLayer(prim.path, file, tuple(files), origin, plain=_plain(prim), window=window)


def _require_agreement(layers: tuple[DemLayer, ...], prim: Prim) -> None:
    file = next(layer.file for layer in layers if layer.path == prim.path)
    fine = elevation_models(file)[0]
    for coarse in (it for layer in layers if layer.file != file for it in elevation_models(layer.file)):
        with suppress(FaultError):  # a damaged part is a fault only where the run needs it
            if coarse.spacing >= fine.spacing and (gap := disagreement(fine, coarse)):
                found = f"lies {gap:.0f} m off {coarse.file.name}, whose pixels are {coarse.spacing:.0f} m"
                raise prim.refusal(_SOURCE, f"{found}; check the scale, unit and datum of each")


def _require_use(found: Surroundings, prim: Prim) -> None:
    """A file that can give no height is most likely not the one, or not where, its author thinks."""
    files = [layer.file for layer in found.elevation]
    file = next(layer.file for layer in found.elevation if layer.path == prim.path)
    models = sorted((it for each in dict.fromkeys(files) for it in elevation_models(each)), key=lambda it: it.spacing)
    own = elevation_models(file)[0]
    north, east = own.places(*np.meshgrid(*(np.linspace(0, size - 1, 33) for size in (own.rows, own.columns))))
    for other in (it for it in models[: models.index(own)] if own.spacing <= ALIKE * it.spacing and it.file != file):
        with suppress(FaultError):
            if not np.isnan(other.sample(*other.pixels(north, east))).any():
                message = f"is never used, since {other.file.name} covers it with pixels as fine; remove one of them"
                raise prim.refusal(_SOURCE, message)
    anchors = [it for it in found.placements.values() if isinstance(it, Anchor) and it.body == MOON]
    is_bound = not any("lunco:physics:gravity" in it.authored for it in prim.reading.prims)
    if anchors and is_bound and own.spacing * ALIKE < models[-1].spacing:
        nearest = max(float((outward(north, east) @ outward(it.latitude, it.longitude)).max()) for it in anchors)
        away = MOON_RADIUS * math.acos(min(nearest, 1.0))
        if away > _FARTHEST + own.spacing * max(own.rows, own.columns) / 32:
            message = (
                f"lies {away / 1000:.0f} km from the scene, so it is never used; check its projection and the site"
            )
            raise prim.refusal(_SOURCE, message)


def _plain(prim: Prim) -> float | None:
    if prim.value(_PLAIN) is None:
        return None
    if abs(height := prim.number(_PLAIN, 0)) > HIGHEST:
        raise prim.refusal(_PLAIN, f"is {height:g}, which no ground on the Moon is; give metres above the datum")
    return height


def _require_unmoved(site: Prim | None, layer: Prim) -> None:
    if layer.body:
        raise layer.refusal("", f"is ground, but {layer.body} carries it; move it out of that body")
    prim: Prim | None = layer
    moves, rows = f"moves {layer.path}, but an elevation model says itself where it lies", 4
    layer.require_still()
    _ = layer.transform
    while prim:
        if prim is site:
            rows = 3  # the site may be shifted, and takes the ground with it
        if not np.allclose(
            np.array(prim.reading.transforms.GetLocalTransformation(prim.usd)[0])[:rows], np.eye(4)[:rows]
        ):
            raise prim.refusal("xformOpOrder", f"{moves}; remove the transform")
        for name in ("lunco:anchor:lat", "lunco:anchor:lon"):
            if site and rows == 4 and prim.value(name) not in (None, site.value(name)):
                raise prim.refusal(name, f"{moves}; remove it")
        prim = prim.parent


def _stand(site: Prim, found: Surroundings) -> Surroundings:
    """With no height of its own, the site's origin lies on the ground."""
    anchor, first = found.moon_site, elevation_models(found.elevation[0].file)[0]
    north, east = map(math.degrees, first.middle)
    middle = f"the middle of {first.file.name} is at latitude {north:.5f}, longitude {east:.5f}"
    if not anchor:
        fix = "author lunco:anchor:lat and lunco:anchor:lon on the default prim"
        raise site.refusal("", f"needs a site on the Moon for its terrain; {fix} ({middle})")
    try:
        height = float(found.ground().known_heights(anchor.latitude, anchor.longitude))
    except NoGroundError as problem:
        if site.value(_HEIGHT) is not None:  # the terrain may lie downrange of the site
            return found
        raise site.refusal("lunco:anchor:lat", f"is not on the terrain: {problem}; {middle}", problem.kind) from None
    except FaultError as problem:
        raise site.refusal("lunco:anchor:lat", f"is not on the terrain: {problem.message}", problem.kind) from None
    if site.value(_HEIGHT) is None:
        return replace(found, placements={**found.placements, found.site: replace(anchor, height=height)})
    if not -_MOST_BELOW <= (gap := anchor.height - height) <= _MOST_ABOVE:
        where = f"{abs(gap):.1f} m {'above' if gap > 0 else 'under'} the ground, which is at {height:.1f} m"
        raise site.refusal(_HEIGHT, f"puts the origin {where}; remove it, and raise a prim by its own translation")
    return found
