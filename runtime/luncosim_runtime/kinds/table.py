"""The table of kinds. Their participants step in its order."""

import sys
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from luncosim_runtime.cosim.outside import Witness
from luncosim_runtime.kinds.equipment import EQUIPMENT
from luncosim_runtime.kinds.fmus import FMU, OPENMODELICA
from luncosim_runtime.kinds.followers import FOLLOWER
from luncosim_runtime.kinds.guarded import Package, guarded
from luncosim_runtime.kinds.kind import Kind
from luncosim_runtime.kinds.lockstep import LOCKSTEP
from luncosim_runtime.kinds.modelica import MODELICA
from luncosim_runtime.kinds.physics import ALLOCATION, ENVIRONMENT, PHYSICS
from luncosim_runtime.kinds.python import PYTHON
from luncosim_runtime.kinds.scripts import RHAI
from luncosim_runtime.kinds.series import SERIES
from luncosim_runtime.scene.mission import ProgramPrim

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINTS = "luncosim_tui.kinds"  # each is named for the suffix that its kind takes, without the dot
# Of two with one suffix, the first is the default.
KINDS = (
    PHYSICS,
    FOLLOWER,
    ALLOCATION,
    ENVIRONMENT,
    FMU,
    MODELICA,
    OPENMODELICA,
    PYTHON,
    LOCKSTEP,
    SERIES,
    EQUIPMENT,
    RHAI,
)
_BY_NAME = {kind.name: kind for kind in KINDS}


def kinds_for(suffix: str) -> Sequence[Kind]:
    """Other packages are looked at only for a suffix that no row takes, so they cannot slow or change other scenes."""
    return KINDS if any(suffix in kind.suffixes for kind in KINDS) else (*KINDS, *_added(suffix))


def kind_of(program: ProgramPrim) -> Kind:
    return _BY_NAME.get(program.kind) or _added(program.file.suffix)[0]


def kinds_in(programs: Iterable[ProgramPrim]) -> Iterable[Kind]:
    """Every row, and then the added kinds that those programs are of."""
    return dict.fromkeys((*KINDS, *map(kind_of, programs)))


def opaque_programs(programs: Iterable[ProgramPrim]) -> set[str]:
    """Those that run code of their own, of which a run sees only what each step gives."""
    return {it.path for it in programs if kind_of(it).needs_trust}


def added_packages(program: ProgramPrim) -> frozenset[str]:
    """The top-level modules and packages that were installed with its kind, if that is none of ours."""
    return frozenset() if program.kind in _BY_NAME else _modules(program.file.suffix)


@cache
def _modules(suffix: str) -> frozenset[str]:
    point = _points(suffix)[0]
    files = point.dist.files if point.dist else None
    names = {file.parts[0].removesuffix(".py") for file in files or () if file.suffix == ".py"}
    return frozenset(filter(str.isidentifier, {point.module.partition(".")[0], *names}))


@cache
def _points(suffix: str) -> "Sequence[EntryPoint]":
    from importlib.metadata import entry_points  # slow to import

    return list(entry_points(group=ENTRY_POINTS, name=suffix[1:]))


@cache
def _added(suffix: str) -> tuple[Kind, ...]:
    points = _points(suffix)
    named = " and ".join(sorted(point.value for point in points))
    if len(points) > 1:
        raise ValueError(f"both {named} take {suffix} files; uninstall one")
    if not points:
        return ()
    (witness := _witness()).install()
    try:
        witness.thread.is_watched = True
        found = [point.load() for point in points]
    except Exception as problem:  # another package's code
        raise ValueError(f"{named} cannot be loaded ({problem!r}); mend or uninstall its package") from None
    finally:
        witness.thread.is_watched = False
    for kind in found:
        if not isinstance(kind, Kind) or suffix not in kind.suffixes or not kind.load or kind.name in _BY_NAME:
            raise ValueError(f"{named} must be a Kind with a new name, a `load` and the suffix {suffix}; mend it")
    return tuple(guarded(kind, _package(suffix)) for kind in found)


def _package(suffix: str) -> Package:
    point = _points(suffix)[0]
    name = point.dist.name if point.dist else point.module
    return Package(name, _modules(suffix), sys.modules[point.module].__file__ or point.module, _witness())


@cache
def _witness() -> Witness:
    """One for all kinds and runs, since a module or a table that one has loaded is not read again for the next."""
    (witness := Witness()).watch_environment()
    return witness
