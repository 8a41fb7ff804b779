"""A level in dBm or dBW counts from a reference, and a gain in dB counts from none."""

from luncosim_core.units import DECIBEL_GAINS, DECIBEL_ZEROS, decibel_shift, parse_unit
from luncosim_sysml.elements import ModelError
from luncosim_sysml.terms import Term, build, constant


def on_one_reference(left: Term, right: Term) -> tuple[Term, Term]:
    """A limit keeps its own unit."""
    if shift := decibel_shift(left.unit.text, right.unit.text):
        return build("+", "number", left, constant(shift), unit=right.unit), right
    return left, right


def decibel_sum(name: str, left: Term, right: Term) -> Term | None:
    """None unless it is of a level, and a level or a gain."""
    units = [it.unit.text for it in (left, right)]
    one, other = (it in DECIBEL_ZEROS for it in units)
    if not ((one or other) and all(it in DECIBEL_ZEROS or it in DECIBEL_GAINS for it in units)):
        return None
    weight = one + other if name == "+" else one - other
    if weight not in (0, 1):
        message = "this sum is neither a level nor a gain in decibels; add a gain in dB to a level, and add powers in W"
        raise ModelError("unit-mismatch", message)
    unit = (left if one else right).unit if weight else parse_unit("dB")
    return build(name, "number", *on_one_reference(left, right), unit=unit)
