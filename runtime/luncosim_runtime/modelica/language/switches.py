"""Relations and roundings that raise events. Between events each is held, with indicators that say when it is stale."""

from casadi import SX

from luncosim_runtime.modelica.language import scalars
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Scope
from luncosim_runtime.modelica.language.operators import RELATIONS
from luncosim_runtime.modelica.language.scalars import Scalar, symbolic
from luncosim_runtime.modelica.program import Named
from luncosim_runtime.modelica.translate.bands import BAND
from luncosim_runtime.modelica.translate.symbolic import key, keys_in


def named(at: s.Span) -> Named:
    return Named(at.text, at.location)


def relation(sign: str, left: Scalar, right: Scalar, scope: Scope, at: s.Span) -> Scalar:
    live, context = scalars.compare(RELATIONS[sign], left, right), scope.context
    is_exact = sign in ("==", "<>")
    if is_exact and not (scope.depth or scope.momentary or at.source.is_standard):
        context.flat.exact_tests.append((named(at), symbolic(left) - symbolic(right)))
    if type(live) is not SX or not scope.events or is_exact or not context.varies(left, right):
        return live
    # All spellings of a relation share one symbol, so that they switch in the same event.
    identity = (sign, *(str(key(it)) if type(it) is SX else float(it) for it in (left, right)))
    if identity not in context.switches:
        context.switches[identity] = held = SX.sym("switch")
        side = (2 * held - 1) * (1 if sign.startswith(">") else -1)
        context.kept += left, right
        if at.source.is_standard and key(context.flat.time) not in keys_in(symbolic(left), symbolic(right)):
            right = symbolic(right) + (BAND if sign in (">", "<=") else -BAND)
            live = scalars.compare(RELATIONS[sign], left, right)
            context.flat.banded[key(held)] = int(sign in ("<", ">"))
        context.flat.add_switch(named(at), held, live, (side * symbolic(left), side * symbolic(right)))
    return context.switches[identity]


def floor(scope: Scope, at: s.Span, value: Scalar) -> Scalar:
    if not scope.events or not scope.context.varies(value):
        return scalars.floor(value)
    held = SX.sym("whole")
    scope.context.flat.add_switch(named(at), held, scalars.floor(value), (value, held), (held + 1, value))
    return held
