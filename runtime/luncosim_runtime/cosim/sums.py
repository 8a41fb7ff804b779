"""What a port is made of. It stands apart from the wires, so that judging need not import CasADi."""

from collections.abc import Mapping

from msgspec import Struct


class Sum(Struct, frozen=True):
    """A port as an offset plus weighted ports that no wire writes."""

    weights: Mapping[int, float]
    offset: float = 0.0
