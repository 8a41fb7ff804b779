"""Which parameters reach no equation of the flat model, and could not under any switch that is being varied."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property

from casadi import SX
from msgspec import Struct
from msgspec.structs import astuple

from luncosim_core.diagnostics import InputError
from luncosim_runtime.modelica.checks.steady import overruled_states
from luncosim_runtime.modelica.language import references
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Scope
from luncosim_runtime.modelica.language.flatten import Model
from luncosim_runtime.modelica.language.instances import Class, Component, Instance, Modifier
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
        self._followers = defaultdict[Component, set[Component]](set)
        for holder, needed in zip(holders, needs, strict=True):
            for at in needed:
                self._followers[holders[at]].add(holder)

        def reached(roots: Sequence[SX]) -> set[Component]:
            return {holders[at] for at in reachable(needs, [places[it] for it in keys_in(*roots) if it in places])}

        roots = [*flat.expressions(), *flat.other_uses, *(it for _, it in flat.outputs), *self._attributes("nominal")]
        roots += (part for it in flat.parameters for part in (*it.bounds, *[it.symbol] * it.free))
        roots += (part for it in flat.readings for part in it.arguments)
        self.overruled = dict(overruled_states(model.context))
        live, started = reached(roots), reached(list(self._attributes("start", self.overruled)))
        felt = set(keys_in(*roots, *(it for _, it in flat.aliases), *self._attributes("start"))) if flat.inputs else ()
        inputs = {it.name for it, symbol in flat.inputs if key(symbol) not in felt}
        cut_off = [it for it in self._variables if self._is_traced(it) and it not in live]
        self._arguments: dict[Instance, set[s.Name]] = {}
        self._varied: dict[Component, bool] = {}
        # The standard library's parameters that a switch of their part takes out of its equations.
        self.ruled_out = {
            it for it in cut_off if it.at.source.is_standard and not self.is_varied(it) and self._could_act(it, set())
        }
        own = [it for it in cut_off if not it.at.source.is_standard]
        starts = [it.attributes["start"] for it in self._variables if "start" in it.attributes]
        own += (it for it in self._variables if it.path in inputs and not it.at.source.is_standard)
        self.idle = self._idle(own, self.ruled_out, starts, ())
        # A model's text may give a guess that this form of its equations does not need.
        self.guesses = started - live
        lost = [it.attributes["start"] for it in self.overruled if "start" in it.attributes]
        in_text = [it for it in own if it not in started and it.variability in FIXED], self.ruled_out - started, lost
        # One that nothing names is data, such as a mass for the budget.
        self.idle_in_text = {it for it in self._idle(*in_text, ()) if any(_uses(it))}
        self.unnamed = [it for it in in_text[0] if it in self.idle and not any(_uses(it))]
        self.superseded = self._superseded(*in_text)
        # Those that only go into other parameters, which count if the mission reads them.
        ends = {it for it in own if it.causality != "output"}
        self.only_derives = self._idle(own, self.ruled_out, starts, ends) - self.idle

    def derived(self, parameter: Component) -> set[Component]:
        """The parameters that follow from it."""
        found, pending = set[Component](), [parameter]
        while pending:
            pending += (fresh := self._followers[pending.pop()] - found)
            found |= fresh
        return found

    def only_defaults(self) -> dict[str, tuple[str, ...]]:
        """A parameter that became a number has left no symbol, so its names are followed."""
        holders = defaultdict(list)
        for it in self._variables:
            if it.binding and (it.variability in FIXED or self._context.state(it).is_port):
                for name in _all_names(it.binding.modification.binding):
                    holders[it.binding.layer.instance, name].append(it.path)
        own = (it for it in self._structural if it.variability == "parameter" and not it.at.source.is_standard)
        uses = {it.path: list(_uses(it)) for it in own if not any("inner" in at.prefixes for at in (it, *_holders(it)))}
        return {
            path: tuple(sorted({holder for use in each for holder in holders[use]}))
            for path, each in sorted(uses.items())
            if each and all(use in holders for use in each)
        }

    def _superseded(
        self, own: Sequence[Component], ruled_out: set[Component], starts: Sequence[Modifier]
    ) -> dict[Component, list[Component]]:
        """Those that are idle since a modifier replaced the defaults of other parameters, with those others."""
        in_force = {(it.binding.layer, it.binding.at) for it in self._variables if it.binding}
        replaced = [
            (it, old)
            for it in (self._variables if own else ())
            if it.variability == "parameter" and not it.at.source.is_standard
            for old in it.modifiers
            if old.modification.binding and not old.is_field and (old.layer, old.at) not in in_force
        ]
        holders = defaultdict[Component, list[Component]](list)
        for it, old in replaced:
            for source in self.sources(old):
                holders[source].append(it)
        idle = self._idle(own, ruled_out, [*starts, *(old for _, old in replaced)], ()) if holders else set()
        found = {
            it: sorted({at for each in (it, *self.derived(it)) for at in holders[each]}, key=lambda at: at.path)
            for it in own
            if it in idle and it not in self.idle and it not in self.idle_in_text
        }
        return {it: each for it, each in found.items() if each}

    def _attributes(self, name: str, but: Collection[Component] = ()) -> Iterator[SX]:
        for it in (it for it in self._variables if it not in but):
            if it.variability not in FIXED and it.primitive != "String" and (given := it.attributes.get(name)):
                with suppress(InputError, MistakeError):
                    yield from (at for at in bound(given, Scope(self._context, it.layer)).items if type(at) is SX)

    def _is_traced(self, it: Component) -> bool:
        """Whether each use of it leaves its symbol in the model. A record holds data for any use."""
        if it.variability != "parameter" or it.primitive == "String" or it.owner.kind in ("record", "connector"):
            return False
        return it in self.unread or it not in self._structural

    def _idle(
        self,
        own: Sequence[Component],
        ruled_out: set[Component],
        starts: Sequence[Modifier],
        ends: Collection[Component],
    ) -> set[Component]:
        """Those that are named only in these start values, in calls, or in the values of others that are idle.

        So a branch that the user's own switch rules out is a use. So is a parameter that nothing names, as a result,
        unless it is among the `ends`.
        """
        uses = {it: list(_uses(it)) for it in own if not any("inner" in at.prefixes for at in _holders(it))}
        for it in (it for it in uses if not it.dimensions):  # else its size may be what counts
            if kept_uses := [use for use in uses[it] if use[1] not in self._passed(use[0])]:
                uses[it] = kept_uses
            elif uses[it]:
                uses[it], ends = [], {*ends, it}
        while True:
            dead = (it for it in uses if uses[it] or it in ends)
            void = [*starts, *(it.binding for it in (*ruled_out, *dead) if it.binding)]
            names = {(it.layer.instance, name) for it in void for name in _all_names(it.modification.binding)}
            if len(kept := {it: own for it, own in uses.items() if names.issuperset(own)}) == len(uses):
                return set(kept)
            uses = kept

    def _passed(self, instance: Instance) -> set[s.Name]:
        """The names in its calls of functions that no switch has a say in. What these use is in the flat model."""
        if instance not in self._arguments:
            switches = {it.name for it in instance.components if it in self._structural and it.variability in FIXED}
            self._arguments[instance] = found = set[s.Name]()
            for layer in instance.layers:
                for call in _plain_calls(layer.definition):
                    with suppress(InputError, MistakeError):
                        is_function = isinstance(references.callee(call.function, Scope(self._context, layer)), Class)
                        if is_function and switches.isdisjoint(_names(call)):
                            found.update(_all_names(call))
        return self._arguments[instance]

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

    def is_varied(self, component: Component, given: Modifier | None = None) -> bool:
        """Whether a parameter of the user's own, the scene or a `redeclare` decides the form of its part."""
        return is_inherited(component, given or component.binding) or any(map(self._is_open, self.switches(component)))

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


def is_inherited(component: Component, given: Modifier | None) -> bool:
    """Whether the modifier was written for a part around it that another has since replaced."""
    for part in (it for it in _holders(component) if it.versions[1:]):
        newest = part.versions[0]
        if given and any(it.origin is given.origin for it in part.modifiers):
            is_with_it = given.origin is part.declaration.at or given.origin is newest.origin
            if not is_with_it and len(given.layer.instance.path) >= len(newest.layer.instance.path):
                return True
    return False


def _holders(component: Component) -> Iterator[Component]:
    while holder := component.owner.component:
        yield (component := holder)


def _uses(component: Component) -> Iterator[tuple[Instance, s.Name]]:
    """Each name that leads to it, in its class and in those around it."""
    words: list[str] = []
    for part in (component, *_holders(component)):
        words.insert(0, part.name)
        for definition in part.owner.definitions:
            for name in _names(definition).get(component.name, ()):
                if [it.name for it in name.parts[: len(words)]] == words:
                    yield part.owner, name


def _plain_calls(definition: s.Definition) -> Iterator[s.Call]:
    """Those that are in no branch or loop, and hold none."""
    switches = s.If, s.Conditional, s.For, s.Comprehension
    for it in _parts(definition, switches):
        if isinstance(it, s.Call) and not any(isinstance(part, switches) for part in _parts(it)):
            yield it


def _parts(code: object, closed: tuple[type, ...] = ()) -> Iterator[object]:
    """Not those of a class inside it, which cannot read its parameters, unless that only modifies another."""
    pending = [code]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, s.Definition) and part is not code:
            pending += part.short, part.extension
        elif isinstance(part, Struct) and not isinstance(part, (s.Span, s.Constant, *closed)):
            pending += astuple(part)
        elif isinstance(part, list | tuple | dict):
            pending += part.values() if isinstance(part, dict) else part


def _in_sections(component: Component) -> bool:
    return any(component.name in _names(it) for each in component.owner.layers for it in each.definition.sections)


def _all_names(code: object) -> Iterable[s.Name]:
    return dict.fromkeys(name for names in _names(code).values() for name in names)


@cache
def _names(code: object) -> dict[str, list[s.Name]]:
    """By each of their words."""
    found = defaultdict(list)
    for name in (it for it in _parts(code) if isinstance(it, s.Name)):
        for word in name.parts:
            found[word.name].append(name)
    return dict(found)
