"""Which of two measures of one port, or of one event, can never be the greater."""

import math

from luncosim_runtime.verification.measures import WHOLE_RUN, EventName, Measure, Window


def is_never_above(low: Measure, high: Measure) -> bool:
    """Ports that only forward one another must have one name."""
    if low.event:
        takes = low.take, high.take
        is_counted = takes in (("count_of", "count_of"), ("occurred", "occurred"), ("occurred", "count_of"))
        return is_counted and low.event == high.event and _is_within(low.window, high.window)
    if not low.ports or (low.ports, low.minus) != (high.ports, high.minus) or low.norm > high.norm:
        return False
    if "integral" in (low.take, high.take):
        return low.take == high.take and high.norm and _is_within(low.window, high.window)
    if low.take == high.take and low.window == high.window:
        return low.norm < high.norm and low.take != ""
    return (high.take == "max" and _is_within(low.window, high.window)) or (
        low.take == "min" and _is_within(high.window, low.window)
    )


def _is_within(part: Window, whole: Window) -> bool:
    if whole in (part, WHOLE_RUN):
        return True
    if whole.repeats or isinstance(whole.start, EventName) or isinstance(whole.stop, EventName):
        return False
    start = 0.0 if isinstance(part.start, EventName) else part.start
    stop = math.inf if isinstance(part.stop, EventName | None) else part.stop
    return whole.start <= start and (whole.stop is None or stop <= whole.stop)
