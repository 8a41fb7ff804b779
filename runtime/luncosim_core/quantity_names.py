"""Tells a misspelt name from the name of another quantity, which no message should suggest."""

import re
from difflib import SequenceMatcher

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# Each of these changes what the rest of a name means. Words joined by / mean the same.
_QUALIFIERS = """min/minimum max/maximum low/lower high/upper angular/ang rate inverse/inv relative/rel delta error/err
    target/setpoint/desired static dynamic"""
_QUANTITIES = """position/pos velocity/vel/speed acceleration/accel/acc force thrust torque mass inertia density
    volume area length width height/altitude/alt radius distance/range angle temperature/temp pressure
    heat power energy voltage/volts current charge/soc capacity resistance stiffness damping
    friction restitution frequency/freq period time flow
    roll pitch yaw azimuth elevation latitude/lat longitude/lon left right front rear/back top bottom up down
    north south east west warning critical linear start/initial stop/end/final x y z w"""
_MEANINGS = {word: group for group in f"{_QUALIFIERS} {_QUANTITIES}".split() for word in group.split("/")}
_SLIP = 0.65


def is_other_quantity(name: str, other: str) -> bool:
    """As velocity_x is to velocity_y, motor_temperature to motor_torque, min to max, and vx to vy."""
    said, offered = ([word.lower() for word in _WORD.findall(it)] for it in (name, other))
    if "".join(said) == "".join(offered):
        return False
    dropped, added = _only_in(said, offered), _only_in(offered, said)
    if any(_meaning(word) and not _is_part(word, added) for word in dropped):
        return True
    for word in added:
        is_qualifier = _meaning(word) in _QUALIFIERS.split()
        if _meaning(word) and (dropped or is_qualifier) and not _is_part(word, dropped):
            return True
    return any(one[:-1] == two[:-1] and {one[-1], two[-1]} <= set("xyz") for one in dropped for two in added)


def _meaning(word: str) -> str:
    return _MEANINGS.get(word, word if word.isdigit() else "")


def _only_in(words: list[str], others: list[str]) -> list[str]:
    shared = {_meaning(word) or word for word in others}
    return [word for word in words if (_meaning(word) or word) not in shared]


def _is_part(word: str, others: list[str]) -> bool:
    """Whether one of the others is this word mistyped, or run together with another."""
    unknown = (other for other in others if not _meaning(other))
    return any(word in other or SequenceMatcher(None, word, other).ratio() >= _SLIP for other in unknown)
