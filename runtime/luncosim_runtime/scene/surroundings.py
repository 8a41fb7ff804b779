"""The site, the sky, the probes and the radios of a Mission. Angles are in radians, and bodies go by NAIF id."""

import math
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct, field
from numpy.typing import ArrayLike

from luncosim_runtime.scene.mechanics import Shape
from luncosim_runtime.scene.origin import Origin
from luncosim_runtime.terrain.elevation_model import elevation_models
from luncosim_runtime.terrain.globe import MOON_RADIUS, SiteFrame
from luncosim_runtime.terrain.ground import ALIKE, Ground

SUN, MOON, EARTH = 10, 301, 399
RADII = {SUN: 695_700_000.0, MOON: MOON_RADIUS, EARTH: 6_371_008.8}
GM = {SUN: 1.32712440041e20, EARTH: 3.986004418e14, MOON: 4.902800066e12}
# The largest size of each of the Sun light's angles, with room for a rounded pi. More than that means degrees.
MOST_AZIMUTH, MOST_ELEVATION = math.tau + 1e-3, math.pi / 2 + 1e-3


class Anchor(Struct, frozen=True):
    """A point on a body. Its frame has +X east, +Y up and -Z north."""

    body: int
    latitude: float
    longitude: float
    height: float
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)  # its own translation, if it is away from the scene
    level: float = 0.0  # of the ground under it, if it is away from the scene and stands on that

    def frame(self, at: ArrayLike) -> SiteFrame:
        """Of a scene that has this place on the Moon at that point."""
        return SiteFrame(self.latitude, self.longitude, self.height, at)


class Orbit(Struct, frozen=True):
    """Against the body's equator, with the node measured from the equinox."""

    body: int
    semi_major_axis: float
    eccentricity: float
    inclination: float
    node: float
    periapsis: float
    mean_anomaly: float
    epoch_jd: float


class Libration(Struct, frozen=True):
    primary: int
    secondary: int
    point: str


class Trajectory(Struct, frozen=True):
    """An orbit from a CCSDS OEM file."""

    file: Path
    body: int  # the first segment's centre
    origin: Origin


Placement = Anchor | Orbit | Libration | Trajectory


class Light(Struct, frozen=True):
    path: str
    azimuth: float  # from +Z towards +X
    elevation: float
    is_wired: bool = False  # one of its angles


class Radio(Struct, frozen=True):
    path: str
    role: str  # its class
    peers: frozenset[str]  # the classes that it talks to; all, if empty
    reach: float
    least_elevation: float


class Occluder(Struct, frozen=True):
    path: str
    body: str  # empty if static
    shape: Shape


class DemLayer(Struct, frozen=True):
    path: str
    file: Path
    files: tuple[Path, ...]  # with the image that a label points to
    origin: Origin
    plain: float | None = None  # the height of level ground past the edge of all layers, as far as skylines go
    window: float = 0.0  # the side of the square around the site that is used; 0 is all of it


class Surroundings(Struct, frozen=True):
    site: str = ""  # the prim whose anchor places the scene itself
    placements: Mapping[str, Placement] = field(default_factory=dict)  # by prim, the site among them
    epoch_jd: float | None = None
    light: Light | None = None
    is_dark: bool = False  # it has a Sun light, which is switched off
    probes: tuple[str, ...] = ()
    radios: tuple[Radio, ...] = ()
    wifi: tuple[Radio, ...] = ()
    occluders: tuple[Occluder, ...] = ()
    terrain: frozenset[str] = frozenset()  # prims that say they are ground
    elevation: tuple[DemLayer, ...] = ()  # if there are any, the site is on the Moon
    on_globe: frozenset[str] = frozenset()  # prims in the scene that stand on the round Moon, and those in them

    @property
    def moon_site(self) -> Anchor | None:
        """The site's anchor, if the scene stands on the Moon."""
        anchor = self.placements.get(self.site)
        return anchor if isinstance(anchor, Anchor) and anchor.body == MOON else None

    def ground(self, *, is_whole: bool = False) -> Ground:
        """A skyline needs it whole, since a ridge outside a layer's window still casts its shadow."""
        site = self.placements.get(self.site)
        if not isinstance(site, Anchor):
            return Ground(())
        models = [(model, layer.window) for layer in self.elevation for model in elevation_models(layer.file)]
        if is_whole:  # past a finer one's window, bodies stand on the coarser
            coarsest = max((model.spacing for model, _ in models), default=0) / ALIKE
            models = [(model, window * (model.spacing < coarsest)) for model, window in models]
        return Ground(model.around(site.latitude, site.longitude, window) for model, window in models)

    def place_of(self, path: str) -> str:
        """The nearest placed prim at or above this one, or else the site."""
        while path and path not in self.placements:
            path = path.rpartition("/")[0]
        return path or self.site

    def has_horizon(self, path: str) -> bool:
        return not isinstance(self.placements.get(self.place_of(path)), Orbit | Libration | Trajectory)
