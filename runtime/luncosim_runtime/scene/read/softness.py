"""Reads how MuJoCo's contacts, stops, dry friction and equalities give way."""

import math

from pxr import Gf, Vt

from luncosim_runtime.scene.mechanics import Softness, Surface
from luncosim_runtime.scene.read.materials import bound_material
from luncosim_runtime.scene.read.prims import Prim

_USUAL = Softness()
_OF_SHAPES = frozenset({"mjc:solref", "mjc:solimp", "mjc:condim", "mjc:priority"})
_SPIN_FRICTIONS = {"torsional": 0.005, "rolling": 0.0001}  # in metres


def is_mujocos_shape(prim: Prim) -> bool:
    return "MjcCollisionAPI" in prim.schemas or (
        "PhysicsCollisionAPI" in prim.schemas and bool(prim.authored & _OF_SHAPES)
    )


def read_surface(prim: Prim) -> Surface:
    metres = prim.reading.metres
    if (dimensions := prim.number("mjc:condim", 3)) not in (1, 3, 4, 6):
        raise prim.refusal("mjc:condim", f"cannot be {dimensions:g}; use 1, 3, 4 or 6")
    material = bound_material(prim)
    torsional, rolling = (
        agreed(material, (f"newton:{kind}Friction", f"mjc:{kind}friction"), usual / metres) * metres
        if material
        else usual
        for kind, usual in _SPIN_FRICTIONS.items()
    )
    return Surface(
        softness=read_softness(prim, "", metres),
        margin=agreed(prim, ("newton:contactMargin", "mjc:margin"), 0.0) * metres,
        dimensions=int(dimensions),
        spin_frictions=(torsional, rolling),
        priority=int(prim.number("mjc:priority", 0)),
    )


def joint_softness(prim: Prim, suffix: str, unit: float) -> Softness | None:
    """Of its `limit` or its `friction`. None if that is rigid."""
    is_soft = "MjcJointAPI" in prim.schemas or prim.authored & {f"mjc:solref{suffix}", f"mjc:solimp{suffix}"}
    return read_softness(prim, suffix, unit) if is_soft else None


def read_softness(prim: Prim, suffix: str, unit: float) -> Softness:
    """`unit` is that of the depth, in SI."""
    solref, solimp = f"mjc:solref{suffix}", f"mjc:solimp{suffix}"
    first, second = numbers(prim, solref, list(_USUAL.reference))
    if not (min(first, second) > 0 or (first < 0 and second <= 0)):
        raise prim.refusal(solref, "must be a time constant and a damping ratio above 0, or both gains negated; fix it")
    least, most, width, middle, power = numbers(prim, solimp, list(_USUAL.impedance))
    return Softness((first, second), (least, most, width * (unit if solimp in prim.authored else 1), middle, power))


def refuse_soft_loop(prim: Prim) -> None:
    """A joint is rigid, which stands for an equality that gives way by under a millimetre, as MuJoCo's default does."""
    if not prim.schemas & {"MjcEqualityConnectAPI", "MjcEqualityWeldAPI"}:
        return
    softness = read_softness(prim, "", prim.reading.metres)
    if _sag(softness) > _sag(_USUAL) * (1 + 1e-6):
        name = "mjc:solref" if softness.reference != _USUAL.reference else "mjc:solimp"
        message = "is softer than MuJoCo's default, which is not supported on a joint; remove it, or use a drive"
        raise prim.refusal(name, message, "unsupported")


def _sag(softness: Softness) -> float:
    """For each unit of acceleration, at its softest."""
    first, second = softness.reference
    return (1 - min(softness.impedance[:2])) * ((first * second) ** 2 if first > 0 else -1 / first)


def agreed(prim: Prim, names: tuple[str, str], default: float) -> float:
    one, other = (prim.number(name, math.nan, least=0) for name in names)
    if abs(one - other) > 1e-4 * one:
        raise prim.refusal(names[1], f"disagrees with {names[0]}; keep one of them")
    return next(value for value in (one, other, default) if not math.isnan(value))


def numbers(prim: Prim, name: str, defaults: list[float]) -> list[float]:
    """The first few of an array."""
    value = prim.value(name)
    is_array = isinstance(value, Vt.DoubleArray | Vt.FloatArray | Gf.Vec2f | Gf.Vec2d | None)
    if not is_array or not all(map(math.isfinite, value or ())):
        raise prim.refusal(name, f"is {value!r}; give an array of finite numbers")
    given = list(value or ())[: len(defaults)]
    return given + defaults[len(given) :]
