"""A program that is a class, with declared ports, parameters and state."""

import ast
import math
from array import array
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from inspect import signature
from numbers import Real
from typing import Any, NoReturn

from msgspec.structs import replace

from luncosim_core.diagnostics import Location, advice
from luncosim_core.program import Declaration
from luncosim_runtime.cosim.getters import getter
from luncosim_runtime.python.code import Declared
from luncosim_runtime.python.liveness import is_load
from luncosim_runtime.python.members import Members
from luncosim_runtime.python.modules import tree_of
from luncosim_runtime.python.runner import MistakeError, Runner, as_doubles, check_number


class UnsetOutput:
    """What an output holds as a step begins."""

    def __bool__(self, *_: object) -> NoReturn:
        raise TypeError("an UnsetOutput has no value")

    __eq__ = __ne__ = __bool__


_UNSET = UnsetOutput()


class ClassRunner(Runner):
    def load(self) -> Sequence[Declared]:
        self._class = chosen = self._choose(vars(self.modules.load(self.main.name)))
        self.name = chosen.__name__
        members = {name: it for base in reversed(chosen.__mro__) for name, it in vars(base).items()}
        self._declared = {name: it for name, it in members.items() if isinstance(it, Declaration)}
        self._cached = {name for name, it in members.items() if isinstance(it, cached_property)}
        self._ports = [port for name, it in self._declared.items() if (port := _port(name, it))]
        self._shown = [port for port in self._ports if port.role in ("output", "local")]
        self._inputs = self._names("input")
        self._places = list(enumerate(self._inputs))
        self._blank = dict.fromkeys(self._names("output"), _UNSET)
        self._get = getter([port.name for port in self._shown])
        self._check_method("step", "self", "time", "dt")
        if hasattr(chosen, "start"):
            self._check_method("start", "self")
        return self._ports

    def review(self, ports: Sequence[Declared]) -> Sequence[Declared]:
        members = Members(
            self._class, self._declared, {self.modules.prefix + it.name: it for it in self.job.code.modules}
        )
        for mistake in members.mistakes():
            raise mistake
        return [replace(it, is_unused=members.is_unused(it.name)) for it in ports]

    def begin(self, inputs: Sequence[float]) -> Sequence[float]:
        # Python finds an attribute sooner where the class has only None for it.
        made: Any = type(self.name, (self._class,), dict.fromkeys(self._declared) | {"__module__": self._module})
        self.subject = self._object = made.__new__(made)
        self._values = values = vars(self._object)
        values |= {name: deepcopy(it.value) for name, it in self._declared.items()} | self._blank
        given = {it.name: self.job.parameters.get(it.name, it.default) for it in self._ports if it.role == "parameter"}
        values |= given
        values.update(zip(self._inputs, inputs, strict=True))

        def keep_values(it: Any, name: str, value: object) -> None:
            """A dataclass takes each declaration for that field's default."""
            if not (isinstance(value, Declaration) and name in self._declared):
                super(made, it).__setattr__(name, value)

        made.__setattr__ = keep_values
        self._object.__init__()
        del made.__setattr__
        self._step: Callable[[float, float], object] = self._object.step
        if start := getattr(self._object, "start", None):
            start()
        for name in (name for name, value in given.items() if values.get(name) is not value):
            self._check_change(name, given[name])
        self._count, self._known = len(values), {*values, *self._cached}
        return self._outputs("start") if start else self.advance(0.0, 0.0, inputs)

    def advance(self, time: float, dt: float, inputs: Sequence[float]) -> Sequence[float]:
        values = self._values
        values |= self._blank
        for at, name in self._places:
            values[name] = inputs[at]
        self._dt = dt
        if (returned := self._step(time, dt)) is not None:
            self._check_returned(returned)
        try:
            if len(values) == self._count:
                return as_doubles(self._get(values))
        except (TypeError, KeyError, OverflowError):
            pass
        return self._outputs("step")

    def parts(self) -> tuple[dict[str, Any], dict[str, Any]]:
        state = {name: self._values[name] for name in self._names("state")}
        passing = {*state, *self._inputs, *self._blank}
        return state, {name: it for name, it in self._values.items() if name not in passing}

    def put(self, state: Mapping[str, Any]) -> None:
        self._values |= {name: state[name] for name in self._names("state")}

    def hint(self, problem: BaseException) -> str:
        if UnsetOutput.__name__ in str(problem):
            return "an Output is set afresh by each step, so declare what must last as a State"
        if isinstance(problem, ZeroDivisionError) and getattr(self, "_dt", None) == 0:
            return "the outputs at time 0 come from a step with dt = 0, so allow for that or set them in start(self)"
        return super().hint(problem)

    @property
    def _module(self) -> str:
        return self.modules.prefix + self.main.name

    def _names(self, role: str) -> list[str]:
        return [name for name, it in self._declared.items() if it.role == role]

    def _outputs(self, method: str) -> Sequence[float]:
        values, at = self._values, self._place_of(method)
        for name in (it for it in values if it not in self._known and not self._spells(it, is_read=True)):
            fix = advice(name, self._declared, "nothing reads it, so declare it as an Output or a State, or remove it")
            raise MistakeError(f"set self.{name}, which it does not declare; {fix}", at)
        self._count, self._known = len(values), {*self._known, *values}
        for port in self._shown:
            if values.get(port.name, _UNSET) is _UNSET:
                raise MistakeError(f"did not set self.{port.name} in {method}; set each output there", at, port.name)
            check_number(port, values[port.name])
        return array("d", self._get(values))

    def _check_returned(self, returned: object) -> None:
        """It may return what its ports hold, as for a test of its own."""
        for port in self._shown if isinstance(returned, Mapping) else ():
            assert isinstance(returned, Mapping)
            given, held = returned.get(port.name), self._values.get(port.name)
            if isinstance(given, Real) and isinstance(held, Real) and abs(float(given) - float(held)) > 0:
                message = f"returns a value for {port.name}, which no port gets; set self.{port.name} to it"
                raise MistakeError(message, self._place_of("step"), port.name)

    def _check_change(self, name: str, given: float | None) -> None:
        """`review` has judged each assignment that spells the name. This finds those by `setattr` and the like."""
        is_kept = isinstance(now := self._values.get(name), Real) and now == given
        if not is_kept and not self._spells(name, is_read=False):
            at = Location(self._declared[name].file, self._declared[name].line)
            raise MistakeError(f"changed its parameter {name} as it started; leave it as the scene gave it", at)

    def _spells(self, name: str, *, is_read: bool) -> bool:
        """Whether its code reads an attribute of that name, or else whether it sets one."""
        nodes = (node for module in self.job.code.modules for node in ast.walk(tree_of(module)))
        return any(isinstance(it, ast.Attribute) and it.attr == name and is_load(it) == is_read for it in nodes)

    def _place_of(self, method: str) -> Location:
        code = getattr(getattr(self._class, method), "__code__", None)
        return Location(code.co_filename, code.co_firstlineno) if code else Location(self.main.file, 1)

    def _check_method(self, name: str, *arguments: str) -> None:
        try:
            bound = signature(getattr(self._class, name)).bind(*arguments).arguments
        except TypeError:
            message = f"cannot be called as {name}({', '.join(arguments)}); give it those arguments"
            raise MistakeError(message, self._place_of(name)) from None
        for called, given in bound.items():
            if called in arguments and called != given:
                message = f"would be given {given} as its {called}; write {name}({', '.join(arguments)})"
                raise MistakeError(message, self._place_of(name))

    def _choose(self, names: Mapping[str, object]) -> Any:
        stepping = {name: it for name, it in names.items() if isinstance(it, type) and hasattr(it, "step")}
        at, wanted = Location(self.main.file, 1), self.job.code.class_name
        if wanted and wanted not in stepping:
            fix = advice(wanted, stepping, "fix info:sourceAsset:subIdentifier")
            raise MistakeError(f"has no class {wanted} with a step method; {fix}", at)
        own = {it: name for name, it in stepping.items() if it.__module__ == self._module}
        if wanted or len(own) == 1:
            return stepping[wanted] if wanted else next(iter(own))
        if own:
            raise MistakeError(f"has {' and '.join(own.values())}; name one in info:sourceAsset:subIdentifier", at)
        raise MistakeError('has no class with a step method, and sets no outputs["name"]; write one of those', at)


def _port(name: str, declared: Declaration) -> Declared | None:
    at, value, role = Location(declared.file, declared.line), declared.value, declared.role
    if not isinstance(declared.unit, str):
        raise MistakeError(f'gives {name} the unit {declared.unit!r}; write a unit as text, such as "m/s"', at)
    if role == "state":
        if not isinstance(value, Real):
            return None
        return Declared(name, "local", declared.unit, None, at, declared.discrete, start=float(value))
    if value is None and role != "parameter":
        return Declared(name, role, declared.unit, None, at, declared.discrete)
    if not isinstance(value, Real) or math.isnan(value):
        raise MistakeError(f"gives {name} the default {value!r}; give it a number", at)
    return Declared(name, role, declared.unit, float(value), at)
