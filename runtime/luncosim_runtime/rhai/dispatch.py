"""Choosing a function as the script runs: native functions, function pointers and methods."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec import Struct

from luncosim_core.diagnostics import advice
from luncosim_runtime.rhai.errors import RhaiError
from luncosim_runtime.rhai.indexing import get_item, set_item
from luncosim_runtime.rhai.library.general import curry
from luncosim_runtime.rhai.library.registry import CHANGING, OVERLOADS, PROPERTIES, dispatcher
from luncosim_runtime.rhai.limits import CHARACTERS_PER_OPERATION, Meter
from luncosim_runtime.rhai.operators import identical
from luncosim_runtime.rhai.support import Constant
from luncosim_runtime.rhai.syntax import nodes
from luncosim_runtime.rhai.values import (
    SIZED,
    UNBOUND,
    Box,
    Changed,
    FnPtr,
    Function,
    Value,
    clone,
    no_function,
    type_name,
    weigh,
)

ModuleResolver = Callable[[str, str], tuple[str, str]]

_CALL_BACK_WHILE_CHANGING = frozenset({"for_each", "drain", "retain", "dedup", "sort", "sort_by"})
# Looking for a similar name is slow, and a script may do it in a loop by catching the error.
ADVICE_OPERATIONS = 2000


class Host(Struct, frozen=True):
    """What an engine gives each of its scripts."""

    functions: Mapping[tuple[str, int], Function]
    meter: Meter
    output: Callable[[str], None]
    resolve_module: ModuleResolver | None
    visible_constants: bool
    strict: bool

    def knows(self, name: str, arity: int) -> bool:
        if name in ("call", "curry"):
            return arity >= 1
        if name in ("eval", "is_def_var", "is_shared"):
            return arity == 1
        return (name, arity) in self.functions or (name, arity) in OVERLOADS


class Dispatcher:
    """The functions that one script can call. It is the standard library's `Context`."""

    def __init__(self, host: Host, definitions: Sequence[nodes.Function]) -> None:
        self.host = host
        self.meter = host.meter
        self.definitions = {(node.name, len(node.parameters), node.this_type): node for node in definitions}
        self.functions: dict[str, dict[int, Function]] = {}
        self.typed_methods: dict[tuple[str, int, str], Function] = {}
        self.natives: dict[tuple[str, int], Function] = {}
        self.getters: dict[str, Function] = {}

    def output(self, text: str) -> None:
        self.host.output(text)

    def defines(self, name: str, arity: int, this_type: str = "") -> bool:
        return (name, arity, this_type) in self.definitions

    def metadata(self) -> list[dict[str, Value]]:
        return [
            {
                "name": node.name,
                "access": "private" if node.private else "public",
                "is_anonymous": False,
                "params": [parameter.name for parameter in node.parameters],
            }
            | ({"this_type": node.this_type} if node.this_type else {})
            for node in self.definitions.values()
        ]

    def native(self, name: str, arity: int) -> Function:
        """The host's function, else the standard one, else one that says that there is none."""
        if (name, arity) not in self.natives:
            standard = dispatcher(name, arity, self) if (name, arity) in OVERLOADS else partial(self._missing, name)
            if name == "curry" and arity:
                standard = partial(curry, self)
            hosted = self.host.functions.get((name, arity))
            self.natives[name, arity] = standard if hosted is None else _host_call(self.meter, hosted, standard)
        return self.natives[name, arity]

    def _missing(self, name: str, *args: Value) -> Value:
        self.meter.spend(ADVICE_OPERATIONS)
        known = {*self.host.functions, *OVERLOADS} | {(other, arity) for other, arity, _ in self.definitions}
        arities = sorted(arity for other, arity in known if other == name)
        if (name, len(args)) in self.host.functions:
            raise no_function(name, args)
        if arities:
            raise no_function(name, args, f"it takes {' or '.join(map(str, arities))} argument(s)")
        raise no_function(name, args, advice(name[:80], sorted({other for other, _ in known}), "define it"))

    def pointer(self, name: str) -> FnPtr:
        return FnPtr(name, self.functions.get(name, {}))

    def arities(self, pointer: FnPtr) -> set[int]:
        """How many more arguments the pointer can take."""
        totals = set(pointer.bodies or self.functions.get(pointer.name, {}))
        if not totals:
            self.meter.fuel -= len(OVERLOADS) // 4  # the host asks too, and must not be stopped
            totals = {arity for name, arity in (*self.host.functions, *OVERLOADS) if name == pointer.name}
        return {total - len(pointer.curried) for total in totals if total >= len(pointer.curried)}

    def call_pointer(self, pointer: Value, this: Box, *args: Value) -> Value:
        if type(pointer) is not FnPtr:
            raise no_function("call", (pointer, *args), "call a function pointer")
        if pointer.curried:
            self.meter.spend(len(pointer.curried))
            args = (*pointer.curried, *args)
        body = pointer.bodies.get(len(args)) or self.functions.get(pointer.name, {}).get(len(args))
        if body is not None:
            return body(this, *args)
        if pointer.anonymous:
            raise no_function("a closure", args, f"it takes {min(pointer.bodies)} argument(s)")
        if this is not UNBOUND:
            return self._call_native(pointer.name, this, args)
        if (pointer.name, len(args)) in CHANGING:
            return self._call_native(pointer.name, [clone(args[0], self.meter)], args[1:])
        return self.native(pointer.name, len(args))(*args)

    def _call_native(self, name: str, this: Box, args: Sequence[Value]) -> Value:
        result = self.native(name, len(args) + 1)(this[0], *args)
        if type(result) is not Changed:
            return result
        this[0] = result.value
        return result.result

    def get_property(self, value: Value, name: str) -> Value:
        if type(value) is dict:
            return value.get(name)
        if name not in PROPERTIES:
            raise _no_property(value, name)
        if name not in self.getters:
            self.getters[name] = dispatcher(name, 1, self)
        return self.getters[name](value)

    def _along(self, value: Value, keys: Sequence[Value]) -> list[Value]:
        """Each value on a path. A property is its name in a tuple."""
        values = [value]
        for key in keys:
            last = values[-1]
            values.append(self.get_property(last, key[0]) if type(key) is tuple else get_item(self.meter, last, key))
        return values

    def store(self, root: Value, keys: Sequence[Value], new: Value) -> Value:
        """The root with a new value at the end of the path."""
        for container, key in zip(reversed(self._along(root, keys[:-1])), reversed(keys), strict=False):
            if type(key) is tuple and type(container) is not dict:
                raise _no_property(container, key[0], "that can be set")
            new = set_item(self.meter, container, key[0] if type(key) is tuple else key, new)
        return new

    def invoke(self, root: Box, keys: Sequence[Value], name: str, args: list[Value]) -> Value:
        """Call a method on the value at the end of a path, and keep what it makes of `this`."""
        args = clone(args, self.meter) if args else args
        receiver = self._along(root[0], keys)[-1] if keys else root[0]
        if type(root) is Constant:
            this = [clone(receiver, self.meter)]
            result = self._method(root, this, name, args)
            if not identical(self.meter, this[0], receiver):
                root.refuse()
            return result
        if not keys:
            return self._method(root, root, name, args)
        this = [receiver]
        try:
            return self._method(root, this, name, args)
        finally:
            if this[0] is not receiver:
                root[0] = self.store(root[0], keys, this[0])

    def _method(self, root: Box, this: Box, name: str, args: list[Value]) -> Value:
        receiver = this[0]
        if name == "call" and (type(receiver) is FnPtr or not args or type(args[0]) is not FnPtr):
            return self.call_pointer(receiver, UNBOUND, *args)
        pointer = args.pop(0) if name == "call" else receiver.get(name) if type(receiver) is dict else None
        if type(pointer) is FnPtr:
            _refuse_race(root, pointer)
            return self.call_pointer(pointer, this, *args)
        body = self.typed_methods.get((name, len(args), type_name(receiver))) if self.typed_methods else None
        if body := body or self.functions.get(name, {}).get(len(args)):
            return body(this, *args)
        if name in _CALL_BACK_WHILE_CHANGING and args and type(args[0]) is FnPtr:
            _refuse_race(root, args[0])
        return self._call_native(name, this, args)


def _host_call(meter: Meter, hosted: Function, standard: Function) -> Function:
    """The script pays for the size of its arguments, since the host may copy or print all of them."""

    def call(*args: Value) -> Value:
        for arg in args:
            if type(arg) in SIZED and meter.metered and (type(arg) is not str or len(arg) >= CHARACTERS_PER_OPERATION):
                weigh(arg, meter)
        result = hosted(*args)
        return standard(*args) if result is NotImplemented else result

    return call


def _refuse_race(box: Box, pointer: FnPtr) -> None:
    if any(captured is box for captured in pointer.captured):
        message = "the closure captures the variable that it is called on; use `this` inside it"
        raise RhaiError(message, kind="ErrorDataRace")


def _no_property(value: Value, name: str, qualifier: str = "") -> RhaiError:
    remedy = "test for () first, or use `?.`" if value is None else "only a map has properties of its own"
    if name == "tag":
        remedy = "value tags are not supported, so keep the number in a map"
    subject = " ".join(filter(None, (f"{type_name(value)} has no property `{name}`", qualifier)))
    return RhaiError(f"{subject}; {remedy}", kind="ErrorDotExpr")
