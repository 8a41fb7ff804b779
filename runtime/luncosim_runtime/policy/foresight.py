"""Tries a script's condition on all the values that the ports pass through in a stride, and changes nothing."""

from collections.abc import Iterator
from typing import Any, NoReturn, cast

from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.strider import Stride
from luncosim_runtime.policy.conduct import Conduct
from luncosim_runtime.policy.poses import Poses
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.tasks import condition
from luncosim_runtime.policy.world import HookUsage, World
from luncosim_runtime.rhai import NO_LIMITS, FnPtr, RhaiError, Value, clone
from luncosim_runtime.rhai.limits import Meter
from luncosim_runtime.rhai.operators import identical
from luncosim_runtime.rhai.spans import Span, UndecidedError
from luncosim_runtime.rhai.values import Box

_HOLDERS = frozenset({list, dict, FnPtr})


class _Only:
    """Has these attributes. What a host function would do with any other cannot be foreseen."""

    def __init__(self, **attributes: object) -> None:
        vars(self).update(attributes)

    def __getattr__(self, _name: str) -> NoReturn:
        raise UndecidedError

    def __setattr__(self, _name: str, _value: object) -> NoReturn:
        raise UndecidedError


class Foresight:
    def __init__(self, world: World) -> None:
        self._real = world
        self._low = self._high = world.table.values
        self._times = 0.0, 0.0
        self._usage, self._meter = HookUsage(), Meter(NO_LIMITS)
        table: Any = _Only(cells=self, readable=world.table.readable)
        self._known = {name: getattr(world, name) for name in ("entities", "by_id", "entity", "attended")} | {
            "table": table,
            "poses": Poses(world.entities, table),
            "readings": None,
            "conduct": Conduct(),
            "tally": lambda *_: self._usage,
            "time_shown": lambda _: Span(*self._times),
        }

    def __getitem__(self, slot: int) -> float | Span:
        low, high = float(self._low[slot]), float(self._high[slot])
        return low if low == high else Span(low, high)

    def look_at(self, stride: Stride, low: Values, high: Values) -> None:
        clock = self._real.clock
        self._low, self._high, self._times = low, high, (clock.time_of(stride.start), clock.time_of(stride.end))
        known = _Only(tick_s=clock.tick_s, time=Span(*self._times))
        self._world = cast(World, _Only(**self._known, clock=known, settings=self._real.settings))

    def always_gives(self, script: PolicyScript, test: FnPtr, result: bool) -> bool:
        """False too for a test that changes a variable, since that must run in each tick."""
        this, self._usage = script.this, HookUsage()
        boxes = {id(box): (box, box[0]) for box in _boxes([test, this, *script.constants()], set())}.values()
        script.world, script.this = self._world, clone(this)
        for box, value in boxes:
            box[0] = clone(value)
        try:
            is_so = condition(test, script)() is result
            pairs = [(script.this, this), *((box[0], value) for box, value in boxes)]
            return is_so and all(identical(self._meter, *pair) for pair in pairs)
        except (UndecidedError, RhaiError):  # an ordinary tick meets the error again
            return False
        finally:
            script.world, script.this = self._real, this
            for box, value in boxes:
                box[0] = value


def _boxes(values: list[Value], seen: set[int]) -> Iterator[Box]:
    """The variables that closures among those values can change."""
    while values:
        if type(value := values.pop()) in _HOLDERS and id(value) not in seen:
            seen.add(id(value))
            if type(value) is FnPtr:
                yield from value.captured
                value = [*value.curried, *(box[0] for box in value.captured)]
            values += value.values() if type(value) is dict else value
