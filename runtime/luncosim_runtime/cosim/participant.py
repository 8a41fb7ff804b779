"""What the master asks of anything that advances through time."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from luncosim_runtime.cosim.saving import Saved

Values = NDArray[np.float64]


class Participant(Protocol):
    """Reads its inputs from the run's one port array and writes its outputs there, at slots fixed at load.

    Call order: `initialise` until the ports settle, `start`, then `step` at each communication point,
    with `publish` one period later. Any of them may raise FaultError.
    """

    period: int  # in ticks

    @property
    def SAVED(self) -> Saved:
        """Its state, as `saving.py` explains. It is restored after `start`.

        None if it cannot save. It is then stepped again from the start, with the ports as the run's samples have them.
        """

    def initialise(self) -> None:
        """Write the outputs that the present inputs give at time zero. Values may be non-finite until they settle."""

    def start(self) -> None:
        """The ports have settled: keep the state that the last `initialise` found, or fault if there is none."""

    def step(self, tick: int) -> None:
        """Advance one period from `tick` with the inputs held. The outputs must not show yet."""

    def publish(self) -> None:
        """Write the outputs of the last step."""

    def close(self) -> None:
        """Release whatever lives outside this process."""


@runtime_checkable
class Finishing(Protocol):
    def finish(self) -> None:
        """The run has ended with no fault, and is not yet judged. Raise FaultError if its results cannot stand."""
