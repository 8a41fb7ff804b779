"""A scene test's checks and its verdict. A check gives "" if it holds, and otherwise says what it saw."""

import math
from collections.abc import Callable

from luncosim_runtime.policy.arguments import as_vector, finite
from luncosim_runtime.policy.events import EXPECTATIONS
from luncosim_runtime.policy.functions.commands import emit, notify_kind
from luncosim_runtime.policy.functions.registry import REGISTRY, Caller, expect, host, meter, number, text
from luncosim_runtime.rhai import Value
from luncosim_runtime.rhai.uses import DROPPED, Use, place_of_running_call, uses_of_running_call

_NOISE = 0.001  # two values this small agree only because nothing happened
_MOST_UNREPORTED = 1000
_MOST_LIMITS = 1000


def _outcome(caller: Caller, holds: bool, what: Value, seen: Value, wanted: str) -> str:
    conduct = caller.world.conduct
    conduct.checkers.add(caller.path)
    if conduct.grounds:
        conduct.grounds.checked.add((caller.path, place_of_running_call()))
    if holds:
        if conduct.unreported:  # the script has checked again, and may report only the last result
            conduct.unreported.pop((caller.path, text(caller, what)), None)
        return ""
    shown = "missing" if seen is None else text(caller, seen)
    label = text(caller, what)
    failure = meter(caller).text(f"{label}: it is {shown}, and should be {wanted}")
    uses = uses_of_running_call(DROPPED)
    if len(conduct.unreported) < _MOST_UNREPORTED:
        is_lost = uses <= {DROPPED, Use("passed", "print")}  # so no later check makes up for it
        conduct.unreported[caller.path, "" if is_lost else label] = failure, place_of_running_call()
    return failure


def _note(caller: Caller, value: float, limit: float, *, is_ceiling: bool) -> None:
    worst, key = caller.world.conduct.worst_checked, (float(limit), is_ceiling)
    if key in worst:
        worst[key] = (max if is_ceiling else min)(worst[key][0], float(value)), worst[key][1]
    elif len(worst) < _MOST_LIMITS:
        worst[key] = float(value), place_of_running_call()


@host
def t_true(caller: Caller, condition: Value, what: Value) -> str:
    return _outcome(caller, condition is True, what, condition, "true")


@host
def t_present(caller: Caller, value: Value, what: Value) -> str:
    return _outcome(caller, value is not None, what, value, "present")


@host
def t_range(caller: Caller, value: Value, low: Value, high: Value, what: Value) -> str:
    holds = all(map(finite, (value, low, high))) and low <= value <= high
    if holds:
        _note(caller, value, low, is_ceiling=False)
        _note(caller, value, high, is_ceiling=True)
    return _outcome(caller, holds, what, value, f"from {text(caller, low)} to {text(caller, high)}")


@host
def t_max(caller: Caller, value: Value, limit: Value, what: Value) -> str:
    holds = finite(value) and finite(limit) and abs(value) <= limit
    if holds:
        _note(caller, abs(value), limit, is_ceiling=True)
    return _outcome(caller, holds, what, value, f"within {text(caller, limit)} of 0")


@host
def t_rel(caller: Caller, first: Value, second: Value, percent: Value, what: Value) -> str:
    share = number(percent, "a percentage") / 100
    larger = max(abs(first), abs(second)) if finite(first) and finite(second) else 0.0
    if larger < _NOISE:
        return _outcome(caller, False, what, [first, second], f"two numbers, one at least {_NOISE} in size")
    holds = abs(first / larger - second / larger) <= share if larger > 1e300 else abs(first - second) <= share * larger
    return _outcome(caller, holds, what, first, f"within {text(caller, percent)}% of {text(caller, second)}")


@host
def t_bounded(caller: Caller, position: Value, radius: Value, what: Value) -> str:
    point = as_vector(position)
    holds = point is not None and finite(radius) and math.hypot(*point) <= radius
    return _outcome(caller, holds, what, position, f"within {text(caller, radius)} m of the origin")


@host
def t_moved(caller: Caller, distance: Value, least: Value, what: Value) -> str:
    holds = finite(distance) and finite(least) and distance >= least
    return _outcome(caller, holds, what, distance, f"at least {text(caller, least)} m")


def _rounding(places: int) -> Callable[[Caller, Value], Value]:
    scale = 10.0**places

    def rounded(_caller: Caller, value: Value) -> Value:
        if value is None or (type(value) is float and not abs(value) < 2**52):
            return value
        fraction, whole = math.modf(number(value) * scale)
        return (whole + math.trunc(2 * fraction)) / scale  # halves go away from zero, as in Rhai's `round`

    return rounded


REGISTRY |= {(f"r{places}", 1): _rounding(places) for places in (2, 4, 6)}


@host
def seg(_caller: Caller, first: Value, second: Value) -> float:
    a, b = as_vector(first), as_vector(second)
    if a and b:
        return math.dist(a, b)
    return 0.0 if first is None or second is None else math.nan  # a broken point must not read as standing still


@host
def report_verdict(caller: Caller, checks: Value, title: Value, channel: Value) -> None:
    results = expect(checks, list, "an array of checks")
    meter(caller).spend(len(results))
    failures = [result for result in results if result != ""]
    for failure in failures:
        reason = failure if type(failure) is str else f"a check gave {text(caller, [failure])[1:-1]}; use t_true"
        notify_kind(caller, reason, "error")
    conduct = caller.world.conduct
    if not results and caller.path not in conduct.checkers:
        conduct.unchecked.setdefault(text(caller, channel), (caller.path, place_of_running_call()))
    count = f"TESTS_FAIL {len(failures)}/{len(results)}" if failures else f"TESTS_OK {len(results)}"
    notify_kind(caller, count, "info")
    _conclude(caller, "FAIL" if failures else "PASS", title, channel)


@host
def fail_fast(caller: Caller, reason: Value, title: Value, channel: Value) -> None:
    notify_kind(caller, reason, "error")
    _conclude(caller, "FAIL", title, channel)


def _conclude(caller: Caller, verdict: str, title: Value, channel: Value) -> None:
    if verdict == "FAIL":
        conduct = caller.world.conduct
        conduct.unreported = {key: it for key, it in conduct.unreported.items() if key[0] != caller.path}
    notify_kind(caller, f"{text(caller, title)}: {verdict}", "info")
    emit(caller, channel, verdict)


def _expecting(event: str) -> Callable[[Caller, Value], Value]:
    return lambda caller, what: emit(caller, event, expect(what, str, "the name of what should fail"))


REGISTRY |= {(name, 1): _expecting(event) for name, event in EXPECTATIONS.items()}
