"""Classes with their inheritance and modifiers applied, and what a name means in them. Each is made when needed."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from luncosim_runtime.modelica.language import modifiers as mods
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.library import PREDEFINED, PRIMITIVES, Library, Qualified
from luncosim_runtime.modelica.language.unknown import unknown_name
from luncosim_runtime.modelica.translate.refusals import invalid

Modifier = mods.Modifier["Layer"]
Dimension = tuple[s.Expression, "Layer"]
MAX_DEPTH = 100  # of components inside components
_BOUNDED = ("quantity", "start", "fixed", "min", "max")
_ATTRIBUTES = {
    "Real": (*_BOUNDED, "unit", "displayUnit", "nominal", "unbounded", "stateSelect"),
    "Boolean": _BOUNDED[:3],
    "String": _BOUNDED[:3],
    "Clock": (),
}
VARIABILITIES = ("constant", "parameter", "discrete")
_PREFIX_GROUPS = (VARIABILITIES, ("input", "output"), ("flow", "stream"), ("inner", "outer"))


class Enumeration(Struct, frozen=True):
    """Two with the same literals are one type."""

    literals: tuple[str, ...]


class Class:
    """A definition, where it stands, with the modifiers that it has been given."""

    def __init__(self, definition: s.Definition, enclosing: "Layer", name: str, modifiers: Sequence[Modifier]) -> None:
        self.definition, self.enclosing, self.name, self.modifiers = definition, enclosing, name, modifiers
        self.stored_as: Qualified = ()
        self.replaced: Class | None = None  # what `model extends X` extends
        self.versions: Sequence[Modifier] = ()
        self._static: Instance | None = None

    @property
    def static(self) -> "Instance":
        """The class with no more modifiers: a package's members, a function's variables, a type's attributes."""
        if self._static is None:
            self._static = made = Instance(self, f"{self.name}.")
            short = self.definition.short
            try:
                # Each component of a network may name its medium again. They then share its constants.
                is_alias = short and self.definition.kind == "package" and not self.modifiers
                self._static = self.enclosing.find_class(short.name).static if short and is_alias else made.expand(())
            except Exception:
                self._static = None
                raise
        return self._static


class Component:
    def __init__(self, owner: "Instance", versions: Sequence[Modifier], modifiers: Sequence[Modifier]) -> None:
        self.owner, self.versions, self.modifiers = owner, versions, modifiers
        self.declarations = [it.redeclared for it in versions if isinstance(it.redeclared, s.Declaration)]
        self.declaration, self.layer = self.declarations[0], versions[0].layer
        self.name, self.at = self.declaration.name, self.declaration.at
        self.path = owner.path + self.name
        self.prefixes = self.declaration.prefixes - {"protected"}
        for earlier in self.declarations[1:]:  # a redeclaration keeps what it does not restate
            self.prefixes |= {
                it for g in _PREFIX_GROUPS if self.prefixes.isdisjoint(g) for it in earlier.prefixes & {*g}
            }
        holder = owner.component
        self.is_protected: bool = owner.is_protected(self.name) or bool(holder and holder.is_protected)
        is_final = "final" in self.prefixes or any(it.is_final for it in modifiers)
        self.is_final: bool = is_final or bool(holder and holder.is_final)
        inherited = holder.variability if holder else ""
        self.variability: str = next((it for it in VARIABILITIES if it in self.prefixes or it == inherited), "")

    @cached_property
    def cls(self) -> Class:
        return self.layer.find_class(self.declaration.type)

    @cached_property
    def primitive(self) -> str | Enumeration | None:
        return self.cls.static.primitive

    @cached_property
    def causality(self) -> str:
        """An input or output record passes it on to its fields."""
        own = next((it for it in ("input", "output") if it in self.prefixes), self.cls.static.causality)
        return own or (self.owner.component.causality if self.owner.component else "")

    @cached_property
    def kind(self) -> str:
        """In a connector: "flow", "stream" or nothing."""
        own = next((it for it in ("flow", "stream") if it in self.prefixes), "")
        return own or (self.owner.component.kind if self.owner.component else "")

    @cached_property
    def dimensions(self) -> list[Dimension]:
        pairs = zip(self.declarations, self.versions, strict=True)
        own = next(([(it, at.layer) for it in each.dimensions] for each, at in pairs if each.dimensions), [])
        return own + self.cls.static.dimensions

    @cached_property
    def condition(self) -> Dimension | None:
        pairs = zip(self.declarations, self.versions, strict=True)
        return next(((it.condition, at.layer) for it, at in pairs if it.condition), None)

    @cached_property
    def binding(self) -> Modifier | None:
        return next((it for it in self.modifiers if it.modification.binding), None)

    @property
    def users_place(self) -> s.Span:
        """Its declaration or, in the standard library, that of the user's part which holds it."""
        holder = self.owner.component
        return holder.users_place if holder and self.at.source.is_standard else self.at

    @cached_property
    def attributes(self) -> dict[str, Modifier]:
        """Of a variable: what gives it its `start`, its `unit` and so on."""
        static, found = self.cls.static, {}
        mods.check_names(self.modifiers, static.top.names, f"the {self.declaration.type.dotted} {self.name}")
        every = [*self.modifiers, *static.attributes]
        for name in dict(mods.arguments_of(every)):
            given = mods.inside(every, name, is_field=False)
            mods.check_overrides(f"the {name} of {self.name}", given)
            mods.check_names(given, (), name)
            if winner := next((it for it in given if it.modification.binding), None):
                found[name] = winner
        return found

    def instance(self, index: tuple[int, ...] = (), shape: tuple[int, ...] = ()) -> "Instance":
        """Itself, or one of its elements."""
        if self.owner.depth >= MAX_DEPTH:
            raise invalid(f"{self.name} contains itself", "end the recursion", self.at.location)
        subscript = f"[{','.join(str(at + 1) for at in index)}]" if index else ""
        modifiers = mods.of_element(self.modifiers, (index, shape)) if index else self.modifiers
        return Instance(self.cls, f"{self.path}{subscript}.", self).expand(modifiers)


Member = Class | Component


class _Slot(Struct):
    element: s.Element | Qualified  # the name of a class that is still in its file
    layer: "Layer"
    modifiers: Sequence[Modifier]  # of the layer
    is_protected: bool


class Instance:
    def __init__(self, cls: Class, path: str, component: Component | None = None, is_local: bool = False) -> None:
        self.cls, self.path, self.component = cls, path, component
        parent = component.owner if component else None
        self.parent: Instance | None = parent
        self.depth: int = parent.depth + 1 if parent else 0
        # Its variables belong to each call of a function, or of a record's constructor.
        self.is_local: bool = is_local or cls.definition.kind == "function" or bool(parent and parent.is_local)
        self.is_simulated: bool = parent.is_simulated if parent else not path
        self.top = Layer(cls.definition, self, cls.enclosing)
        self.layers: list[Layer] = []  # one for each long definition that it inherits, its own first
        self.definitions: list[s.Definition] = []  # with the short ones
        self.primitive: str | Enumeration | None = None
        self.attributes: Sequence[Modifier] = ()
        self.dimensions: list[Dimension] = []
        self.causality = ""
        self._slots: dict[str, _Slot] = {}
        self._members: dict[str, Member] = {}

    def expand(self, modifiers: Sequence[Modifier]) -> "Instance":
        self.top = self._expand(self.cls, modifiers, False, ())
        mods.check_names(modifiers, self.top.names, self.cls.definition.name)
        for name, argument in mods.arguments_of(
            [it for it in (*modifiers, *self.cls.modifiers) if not it.is_inherited]
        ):
            if self.is_protected(name):
                raise invalid(f"{name} is protected", "remove this modifier", argument.at.location)
        self.top.root.expanded.append(self)
        return self

    @property
    def kind(self) -> str:
        return self.cls.definition.kind

    def has_prefix(self, word: str) -> bool:
        """On its class, or on one that this is a short name for."""
        for definition in self.definitions:
            if word in definition.prefixes or not definition.short:
                return word in definition.prefixes
        return False

    def is_protected(self, name: str) -> bool:
        return name in self._slots and self._slots[name].is_protected

    def member(self, name: str) -> Member | None:
        if name not in self._members and name in self._slots:
            self._members[name] = self._make(name, self._slots[name])
        return self._members.get(name)

    def members_in_use(self) -> list[Member]:
        """All those of a part of the model, and otherwise those that have been asked for."""
        names = [name for name, it in self._slots.items() if self.is_simulated and not isinstance(it.element, tuple)]
        return [it for it in map(self.member, names or list(self._members)) if it]

    def names(self) -> list[str]:
        return list(self._slots)

    @cached_property
    def components(self) -> list[Component]:
        """In the order of their declarations."""
        return [it for it in map(self.member, dict.fromkeys(self.top.order)) if isinstance(it, Component)]

    def adopt(self, declaration: s.Declaration, layer: "Layer") -> Component:
        """Adds a component, as a connection does to an expandable connector."""
        components, self._slots[declaration.name] = self.components, _Slot(declaration, layer, (), False)
        made = self.member(declaration.name)
        assert isinstance(made, Component)
        components.append(made)
        return made

    def _expand(self, cls: Class, outer: Sequence[Modifier], is_protected: bool, chain: Sequence[Class]) -> "Layer":
        definition, modifiers = cls.definition, [*outer, *cls.modifiers]
        if cls in chain or len(chain) > MAX_DEPTH:
            raise invalid(f"{definition.name} inherits from itself", "break the cycle", definition.at.location)
        self.definitions.append(definition)
        if short := definition.short:
            self.dimensions += [(it, cls.enclosing) for it in short.dimensions]
            self.causality = self.causality or next((it for it in ("input", "output") if it in definition.prefixes), "")
            layer = self._expand(cls.enclosing.find_class(short.name), modifiers, is_protected, (*chain, cls))
        else:
            layer = Layer(definition, self, cls.enclosing)
            if definition.literals is not None or any(definition is PREDEFINED[it] for it in (*PRIMITIVES, "Clock")):
                self.primitive = definition.name if definition.literals is None else Enumeration(definition.literals)
                self.attributes, layer.names = modifiers, set(_ATTRIBUTES.get(definition.name, _BOUNDED))
            else:
                self._fill(layer, cls, modifiers, is_protected, (*chain, cls))
        mods.check_names(cls.modifiers, layer.names, definition.name)
        return layer

    def _fill(
        self, layer: "Layer", cls: Class, modifiers: Sequence[Modifier], is_protected: bool, chain: Sequence[Class]
    ) -> None:
        definition = layer.definition
        if all(it.definition is not definition for it in self.layers):  # inherited twice, its equations count once
            self.layers.append(layer)
        replacing: dict[str, list[s.Argument]] = {}
        for element in (it for it in definition.elements if isinstance(it, s.Element)):
            if element.name in layer.names or element.name in replacing or element.name in PRIMITIVES:
                raise invalid(f"{element.name} is declared twice", "rename one of them", element.at.location)
            if "redeclare" in element.prefixes or (isinstance(element, s.Definition) and element.extension):
                replacing[element.name] = [s.Argument(element.at, s.UNMODIFIED, redeclared=element)]
            else:
                self._add(
                    element.name, _Slot(element, layer, modifiers, is_protected or "protected" in element.prefixes)
                )
        for name in layer.library.members(cls.stored_as) if cls.stored_as else ():
            if name not in layer.names:
                self._add(name, _Slot((*cls.stored_as, name), layer, modifiers, is_protected))
        own = [written for written in [mods.written(s.Modification(replacing), layer, definition.at)] if replacing]

        def inherit(base: Class, modification: s.Modification, at: s.Span, hides: bool) -> None:
            stated = [mods.written(modification, layer, at, inherited=True)] if modification.arguments else []
            below = self._expand(base, [*modifiers, *own, *stated], is_protected or hides, chain)
            mods.check_names(stated, below.names, base.definition.name)
            layer.bases.append((base, at))
            layer.names |= below.names
            layer.order += below.order

        if definition.extension:
            if not cls.replaced:
                raise invalid(f"no class {definition.name} is inherited", "remove `extends`", definition.at.location)
            inherit(cls.replaced, definition.extension, definition.at, False)
        for part in definition.elements:
            if isinstance(part, s.Base):
                inherit(layer.find_class(part.name), part.modification, part.at, part.is_protected)
            elif isinstance(part, s.Declaration) and part.name not in replacing:
                layer.order.append(part.name)
        for name in replacing.keys() - layer.names:
            raise invalid(f"no {name} is inherited", "declare it anew", replacing[name][0].at.location)
        layer.is_complete = True

    def _add(self, name: str, slot: _Slot) -> None:
        slot.layer.names.add(name)
        first = self._slots.setdefault(name, slot)
        if first is not slot and _spelling(name, first) != _spelling(name, slot):
            at = first.element.at if isinstance(first.element, s.Element) else first.layer.definition.at
            what = f"{name} is also inherited from {slot.layer.definition.name}, where it is not the same"
            raise invalid(what, "modify it in the `extends`, or rename it", at.location)

    def _make(self, name: str, slot: _Slot) -> Member:
        stored = slot.element if isinstance(slot.element, tuple) else ()
        element = slot.layer.library.definition(slot.element) if isinstance(slot.element, tuple) else slot.element
        is_variable = isinstance(element, s.Declaration)
        modifiers = mods.inside(slot.modifiers, name, is_field=is_variable)
        versions, applied = mods.versions(element, slot.layer, modifiers)
        if any(isinstance(it.redeclared, s.Declaration) != is_variable for it in versions):
            what = f"a class and a component cannot replace one another, as {name} does"
            raise invalid(what, "correct the redeclaration", versions[0].at.location)
        if is_variable:
            return Component(self, versions, applied)
        made = self._class(name, versions, applied)
        made.stored_as = stored if len(versions) == 1 else ()
        return made

    def _class(self, name: str, versions: Sequence[Modifier], applied: Sequence[Modifier]) -> Class:
        definition = versions[0].redeclared
        assert isinstance(definition, s.Definition)
        made = Class(definition, versions[0].layer, self.path + name, applied)
        made.versions = versions
        if definition.extension and (earlier := versions[1:]):
            assert earlier[0].redeclared
            made.replaced = self._class(name, earlier, mods.versions(earlier[0].redeclared, earlier[0].layer, ())[1])
            made.modifiers = [it for it in applied if all(it.at is not old.at for old in made.replaced.modifiers)]
        return made


def _spelling(name: str, slot: _Slot) -> object:
    """Elements that are inherited twice are one, if they and their modifiers are written alike."""
    element = slot.element
    if isinstance(element, tuple):
        return element
    kind = (element.type.parts[-1].name, element.prefixes) if isinstance(element, s.Declaration) else None
    spans = [element.at, *(it.at for it in mods.inside(slot.modifiers, name, is_field=False))]
    texts = (at.source.text[at.start : at.end] for at in spans)
    return kind, {"".join(it.split()) for it in texts}


class Layer:
    """One definition's part of an instance. It is where the names in that definition's text are looked up."""

    def __init__(self, definition: s.Definition, instance: "Instance", enclosing: "Layer") -> None:
        self.definition, self.instance, self.enclosing = definition, instance, enclosing
        self.root: Root = enclosing.root
        self.names: set[str] = set()  # declared or inherited
        self.order: list[str] = []  # the components among them
        self.bases: list[tuple[Class, s.Span]] = []
        self.is_complete = False
        self._found: dict[str, Member | None] = {}

    @property
    def library(self) -> Library:
        return self.root.files

    def find(self, name: str) -> Member | None:
        """What the first word of a name means here."""
        if name in self._found:
            return self._found[name]
        found = self.instance.member(name) if name in self.names else self._imported(name)
        if found is None:
            is_closed = "encapsulated" in self.definition.prefixes
            found = self.root.predefined.get(name) if is_closed else self.enclosing.find(name)
        if self.is_complete:
            self._found[name] = found
        return found

    def _imported(self, name: str) -> Member | None:
        imports = self.definition.imports
        if named := [it for it in imports if it.alias == name]:
            found = [self.root.imported_member(it.name) for it in named]
        else:
            packages = ((it, self.root.importable(it.name)) for it in imports if not it.alias)
            held = [(it, at.member(name)) for it, at in packages if not at.is_protected(name)]
            named, found = [it for it, member in held if member], [member for _, member in held if member]
        if len(set(found)) > 1:
            raise invalid(f"{name} is imported twice", "import one of them under another name", named[-1].at.location)
        return found[0] if found else None

    def first(self, name: s.Name) -> Member | None:
        found = (self.root if name.is_global else self).find(name.parts[0].name)
        is_outer = isinstance(found, Class) and "outer" in found.definition.prefixes
        return inner_of(found, found.enclosing.instance) if is_outer and isinstance(found, Class) else found

    def find_member(self, name: s.Name) -> Member:
        """Through classes alone."""
        found, known = self.first(name), self.visible()
        for depth, part in enumerate(name.parts[1:], 1):
            if found is None:
                raise unknown_name(name, depth - 1, known)
            if not isinstance(found, Class):
                raise invalid(f"{found.name} is a component, not a class", "name a class", name.at.location)
            known = iter(found.static.top.names)
            found = class_member(found, part.name, name.at)
        if found is None:
            raise unknown_name(name, len(name.parts) - 1, known)
        return found

    def find_class(self, name: s.Name) -> Class:
        if not isinstance(found := self.find_member(name), Class):
            raise invalid(f"{name.dotted} is a component, not a class", "name a class", name.at.location)
        return found

    def visible(self) -> Iterator[str]:
        yield from self.names
        yield from (it.alias for it in self.definition.imports)
        yield from self.enclosing.visible()


class Root(Layer):
    """Around the top-level classes."""

    def __init__(self, files: Library) -> None:
        self.root, self.files = self, files
        # What has been used, and not yet held to the language's rules.
        self.expanded: list[Instance] = []
        self.lookups: dict[tuple[Class, str], s.Span] = {}
        self.predefined = {name: Class(it, self, name, ()) for name, it in PREDEFINED.items()}
        self._classes: dict[str, Member] = dict(self.predefined)
        self._literals: dict[Class, Instance] = {}
        if "Clock" in files.members(()):  # it is no reserved word
            del self._classes["Clock"]

    def find(self, name: str) -> Member | None:
        if name not in self._classes and self.files.has((name,)):
            definition = self.files.definition((name,))
            around: Layer = self
            self._classes[name] = made = Class(definition, self, name, mods.versions(definition, around, ())[1])
            made.stored_as = (name,)
        return self._classes.get(name)

    def visible(self) -> Iterator[str]:
        yield from (*self.predefined, *self.files.members(()))

    def importable(self, name: s.Name) -> Instance:
        """What `import name.*` sees. An enumeration gives its literals, as a package of constants."""
        cls = self.find_class(name)
        if not isinstance(kind := cls.static.primitive, Enumeration):
            return cls.static
        if cls not in self._literals:
            constants = tuple(_constant_for(literal, replace(name, is_global=True)) for literal in kind.literals)
            package = s.Definition(name.at, name=cls.name, prefixes=frozenset(), kind="package", elements=constants)
            self._literals[cls] = Class(package, self, cls.name, ()).static
        return self._literals[cls]

    def imported_member(self, name: s.Name) -> Member:
        around = replace(name, parts=name.parts[:-1])
        is_literal = around.parts and isinstance(self.find_class(around).static.primitive, Enumeration)
        return (self.importable(around).member(name.parts[-1].name) if is_literal else None) or self.find_member(name)


def _constant_for(literal: str, kind: s.Name) -> s.Declaration:
    value = s.Modification(binding=replace(kind, parts=(*kind.parts, s.Part(literal))))
    prefixes = frozenset({"constant"})
    return s.Declaration(
        kind.at, name=literal, prefixes=prefixes, type=kind, dimensions=(), modification=value, condition=None
    )


def class_member(cls: Class, name: str, at: s.Span) -> Member | None:
    """`cls.name`"""
    if not at.source.is_standard:
        cls.enclosing.root.lookups.setdefault((cls, name), at)
    if (found := cls.static.member(name)) and cls.static.is_protected(name):
        raise invalid(f"{name} is protected in {cls.name}", "make it public", at.location)
    return found


def inner_of(outer: Member, owner: Instance) -> Member:
    """What an `outer` element stands for."""
    element = outer.declaration if isinstance(outer, Component) else outer.definition
    while not owner.is_simulated and not isinstance(owner.cls.enclosing, Root):  # a package or a function in a model
        owner = owner.cls.enclosing.instance
    if not owner.is_simulated:
        return outer
    holder = owner.parent
    while holder:
        found = holder.member(element.name)
        prefixes = found.prefixes if isinstance(found, Component) else found.definition.prefixes if found else ()
        if isinstance(found, type(outer)) and "inner" in prefixes:
            return found
        holder = holder.parent
    what = f"the outer {element.name} of {owner.path.rstrip('.') or owner.cls.name} has no inner"
    where = owner
    while where.parent and where.parent.parent:
        where = where.parent
    at = where.component.at if where.component and element.at.source.is_standard else element.at
    raise invalid(what, f"declare an `inner` {element.name} in the model", at.location)
