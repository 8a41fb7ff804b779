"""What a wire does to its value: the units' conversion, the author's factor and offset, or both."""

from contextlib import suppress
from math import isclose, log

from luncosim_core.units import (
    DECIBEL_ZEROS,
    UnitError,
    as_difference,
    conversion,
    decibel_shift,
    has_levels,
    is_difference,
    parse_unit,
    require_one_kind,
)

Scaling = tuple[float, float]  # a factor, then an offset
UNSCALED: Scaling = (1.0, 0.0)
_ROUNDING = 5e-3  # people write 57.3 degrees to the radian, and 273 K at the ice point


class ScalingError(Exception):
    """It is not known what the number means at the wire's far end. The text goes on from "but"."""


def only_signs(scaling: Scaling | None) -> bool:
    return scaling in (None, UNSCALED, (-1.0, 0.0))


def composed(first: Scaling, then: Scaling) -> Scaling:
    return first[0] * then[0], first[1] * then[0] + then[1]


def is_share(unit: str) -> bool:
    """Percent, ppm and the like."""
    with suppress(UnitError):
        known = parse_unit(unit)
        return not known.dimension and not known.rotation and known.scale < 1
    return False


def conversion_left(source: str, sink: str, authored: Scaling | None, port: str) -> Scaling:
    """The conversion that is still to be made after the author's own factor and offset, if there are any."""
    if source == sink:
        return UNSCALED
    if not (source and sink):
        if is_share(source or sink) and (authored is None or _converts_nothing(authored)):
            raise ScalingError(
                f"a port with no unit may hold a fraction or a number of {source or sink}; give it a unit"
            )
        return UNSCALED
    try:
        require_one_kind(source, sink)
        relative = is_difference(source) or is_difference(sink)
        shift = decibel_shift(source, sink)
        needed = (1.0, shift) if shift else conversion(parse_unit(source), parse_unit(sink), difference=relative)
        factor, offset = needed
    except UnitError as problem:
        if any(one in DECIBEL_ZEROS and _is_power(other) for one, other in ((source, sink), (sink, source))):
            raise ScalingError("no factor converts between decibels and a power; convert it in a model") from None
        if authored is None or _converts_nothing(authored):
            raise ScalingError(f"{problem}; fix the wire, or convert it yourself with lunco:factor:{port}") from None
        if ratio := hidden_ratio(source, sink, authored[0]):
            raise ScalingError(doubt_of_ratio(ratio)) from None
        return UNSCALED
    # An offset takes a reference level away, which leaves a difference.
    if is_difference(sink) and has_levels(source) and not is_difference(source) and not (authored and authored[1]):
        raise ScalingError(
            f"a level is not a difference; subtract a reference with lunco:offset:{port}, or if the source is a "
            f'difference, give it customData = {{string unit = "{as_difference(source)}"}}'
        )
    is_angle = "1" in (source, sink) and parse_unit(source).rotation != parse_unit(sink).rotation
    if is_angle and (authored is None or _converts_nothing(authored)):
        raise ScalingError(f"an angle is not a pure number; fix the wire, or give their gain as lunco:factor:{port}")
    if authored in (None, UNSCALED) or (only_signs(authored) and not offset):
        return needed
    if (isclose(factor, 1) and not offset) or _is_conversion(authored, needed):
        return UNSCALED
    if authored and _is_efficiency(authored, needed):
        return needed
    # A pure number becomes an angle or an amount of data by a gain, which is no conversion.
    if "1" in (source, sink) and not (is_share(source) or is_share(sink) or _converts_nothing(authored)):
        return UNSCALED
    own = f"a factor of {factor:.6g}" + (f" and an offset of {offset:.6g}" if offset else "")
    raise ScalingError(
        f"its factor and offset may or may not include the conversion, which is {own}; "
        f"pass the value unscaled through a port in {sink}, and scale it from there"
    )


def hidden_ratio(source: str, sink: str, factor: float) -> float | None:
    """Between the scales of two quantities, where a factor that makes one of the other may or may not include it."""
    with suppress(UnitError):
        one, other = parse_unit(source), parse_unit(sink)
        # A gain is for each degree or percent, or gives a number of them.
        if factor and one.dimension and other.dimension and one.dimension != other.dimension:
            ratio = one.scale / other.scale
            return None if isclose(ratio, 1) or isclose(abs(factor), ratio, rel_tol=_ROUNDING) else ratio
    return None


def doubt_of_ratio(ratio: float) -> str:
    return (
        f"its factor may or may not include the {ratio:.6g} between their scales; "
        "scale the value between ports in SI units with no prefix, and wire those unscaled"
    )


def _converts_nothing(authored: Scaling) -> bool:
    """A change of sign, or an offset alone. A factor of 1 by itself can only mean that the number is to stay."""
    return abs(authored[0]) == 1 and authored != UNSCALED


def _is_power(unit: str) -> bool:
    with suppress(UnitError):
        return parse_unit(unit).dimension == parse_unit("W").dimension
    return False


def _is_efficiency(authored: Scaling, needed: Scaling) -> bool:
    """Between prefixes, a factor this near to 1 is no attempt at the conversion."""
    thousands = log(abs(needed[0]), 1000)
    is_prefix = round(thousands) != 0 and isclose(thousands, round(thousands))
    return is_prefix and 0.5 <= abs(authored[0]) < 1 and not (authored[1] or needed[1])


def _is_conversion(authored: Scaling | None, needed: Scaling) -> bool:
    factor, offset = authored or UNSCALED
    if needed[1]:
        return isclose(factor, needed[0], rel_tol=_ROUNDING) and isclose(offset, needed[1], rel_tol=_ROUNDING)
    return isclose(abs(factor), needed[0], rel_tol=_ROUNDING)
