"""The other sign and the other axes of a measured component, where the words single out neither."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from luncosim_runtime.verification.claims import words_of
from luncosim_runtime.verification.clauses import Clause
from luncosim_runtime.verification.limits import Bound, bound_of, limit_on
from luncosim_runtime.verification.measures import Measure, Take
from luncosim_runtime.verification.rereadings import Suspicion, name_of

_COMPONENT = re.compile(r"(?P<stem>.*_(?=[xyz]$)|.*[._](?=roll$|pitch$))(?P<axis>\w+)")
_UPWARD = {"up", "upward", "upwards", "climb", "ascend", "ascent", "rise", "rebound", "bounce"}
_VERTICAL = _UPWARD | {"vertical", "vertically", "sink", "descent", "descend", "fall", "downward", "height", "altitude"}
_COMPASS = {"north", "south", "east", "west", "left", "right", "backward", "backwards", "reverse"}
_ONE_WAY = _UPWARD | _COMPASS | {"positive", "signed"}
_ONE_AXIS = {"axis", "axial", "component", "lateral", "sideways", "longitudinal", "line", "track", "lane"}
_LEVEL = {"horizontal", "horizontally", "drift", "ground", "side", "across"}
_NOTHING = 1e-3  # of the limit


def directions(
    clause: Clause, measure: Measure, text: str, others: Sequence[Measure], can_move: Callable[[str], bool]
) -> Iterator[Suspicion]:
    """`others` are the case's measures. `can_move` says whether the scene has a port, and can change it."""
    bound, parts = bound_of(clause), [it for port in measure.ports if (it := _COMPONENT.fullmatch(port))]
    if not (bound and (bound.limit > 0 if bound.is_ceiling else bound.limit < 0)) or measure.minus:
        return
    if len(parts) != len(measure.ports) or len(stems := {it["stem"] for it in parts}) != 1:
        return
    (stem,), axes, words = stems, {it["axis"] for it in parts}, words_of(text) | name_of(measure)
    is_plain, is_place = bound.side.operator == "measure", stem.endswith("position_")
    is_radius = is_place and "within" in words and axes != {"y"}
    is_two_way = is_radius if is_place else bound.is_ceiling
    if text and is_plain and is_two_way and not (measure.norm or words & _ONE_WAY):
        yield from _other_sign(clause, bound, measure)
    is_size = is_plain or (bound.side.operator == "abs" and bound.side.operands[0].operator == "measure")
    if (
        not is_size
        or measure.take not in ("", "max" if bound.is_ceiling else "min", "first", "last")
        or words & (_ONE_AXIS | _ONE_WAY)
    ):
        return
    alike = (it for it in others if (it.take, it.window) == (measure.take, measure.window))
    limited = {port for it in alike for port in it.ports} - set(measure.ports)  # these have limits of their own
    # A measure that is called after its port says nothing of what the text means.
    said = words - axes | words_of(text) if text else words | {it[-1] for it in words if len(it) == 2}
    readings = [(_wanted_axes(axes, words, is_place), math.inf)] if text and bound.is_ceiling else []
    readings.append((_axes_beside(axes, said, is_place), _NOTHING * abs(bound.limit)))
    size = clause if bound.is_ceiling else limit_on(bound.side, True, -bound.limit, clause.premises)
    for all_axes, below in readings:
        wanted = {it for it in all_axes if can_move(stem + it) and stem + it not in limited}
        if missing := wanted - axes:
            ports = tuple(stem + it for it in sorted(wanted))
            again = replace(measure, ports=ports, norm=True, take="max" if measure.take == "min" else measure.take)
            what = f"{measure.key} leaves out {' and '.join(stem + it for it in sorted(missing))}"
            fix = f"measure that too, or if it is meant, name the axis in the text ({measure.at})"
            is_lone_place = is_place and len(axes) == 1 and math.isinf(below) and not is_radius
            yield Suspicion(size, what, fix, (again,), if_still=is_lone_place, if_below=below)


def _other_sign(clause: Clause, bound: Bound, measure: Measure) -> Iterator[Suspicion]:
    kind = "ceiling" if bound.is_ceiling else "floor"
    worst: Take = "min" if bound.is_ceiling else "max"
    if measure.take != worst:
        again = (replace(measure, take=worst),) if measure.take in ("min", "max") else ()
        what = f"{measure.key} has a sign, so its {kind} leaves the other direction unchecked"
        fix = f"add 'abs: true', or if one direction is meant, say 'positive' in the text ({measure.at})"
        other = limit_on(bound.side, not bound.is_ceiling, -bound.limit, clause.premises)
        yield Suspicion(other, what, fix, again, if_one_sided=True)


def _wanted_axes(axes: set[str], words: set[str], is_place: bool) -> set[str]:
    """Y is up. A place is told along the ground, and its height on its own."""
    if axes <= words or ("y" in axes and words & _VERTICAL):
        return axes
    if axes <= {"roll", "pitch"}:
        return {"roll", "pitch"} - axes
    if is_place:
        return axes if axes == {"y"} else {"x", "z"}
    return {"x", "y", "z"} if "y" in axes else {"x", "z"}


def _axes_beside(axes: set[str], words: set[str], is_place: bool) -> set[str]:
    """What may be meant by components that stayed at 0."""
    is_level = is_place or words & _LEVEL or axes <= words
    return _wanted_axes(axes, words, is_place) | (set() if is_level or not axes <= {"x", "z"} else {"y"})
