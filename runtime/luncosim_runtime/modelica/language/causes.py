"""What may lie behind a failure: another version of the standard library, or a file that is not where it says."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from luncosim_core.diagnostics import Diagnostic, InputError
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.library import Library
from luncosim_runtime.modelica.language.main_class import models_in
from luncosim_runtime.modelica.language.parser import annotated
from luncosim_runtime.modelica.sources import PACKAGE

_STANDARD = "Modelica"
_FETCHED = {"3": "3.2.3", "4": "4.1.0"}


def likely_causes(library: Library, class_name: str, problem: Diagnostic) -> list[str]:
    """Sentences to add to the error."""
    misplaced = _other_package(library) if problem.code == "modelica-name" else ""
    return list(filter(None, (_other_version(library, class_name), misplaced)))


def version_used(user: s.Definition) -> str:
    """Of the standard library, as its `uses` annotation says."""
    with suppress(InputError):  # an annotation that cannot be parsed
        return _text(_inside(annotated(user.annotations, "uses"), (_STANDARD, "version")))
    return ""


def _other_package(library: Library) -> str:
    file, within = library.paths[0].absolute(), library.own[0].within
    around = (file.parent.parent if file.name == PACKAGE else file.parent) / PACKAGE
    home = library.search.homes.get(within)
    if not within or library.source.text is not None or (home and home.absolute() == around):
        return ""
    says = f"{file.name} says `within {'.'.join(within)};`"
    if within not in library.defined:
        return f"{says}, and no such package was found: correct that line, or add its folder to [modelica] paths"
    return f"{says}, but is in another package's folder: correct that line" if os.path.lexists(around) else ""


def _other_version(library: Library, class_name: str) -> str:
    """If the model asks for another major version of the standard library than it got."""
    with suppress(InputError):  # an annotation that cannot be parsed
        standard = library.defined.get((_STANDARD,))
        found = _text(annotated(standard.annotations, "version")) if standard else ""
        for user in _users(library, class_name) if found else ():
            wanted = version_used(user)
            if wanted and (major := wanted.partition(".")[0]) != found.partition(".")[0]:
                remedy = "put that version in [modelica] paths"
                if version := _FETCHED.get(major):
                    remedy = f'list `[Modelica]` with `version = "{version}"` in Assets.toml, and run '
                    remedy += f"`luncosim-tui assets --fetch` (for a model alone, --fetch Modelica-{version})"
                return f"{user.name} uses version {wanted} of the standard library, and this is {found}: {remedy}"
    return ""


def _users(library: Library, class_name: str) -> Iterator[s.Definition]:
    """The model, and then the top-level class around each of the source's own files."""
    main = library.own[0]
    yield from (it for name, it in models_in(main.definitions) if ".".join((*main.within, *name)) == class_name)
    tops = ((*file.within, it.name)[:1] for file in library.own for it in file.definitions)
    yield from (library.defined[name] for name in tops if name in library.defined)


def _inside(modification: s.Modification | None, names: Sequence[str]) -> s.Modification | None:
    for name in names:
        arguments = modification.arguments.get(name) if modification else None
        modification = arguments[0].modification if arguments else None
    return modification


def _text(modification: s.Modification | None) -> str:
    return str(modification.binding.value) if modification and isinstance(modification.binding, s.Constant) else ""
