"""Model, case and sign-off files that would not be read. A failing case in one would go unseen, so each is refused."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error, warning
from luncosim_core.regexes import regex
from luncosim_core.text import read_source
from luncosim_runtime.requirement_files.model import load_sources
from luncosim_runtime.requirement_files.names import LOCK_PREFIX, is_report, is_requirement_file, meant_name
from luncosim_runtime.scene.twin import MANIFEST
from luncosim_runtime.verification.casefile import CASE_SUFFIX
from luncosim_runtime.verification.nodes import MAX_YAML_BYTES, read_yaml
from luncosim_runtime.verification.signoffs import SIGNOFF_FILE, UNANSWERED
from luncosim_sysml import Element, Model, parse_text
from luncosim_sysml.parser import PULLED_SUFFIX

_YAML = regex(r"\.ya?ml(\.txt)?$", re.IGNORECASE)
_SYSML = regex(r"[._ -](sysm\w*|syml|sysl|syslm|ssyml)(\.\w+)?$", re.IGNORECASE)
_MODEL_FILE = regex(r"\.(sysml|reqif|requirements\.)", re.IGNORECASE)
_NEAR_NAMES = {CASE_SUFFIX: regex(r"[._-]?verif\w*"), SIGNOFF_FILE: regex(r"sign[ _-]?offs?")}
_BACKUP = regex(r"(~|#|\.(bak|backup|old|orig|off|disabled|example))$")
_TELLING_KEY = regex(r"\b(scene|measures|verifies|requirement)[\"']?\s*:")
_SYSML_START = regex(r"^[ \t]*(package|requirement|verification)\b[^\n{]*\s*\{", re.MULTILINE)
_OUTSIDE = f"this file is outside [sysml] paths, so it is not read; move it, or list it in {MANIFEST}"
_CASE_KEYS = frozenset({"case", "scene", "log", "measures", "verifies"})
_SIGNOFF_KEYS = ({"requirement", "fingerprint"}, {"requirement", "status", "reason", "by"})


def misnamed(file: Path) -> Iterator[Diagnostic]:
    if ending := _meant_ending(file):
        stem = _NEAR_NAMES[ending].split(file.name.lower().partition(".")[0])[0].strip(" _-")
        meant = f"{stem or 'case'}{ending}" if ending == CASE_SUFFIX else f"{stem}.{ending}".lstrip(".")
        yield error("bad-case", f"this file is not read; rename it to {meant}", Location(str(file), 1))
    elif _SYSML.search(file.name) and _demands(_text_of(file)):
        meant = f"{file.name.partition('.')[0]}.sysml"
        yield error("bad-case", f"this file is not read; rename it to {meant}", Location(str(file), 1))
    elif meant := meant_name(file):
        message = f"this file is not read; save it as {meant}. To set it aside, end its name in .off"
        yield error("bad-requirements", message, Location(str(file), 1))


def outside_paths(root: Path, paths: Collection[Path], model: Model) -> Iterator[Diagnostic]:
    """Those in the Twin that `[sysml] paths` leaves out. Another Twin within it has its own."""
    for folder, folders, names in os.walk(root):
        here = Path(folder)
        if here in paths or (here != root and (MANIFEST in names or "pyvenv.cfg" in names)):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name[0] != ".")
        for file in (here / name for name in sorted(names) if name[0] != "." and _YAML.search(name)):
            is_stray = file.name.endswith((CASE_SUFFIX, SIGNOFF_FILE)) or _meant_ending(file)
            if is_stray and _is_outside(file, paths):
                yield error("bad-case", _OUTSIDE, Location(str(file), 1))
        for file in (here / name for name in sorted(names) if _MODEL_FILE.search(name)):
            if file.name.startswith((".", LOCK_PREFIX)) or not _is_outside(file, paths):
                continue
            if (_SYSML.search(file.name) and _adds_to(model, file, here == root)) or _has_other_ids(model, file):
                yield warning(UNANSWERED, f"{_OUTSIDE}. To set it aside, end its name in .off", Location(str(file), 1))


def _is_outside(file: Path, paths: Collection[Path]) -> bool:
    return not any(Path(os.path.realpath(file)).is_relative_to(path) for path in paths)


def _text_of(file: Path) -> str:
    """Empty for a backup, a pulled copy, and what cannot be read."""
    with suppress(InputError):
        if not (_BACKUP.search(file.name.lower()) or file.is_symlink() or file.suffix == PULLED_SUFFIX):
            return read_source(file, MAX_YAML_BYTES)
    return ""


def _demands(text: str) -> list[Element]:
    """Its cases and requirement usages, if it is SysML. A library of definitions demands nothing."""
    if not _SYSML_START.search(text):
        return []
    elements = parse_text(text, "")[0].walk()
    return [it for it in elements if it.kind == "verification" or (it.kind == "requirement" and not it.is_definition)]


def _adds_to(model: Model, file: Path, is_at_top: bool) -> bool:
    """Whether it is neither a copy of what is read, nor a library in a folder that knows nothing of the Twin."""
    text = _text_of(file)
    if not (demands := _demands(text)):
        return False
    known = {it.qualified_name for it in model.elements if it.kind in ("requirement", "verification")}
    packages = {top.name for root in model.roots for top in root.members if top.kind == "package"}
    is_related = is_at_top or not packages.isdisjoint(re.findall(r"\w+", text))
    return is_related and any(it.qualified_name not in known for it in demands)


def _has_other_ids(model: Model, file: Path) -> bool:
    """Whether it is a ReqIF file or a sheet, and neither a report nor an earlier export of what is read."""
    with suppress(OSError):
        if is_requirement_file(file) and not file.is_symlink() and file.is_file() and not is_report(file):
            ids = {it.id for it in load_sources([file])[0].elements if it.imported}
            return not ids or not ids <= {it.id for it in model.elements if it.kind == "requirement"}
    return False


def _meant_ending(file: Path) -> str:
    """By its keys; or by its name, if it is YAML that cannot be read."""
    name = file.name.lower()
    by_name = next((ending for ending, near in _NEAR_NAMES.items() if near.search(name)), "")
    is_yaml = _YAML.search(name)
    if not (is_yaml or by_name) or _BACKUP.search(name) or file.is_symlink():
        return ""
    with suppress(InputError):
        if not _TELLING_KEY.search(read_source(file, MAX_YAML_BYTES)):
            return ""
        root = read_yaml(file, "")
        if root.is_mapping and len(_CASE_KEYS.intersection(root.mapping())) > 1:
            return CASE_SUFFIX
        entries = [item.mapping().keys() for item in root.items() if item.is_mapping]
        return SIGNOFF_FILE if any(keys <= entry for entry in entries for keys in _SIGNOFF_KEYS) else ""
    return by_name if is_yaml and not name.endswith(".study.yaml") else ""
