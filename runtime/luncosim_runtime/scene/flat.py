"""The region in which uniform gravity stands for the Moon's, to within 1% in size and in direction."""

from msgspec import Struct

from luncosim_runtime.terrain.globe import MOON_RADIUS

FARTHEST, HIGHEST = 0.01 * MOON_RADIUS, 0.005 * MOON_RADIUS  # across, and up or down


class Flat(Struct, frozen=True):
    at: tuple[float, float, float]
    up: tuple[float, float, float]
    is_site: bool  # or else the scene does not say where the surface is, so no depth is too great


def too_far(flat: Flat) -> str:
    start, height = ("the site", "above or below") if flat.is_site else ("the scene's ground", "above")
    site = "" if flat.is_site else ", and give the scene a site and a date"
    return (
        f"over {HIGHEST / 1000:.1f} km {height} {start} or {FARTHEST / 1000:.1f} km to its side, where uniform gravity "
        f'is wrong by 1%; write lunco:physics:gravity = "central" on the PhysicsScene in place of its magnitude{site}'
    )
