"""The `sysml pull` and `sysml push` commands."""

import re
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from luncosim_core.coverage import Entry
from luncosim_core.diagnostics import InputError, Location, error, warning
from luncosim_core.folders import write_whole
from luncosim_core.launch import Launch
from luncosim_core.text import MAX_SOURCE_BYTES
from luncosim_runtime.control.readers.coverage import assess, read_plan
from luncosim_runtime.scene.twin import Twin, find_model_twin
from luncosim_runtime.verification import plan_of
from luncosim_sysml.api.client import ApiClient, ApiError
from luncosim_sysml.api.graph import MalformedError, text
from luncosim_sysml.api.reader import read_elements
from luncosim_sysml.api.snapshot import Snapshot, encode, model_elements, read_snapshot
from luncosim_sysml.api.verdicts import PACKAGE, PushedVerdict, changes
from luncosim_sysml.parser import PULLED_SUFFIX
from luncosim_tui.cli.output import Output, shortened


def exchange(options: Namespace, launch: Launch, output: Output) -> int:
    if not 0 < options.timeout <= 86_400:
        return output.refuse([error("usage", "--timeout is out of range; give seconds, above 0 and at most 86400")])
    with closing(ApiClient(options.url, options.timeout, output.progress)) as client:
        try:
            return (_pull if options.action == "pull" else _push)(client, options, launch, output)
        except MalformedError as problem:
            raise ApiError(f"the server's answer does not follow the API: {problem}; check the URL") from None


def _pull(client: ApiClient, options: Namespace, launch: Launch, output: Output) -> int:
    twin = find_model_twin(launch.target)
    project = client.project(options.project)
    plan = plan_of(twin)
    kept = _kept(plan.files, project["@id"])
    file = kept[0] if kept else _new_file(twin, text(project, "name", "@id"))
    snapshot = client.snapshot(project["@id"], options.commit or client.head(project, options.branch).commit)
    root = read_elements(snapshot, options.url)
    if not root.members:
        raise ApiError("the commit holds no model; name another commit or branch")
    if len(content := encode(snapshot)) > MAX_SOURCE_BYTES:
        raise ApiError(f"the commit is larger than {MAX_SOURCE_BYTES // 2**20} MiB; split the project")
    try:
        write_whole(file, content)
    except OSError as problem:
        message = f"cannot write the file ({problem.strerror}); check its folder"
        raise InputError(error("unwritable", message, Location(str(file)))) from None
    names = {member.name for member in root.members if member.name}
    others = (top for other in plan.model.roots if other.at.file != str(file) for top in other.members)
    twice = [
        warning("ambiguous-name", f"{t.name} is in the pulled model too; keep one", t.at)
        for t in others
        if t.name in names
    ]
    count = len(snapshot.elements)
    reply = {"status": "ok", "file": str(file), "project": snapshot.project, "commit": snapshot.commit}
    summary = f"kept {count} elements of commit {snapshot.commit} in {shortened(str(file))}"
    output.reply(reply | {"elements": count, "diagnostics": twice}, summary)
    output.diagnostics(twice)
    return 0


def _kept(files: Iterable[Path], project: str) -> tuple[Path, Snapshot] | None:
    """The Twin's copy of that project."""
    pulled = ((file, read_snapshot(file)) for file in files if file.suffix == PULLED_SUFFIX)
    return next(((file, snapshot) for file, snapshot in pulled if snapshot.project == project), None)


def _new_file(twin: Twin, name: str) -> Path:
    folder = next((path for path in twin.sysml_paths() if path.is_dir()), None)
    if folder is None:
        message = "no folder is among [sysml] paths, so there is no place for the model; add one"
        raise InputError(error("bad-target", message, Location(str(twin.root))))
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", name)[:80].strip("-") or "model"
    if (file := folder / f"{stem}{PULLED_SUFFIX}").exists():
        raise InputError(error("bad-target", "this holds another project; rename or remove it", Location(str(file))))
    return file


def _push(client: ApiClient, options: Namespace, launch: Launch, output: Output) -> int:
    twin, plan = read_plan(launch, whole=True)
    project = client.project(options.project)
    if not (kept := _kept(plan.files, project["@id"])):
        raise ApiError("this Twin has no copy of the project, so its verdicts are about another model; pull it first")
    head = client.head(project, options.branch)
    current = client.snapshot(project["@id"], head.commit)
    if model_elements(current) != model_elements(kept[1]):
        raise ApiError("the server's model is not the one that was judged; pull, verify, and push again")
    entries = list(zip(plan.catalog.counted, assess(launch, twin, plan).entries, strict=True))
    verdicts = [_verdict(element.element_id, entry) for element, entry in entries if element.at.file == str(kept[0])]
    found = changes(current, sorted(verdicts, key=lambda verdict: verdict.element))
    changed = sorted(found.changed, key=lambda verdict: verdict.requirement)
    reply = {
        "project": project["@id"],
        "verdicts": [
            {"id": v.requirement, "element": v.element, "verdict": v.kind, "status": v.status} for v in changed
        ],
        "unchanged": len(verdicts) - len(changed),
        "removed": found.removed,
        "local": len(entries) - len(verdicts),
        "changes": len(found.versions),
    }
    if not found.versions:
        output.reply({"status": "unchanged", "commit": head.commit} | reply, "the server has these verdicts already")
        return 0
    rows = [(v.kind, v.requirement, "" if v.status == v.kind else f"({v.status})", v.cases) for v in changed]
    totals = f"{len(changed)} verdicts to write, {reply['unchanged']} unchanged, {found.removed} to remove"
    local = f"; {reply['local']} requirements are not from this project" if reply["local"] else ""
    where = f"package {PACKAGE} of {text(project, 'name', '@id')} at {options.url}, after commit {head.commit}"
    output.say("\n".join(filter(None, [output.table(rows), totals + local, f"in {where}"])), sys.stderr)
    if not options.yes and not output.confirms("Send?"):
        output.reply({"status": "not-sent"} | reply, "nothing was sent; --yes sends without asking")
        return 1
    if client.head(project, options.branch) != head:
        raise ApiError("the branch has moved meanwhile, so nothing was sent; push again")
    commit = client.commit(project["@id"], head, found.versions)
    output.reply({"status": "ok", "commit": commit} | reply, f"made commit {commit}")
    return 0


def _verdict(element: str, entry: Entry) -> PushedVerdict:
    row = entry.result
    cases = "signed inspection or test" if row.elsewhere else ", ".join(entry.cases)
    fingerprints = " ".join(found.fingerprint for found in entry.evidence if found.fingerprint)
    return PushedVerdict(element, row.id, "provisional" if row.provisional else row.status, cases, fingerprints)
