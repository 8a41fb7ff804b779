"""The ways in which an input varies. A draw is a function of the seed, the input's name and the run's number."""

import hashlib
import math
from statistics import NormalDist

from msgspec import Struct

from luncosim_core.dates import instant_of, iso

_STANDARD = NormalDist()
_ROUNDS = 8


class Uniform(Struct, frozen=True):
    low: float
    high: float
    is_of_dates: bool = False  # between two instants

    def quantile(self, share: float) -> float | str:
        value = self.low * (1 - share) + self.high * share
        return iso(self.low + round(value - self.low)) if self.is_of_dates else value


class Normal(Struct, frozen=True):
    mean: float
    deviation: float
    low: float = -math.inf
    high: float = math.inf

    def quantile(self, share: float) -> float:
        """Truncated, not clipped: no weight gathers at a bound."""
        if not self.deviation:
            return self.mean
        below, above = (_STANDARD.cdf((bound - self.mean) / self.deviation) for bound in (self.low, self.high))
        within = min(max(below + share * (above - below), 1e-300), 1 - 2**-53)
        return min(max(self.mean + self.deviation * _STANDARD.inv_cdf(within), self.low), self.high)


class Grid(Struct, frozen=True):
    values: tuple[float, ...] | tuple[str, ...]
    is_of_dates: bool = False

    @property
    def is_choice(self) -> bool:
        return isinstance(self.values[0], str) and not self.is_of_dates

    def quantile(self, share: float) -> float | str:
        return self.values[int(share * len(self.values))]


Draw = Uniform | Normal | Grid


def magnitude(value: float | str) -> float:
    """Of a number or a date."""
    return instant_of(value) if isinstance(value, str) else value


def tidy(value: float, within: float) -> float:
    """Rounded well inside that, so that the value that is run is short enough to print whole."""
    return round(value, 1 - math.floor(math.log10(within))) + 0.0 if within else value


def bits(*key: object) -> int:
    """64 of them, the same on every machine and with every library's version."""
    return int.from_bytes(hashlib.blake2b("\0".join(map(str, key)).encode(), digest_size=8).digest())


def share_of(*key: object) -> float:
    """Uniform between 0 and 1, and never either."""
    return ((bits(*key) >> 12) + 0.5) / 2**52


def shuffled(index: int, count: int, *key: object) -> int:
    """Where a shuffle of range(count) puts one index. A Feistel network needs no table of the others."""
    half = max(2, ((count - 1).bit_length() + 1) // 2)
    mask = (1 << half) - 1
    while True:
        left, right = index >> half, index & mask
        for turn in range(_ROUNDS):
            left, right = right, left ^ (bits(*key, turn, right) & mask)
        index = left << half | right
        if index < count:
            return index
