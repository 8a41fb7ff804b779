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
from luncosim_runtime.scene.paths import is_within
from luncosim_runtime.scene.surroundings import Radio
from luncosim_runtime.terrain.globe import Array
from luncosim_runtime.windows.spans import Pair, positive_spans
from luncosim_runtime.windows.viewpoints import FROM_A_RECORD, Outlook, Rate, Viewpoint, Walker, is_on_earth

_COARSENESS = 32
# A station crosses the Moon's sky at half this rate by the Earth's spin, and at a sixth by libration.
_EARTH_SWING = MOON_TURN
_NEAR_SHAPES = math.radians(0.5)  # a shape gives no margin


def link_spans(outlook: Outlook, view: Viewpoint, like: str, left_out: list[str]) -> dict[str, list[Pair]]:
    """By class. Each radio that could link, and is not followed, is added to `left_out`."""
    mission, spans = outlook.mission, defaultdict[str, list[Pair]](list)
    radios = {radio.path: radio for radio in mission.surroundings.radios}
    if like and like not in radios:
        raise CommandError(f"{like} is no radio; {advice(like, radios, 'name a prim with lunco:linkNode')}")
    if like and not outlook.spot(like).on_moon:
        raise CommandError(f"{like} is not on the Moon; name the radio that is carried, and its peers are listed")
    own = radios.get(like or ("" if isinstance(view.spot, Walker) else view.spot.path))
    if not (own or isinstance(view.spot, Walker)):
        inside = (path for path in radios if is_within(path, view.spot.path))
        left_out += (f"the radio {path} is left out; name it for its links" for path in inside)
        return {}
    shapes = [static(ground(mission)), static(mission.surroundings.occluders, enclosing=True)]
    for peer in radios.values():
        if peer is own or (own and not (talks(own, peer) and talks(peer, own))):
            continue
        if not peer.role:
            left_out.append(f"links to {peer.path} are left out, since it has no class; give it a lunco:link:class")
            continue
        if mission.entities[peer.path].body:
            what = f"link:{peer.role} leaves out {peer.path}, since only a run knows where its body goes"
            left_out.append(f"{what}; {FROM_A_RECORD}")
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
