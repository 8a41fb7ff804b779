"""A named copy of the results as they stood, and what has changed since."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from luncosim_core.coverage import Coverage
from luncosim_core.diagnostics import InputError, Location, advice, error
from luncosim_core.folders import write_whole
from luncosim_core.json_files import decode_json
from luncosim_core.readings import RequirementResult
from luncosim_core.text import read_source
from luncosim_tui.reports import margins

FOLDER = "baselines"
_NAME = re.compile(r"\w[\w .+-]{0,63}")
_LEAST_MOVE = 1e-3  # of the margin


class KeptRow(msgspec.Struct, frozen=True):
    result: RequirementResult
    constraints: tuple[str, ...] = ()
    checks: tuple[tuple[str, ...], ...] = ()  # of each case that has judged it


class Baseline(msgspec.Struct, frozen=True):
    name: str = ""
    version: str = ""  # the Twin's
    revision: str = ""
    written: str = ""
    requirements: list[KeptRow] = msgspec.field(default_factory=list)
    format: Literal[1] = 1


class Change(NamedTuple):
    id: str
    what: str
    before: str
    now: str


def rows_of(coverage: Coverage) -> list[KeptRow]:
    """Without what a repeated run or a moved line would change."""
    return [
        KeptRow(
            msgspec.structs.replace(entry.result, record="", file="", line=0),
            (*(f"assume {text}" for text in entry.statement.assumptions), *entry.statement.constraints),
            tuple(it.check for it in entry.evidence if it.check),
        )
        for entry in coverage.entries
    ]


def read_baseline(home: Path, name: str) -> Baseline:
    if not (file := _file(home, name, "--since")).exists():
        names = sorted(each.stem for each in file.parent.glob("*.json"))
        remedy = f"use one of {', '.join(names)}" if names else "keep one first, with `report --baseline NAME`"
        raise InputError(error("bad-option", f"there is no baseline {name}; {advice(name, names, remedy)}"))
    try:
        if not (found := decode_json(read_source(file).encode(), Baseline)).name:
            raise msgspec.DecodeError("it has no name")
    except (msgspec.DecodeError, RecursionError) as problem:
        message = f"this is not a baseline ({problem}); restore the file that `report --baseline` wrote"
        raise InputError(error("bad-baseline", message, Location(str(file), 1))) from None
    return found


def keep_baseline(home: Path, baseline: Baseline) -> Path:
    """One that is already kept is never replaced."""
    if not (file := _file(home, baseline.name, "--baseline")).exists():
        write_whole(file, msgspec.json.format(msgspec.json.encode(baseline)) + b"\n")
    elif moved := list(changes(read_baseline(home, baseline.name).requirements, baseline.requirements)):
        message = f"{moved[0].id} has changed since this baseline was kept; give --baseline a new name"
        raise InputError(error("bad-option", f"{message}, or delete this file", Location(str(file))))
    return file


def _file(home: Path, name: str, option: str) -> Path:
    if not _NAME.fullmatch(name):
        message = f"{name!r:.80} is no name for a baseline; give {option} letters, digits, spaces, dots or hyphens"
        raise InputError(error("bad-option", message))
    if not (file := home / FOLDER / f"{name}.json").resolve().is_relative_to(home.resolve()):
        raise InputError(error("bad-baseline", "this leads out of the Twin; remove the link", Location(str(file))))
    return file


def changes(earlier: Sequence[KeptRow], later: Sequence[KeptRow]) -> Iterator[Change]:
    """Rows are matched by id, so a move to another package is no change. Those that share one are taken in order."""
    by_id = defaultdict(list)
    for row in reversed(earlier):
        by_id[row.result.id].append(row)
    for row in later:
        if by_id[row.result.id]:
            yield from _between(by_id[row.result.id].pop(), row)
        else:
            yield Change(row.result.id, "added", "", _standing(row.result))
    yield from (Change(it.result.id, "removed", _standing(it.result), "") for rows in by_id.values() for it in rows)


def _between(earlier: KeptRow, later: KeptRow) -> Iterator[Change]:
    old, new = earlier.result, later.result
    if (old.status, old.provisional) != (new.status, new.provisional):
        yield Change(new.id, "status", _standing(old), _standing(new))
    elif old.margin is not None and new.margin is not None:
        noise = max(old.uncertainty or 0.0, new.uncertainty or 0.0, _LEAST_MOVE * abs(old.margin))
        if (old.unit, old.relation, old.limit) != (new.unit, new.relation, new.limit):
            yield Change(new.id, "limit", _standing(old), _standing(new))
        elif abs(new.margin - old.margin) > noise:
            yield Change(
                new.id, f"margin {'grew' if new.margin > old.margin else 'shrank'}", *map(_standing, (old, new))
            )
    if old.text != new.text:
        yield Change(new.id, "text", old.text, new.text)
    if earlier.constraints != later.constraints:
        yield Change(new.id, "constraint", "; ".join(earlier.constraints), "; ".join(later.constraints))
    if earlier.checks and later.checks:
        was, now = (Counter(line for check in it.checks for line in check) for it in (earlier, later))
        if was != now:
            yield Change(new.id, "check", "; ".join(was - now), "; ".join(now - was))


def _standing(result: RequirementResult) -> str:
    observed, limit, margin = margins.figures(result)
    status = result.status + " (provisional)" * result.provisional
    return f"{status}: {observed}, limit {limit}, margin {margin}" if observed else status
