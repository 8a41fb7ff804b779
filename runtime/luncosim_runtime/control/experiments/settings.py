"""A model's `experiment` annotation and the user's `--set`, as values of the generated scene."""

import math
import re
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, Location, advice, error, raise_errors, warning
from luncosim_core.durations import LONGEST_S
from luncosim_core.units import UnitError, conversion, is_difference, parse_unit
from luncosim_runtime.kinds.parameters import usd_spellings
from luncosim_runtime.modelica import CompiledModel
from luncosim_runtime.preflight.temperatures import may_be_difference
from luncosim_runtime.scene.experiments import PRIM, START, TICK, TOLERANCE
from luncosim_runtime.scene.mission import DEFAULT_TOLERANCE

DEFAULT_LENGTH_S = 1.0
DEFAULT_INTERVALS = 500
_SHORTEST_TICK_S = 1e-6
_TOLERANCES = 1e-12, 1e-2
_STOP, _INTERVAL, _TOLERANCE = (f"experiment.{key}" for key in ("StopTime", "Interval", "Tolerance"))
_OWN_UNITS = {_STOP: "s", _INTERVAL: "s", _TOLERANCE: ""}
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(.*)", re.DOTALL)
_BOOLEANS = {"true": 1.0, "false": 0.0}


class Settings:
    def __init__(self, typed: Mapping[str, str], until: float | None, compiled: Callable[[str], CompiledModel]) -> None:
        """`compiled` gives the model under a modification. Raises InputError."""
        self.warnings: list[Diagnostic] = []
        self.values: dict[str, str] = {}
        self._typed_as: dict[str, str] = {}
        # The console and the records know a variable as a port of the prim.
        texts = {re.sub(rf"\s|^{PRIM}\.(inputs:)?", "", name): text for name, text in typed.items()}
        model = compiled("")
        shaping = {name: _number(model, name, texts[name]) for name in texts if name in model.structural}
        if modification := model.modification(shaping):  # it may have other variables then
            model = compiled(modification)
        self._model = model
        self._numbers = self._read(texts)
        self.length_s = self._time(until)

    def as_typed(self, problem: Diagnostic) -> Diagnostic:
        """In the user's own words, who wrote no scene."""
        message = re.sub(rf"(?<![\w/]){PRIM}\.", "", problem.message)
        return replace(problem, message=message, file=self._typed_as.get(problem.file, problem.file))

    def _read(self, texts: Mapping[str, str]) -> dict[str, float]:
        model, numbers, problems = self._model, {}, list[Diagnostic]()
        given = (name for name, it in model.variables.items() if it.role in ("parameter", "input"))
        spelt = {name: usd for usd, name in usd_spellings([*given, *model.structural]).items()}
        for name, text in texts.items():
            try:
                if name not in spelt and name not in _OWN_UNITS:
                    raise _refusal(name, self._why_not(name, [*spelt, *_OWN_UNITS]))
                numbers[name] = _number(model, name, text)
            except InputError as problem:
                problems += problem.diagnostics
        raise_errors(problems)
        for name in filter(spelt.__contains__, numbers):
            self.values[target := f"{PRIM}.inputs:{spelt[name]}"] = repr(numbers[name])
            self._typed_as[f"--set {target}"] = f"--set {name}"
        return numbers

    def _why_not(self, name: str, known: list[str]) -> str:
        model = self._model
        if name in model.fixed:
            return model.fixed[name].replace(" from the scene", "")
        if any(it.partition("[")[0] == name or it == name for it in model.variables.keys() - set(known)):
            return f"{model.name} computes {name}; set a parameter or an input"
        if elements := [it for it in known if it.startswith(f"{name}[")]:
            return f"{name} is an array; set each element, such as {elements[0]}"
        otherwise = f"it has {', '.join(known[:8])}" + ", and others" * (len(known) > 8)
        return f"{model.name} has no parameter or input {name}; {advice(name, known, otherwise)}"

    def _time(self, until: float | None) -> float:
        """Sets the clock and the solver, and gives the run's length."""
        stated, numbers = self._model.program.experiment, self._numbers
        start, stop = stated.start or 0.0, numbers.get(_STOP, stated.stop)
        interval, tolerance = numbers.get(_INTERVAL, stated.interval), numbers.get(_TOLERANCE, stated.tolerance)
        if until is not None and _STOP in numbers:
            raise _refusal(_STOP, "--until gives the run an end too; keep one")
        length = until if until is not None else DEFAULT_LENGTH_S if stop is None else stop - start
        if not (length == 0 or _SHORTEST_TICK_S <= length <= LONGEST_S):
            fix = f"end it from {_SHORTEST_TICK_S:g} s to {LONGEST_S:g} s after its start"
            raise self._bad(_STOP, f"the experiment would run from {start:g} s to {start + length:g} s; {fix}")
        if interval is not None and not interval >= 0:
            raise self._bad(_INTERVAL, f"the experiment's Interval is {interval:g} s; make it positive")
        if tolerance is not None and not tolerance > 0:
            raise self._bad(_TOLERANCE, f"the experiment's Tolerance is {tolerance:g}; make it positive")
        if interval and interval < _SHORTEST_TICK_S:
            self._warn(_INTERVAL, f"an Interval of {interval:g} s is below the shortest tick, so 1e-06 s is used")
        if tolerance and tolerance < _TOLERANCES[0]:
            self._warn(_TOLERANCE, f"a Tolerance of {tolerance:g} cannot be met, so {_TOLERANCES[0]:g} is used")
        self.values |= {
            TICK: repr(_tick(length or DEFAULT_LENGTH_S, interval)),
            START: repr(start),
            TOLERANCE: repr(min(max(tolerance or DEFAULT_TOLERANCE, _TOLERANCES[0]), _TOLERANCES[1])),
        }
        return length

    def _place(self, name: str) -> Location:
        return Location(f"--set {name}") if name in self._numbers else self._model.location

    def _bad(self, name: str, message: str) -> InputError:
        return InputError(error("bad-experiment", message, self._place(name)))

    def _warn(self, name: str, message: str) -> None:
        self.warnings.append(warning("experiment-limited", message, self._place(name)))


def _tick(length: float, interval: float | None) -> float:
    """A whole number of them makes the length, so that the last sample is at the stop time."""
    wanted = math.ceil(length / max(interval, _SHORTEST_TICK_S) - 1e-6) if interval else DEFAULT_INTERVALS
    return max(_SHORTEST_TICK_S, length / max(1, min(wanted, math.floor(length / _SHORTEST_TICK_S + 1e-6))))


def _number(model: CompiledModel, name: str, text: str) -> float:
    """In the variable's own unit."""
    if text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if not (found := _QUANTITY.fullmatch(text.strip())) or not math.isfinite(number := float(found[1])):
        raise _refusal(name, f"{text!r} is not a finite number; write it as 2.5, '2.5 km' or true")
    if not (written := found[2]):
        return number
    variable = None if name in _OWN_UNITS else model.variable(name)
    unit = variable.unit if variable else _OWN_UNITS[name]
    try:
        source = parse_unit(written)
        if not unit:
            raise UnitError(f"{name} declares no unit")
        factor, offset = conversion(source, parse_unit(unit), difference=is_difference(unit) or is_difference(written))
    except UnitError as problem:
        raise _refusal(name, f"{problem}; give a plain number" + f", which is in {unit}" * bool(unit)) from None
    if offset and variable and may_be_difference(variable, number * factor):
        fix = f"write {number * factor:g} for a difference, or {number * factor + offset:g} for a level"
        raise _refusal(name, f"{name} may be a temperature difference; {fix}")
    return number * factor + offset


def _refusal(name: str, message: str) -> InputError:
    return InputError(error("bad-option", message, Location(f"--set {name}")))
