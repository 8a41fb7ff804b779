"""Keeps one case's results as evidence."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, Location, warning
from luncosim_core.readings import PortInfo
from luncosim_runtime.evidence.ledger import Ledger, layout_fingerprint
from luncosim_runtime.evidence.store import FORMAT_VERSION, Conditions, Lookup, Store, Stored, StoredFinding
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.verification import AnyCase, Plan, meanings_of
from luncosim_runtime.verification.uncertainty import Judged


class Provenance(Struct, frozen=True):
    record: str
    digest: str
    recorded: str
    sources: Mapping[str, str]
    lookups: tuple[Lookup, ...]
    troubled: bool


class Keeper(Struct, frozen=True):
    plan: Plan
    assets: Assets
    store: Store
    conditions: Conditions
    provenance: Provenance
    tick_s: float

    def keep(
        self, case: AnyCase, seconds: float, ports: tuple[PortInfo, ...], results: Sequence[Judged]
    ) -> Iterator[Diagnostic]:
        """The case watched for that many seconds. `results` may have those of other cases too."""
        rows = {(row.name, row.file, row.line): it for it in results if (row := it.result).case == case.name}
        root, provenance = f"{self.assets.twin.root}/", self.provenance
        findings = []
        for element, meaning in meanings_of(self.plan, case, ports, self.tick_s).items():
            judged = rows[element.qualified_name, element.at.file, element.at.line]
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
            conditions=self.conditions,
            setup=Ledger(self.plan, self.assets, self.store).setup_fingerprint(case),
            sources=dict(provenance.sources),
            tick_s=self.tick_s,
            ports=ports,
            findings=findings,
            lookups=provenance.lookups,
            layout=layout_fingerprint(case),
        )
        try:
            self.store.save(stored)
        except OSError as problem:
            message = f"the evidence was not kept ({problem.strerror}); make this folder writable"
            yield warning("evidence-lost", message, Location(str(self.store.folder)))
