"""Reads the alarm limits on a prim's ports."""

from luncosim_core.diagnostics import InputError, advice
from luncosim_runtime.scene.mission import LIMIT_KEYS, AuthoredLimit
from luncosim_runtime.scene.read.prims import Prim
from luncosim_runtime.scene.read.stated_units import stated_unit

_NAMESPACE = "lunco:limit:"


def read_limits(prim: Prim) -> list[AuthoredLimit]:
    limits = []
    for name in prim.names_in(_NAMESPACE):
        try:
            limits.append(_read_limit(prim, name))
        except InputError as problem:  # the prim's ports and other limits can still be checked
            prim.reading.diagnostics += problem.diagnostics
    return [limit for limit in limits if limit]


def _read_limit(prim: Prim, name: str) -> AuthoredLimit | None:
    attribute = _NAMESPACE + name
    key, _, port = name.partition(":")
    if key not in LIMIT_KEYS or not port:
        form = f"write {_NAMESPACE}KEY:PORT, where KEY is one of {', '.join(LIMIT_KEYS)}"
        fix = form if key in LIMIT_KEYS else advice(key, LIMIT_KEYS, form)
        raise prim.refusal(attribute, f"is not a limit; {fix}")
    value = prim.value(attribute)
    if prim.usd.GetAttribute(attribute).HasAuthoredConnections():
        raise prim.refusal(attribute, "is wired, but a limit is fixed for the run; give a number")
    if isinstance(value, bool):
        raise prim.refusal(attribute, f"is {str(value).lower()}; give a finite number")
    if value is None:
        return None
    number, unit = prim.number(attribute, 0.0), stated_unit(prim, attribute)
    return AuthoredLimit(prim.path, port, key, number, prim.origin(attribute), unit)
