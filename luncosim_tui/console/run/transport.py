"""The orders behind the pause, step and rate keys."""

from luncosim_core.commands import SetTimeTransport, StepPhysics
from luncosim_core.readings import RunStatus

RATES = (0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0, 1000.0)


def toggle_pause(status: RunStatus) -> SetTimeTransport:
    return SetTimeTransport(playing=status.state != "running")


def step(_: RunStatus) -> StepPhysics:
    return StepPhysics()


def faster(status: RunStatus) -> SetTimeTransport:
    return SetTimeTransport(rate=next((rate for rate in RATES if rate > status.rate), status.rate))


def slower(status: RunStatus) -> SetTimeTransport:
    return SetTimeTransport(rate=next((rate for rate in reversed(RATES) if rate < status.rate), status.rate))
