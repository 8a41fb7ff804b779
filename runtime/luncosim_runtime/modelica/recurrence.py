"""Whether an output can come more than once, found by following the model's held values from step to step."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from luncosim_runtime.modelica.intervals import ONE, ZERO, Values
from luncosim_runtime.modelica.ranges import Held, OutputFormula

_MOST_STEPS = 400  # past that it may do anything
_PHASES = (ZERO, ONE, ZERO)  # of an input that rises once at most


class _State(NamedTuple):
    held: Held
    phases: tuple[int, ...]
    is_up: bool = False
    has_risen: bool = False


def values_if_once(output: OutputFormula, given: Mapping[str, Values], once: list[str], level: float) -> list[Values]:
    """What it can be, if it comes up to the level once at most. The inputs in `once` are flags that do so too."""
    pending = [_State(output.first_held(given), (0,) * len(once))]
    seen, found = set(pending), list[Values]()
    for state in pending:
        for phases, value, held in _steps(output, given, once, state):
            found.append(value)
            for is_up in {value[0][0] >= level, value[-1][1] >= level}:
                if (is_up and state.has_risen and not state.is_up) or len(found) > _MOST_STEPS:
                    return []
                if (after := _State(held, phases, is_up, is_up or state.has_risen)) not in seen:
                    seen.add(after)
                    pending.append(after)
    return found


def is_flag(output: OutputFormula, given: Mapping[str, Values], once: list[str]) -> bool:
    """Whether it can be 1, and else only 0."""
    found = {it for each in values_if_once(output, given, once, float("inf")) for it in each}
    return ONE[0] in found and found <= {*ZERO, *ONE}


def _steps(
    output: OutputFormula, given: Mapping[str, Values], once: list[str], state: _State
) -> Iterator[tuple[tuple[int, ...], Values, Held]]:
    for phases in product(*(range(it, len(_PHASES)) for it in state.phases)):
        inputs = {**given, **{name: _PHASES[it] for name, it in zip(once, phases, strict=True)}}
        yield from ((phases, *it) for it in output.steps(inputs, state.held))
