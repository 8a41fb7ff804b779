"""In a finer run, the stretch of values that each moving input passes through from one reading to the next.

A reader sees only samples. So it misses a band that lies between two, and meets every threshold late, in both runs
alike. An input that moves steadily is therefore followed one reading ahead. A threshold is then met early in the finer
run, and the truth lies between the two.
"""

from collections.abc import Callable, Sequence

import casadi as ca
import numpy as np
from msgspec import Struct

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values

STEADY = 0.25  # of a change: how far it may differ from the one before


class InputCourse(Struct, frozen=True):
    """A wired input, or a port that scripts read. Periods are in ticks."""

    slot: int
    period: int  # of its sources
    is_smooth: bool  # it cannot jump, so it has taken every value between two samples


# From the arguments after `values`, and each course's origin, sample and target: who meets a threshold on the way.
Meeting = Callable[[Sequence[ca.SX], ca.SX, ca.SX, ca.SX], ca.SX]


class Headings:
    """`origins` are where the last reading's stretch ended, and `targets` where this one's does."""

    SAVED = ("_past",)

    def __init__(
        self, courses: Sequence[InputCourse], period: int, values: Values, meeting: Meeting, *more: Values
    ) -> None:
        self.slots = np.array([course.slot for course in courses], np.intp)
        self._tick = np.zeros(1)
        start = values[self.slots]
        self._past = np.concatenate((start, start, np.zeros(2 * len(start))))
        arrays = self._tick, self._past, values, *more
        arguments = [ca.SX.sym("argument", len(array)) for array in arrays]
        samples = arguments[2][self.slots.tolist(), :]
        origins, targets, past = _follow(courses, period, arguments[0], arguments[1], samples)
        meets = meeting([arguments[0], *arguments[2:]], origins, samples, targets)
        results = {"origins": origins, "targets": targets, "past": past, "meets": meets, "any": ca.sum1(meets)}
        names = [f"argument{at}" for at in range(len(arguments))], list(results)
        kernel = Kernel(ca.Function("headings", arguments, list(map(ca.densify, results.values())), *names), *arrays)
        self.origins, self.targets, self._meets = (kernel.results[name] for name in ("origins", "targets", "meets"))
        self._kernel, self._any, self._next = kernel, kernel.results["any"].data, kernel.results["past"].data
        self._tick_view, self._past_view = self._tick.data, self._past.data

    def meeting_at(self, tick: int) -> list[int]:
        """Call it once at each reading."""
        self._tick_view[0] = tick
        self._kernel.run()
        self._past_view[:] = self._next
        return np.flatnonzero(self._meets).tolist() if self._any[0] else []


def _follow(courses: Sequence[InputCourse], period: int, tick: ca.SX, past: ca.SX, samples: ca.SX) -> list[ca.SX]:
    reached, last, change, slope = ca.vertsplit(past, len(courses))
    own = np.array([course.period for course in courses])
    shared = np.lcm(own, period)  # a slope is taken between readings that are equally fresh
    remainders = {it: ca.fmod(tick, it) for it in {*own.tolist(), *shared.tolist()}}
    is_due = ca.vertcat(*(remainders[it] == 0 for it in shared.tolist()))
    fresh = samples - last
    steady_slope = ca.if_else(ca.fabs(fresh - change) <= STEADY * ca.fabs(fresh), fresh / ca.DM(shared), 0)
    last, change, slope = (ca.if_else(is_due, *it) for it in ((samples, last), (fresh, change), (steady_slope, slope)))
    targets = samples + slope * (ca.vertcat(*(remainders[it] for it in own.tolist())) + period)
    is_swept = ca.logic_or(ca.DM([course.is_smooth for course in courses]), slope != 0)
    return [ca.if_else(is_swept, reached, samples), targets, ca.vertcat(targets, last, change, slope)]
