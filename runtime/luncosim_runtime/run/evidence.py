"""Keeps a finished run's results as evidence."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, Location, warning
from luncosim_runtime.evidence.ledger import Ledger, layout_fingerprint
from luncosim_runtime.evidence.store import FORMAT_VERSION, Lookup, Stored, StoredFinding, conditions_of
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification import AnyCase, meanings_of
from luncosim_runtime.verification.uncertainty import Judged


class Provenance(Struct, frozen=True):
    record: str
    digest: str
    recorded: str
    sources: Mapping[str, str]
    lookups: tuple[Lookup, ...]
    troubled: bool


def keep_evidence(
    setup: Setup, observed: Mapping[AnyCase, float], results: Sequence[Judged], provenance: Provenance
) -> Iterator[Diagnostic]:
    """`observed` has the cases that count, with how long each watched."""
    ledger, tick_s = Ledger(setup.plan, setup.assets, setup.store), setup.assembly.mission.tick_s
    rows: dict[str, dict[tuple[str, str, int], Judged]] = defaultdict(dict)
    for it in results:
        rows[it.result.case][it.result.name, it.result.file, it.result.line] = it
    root = f"{setup.assets.twin.root}/"
    for case, seconds in observed.items():
        ports = setup.measured_ports(case)
        findings = []
        for element, meaning in meanings_of(setup.plan, case, ports, tick_s).items():
            judged = rows[case.name][element.qualified_name, element.at.file, element.at.line]
            row = judged.result
            portable = replace(row, text="", file="", line=0, record="", reason=row.reason.replace(root, ""))
            findings.append(StoredFinding(portable, meaning.requirement, meaning.measures, judged.detail))
        stored = Stored(
            format=FORMAT_VERSION,
            case=case.name,
            recorded=provenance.recorded,
            record=provenance.record,
            digest=provenance.digest,
            observed_s=seconds,
            troubled=provenance.troubled,
            conditions=conditions_of(setup.launch),
            setup=ledger.setup_fingerprint(case),
            sources=dict(provenance.sources),
            tick_s=tick_s,
            ports=ports,
            findings=findings,
            lookups=provenance.lookups,
            layout=layout_fingerprint(case),
        )
        try:
            setup.store.save(stored)
        except OSError as problem:
            message = f"the evidence was not kept ({problem.strerror}); make this folder writable"
            yield warning("evidence-lost", message, Location(str(setup.store.folder)))
