"""Tells whether an input acts on a measured port only once the case has stopped reading it."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from luncosim_core.diagnostics import InputError, raise_errors
from luncosim_core.studies import Sampling, Trial
from luncosim_runtime.control.jobs.cases import run_unrecorded
from luncosim_runtime.run.run import Run
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.study.bench import Bench
from luncosim_runtime.study.sampler import Sampler
from luncosim_runtime.verification import Case
from luncosim_runtime.verification.measures import EventName

_SAMPLES = 64  # on each side of the last reading
_NOISE = 1e-4  # of a port's size: a solver's error, and no effect


def acts_late(bench: Bench, one: Trial, other: Trial) -> str:
    """The measure whose ports differ between the two runs only after an event has closed its window, in words."""
    with suppress(InputError):  # the scene refuses one of the values, which the study's own runs show
        return _late_measure(bench, one, other)
    return ""


def _late_measure(bench: Bench, one: Trial, other: Trial) -> str:
    case = bench.case
    closed = [it for it in case.measures if it.ports and it.events] if isinstance(case, Case) else []
    if not closed:
        return ""
    run = run_unrecorded(_set_up(bench, one))
    reads, end = run.setup.monitors.last_reads(case.name)[0], run.clock.tick
    lasts = [(it, port, reads[it]) for it in closed for port in it.ports if 1 <= reads.get(it, end) < end]
    if not lasts:
        return ""
    # A sample within the last tick would be drawn towards the next one.
    ticks = (np.append(np.linspace(0, int(it) - 1, _SAMPLES), np.linspace(it, end, _SAMPLES)) for *_, it in lasts)
    sampling = Sampling([port for _, port, _ in lasts], [(it * run.clock.tick_s).tobytes() for it in ticks])
    first, second = (_sampled(bench, it, sampling) for it in (one, other))
    differs = (np.abs(first - second) > _NOISE * np.abs(first).max(axis=(1, 2), keepdims=True)).any(axis=2)
    if differs[:, 0].any() or not differs.any():
        return ""
    measure, port, tick = lasts[int(differs[:, 1].argmax())]
    event = measure.window.stop if isinstance(measure.window.stop, EventName) else measure.window.start
    return f"changes {port} only after {measure.key} is last read, at {event} ({tick * run.clock.tick_s:.6g} s)"


def _set_up(bench: Bench, trial: Trial) -> Setup:
    raise_errors((setup := bench.set_up(trial)).diagnostics)
    return setup


def _sampled(bench: Bench, trial: Trial, sampling: Sampling) -> NDArray[np.float64]:
    """By port, by side of its last reading, and by time."""
    run_unrecorded(_set_up(bench, trial), (sampler := Sampler(sampling)).starting(Run.start))
    return np.frombuffer(sampler.samples).reshape(-1, 2, _SAMPLES)
