"""A fault begins and ends on a tick. This says where that is not what the study wrote."""

from collections.abc import Iterator

from luncosim_core.diagnostics import Diagnostic, error, warning
from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.study.draws import Grid
from luncosim_runtime.study.studyfile import Fault

_MOST_STRETCH = 0.1  # of its length
_UNSEEN = 0.01  # of the middle half of the draws


def off_ticks(fault: Fault, tick_s: float) -> Iterator[Diagnostic]:
    fix = f"give a multiple of the tick of {tick_s:.6g} s, or shorten lunco:physics:tick"
    for key, verb, least in (("at", "begin at", 0), ("lasts", "last", 1)):
        fixed = getattr(fault.fixed, key)
        draw = fault.drawn[key].draw if key in fault.drawn else Grid(() if fixed is None else (fixed,))
        if not isinstance(draw, Grid):
            if tick_s > _UNSEEN * (float(draw.quantile(0.75)) - float(draw.quantile(0.25))):
                message = f"each `{key}` that is drawn is rounded up to a tick of {tick_s:.6g} s"
                yield warning("off-tick", f"{message}; shorten lunco:physics:tick if that matters", fault.at)
            continue
        taken = {float(it): max(least, ticks_in(float(it), tick_s)) * tick_s for it in draw.values}
        if moved := [it for it in taken if taken[it] - it > 1e-6 * tick_s]:
            worst = min(moved, key=lambda it: it / taken[it])
            report = error if least and taken[worst] > worst * (1 + _MOST_STRETCH) else warning
            yield report("off-tick", f"this fault would {verb} {taken[worst]:.6g} s, not {worst:g} s; {fix}", fault.at)
