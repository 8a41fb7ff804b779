"""A run's state and pace."""

from typing import Annotated

from msgspec import Meta

from luncosim_core.commands.base import Command
from luncosim_core.readings import (
    RunStatus,
)

MIN_RATE = 0.01
MAX_RATE = 1_000_000.0
RATES = tuple(step * 10.0**power for power in range(-1, 6) for step in (1, 2, 5))  # those that a console's keys reach
LAGGING_BELOW = 0.9  # of the rate that was asked for


class GetStatus(Command[RunStatus], frozen=True):
    """The run's state, time and rate."""

    operators_only = True


class SetTimeTransport(Command[RunStatus], frozen=True):
    """Play or pause, and set the pace. Playing a finished run continues it."""

    changes_run = True
    playing: bool | None = None
    rate: Annotated[float, Meta(ge=MIN_RATE, le=MAX_RATE)] | None = None


class StepPhysics(Command[RunStatus], frozen=True):
    """Pause, then advance by whole ticks: one, unless told. `hold` alone pauses if true, and plays if false."""

    operators_only = True
    changes_run = True
    steps: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    hold: bool | None = None


class Ping(Command[None], frozen=True):
    """Does nothing."""


class Exit(Command[None], frozen=True):
    """Close the record and end the run's process."""

    operators_only = True
    changes_run = True
    hazard = "The run ends for everyone"
    ignores = ("force",)
