"""The host's way in: an engine loads programs, and a script runs them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import MappingProxyType

from luncosim_core.diagnostics import Location
from luncosim_runtime.rhai.dispatch import Host, ModuleResolver
from luncosim_runtime.rhai.errors import SCRIPT_FAILURES, located
from luncosim_runtime.rhai.library.general import ExitSignal
from luncosim_runtime.rhai.limits import Limits, Meter
from luncosim_runtime.rhai.saving import ScriptState
from luncosim_runtime.rhai.syntax.program import ParsedScript
from luncosim_runtime.rhai.unit import ScriptUnit
from luncosim_runtime.rhai.values import UNBOUND, FnPtr, Function, Value, no_function, wrong_type

_EVALUATED = Location("<expression>", 1)


class Engine:
    """Host functions and limits, for any number of scripts on one thread.

    A host function is keyed by name and arity. It borrows its arguments, returns a fresh value, raises `RhaiError` to
    fail, and may return `NotImplemented` to leave the call to the standard function of that name.
    With `strict`, a comparison of unlike types is an error, where Rhai gives a fixed answer.
    """

    def __init__(
        self,
        functions: Mapping[tuple[str, int], Function],
        limits: Limits,
        output: Callable[[str], None],
        resolve_module: ModuleResolver | None = None,
        visible_constants: bool = False,
        strict: bool = False,
    ) -> None:
        self._host = Host(functions, Meter(limits), output, resolve_module, visible_constants, strict)

    def knows(self, name: str, arity: int) -> bool:
        """Whether a host or standard function exists. A method's receiver counts as an argument."""
        return self._host.knows(name, arity)

    def load(self, program: ParsedScript, constants: Mapping[str, Value] = MappingProxyType({})) -> "Script":
        """Compile, without running anything. `constants` are visible in functions too."""
        return Script(ScriptUnit(self._host, program, constants))


class Script:
    """A loaded program. A call borrows its arguments, changes a map given as `this` in place, and has a fresh budget.

    A call that a host function makes back into a script draws on the budget of the call that is running.
    """

    SAVED = ("_state",)

    def __init__(self, unit: ScriptUnit) -> None:
        self._unit = unit
        self._meter = unit.meter
        self._state = ScriptState(unit)

    def run(self) -> Value:
        """Run the top level."""
        return self._enter(self._unit.main, UNBOUND, ())

    def constants(self) -> list[Value]:
        """What its top level has left for its functions to see."""
        return list(self._unit.published.variables.values())

    def has(self, name: str, arity: int) -> bool:
        return self._unit.defines(name, arity)

    def call(self, name: str, args: Sequence[Value], this: Value = UNBOUND) -> Value:
        """Call a function that the script defines."""
        try:
            body = self._unit.functions[name][len(args)]
        except KeyError:
            raise located(no_function(name, tuple(args), "define it"), Location(self._unit.file)) from None
        return self._enter(body, this, args)

    def bound(self, fn: FnPtr, args: Sequence[Value], this: Value = UNBOUND) -> Callable[[], Value]:
        """A call of the pointer, which the host may make any number of times."""
        body = None if fn.curried else fn.bodies.get(len(args))
        if body is not None:
            return partial(self._enter, body, this, args)
        # A native function would take `this` as its first argument.
        scripted = fn.bodies or fn.name in self._unit.functions
        return partial(self._enter, partial(self._unit.call_pointer, fn), this if scripted else UNBOUND, args)

    def pointer_arities(self, fn: FnPtr) -> set[int]:
        """How many more arguments the pointer can take."""
        return self._unit.arities(fn)

    def evaluate(self, source: str, this: Value = UNBOUND) -> Value:
        """Run text that can use the script's functions, constants and modules."""
        snippet = self._unit.compile_snippet(source, _EVALUATED)
        return self._enter(lambda box: snippet(dict(self._unit.published.variables), box), this, ())

    def _enter(self, body: Function, this: Value, args: Sequence[Value]) -> Value:
        meter = self._meter
        if not meter.depth:
            meter.fuel = meter.budget
        box = this if this is UNBOUND else [this]
        try:
            result = body(box, *args)
        except SCRIPT_FAILURES as problem:
            raise located(problem, Location(self._unit.file)) from None
        except ExitSignal as signal:
            result = signal.args[0]
        if type(this) is dict and box[0] is not this:
            self._replace(this, box[0])
        return result

    def _replace(self, this: dict[str, Value], new: Value) -> None:
        """The script assigned to `this` itself, and the host still holds the old map."""
        if type(new) is not dict:
            raise located(wrong_type(new, "a map for `this`"), Location(self._unit.file))
        this.clear()
        this.update(new)
