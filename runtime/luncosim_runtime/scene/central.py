"""The round Moon that a scene's bodies feel under central gravity, as plain data."""

from pathlib import Path

from msgspec import Struct

from luncosim_runtime.scene.origin import Origin
from luncosim_runtime.terrain.globe import SiteFrame


class Harmonics(Struct, frozen=True):
    """A gravity field in the Moon's principal axes. The fully normalised coefficients go by degree, then by order."""

    file: Path
    gm: float
    radius: float
    cosines: tuple[tuple[float, ...], ...]
    sines: tuple[tuple[float, ...], ...]


class Central(Struct, frozen=True):
    latitude: float  # of the site
    longitude: float
    height: float
    at: tuple[float, float, float]  # where the site is in the scene
    floor: float  # the altitude below which a body has gone into the Moon
    epoch_jd: float
    third_bodies: bool  # the Earth and the Sun pull too
    harmonics: Harmonics | None
    origin: Origin

    def frame(self) -> SiteFrame:
        return SiteFrame(self.latitude, self.longitude, self.height, self.at)
