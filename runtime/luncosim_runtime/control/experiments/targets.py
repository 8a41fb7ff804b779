"""Which file and class an experiment's target names."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from luncosim_core.diagnostics import InputError, Location, advice, error
from luncosim_core.launch import Launch
from luncosim_core.text import read_source
from luncosim_runtime.modelica.language.causes import version_used
from luncosim_runtime.modelica.language.library import parsed
from luncosim_runtime.modelica.language.main_class import models_in
from luncosim_runtime.modelica.language.syntax import File
from luncosim_runtime.modelica.sources import MISSING_STANDARD_LIBRARY, stored_name
from luncosim_runtime.scene.assets import Assets
from luncosim_runtime.scene.downloads import STANDARD
from luncosim_runtime.scene.experiments import PACKAGE, is_class_name
from luncosim_runtime.scene.standard_library import fetched_standard_library, holds_standard_library
from luncosim_runtime.scene.twin import twin_around, twin_folder

_MOST_LISTED = 12
_NOT_RUN = ("partial", "replaceable", "redeclare")


class ChosenModel(NamedTuple):
    file: Path
    class_name: str  # from the top of its file
    libraries: list[str]


def choose_model(launch: Launch) -> ChosenModel:
    target, name = launch.target, launch.model
    if is_class_name(target) and not name:
        target, name = "", target
    path = Path(os.path.realpath(target))
    if path.name == "twin.toml":
        path = path.parent
    if path.is_dir():
        file = path / PACKAGE if target and (path / PACKAGE).is_file() else _top_file(path, name, launch.libraries)
    elif path.suffix == ".mo":
        file = path
    else:
        message = "this is not a Modelica file or package; name a .mo file or a folder, or leave out --model"
        raise InputError(error("bad-target", message, Location(target)))
    file, class_name = _descend(file, name)
    return ChosenModel(file, class_name, _libraries(file, launch.libraries))


def _top_file(folder: Path, name: str, libraries: Sequence[str]) -> Path:
    """Where the first part of a full name is stored, as a model in this folder would find it."""
    top = name.partition(".")[0]
    stored: dict[str, Path] = {}
    for root in (folder, *Assets(twin_around(folder / "any.mo"), list(map(Path, libraries))).modelica_roots()):
        own = {stored_name(root / PACKAGE): root / PACKAGE} if (root / PACKAGE).is_file() else {}
        stored = _stored_in(root) | own | stored
    if top not in stored:
        fix = MISSING_STANDARD_LIBRARY if top == STANDARD else advice(top, stored, "name its file or its folder")
        raise InputError(error("bad-target", f"no file, model or package is named {top}; {fix}", Location(name)))
    return stored[top]


def _stored_in(folder: Path) -> dict[str, Path]:
    """A link is not followed."""
    files = sorted([*folder.glob("*.mo"), *folder.glob(f"*/{PACKAGE}")])
    real = Path(os.path.realpath(folder))
    inside = (file for file in files if Path(os.path.realpath(file)).is_relative_to(real))
    return {stored_name(file): file for file in inside if file != folder / PACKAGE}


def _packages_around(file: Path) -> list[Path]:
    """Their folders, the outermost first."""
    found: list[Path] = []
    for folder in file.parents[1:] if file.name == PACKAGE else file.parents:
        if not os.path.isfile(folder / PACKAGE):  # noqa: PTH113 - Path.is_file raises if it is forbidden
            break
        found.insert(0, folder)
    return found


def _descend(file: Path, name: str) -> tuple[Path, str]:
    """The name may be full, or leave out any of the packages that the file is in or is."""
    parts = name.split(".") if name else []
    around = [*(stored_name(folder / PACKAGE) for folder in _packages_around(file)), stored_name(file)]
    skipped = next((len(around) - at for at in range(len(around)) if parts[: len(around) - at] == around[at:]), 0)
    rest = parts[skipped:]
    while file.name == PACKAGE and rest and rest[0] in (stored := _stored_in(file.parent)):
        file = stored[rest.pop(0)]
    file = Path(os.path.realpath(file))
    tree = _tree(file)
    if not tree.definitions:
        return file, ""
    models = [".".join(parts) for parts, it in models_in(tree.definitions) if it.prefixes.isdisjoint(_NOT_RUN)]
    members = list(_stored_in(file.parent)) if file.name == PACKAGE else []
    wanted, own = ".".join(rest), stored_name(file)
    if rest:
        exact = [it for it in models if it in (wanted, f"{own}.{wanted}")]
        found = exact or [it for it in models if f".{it}".endswith(f".{wanted}") or name.endswith(f".{it}")]
    else:
        tops = [it for it in models if "." not in it]
        found = [own] if own in tops else tops or ([] if members else models)
    if len(found) == 1:
        return file, found[0]
    if not (models or members):
        return file, ""  # the compiler says what is wrong with it
    offered = [it.removeprefix(f"{own}.") for it in found or models]
    if not found:
        offered = [it for it in offered if it.startswith(f"{wanted}.")] or [*members, *offered]
    listed = ", ".join(offered[:_MOST_LISTED]) + f" and {len(offered) - _MOST_LISTED} more" * (
        len(offered) > _MOST_LISTED
    )
    fix = f"pick one of {listed} with --model"
    if rest and not found and not offered[0].startswith(f"{wanted}."):
        message = f"{own} has no model {wanted}; {advice(wanted, offered, fix)}"
    else:
        message = f"{name or file.name} does not say which model to run; {fix}"
    raise InputError(error("modelica-class", message, Location(str(file), 1)))


def _tree(file: Path) -> File:
    """Empty if it cannot be parsed. The compiler then says why."""
    text = read_source(file)
    try:
        return parsed(0, text)[0]
    except InputError:
        return File((), ())


def _libraries(file: Path, given: Sequence[str]) -> list[str]:
    """A library that is in no Twin sees those beside it. It gets the standard library that it `uses`."""
    packages = _packages_around(file) or ([file.parent] if file.name == PACKAGE else [])
    libraries = [*given, *([str(packages[0].parent)] if packages and not twin_folder(file.parent) else [])]
    tops = _tree(packages[0] / PACKAGE if packages else file).definitions
    uses = next(filter(None, map(version_used, (*tops, *(model for _, model in models_in(tops))))), "")
    if uses and not any(holds_standard_library(Path(library)) for library in libraries):
        standard = fetched_standard_library(twin_around(file).root, uses)
        libraries += [str(standard)] if standard else []
    return libraries
