"""Which parameters reach no equation of the flat model, and could not under any switch that is being varied."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property

from casadi import SX
from msgspec import Struct
from msgspec.structs import astuple

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica.language import references
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Scope
from luncosim_runtime.modelica.language.flatten import Model
from luncosim_runtime.modelica.language.instances import Component, Instance, Modifier
from luncosim_runtime.modelica.language.tensors import MistakeError
from luncosim_runtime.modelica.language.variables import FIXED, bound
from luncosim_runtime.modelica.translate.graphs import reachable
from luncosim_runtime.modelica.translate.symbolic import dependencies, key, keys_in


class Reach:
    """Made straight after translation, since later checks read parameters too."""

    def __init__(self, model: Model) -> None:
        self._model, self._context, self._variables = model, model.context, model.variables()
        flat, owners = model.context.flat, model.context.owners
        self.unread = {it for it in self._variables if not model.context.state(it).reads}
        self._structural = {it for it in self._variables if model.context.state(it).constants}
        needs = dependencies([it.value for it in flat.parameters], [it.symbol for it in flat.parameters])
        holders = [owners[key(it.symbol)][0] for it in flat.parameters]
        places = {key(it.symbol): at for at, it in enumerate(flat.parameters)}

        def reached(roots: Sequence[SX]) -> set[Component]:
            return {holders[at] for at in reachable(needs, [places[it] for it in keys_in(*roots) if it in places])}

        roots = [*flat.expressions(), *flat.other_uses, *(it for _, it in flat.outputs), *self._attributes("nominal")]
        roots += (part for it in flat.parameters for part in (*it.bounds, *[it.symbol] * it.free))
        roots += (part for it in flat.readings for part in it.arguments)
        live, started = reached(roots), reached(list(self._attributes("start")))
        cut_off = [it for it in self._variables if self._is_traced(it) and it not in live]
        self._varied: dict[Component, bool] = {}
        # The standard library's parameters that a switch of their part takes out of its equations.
        self.ruled_out = {
            it for it in cut_off if it.at.source.is_standard and not self.is_varied(it) and self._could_act(it, set())
        }
        own = [it for it in cut_off if not it.at.source.is_standard]
        starts = [it.attributes["start"] for it in self._variables if "start" in it.attributes]
        self.idle = self._idle(own, self.ruled_out, starts)
        # A model's text may give a guess that this form of its equations does not need.
        self.guesses = started - live
        self.idle_in_text = self._idle([it for it in own if it not in started], self.ruled_out - started, [])

    def _attributes(self, name: str) -> Iterator[SX]:
        for it in self._variables:
            if it.variability not in FIXED and it.primitive != "String" and (given := it.attributes.get(name)):
                with suppress(InputError, MistakeError):
                    yield from (at for at in bound(given, Scope(self._context, it.layer)).items if type(at) is SX)

    def _is_traced(self, it: Component) -> bool:
        """Whether each use of it leaves its symbol in the model. A record holds data for any use."""
        if it.variability != "parameter" or it.primitive == "String" or it.owner.kind in ("record", "connector"):
            return False
        return it in self.unread or it not in self._structural

    def _idle(self, own: Sequence[Component], ruled_out: set[Component], starts: Sequence[Modifier]) -> set[Component]:
        """Those that are named only in these start values, or in the values of others that are idle.

        So a branch that the user's own switch rules out is a use. So is a parameter that nothing names: it is a result.
        """
        uses = {it: list(_uses(it)) for it in own if not any("inner" in at.prefixes for at in _holders(it))}
        while True:
            void = [*starts, *(it.binding for it in (*ruled_out, *filter(uses.get, uses)) if it.binding)]
            names = {(it.layer.instance, name) for it in void for name in _all_names(it.modification.binding)}
            if len(kept := {it: own for it, own in uses.items() if names.issuperset(own)}) == len(uses):
                return set(kept)
            uses = kept

    def _could_act(self, parameter: Component, seen: set[Component]) -> bool:
        """Not if it only goes to icons, and to optional parts that nothing is connected to, as an animation's are."""
        if parameter.variability not in FIXED or _in_sections(parameter):
            return True
        seen.add(parameter)
        optional = (it for it in parameter.owner.components if it.condition and _in_sections(it))
        if any(parameter.name in _names(it.declaration.modification) for it in optional):
            return True
        return any(it not in seen and self._could_act(it, seen) for it in self._users[parameter.owner, parameter.name])

    @cached_property
    def _users(self) -> dict[tuple[Instance, str], list[Component]]:
        found = defaultdict(list)
        for it in self._variables:
            for given in filter(None, (it.binding, it.attributes.get("start"))):
                for word in _names(given.modification.binding):
                    found[given.layer.instance, word].append(it)
        return found

    def switches(self, component: Component) -> Iterator[Component]:
        """The parameters that shape the library's parts around it."""
        for part in _holders(component):
            yield from (it for it in component.owner.components if it in self._structural)
            if not (component := part).at.source.is_standard:
                return

    def is_varied(self, component: Component) -> bool:
        """Whether a parameter of the user's own, the scene or a `redeclare` decides the form of its part."""
        return is_redeclared(component) or any(map(self._is_open, self.switches(component)))

    def _is_open(self, switch: Component) -> bool:
        if switch not in self._varied:
            given, self._varied[switch] = switch.binding, False
            is_own = switch.variability == "parameter" and not switch.at.source.is_standard
            self._varied[switch] = is_own or bool(
                given and (given.layer is self._model.top.cls.enclosing or any(map(self._is_open, self.sources(given))))
            )
        return self._varied[switch]

    def sources(self, given: Modifier) -> Iterator[Component]:
        """The parameters that a modifier's value names."""
        for name in _all_names(given.modification.binding):
            with suppress(InputError, MistakeError):
                found = references.components(name, Scope(self._context, given.layer))[0]
                yield from (it for it in found if it.variability == "parameter")


def is_redeclared(component: Component) -> bool:
    """Whether a part around it took the place of another, whose modifiers it then inherits."""
    return any(it.versions[1:] for it in _holders(component))


def _holders(component: Component) -> Iterator[Component]:
    while holder := component.owner.component:
        yield (component := holder)


def _uses(component: Component) -> Iterator[tuple[Instance, s.Name]]:
    """Each name that has its word, in its class and in those around it."""
    for instance in (it.owner for it in (component, *_holders(component))):
        for definition in instance.definitions:
            yield from ((instance, it) for it in _names(definition).get(component.name, ()))


def _in_sections(component: Component) -> bool:
    return any(component.name in _names(it) for each in component.owner.layers for it in each.definition.sections)


def _all_names(code: object) -> Iterable[s.Name]:
    return dict.fromkeys(name for names in _names(code).values() for name in names)


@cache
def _names(code: object) -> dict[str, list[s.Name]]:
    """By each of their words."""
    found, pending = defaultdict(list), [code]
    while pending:
        part = pending.pop()
        if isinstance(part, s.Name):
            for word in part.parts:
                found[word.name].append(part)
        if isinstance(part, Struct) and not isinstance(part, s.Span | s.Constant):
            pending += astuple(part)
        elif isinstance(part, list | tuple | dict):
            pending += part.values() if isinstance(part, dict) else part
    return dict(found)
