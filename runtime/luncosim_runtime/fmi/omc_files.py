"""The files that OpenModelica is given: each whose name is spelt in one that already is."""

from pathlib import Path

from msgspec import Struct

from luncosim_core.diagnostics import Diagnostic, InputError
from luncosim_runtime.modelica.language.library import Library, Qualified, deep_recursion, located, words_in
from luncosim_runtime.modelica.language.main_class import main_class
from luncosim_runtime.modelica.language.parser import STANDARD_PACKAGES
from luncosim_runtime.modelica.model import ModelSource
from luncosim_runtime.modelica.sources import Finder, code_of


class OmcFiles(Struct, frozen=True):
    """The model's own file is first."""

    class_name: str
    paths: tuple[Path, ...]
    texts: tuple[str, ...]
    depths: tuple[int, ...]  # how many packages each is within
    unreadable: tuple[Diagnostic, ...]  # worth reporting only if the model then fails to build


def gather(source: ModelSource) -> OmcFiles:
    finder = Finder()
    texts = finder.own(source)
    library = Library(source, dict(texts), finder)
    try:
        with deep_recursion():
            class_name = main_class(library.open())
    except InputError as problem:
        raise InputError(*located(problem.diagnostics, library.paths)) from None
    search, unreadable = library.search, list[Diagnostic]()
    depths = [len(file.within) for file in library.own]
    words = {word for text in texts.values() for word in words_in(code_of(text))}
    waiting: list[Qualified] = [(name,) for name in dict.fromkeys(library.members(()))]
    waiting += [(*package, name) for package in search.homes for name in search.stored_in(package)]
    while wanted := [name for name in waiting if name[-1] in words]:
        waiting = [name for name in waiting if name[-1] not in words]
        for name in wanted:
            if name in search.homes:
                continue
            try:
                if len(name) > 1 and name[0] in STANDARD_PACKAGES:  # too many to parse, and each is in its place
                    search.accept(name, search.stored_in(name[:-1])[name[-1]])
                if name in search.homes or (library.has(name) and name in search.homes):
                    if (path := search.homes[name]) not in texts:
                        texts[path] = finder.text(path)
                        depths.append(len(name) - 1)
                    words |= words_in(code_of(texts[path]))
                    waiting += [(*name, member) for member in search.stored_in(name)]
            except InputError as problem:
                is_placed = not problem.diagnostics[0].file.isdigit()
                unreadable += problem.diagnostics if is_placed else located(problem.diagnostics, library.paths)
    return OmcFiles(class_name, tuple(texts), tuple(texts.values()), tuple(depths), tuple(unreadable))
