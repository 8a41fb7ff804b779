"""Works out each variable's modifiers from the source, and refuses a flat model that has others."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from luncosim_core.diagnostics import Diagnostic, advice
from luncosim_runtime.modelica.translate.classes import PREDEFINED, Classes, Name
from luncosim_runtime.modelica.translate.dae import Dae, Json, invalid, unsupported
from luncosim_runtime.modelica.translate.statements import span_of
from luncosim_runtime.modelica.translate.syntax import Argument, Class, Component, Modification, Value, parse

_ATTRIBUTES = {"quantity", "unit", "displayUnit", "min", "max", "start", "fixed", "nominal", "stateSelect", "unbounded"}
_INDEX = re.compile(r"\[[^]]*\]")
_OF_A_TYPE = 1000  # deeper than any instance


@dataclass(frozen=True)
class _Layer:
    """A modification, with the class that writes it and the instance whose names it uses."""

    modification: Modification
    owner: Class
    prefix: str | None
    is_dropped: bool = False  # by a redeclaration

    def inner(self, argument: Argument) -> "_Layer":
        modification = argument.modification
        if len(argument.name) > 1:
            rest = Argument(argument.name[1:], argument.prefixes, modification, argument.start, argument.end)
            modification = Modification(argument.start, argument.end, (rest,))
        return _Layer(modification, self.owner, self.prefix, self.is_dropped)


@dataclass
class _Contents:
    """Of a class, with all that it inherits. Each element has the modifications of the `extends` on its way."""

    elements: dict[str, tuple[Component | Class, Class, list[_Layer]]] = field(default_factory=dict)
    of_type: list[_Layer] = field(default_factory=list)
    is_predefined: bool = False
    is_known: bool = True


class Audit:
    def __init__(self, dae: Dae, class_name: str) -> None:
        self._dae = dae
        self._files = {source: parse(content, source) for source, (_, content) in dae.files.items()}
        self._classes = Classes(self._files.values())
        self._variables: dict[str, list[Json]] = defaultdict(list)
        for name, variable in dae.flat["variables"].items():
            self._variables[_INDEX.sub("", name)].append(variable)
        self._paths = {name[: dot.start()] for name in self._variables for dot in re.finditer(r"\.|$", name)}
        self.problems: dict[Diagnostic, None] = {}
        self._start_depths: dict[str, int] = {}
        for source, file in self._files.items():
            if not dae.is_standard({"span": {"source": source}}):
                for package in (it for it in file.every_class if "package" in it.prefixes):
                    self._check_package(package)
        if top := self._classes.find(tuple(class_name.split(".")), None):
            self._instance(self._contents(top, "", None), [], "", is_bound=False)

    def start_depth(self, name: str) -> int:
        """How far below the model its start value is written."""
        return self._start_depths.get(_INDEX.sub("", name), _OF_A_TYPE)

    def _check_package(self, package: Class) -> None:
        """Of two modifiers on a package's constant, rumoca takes the weaker."""
        for name, (_, _, layers) in self._contents(package, "", None).elements.items():
            given = [(layer, it) for layer in layers for it in layer.modification.arguments if it.name[0] == name]
            if len(given) > 1 and given[0][0].owner is package and given[0][1].modification.value:
                what = f"rumoca loses this modifier, as a base package also modifies {name}"
                self._refuse(what, "extend the package that declares it", package, given[0][1].start)

    def _contents(self, kind: Class, prefix: str, around: str | None, seen: tuple[Class, ...] = ()) -> _Contents:
        """`around` is the instance that holds the class, if one does."""
        found = _Contents(is_known="expandable" not in kind.prefixes and kind not in seen)
        for name, modification in kind.bases if kind not in seen else ():
            layer = _Layer(modification, kind, around if kind.is_short else prefix)
            base = self._of_type(name, kind, prefix, around, (*seen, kind))
            self._check_names(base, [layer])
            found.of_type += [_Layer(modification, kind, None), *base.of_type]
            found.is_predefined |= base.is_predefined
            found.is_known &= base.is_known
            for key, (element, owner, layers) in base.elements.items():
                found.elements.setdefault(key, (element, owner, [layer, *layers]))
        own: list[Component | Class] = [*kind.components, *kind.classes.values()]
        found.elements |= {element.name: (element, kind, []) for element in own}
        return found

    def _of_type(self, name: Name, scope: Class, prefix: str, around: str | None, seen: tuple[Class, ...]) -> _Contents:
        if len(name) == 1 and name[0] in PREDEFINED:
            return _Contents(is_predefined=True)
        kind = self._classes.find(name, scope, inherited=not seen)
        if not kind or (seen and "replaceable" in kind.prefixes):
            return _Contents(is_known=False)
        return self._contents(kind, prefix, around if kind.parent in (scope, scope.parent) else None, seen)

    def _check_names(self, contents: _Contents, layers: Sequence[_Layer]) -> None:
        known = _ATTRIBUTES if contents.is_predefined else contents.elements.keys()
        for layer in layers if contents.is_known else ():
            for argument in layer.modification.arguments:
                if (name := argument.name[0]) not in known and not layer.is_dropped:
                    at = self._dae.locate({"span": {"source": layer.owner.source, "start": argument.start}})
                    problem = invalid(f"the modifier {name} names nothing", advice(name, known, "remove it"), at)
                    self.problems[problem.diagnostics[0]] = None

    def _instance(self, contents: _Contents, outer: Sequence[_Layer], prefix: str, is_bound: bool) -> None:
        for name, (element, owner, inherited) in contents.elements.items():
            if isinstance(element, Class) and "package" in element.prefixes:
                for layer in (*outer, *inherited):
                    for it in layer.modification.arguments:
                        if it.name[0] == name and not it.element:
                            self._refuse(f"rumoca loses a modifier on {name}", "redeclare it", layer.owner, it.start)
            if isinstance(element, Component) and prefix + name in self._paths:
                declared, owner, around, layers = self._declared(element, owner, [*outer, *inherited], prefix)
                assert isinstance(declared, Component)
                local = contents.elements.get(declared.type[0]) if around == prefix else None
                path = prefix + name
                if local and isinstance(local[0], Class) and len(declared.type) == 1:
                    kind, _, home, of_class = self._declared(local[0], local[1], [*outer, *local[2]], prefix)
                    assert isinstance(kind, Class)
                    inside, layers = self._contents(kind, f"{path}.", home), [*layers, *of_class]
                elif (far := self._classes.find(declared.type, owner)) and "replaceable" in far.prefixes:
                    continue
                else:
                    inside = self._of_type(declared.type, owner, f"{path}.", None, ())
                self._check_names(inside, layers)
                if not inside.is_predefined:
                    has_value = any(it.modification.value for it in layers)
                    self._instance(inside, layers, f"{path}.", is_bound or has_value)
                elif "outer" in declared.prefixes and "inner" not in declared.prefixes:
                    self._refuse(f"rumoca does not tie {path} to its `inner`", "pass it in", owner, declared.start)
                else:
                    self._variable(path, [*layers, *inside.of_type], is_bound)

    def _declared(
        self, element: Component | Class, owner: Class, outer: Sequence[_Layer], prefix: str
    ) -> tuple[Component | Class, Class, str | None, list[_Layer]]:
        """The declaration in force, where it is, and its modifications, the strongest first."""
        itself = Argument((element.name,), frozenset(), Modification(0, 0), 0, 0, element)
        own = _Layer(Modification(0, 0, (itself,)), owner, prefix)
        layers: list[_Layer] = []
        chosen: tuple[Component | Class, Class, str | None] | None = None
        for layer in (*outer, own):
            for argument in (it for it in layer.modification.arguments if it.name[0] == element.name):
                if not (declared := argument.element):
                    layers.append(layer.inner(argument))
                    continue
                # Of what is redeclared, the constraint stays. With none, the first declaration is the constraint.
                is_dropped = layer.is_dropped or bool(chosen and (declared.constraint or layer is not own))
                if isinstance(declared, Component):
                    layers.append(_Layer(declared.modification, layer.owner, layer.prefix, is_dropped))
                elif chosen and declared.is_short:
                    layers.append(_Layer(declared.bases[0][1], layer.owner, layer.prefix, is_dropped))
                if declared.constraint:
                    layers.append(_Layer(declared.constraint, layer.owner, layer.prefix, layer.is_dropped))
                if not chosen and not layer.is_dropped:
                    chosen = declared, layer.owner, layer.prefix
        assert chosen is not None
        return *chosen, layers

    def _variable(self, path: str, layers: Sequence[_Layer], is_bound: bool) -> None:
        if not is_bound:
            self._compare(path, "binding", layers)
        for attribute in ("start", "min", "max", "nominal", "fixed", "unit"):
            own = [
                layer.inner(it) for layer in layers for it in layer.modification.arguments if it.name[0] == attribute
            ]
            self._compare(path, attribute, own)

    def _compare(self, path: str, attribute: str, layers: Sequence[_Layer]) -> None:
        given = [(layer, layer.modification.value) for layer in layers if layer.modification.value]
        layer, value = next(((layer, value) for layer, value in given if not layer.is_dropped), (None, None))
        if layer and attribute == "start" and layer.prefix is not None:
            self._start_depths[path] = layer.prefix.count(".")
        for variable in self._variables.get(path, ()) if given else ():
            found, span = variable[attribute], None
            if attribute in ("fixed", "unit"):
                is_right = not value or _is_same_word(value, found)
            elif attribute == "start" and variable["binding"]:  # then it is of no use, and rumoca may overwrite it
                continue
            elif not found or not (span := span_of(found)) or span == variable["source_span"]:
                is_right = not value or bool(found and not span)
            else:
                # A value that rumoca has folded is from none of these places.
                words = {it.words for source, it in given if _holds(source, it, span)}
                is_number = value is not None and len(value.words) == 1 and value.words[0][0].isdigit()
                is_right = not (words or is_number) or (value is not None and value.words in words)
                is_right &= not (layer and value and self._is_captured(layer, value, found))
            if not is_right:
                # What a redeclaration should have dropped, or else what should have been in force.
                blamed, place = min(
                    given, key=lambda it: not (it[0].is_dropped and span and _holds(it[0], it[1], span))
                )
                what = f"rumoca would give {path} another {attribute.replace('binding', 'value')} than the source does"
                self._refuse(what, "state it in a modifier on the component itself", blamed.owner, place.start)

    def _is_captured(self, layer: _Layer, value: Value, expression: Json) -> bool:
        """Whether a name in the value was looked up in what it modifies, rather than where it is written."""
        for name, span in _references(expression):
            if _holds(layer, value, span):
                first = re.match(r"\w*", self._files[span["source"]].text[span["start"] : span["end"]])
                written, inside = first[0] if first else "", name.removeprefix(layer.prefix or "").split(".")
                is_local = name.startswith(layer.prefix or "") and written in inside[1:]
                if is_local and inside[0] != written and (layer.prefix is not None or layer.owner.is_short):
                    return layer.prefix is None or layer.prefix + written in self._paths or layer.owner.is_short
        return False

    def _refuse(self, what: str, remedy: str, owner: Class, start: int) -> None:
        at = self._dae.locate({"span": {"source": owner.source, "start": start}})
        if all(it.location != at for it in self.problems):
            self.problems[unsupported(what, remedy, at).diagnostics[0]] = None


def _holds(layer: _Layer, value: Value, span: Json) -> bool:
    return bool(span["source"] == layer.owner.source and value.start <= span["start"] < value.end)


def _is_same_word(value: Value, found: Json) -> bool:
    if len(value.words) != 1:
        return True
    if (word := value.words[0]).startswith('"'):
        return (found or "") == word[1:-1].encode("latin-1").decode()
    flags = found if isinstance(found, list) else [found]
    return word not in ("true", "false") or all(flag == (word == "true") for flag in flags)


def _references(part: Json) -> Iterator[tuple[str, Json]]:
    if isinstance(part, dict) and "VarRef" in part:
        yield _INDEX.sub("", part["VarRef"]["name"]["name"]), part["VarRef"]["span"]
    elif isinstance(part, dict | list):
        for item in part.values() if isinstance(part, dict) else part:
            yield from _references(item)
