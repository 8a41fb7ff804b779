"""What a search asks of a study's runner: runs whose inputs depend on the results before them."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from luncosim_core.studies import Trial, TrialResult


class Prober(Protocol):
    def run(self, inputs: Sequence[Mapping[str, float | str]]) -> list[int]:
        """The runs' numbers, once all have a result."""

    def run_finer(self, number: int) -> int:
        """The number of that run's repeat with finer steps."""

    def result(self, number: int) -> TrialResult: ...

    def trial_of(self, number: int) -> Trial: ...
