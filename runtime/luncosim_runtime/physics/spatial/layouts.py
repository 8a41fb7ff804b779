"""Which rows of the solver belong to which stops and contacts, and which of them are rigid."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.spatial.model import SEEN_FROM, Model
from luncosim_runtime.scene.mechanics import Collider

_SLOP = 0.0005  # a shape rests this deep, so that its contact lasts
_NEVER = 1e6  # the slop of a zone
_Indices = NDArray[np.intp]


class Layout(Struct, frozen=True):
    """What follows from which geoms touch. Rows count from the first stop's, unless a field says otherwise."""

    pairs: list[tuple[Collider, Collider]]
    normals: _Indices | slice  # the rows that add up to the normal forces, from the first contact's
    pair_of: _Indices  # for each of these
    margins: Values  # likewise: the distance from which it touches
    idle: _Indices  # those of them that are a zone's and are not rigid
    soft: _Indices  # those that are soft
    soft_margins: Values
    # The rest is about the rigid rows alone: the stops, then each contact's normal and two tangents.
    rigid: _Indices | slice  # a slice if that is all of them
    stops: int
    live: _Indices | slice  # the contacts that have such rows
    rigid_pair_of: _Indices
    slop: Values  # for the stops' rows too
    static: Values
    dynamic: Values
    sticks: bool
    restitution: Values | None


def pair_of_geoms(model: Model, one: int, other: int) -> tuple[Collider, Collider]:
    first, second = model.colliders[one], model.colliders[other]
    return (first, second) if first.path < second.path else (second, first)


def lay_out(model: Model, data: Any, first: int, stops: int, rows: int) -> Layout:
    """Of the `rows` from `first` on, of which the leading `stops` are stops."""
    contact, pyramidal = data.contact, model.mechanics.soft_rules.pyramidal
    live = np.flatnonzero(contact.efc_address[: data.ncon if rows > stops else 0] >= 0)
    pairs, of_contact = _pairs(model, contact.geom[live].tolist())
    table = np.array([_properties(*pair) for pair in pairs]).reshape(-1, 6)
    is_soft, margins, senses = table[:, 4] > 0, table[:, 5], table[:, 0] == _NEVER
    is_rigid = ~is_soft & (not pyramidal)
    starts = contact.efc_address[live].astype(np.intp) - first - stops
    of_row = np.repeat(of_contact, np.diff(starts, append=rows - stops))
    normals = np.arange(rows - stops) if pyramidal else starts
    pair_of, kept = of_row[normals], is_rigid[of_contact]
    soft = (is_soft & ~senses)[pair_of]
    rigid_stops = np.flatnonzero(data.efc_margin[first : first + stops] == SEEN_FROM)
    rigid = np.append(rigid_stops, stops + np.flatnonzero(is_rigid[of_row]))
    is_all_rigid = len(rigid) == rows
    depth, static, dynamic, restitution = table[of_contact[kept], :4].T.copy()
    slop = np.zeros(len(rigid))
    slop[len(rigid_stops) :: 3] = depth
    return Layout(
        pairs=pairs,
        normals=slice(None, None, 3) if is_all_rigid else normals,
        pair_of=pair_of,
        margins=margins[pair_of],
        idle=stops + normals[(senses & ~is_rigid)[pair_of]],
        soft=stops + normals[soft],
        soft_margins=margins[pair_of[soft]],
        rigid=slice(None) if is_all_rigid else rigid,
        stops=len(rigid_stops),
        live=slice(None) if kept.sum() == data.ncon else live[kept],
        rigid_pair_of=of_contact[kept],
        slop=slop,
        static=static,
        dynamic=dynamic,
        sticks=bool((static != dynamic).any()),
        restitution=restitution if restitution.any() else None,
    )


def _pairs(model: Model, geoms: list[list[int]]) -> tuple[list[tuple[Collider, Collider]], _Indices]:
    """The pairs of colliders, and which of them each contact is between."""
    numbers: dict[tuple[str, str], int] = {}
    pairs: list[tuple[Collider, Collider]] = []
    of_contact = []
    for one, other in geoms:
        first, second = pair_of_geoms(model, one, other)
        if (first.path, second.path) not in numbers:
            numbers[first.path, second.path] = len(pairs)
            pairs.append((first, second))
        of_contact.append(numbers[first.path, second.path])
    return pairs, np.array(of_contact, np.intp)


def _properties(first: Collider, second: Collider) -> tuple[float, ...]:
    """Slop, the two frictions, restitution, whether it is soft, and its margin."""
    mixed, least = first.material.against(second.material), 1e-5  # MuJoCo's least friction
    slop = _NEVER if first.zone or second.zone else _SLOP
    margins = [each.surface.margin for each in (first, second) if each.surface]
    frictions = max(mixed.static_friction, least), max(mixed.dynamic_friction, least)
    return slop, *frictions, mixed.restitution, len(margins), sum(margins)
