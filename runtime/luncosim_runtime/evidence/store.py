"""A folder of evidence. Each file is one run of one case, named by what it ran, so folders merge by copying."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from luncosim_core.case_runs import Detail
from luncosim_core.diagnostics import Diagnostic, InputError, Location, warning
from luncosim_core.folders import state_folder, write_whole
from luncosim_core.json_files import decode_json
from luncosim_core.launch import Launch
from luncosim_core.readings import PortInfo, RequirementResult
from luncosim_core.text import read_source
from luncosim_runtime.scene.twin import Twin
from luncosim_runtime.verification.fingerprints import digest

FORMAT_VERSION = 2


class StoredFinding(msgspec.Struct, frozen=True):
    result: RequirementResult
    requirement: str  # its fingerprint
    measures: str  # theirs
    detail: Detail = Detail()

    def __post_init__(self) -> None:
        if self.result.status in ("stale", "waived"):
            raise ValueError(f"no run gives the status {self.result.status}")


class Conditions(msgspec.Struct, frozen=True):
    """What can differ between two runs of the same sources."""

    seed: int = 0
    attended: bool = False
    refinement: int = 1


def conditions_of(launch: Launch) -> Conditions:
    return Conditions(launch.seed, launch.attended, launch.refinement)


class Lookup(msgspec.Struct, frozen=True, order=True):
    address: str
    written_in: str
    found: str  # empty if it led nowhere


class Stored(msgspec.Struct, frozen=True):
    format: int
    case: str
    recorded: str
    record: Annotated[
        str, msgspec.Meta(pattern=r"^[^\x00]*$")
    ]  # relative to the folder, if it is in it; a finer run has none
    digest: str
    observed_s: float
    troubled: bool  # the run faulted, or a script said FAIL
    conditions: Conditions
    setup: str  # the fingerprint of the case's scene, edits and end
    sources: dict[str, str]
    tick_s: Annotated[float, msgspec.Meta(ge=1e-100)]
    ports: tuple[PortInfo, ...]  # those measured, since a term depends on their units
    findings: list[StoredFinding]
    lookups: tuple[Lookup, ...] = ()
    layout: str = ""  # the fingerprint of the order of the case's requirements, by which clauses are numbered


class _Header(msgspec.Struct):
    format: int


class _Citation(msgspec.Struct):
    record: str


def cited_records() -> set[str]:
    """Those that any Twin's evidence in the state folder names."""
    found = set()
    for file in state_folder("evidence").rglob("*.json"):
        with suppress(InputError, msgspec.DecodeError, RecursionError):
            found.add(msgspec.json.decode(read_source(file), type=_Citation).record)
    return found


class Store:
    def __init__(self, twin: Twin, shared: str = "") -> None:
        """Without a shared folder, each Twin has its own in the user's state folder."""
        self.shared = bool(shared)
        own = f"{_slug(twin.manifest.name)}-{digest(str(twin.root))}"
        self.folder = Path(shared).absolute() if shared else state_folder("evidence") / own

    def save(self, stored: Stored) -> None:
        """Raises OSError."""
        findings = [(finding.requirement, finding.measures) for finding in stored.findings]
        name = digest(
            stored.setup, sorted(stored.sources.items()), stored.lookups, findings, stored.conditions, stored.layout
        )
        if (record := Path(stored.record)).is_relative_to(self.folder):
            stored = msgspec.structs.replace(stored, record=record.relative_to(self.folder).as_posix())
        content = msgspec.json.format(msgspec.json.encode(stored)) + b"\n"
        write_whole(self._case_folder(stored.case) / f"{name}.json", content)

    def of_case(self, case: str, found: list[Diagnostic]) -> list[Stored]:
        """Newest first."""
        return sorted(self._read(case, found), key=lambda stored: stored.recorded, reverse=True)

    def _read(self, case: str, found: list[Diagnostic]) -> Iterator[Stored]:
        for file in sorted(self._case_folder(case).glob("*.json")):
            try:
                content = read_source(file).encode()
                if msgspec.json.decode(content, type=_Header).format > FORMAT_VERSION:
                    raise msgspec.DecodeError("it is from a later luncosim-tui")
                stored = decode_json(content, Stored)
            except (InputError, msgspec.DecodeError, RecursionError) as problem:
                cause = problem.diagnostics[0].message.partition(";")[0] if isinstance(problem, InputError) else problem
                message = f"this evidence cannot be read ({cause}), so it does not count; run `verify` again"
                found.append(warning("bad-evidence", message, Location(str(file), 1)))
                continue
            if stored.case == case:
                yield msgspec.structs.replace(stored, record=stored.record and os.fspath(self.folder / stored.record))

    def _case_folder(self, case: str) -> Path:
        return self.folder / f"{_slug(case)}-{digest(case)[:8]}"


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name)[:60].strip("-") or "x"
