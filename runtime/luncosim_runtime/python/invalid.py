"""Notices NumPy making a NaN, which `max` or a comparison would turn into a plausible number."""

import ast
import re
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache

from luncosim_core.diagnostics import Location
from luncosim_runtime.python.code import Module
from luncosim_runtime.python.liveness import is_load, spelt
from luncosim_runtime.python.modules import tree_of

_EXPECTS = re.compile(r"errstate|seterr|where|select|is(nan|finite)|nan\w+|fm(ax|in)|masked_invalid|\w*warnings")


@lru_cache(64)
def _expects_nan(module: Module) -> bool:
    """It tests for one, or picks among values of which some may be one, as by a mask."""
    return any(
        _EXPECTS.fullmatch(spelt(it))
        or (isinstance(it, ast.Subscript) and not is_load(it) and isinstance(it.slice, ast.Compare | ast.UnaryOp))
        for it in ast.walk(tree_of(module))
    )


def noticing_nan(
    work: Callable[..., Sequence[float]], modules: Sequence[Module], fault: Callable[[Location], Exception]
) -> Callable[..., Sequence[float]]:
    """The fault is raised afterwards, since the program could catch it."""
    if any(map(_expects_nan, modules)):
        return work
    import numpy as np  # late, as most programs with a process of their own do without it

    own, places = {it.file for it in modules}, list[Location]()

    def note(_kind: str, _flags: int) -> None:
        frame = sys._getframe(1)
        if not places and frame.f_code.co_filename in own:
            places.append(Location(frame.f_code.co_filename, frame.f_lineno))

    watched = np.errstate(invalid="call", call=note)(work)

    def checked(*arguments: object) -> Sequence[float]:
        places.clear()
        outputs = watched(*arguments)
        if places:
            raise fault(places[0])
        return outputs

    return checked
