"""Which of a file's classes is the one to run."""

from collections.abc import Iterable, Iterator

from luncosim_core.diagnostics import InputError, Location, advice, error
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.library import Library, Qualified
from luncosim_runtime.modelica.sources import stored_name

_RUNNABLE = ("model", "block", "class")
_FIRST_LINE = Location("0", 1)


def models_in(elements: Iterable[s.Node], outer: Qualified = ()) -> Iterator[tuple[Qualified, s.Definition]]:
    """At any depth, each with its name from the top of the file."""
    for element in elements:
        if isinstance(element, s.Definition):
            if element.kind in _RUNNABLE:
                yield (*outer, element.name), element
            yield from models_in(element.elements, (*outer, element.name))


def main_class(library: Library) -> str:
    """Its full name."""
    source, file = library.source, library.own[0]
    models = [name for name, _ in models_in(file.definitions)]
    offered = [".".join(name[len(file.definitions) == 1 and len(name) > 1 :]) for name in models]
    if source.class_name:
        parts = tuple(source.class_name.split("."))
        tops = [(it.name,) for it in file.definitions]
        unqualified = [parts[len(file.within) :]] if parts[: len(file.within)] == file.within else []
        meant = (*unqualified, parts, *([tops[0] + parts] if len(tops) == 1 else []))
        if not (found := next((name for name in meant if name in models), None)):
            hint = advice(source.class_name, offered, "name a model that it defines")
            raise InputError(error("modelica-class", f"the file has no model {source.class_name}; {hint}", _FIRST_LINE))
        return ".".join((*file.within, *found))
    own = (stored_name(source.file),)
    candidates = [own] if own in models else [name for name in models if len(name) == 1]
    if len(candidates) == 1:
        return ".".join((*file.within, *candidates[0]))
    if not models:
        message = "the file defines no model; use a file with a model or block"
        raise InputError(error("modelica-no-model", message, _FIRST_LINE))
    message = f"the file does not say which model to run; name one of {', '.join(offered[:8])} as the subIdentifier"
    raise InputError(error("modelica-class", message, _FIRST_LINE))
