"""What tells one installation from another. Records, studies and evidence all carry it."""

import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from io import FileIO
from pathlib import Path

from luncosim_core.versions import version

TOOL = "luncosim-tui"
_PACKAGES = ("luncosim_core", "luncosim_runtime", "luncosim_sysml")  # the console's code bears on no result
_ENGINES = ("astronomy-engine", "casadi", "llvmlite", "mujoco-core", "numpy", "pint", "pymunk", "rasterio", "usd-core")


@cache
def build_identity() -> dict[str, str]:
    """Two checkouts may carry one version number, so the code counts too."""
    own = {TOOL: f"{version(TOOL)} (build {_code_digest()})", "python": "{}.{}".format(*sys.version_info)}
    return own | {name: version(name) for name in _ENGINES}


@cache
def package_digest(name: str) -> str:
    """Of a package's Python files, which hold its version too. Empty if it is absent. It is not imported."""
    if not (spec := find_spec(name) if name.isidentifier() and name != "__main__" else None):
        return ""
    folders = map(Path, spec.submodule_search_locations or ())
    files = {file for folder in folders for file in folder.rglob("*.py")}
    digest = hashlib.sha256()
    for file in sorted(files | {Path(spec.origin)} if spec.has_location and spec.origin else files, key=str):
        with suppress(OSError):  # as in a zip archive
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def _code_digest() -> str:
    digest = hashlib.sha256()
    for package in _PACKAGES:
        spec = find_spec(package)
        assert spec and spec.origin
        digest.update(python_sources(Path(spec.origin).parent))
    return digest.hexdigest()[:12]


def python_sources(root: Path) -> bytes:
    """One after another. Every run reads hundreds of them, and pathlib would take twice as long."""
    contents = []
    for name in sorted(f"{folder}/{it}" for folder, _, names in os.walk(root) for it in names if it.endswith(".py")):
        with FileIO(name) as file:
            contents.append(file.readall())
    return b"".join(contents)
