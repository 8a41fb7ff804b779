"""Random numbers. Each is a hash of where and when it is drawn, so no script disturbs another's."""

from hashlib import blake2b

from luncosim_runtime.policy.functions.registry import Caller, expect, host, number
from luncosim_runtime.rhai import RhaiError, Value

_BITS = 128  # so many more than an integer has that taking a remainder shows no bias


def _draw(caller: Caller) -> int:
    world = caller.world
    tally = world.tally(caller.path, caller.hook)
    tally.draws += 1
    world.first_draw = min(world.first_draw, world.clock.tick)
    if world.is_finer:
        world.drawers.add(caller.path)
    key = f"{world.seed} {caller.path} {world.clock.tick} {caller.hook} {tally.draws}"
    return int.from_bytes(blake2b(key.encode(), digest_size=_BITS // 8).digest())


def _check_range(low: float, high: float) -> None:
    if low >= high:
        raise RhaiError(f"nothing lies from {low} up to {high}; make the second limit the greater")


@host
def rand(caller: Caller) -> float:
    return (_draw(caller) >> (_BITS - 53)) / (1 << 53)


@host
def rand_range(caller: Caller, low: Value, high: Value) -> float:
    start, end, share = number(low), number(high), rand(caller)
    _check_range(start, end)
    value = start * (1 - share) + end * share
    return value if start <= value < end else start  # rounding can reach either end


@host
def rand_int(caller: Caller, low: Value, high: Value) -> int:
    start, end = expect(low, int, "a whole number"), expect(high, int, "a whole number")
    _check_range(start, end)
    return start + _draw(caller) % (end - start)
