"""`assert` and `terminate`."""

from collections.abc import Callable

from casadi import SX
from msgspec.structs import replace

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.builtins import Site
from luncosim_runtime.modelica.language.context import Scope
from luncosim_runtime.modelica.language.instances import Enumeration
from luncosim_runtime.modelica.language.library import PREDEFINED
from luncosim_runtime.modelica.language.scalars import both, compare, is_false, is_true, negate
from luncosim_runtime.modelica.language.tensors import MistakeError, parts_of, scalar
from luncosim_runtime.modelica.translate.refusals import invalid
from luncosim_runtime.modelica.translate.symbolic import key, keys_in

_LEVEL = Enumeration(PREDEFINED["AssertionLevel"].literals or ())
_ERROR = 2


def _assert(site: Site, condition: s.Expression, message: s.Expression, level: s.Expression | None = None) -> None:
    scope = site.scope
    holds, severity = scope.value(condition), scope.value(level) if level else scalar(_LEVEL, _ERROR)
    site.need(holds.type == "Boolean" and severity.type == _LEVEL, "a Boolean, a message and an AssertionLevel")
    if is_false(failed := negate(holds.item)):
        return
    text, is_error = _message(message, scope), compare(lambda a, b: a == b, severity.item, _ERROR)
    if type(failed) is SX and key(scope.context.flat.initial) in keys_in(failed):
        scope = replace(scope, momentary=True)
    fail(scope, both(failed, is_error), text, site.at)
    scope.check(both(failed, negate(is_error)), text, site.at, "warning")


def fail(scope: Scope, failed: object, text: tuple[str | SX, ...], at: s.Span) -> None:
    """A function that is sure to fail is not followed further."""
    if scope.caller and is_true(both(scope.guard, failed)):
        message = " ".join("".join(it if isinstance(it, str) else "..." for it in text).split())
        where = scope.caller if at.source.is_standard else at
        raise invalid(f"assertion failed: {message}", "correct the call", where.location)
    scope.check(failed, text, at)


def _message(expression: s.Expression, scope: Scope) -> tuple[str | SX, ...]:
    """Nothing in a message can fail, and one that cannot be worked out is shown as it was written."""
    try:
        value = replace(scope, events=False, guard=0).value(expression)
    except InputError as problem:
        if problem.diagnostics[0].code == "modelica-name":
            raise
        return (expression.at.text,)
    if value.type != "String":
        raise MistakeError(f"a message cannot be {value}", "use `String(...)`")
    return parts_of(value.item)


def _terminate(site: Site, message: s.Expression) -> None:
    if site.scope.depth:
        raise MistakeError("a function cannot use `terminate`", "call it in the model")
    site.scope.check(1, _message(message, site.scope), site.at, "terminate")


ACTIONS: dict[str, Callable[..., None]] = {"assert": _assert, "terminate": _terminate}
