"""What a port is made of. It stands apart from the wires, so that judging need not import CasADi."""

from collections.abc import Iterable, Mapping

from msgspec import Struct


class Sum(Struct, frozen=True):
    """A port as an offset plus weighted ports that no wire writes."""

    weights: Mapping[int, float]
    offset: float = 0.0


def weighted(offset: float, parts: Iterable[tuple[float, Sum]]) -> Sum:
    weights: dict[int, float] = {}
    for gain, part in parts:
        offset += gain * part.offset
        weights |= {it: weights.get(it, 0.0) + gain * by for it, by in part.weights.items()}
    return Sum(weights, offset)
