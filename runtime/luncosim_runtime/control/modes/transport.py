"""Whether mission time moves, and how fast."""

from luncosim_core.commands import RATES

_FEWEST_TICKS_A_SECOND = 3


class Transport:
    def __init__(self, *, playing: bool = True, default_rate: float = 1.0, chosen_rate: float | None = None) -> None:
        self.playing = playing
        self.chosen_rate = chosen_rate
        self.steps = 0  # ticks still owed to a step command
        self._default_rate = default_rate

    @property
    def rate(self) -> float:
        return self._default_rate if self.chosen_rate is None else self.chosen_rate

    def set(self, playing: bool | None, rate: float | None = None) -> None:
        if playing is not None:
            self.playing, self.steps = playing, 0
        if rate is not None:
            self.chosen_rate = rate

    def pause(self, *, after_steps: int = 0) -> None:
        """Steps that are already owed are still taken."""
        self.playing = False
        self.steps += after_steps

    def count_steps(self, taken: int) -> None:
        self.steps -= taken


def watchable_rate(tick_s: float) -> float:
    """Real time, unless one would wait over a second for each tick."""
    return 1.0 if tick_s <= 1 else next((rate for rate in RATES if rate >= _FEWEST_TICKS_A_SECOND * tick_s), RATES[-1])
