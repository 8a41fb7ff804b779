"""Finds what a prim gives a program to no effect, by taking the program's steps again with very different values."""

import re
import shlex
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from math import isfinite
from typing import Any, Literal, Protocol, runtime_checkable

from msgspec import Struct
from msgspec.structs import replace

from luncosim_runtime.kinds.environment import ENVIRONMENT, authored_variables, environment_of, spelt_in
from luncosim_runtime.kinds.kind import Instance
from luncosim_runtime.kinds.stepped import Stepper, names_of
from luncosim_runtime.scene.mission import AuthoredPort
from luncosim_runtime.scene.program_forms import Setting

UNEXERCISED = "lunco:program:unexercised"
_HUGE = 1e30  # a C float holds it, and no list of that length is even begun
_NUMBERS = 0.0, _HUGE, -_HUGE, 1.0, 2.0  # the last two for flags and modes
_FEW_STEPS = 100  # in which most values show themselves
_LONG_TRIES = 3  # of each value, over all the steps
_MOST_SITUATIONS = 40
_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]{1,63}")
_MOST_VARIABLES = 1000

Numbers = Sequence[float]
Build = Callable[[Instance[Any]], Stepper | None]  # None if it cannot be built so


@runtime_checkable
class Tunable(Protocol):
    """A stepper that is dear to build."""

    def tune(self, parameters: Mapping[str, float]) -> None:
        """For its next start."""


class Given(Struct, frozen=True):
    role: Literal["parameter", "input", "setting", "variable"]
    name: str
    others: tuple[Any, ...] = ()  # the values to try in its place


Changes = Mapping[Given, Any]


def given_to(instance: Instance[Any], ports: Iterable[AuthoredPort], defaults: Mapping[str, Any]) -> list[Given]:
    """But for what the prim excuses. `defaults` are of the settings that the program itself is to read."""
    program, variables = instance.program, instance.definition.variables
    settings = dict(program.settings)
    inward = (it for it in ports if (it.address.prim, it.address.direction) == (program.path, "in"))
    fed = {it.address.name for it in inward if it.sources or it.value is not None}
    found = [Given("input", it, _NUMBERS) for it in names_of(instance.definition, "input") if it in fed]
    for name, value in instance.parameters.items():
        found += [Given("parameter", name, _others(value, variables[name].default))] if name in variables else []
    for name, default in defaults.items():
        if settings[name] != (default[0] if isinstance(default, tuple) else default):
            found.append(Given("setting", name, _others(settings[name], default)))
    for name, text in authored_variables(program).items() if ENVIRONMENT in settings else ():
        found.append(Given("variable", name, tuple(it for it in ("", "0", "1", "1e30", "-1e30") if it != text)))
    excused = [it.strip() for it in str(settings.get(UNEXERCISED, "")).split(",")]
    has_outputs = bool(names_of(instance.definition, "output", "local"))
    return [it for it in found if has_outputs and it.name not in excused]


def _others(value: Setting, default: Any) -> tuple[Any, ...]:
    if isinstance(default, tuple):
        tried = default
    elif isinstance(value, bool | str):
        tried = (default, "") if isinstance(value, str) else (default,)
    else:
        tried = *_NUMBERS, default
    return tuple(it for it in dict.fromkeys(tried) if it not in (value, None))


class Trials:
    """`steps` has the time, the step and the inputs of its start and of each step. `answers` has their outputs."""

    def __init__(
        self,
        instance: Instance[Any],
        build: Build,
        steps: Callable[[], Iterable[tuple[float, float, Numbers]]],
        answers: Sequence[Numbers],
    ) -> None:
        self._instance, self._build, self._steps, self._answers = instance, build, steps, answers
        self._places = {name: at for at, name in enumerate(names_of(instance.definition, "input"))}
        self._stepper: Stepper | None = None
        self._built_for = instance.program

    def dead_among(self, given: Sequence[Given]) -> list[str]:
        """The cheapest trials come first, and a value is dropped as soon as one shows that it acts."""
        first = self._answers[:_FEW_STEPS]
        dead = [it for it in given if it.role != "variable" or self._is_misnamed(it)]
        dead = [it for it in dead if not self._acts(it, {}, first)]
        # A heater's power acts only while it is cold, which this case may never be.
        numbers = (it for it in given if it.role in ("input", "parameter"))
        situations = [(rank, {it: other}) for it in numbers for rank, other in enumerate(it.others)]
        for _, situation in sorted(situations, key=lambda it: it[0])[:_MOST_SITUATIONS]:
            if any(it not in situation for it in dead) and (there := self._answers_in(situation)) and there != first:
                dead = [it for it in dead if it in situation or not self._acts(it, situation, there)]
        is_longer = len(self._answers) > len(first)
        dead = [replace(it, others=it.others[:_LONG_TRIES]) for it in dead]
        return [it.name for it in dead if not (is_longer and self._acts(it, {}, self._answers))]

    def close(self) -> None:
        stepper, self._stepper = self._stepper, None
        with suppress(Exception):
            if stepper:
                stepper.close()

    def _is_misnamed(self, variable: Given) -> bool:
        """A library may be what reads it. So it is suspect only if it would act under a name that the code spells."""
        program, files = self._instance.program, self._instance.definition.files
        spelt = spelt_in(it.read_bytes() for it in files) - environment_of(program).keys()
        names = sorted(it for it in spelt if _VARIABLE.fullmatch(it) or it.upper() == variable.name.upper())
        text = authored_variables(program)[variable.name]
        changes = {Given("variable", it): text for it in names[:_MOST_VARIABLES]}
        return bool(changes) and self._differs(changes, self._answers)

    def _acts(self, given: Given, situation: Changes, answers: Sequence[Numbers]) -> bool:
        return any(self._differs({**situation, given: it}, answers) for it in given.others)

    def _differs(self, changes: Changes, answers: Sequence[Numbers]) -> bool:
        """It stops at the first output that does. A program that cannot run so has a use for the value."""
        try:
            return any(before != after for before, after in zip(answers, self._outputs(changes), strict=False))
        except Exception:  # another package's code may raise anything
            self.close()
            return True

    def _answers_in(self, situation: Changes) -> list[Numbers]:
        """None if the program makes no sense of it."""
        try:
            found = list(islice(self._outputs(situation), _FEW_STEPS))
        except Exception:
            self.close()
            return []
        return found if all(isfinite(sum(it)) for it in found) else []

    def _outputs(self, changes: Changes) -> Iterator[Numbers]:
        stepper = self._stepper_for(_changed(self._instance, changes))
        replaced = [(self._places[it.name], value) for it, value in changes.items() if it.role == "input"]
        for number, (time, dt, own) in enumerate(self._steps()):
            inputs = list(own)
            for at, value in replaced:  # a huge one grows, for code that looks only at its rate
                inputs[at] = value * (1 + number) if abs(value) == _HUGE else value
            yield array("d", stepper.step(time, dt, tuple(inputs)) if number else stepper.start(tuple(inputs)))

    def _stepper_for(self, other: Instance[Any]) -> Stepper:
        stepper = self._stepper
        if stepper and isinstance(stepper, Tunable) and other.program.settings == self._built_for.settings:
            stepper.tune(other.parameters)
        else:
            self.close()
            self._stepper, self._built_for = self._build(other), other.program
        if not self._stepper:
            raise LookupError("it loads with other ports")
        return self._stepper


def _changed(instance: Instance[Any], changes: Changes) -> Instance[Any]:
    def of(role: str) -> dict[str, Any]:
        return {it.name: value for it, value in changes.items() if it.role == role}

    program = instance.program
    settings = dict(program.settings) | of("setting")
    if variables := of("variable"):
        settings[ENVIRONMENT] = shlex.join(map("=".join, (authored_variables(program) | variables).items()))
    program = replace(program, settings=tuple(settings.items()))
    return replace(instance, program=program, parameters={**instance.parameters, **of("parameter")})
