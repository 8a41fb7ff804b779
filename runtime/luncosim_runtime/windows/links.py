"""When a viewpoint has a link to each class of radio. The radios decide; a margin says how soon to ask again."""

import math
from collections import defaultdict
from functools import partial

import numpy as np
from msgspec.structs import replace

from luncosim_core.commands import CommandError
from luncosim_core.diagnostics import advice
from luncosim_runtime.environment.obstacles import ground, static
from luncosim_runtime.environment.radios import Radios, talks
from luncosim_runtime.environment.sky import MOON_TURN
from luncosim_runtime.environment.spots import Spot
from luncosim_runtime.scene.surroundings import Radio
from luncosim_runtime.terrain.globe import Array
from luncosim_runtime.windows.spans import Pair, positive_spans
from luncosim_runtime.windows.viewpoints import Outlook, Rate, Viewpoint, Walker, is_on_earth

_COARSENESS = 32
# A station crosses the Moon's sky at half this rate by the Earth's spin, and at a sixth by libration.
_EARTH_SWING = MOON_TURN
_NEAR_SHAPES = math.radians(0.5)  # a shape gives no margin


def link_spans(outlook: Outlook, view: Viewpoint, like: str) -> dict[str, list[Pair]]:
    """By class. Radios on bodies are left out as peers, since only a run knows where they go."""
    mission, spans = outlook.mission, defaultdict[str, list[Pair]](list)
    radios = {radio.path: radio for radio in mission.surroundings.radios}
    if like and like not in radios:
        raise CommandError(f"{like} is no radio; {advice(like, radios, 'name a prim with lunco:linkNode')}")
    if like and not outlook.spot(like).on_moon:
        raise CommandError(f"{like} is not on the Moon; name the radio that is carried, and its peers are listed")
    own = radios.get(like or ("" if isinstance(view.spot, Walker) else view.spot.path))
    if not (own or isinstance(view.spot, Walker)):
        return {}
    shapes = [static(ground(mission)), static(mission.surroundings.occluders, enclosing=True)]
    for peer in radios.values():
        if peer is own or not peer.role or mission.entities[peer.path].body:
            continue
        if own and not (talks(own, peer) and talks(peer, own)):
            continue
        ends = (
            [own, peer]
            if own
            else [Radio("", "", frozenset(), math.inf, -math.pi / 2), replace(peer, peers=frozenset())]
        )
        spots = {ends[0].path: view.spot, peer.path: outlook.spot(peer.path)}
        pair = Radios(ends, spots.__getitem__, outlook.sky, shapes, outlook.landscape, is_round=mission.is_round)
        turn = _turn(outlook, list(spots.values()))
        is_from_earth = view.spot.on_moon and is_on_earth(spots[peer.path])
        rates = view.rate(turn), view.rate(_EARTH_SWING if is_from_earth else turn)
        margin = partial(_margins, outlook, pair, rates, _NEAR_SHAPES if any(shapes) else math.pi)
        spans[peer.role] += positive_spans(margin, view.first_times(outlook.period, turn, _COARSENESS), view.rate(turn))
    return spans


def _margins(outlook: Outlook, pair: Radios, rates: tuple[Rate, Rate], most: float, times: Array) -> Array:
    """The rates are the fastest at either end, and at the viewpoint."""
    gains = rates[0](times - 1) / rates[1](times - 1)  # the moment at which a drive ends is a part of it
    margins = [pair.margin(gain) for gain, _ in zip(gains.tolist(), outlook.at(times), strict=True)]
    return np.clip(margins, -most * gains, most * gains)


def _turn(outlook: Outlook, spots: list[Spot]) -> float:
    return outlook.sky.fastest_turn([spot.place for spot in spots])
